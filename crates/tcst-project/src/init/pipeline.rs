//! The lines that run tcst in each CI system. `docs/pipelines.md` has the complete recipes.

use std::path::Path;

struct Recipe {
    system: &'static str,
    /// The paths, from the project's root, whose presence shows that it uses the system.
    markers: &'static [&'static str],
    /// The lines that replace the test step.
    lines: &'static str,
    /// How to let the job push to `refs/tcst/`, unless `lines` do that.
    push_access: Option<&'static str>,
    gate_line: &'static str,
}

const GATE_COMMAND: &str = "tcst run --remaining";

const RECIPES: [Recipe; 7] = [
    Recipe {
        system: "GitHub Actions",
        markers: &[".github/workflows"],
        lines: concat!(
            "permissions: { contents: write }    # on the job\n",
            "steps:\n",
            "  - uses: OWNER/tcst@v",
            env!("CARGO_PKG_VERSION"),
            "    # OWNER/tcst is the repository of tcst's releases\n",
            "    with: { run: true }"
        ),
        push_access: None,
        gate_line: concat!(
            "- { uses: OWNER/tcst@v",
            env!("CARGO_PKG_VERSION"),
            ", with: { run: true, remaining: true } }"
        ),
    },
    Recipe {
        system: "GitLab CI",
        markers: &[".gitlab-ci.yml"],
        lines: "script: tcst run ${CI_MERGE_REQUEST_IID:+--confidence 99%}",
        push_access: Some("allow Git push requests under Settings > CI/CD > Job token permissions"),
        gate_line: GATE_COMMAND,
    },
    Recipe {
        system: "Jenkins",
        markers: &["Jenkinsfile"],
        lines: "sh 'tcst run ${CHANGE_ID:+--confidence 99%}'",
        push_access: Some("put the step inside withCredentials([gitUsernamePassword(...)])"),
        gate_line: "sh 'tcst run --remaining'",
    },
    Recipe {
        system: "CircleCI",
        markers: &[".circleci"],
        lines: "- run: tcst run ${CIRCLE_PULL_REQUEST:+--confidence 99%}",
        push_access: Some("give the job a key that may push"),
        gate_line: "- run: tcst run --remaining",
    },
    Recipe {
        system: "Buildkite",
        markers: &[".buildkite", "buildkite.yml", "buildkite.yaml"],
        lines: "command: tcst run $${BUILDKITE_PULL_REQUEST_BASE_BRANCH:+--confidence 99%}",
        push_access: Some("give the agent a key that may push"),
        gate_line: GATE_COMMAND,
    },
    Recipe {
        system: "Azure Pipelines",
        markers: &["azure-pipelines.yml", "azure-pipelines.yaml", ".azure-pipelines"],
        lines: concat!(
            "- checkout: self\n",
            "  persistCredentials: true\n",
            "- bash: tcst run ${SYSTEM_PULLREQUEST_PULLREQUESTID:+--confidence 99%}"
        ),
        push_access: Some("give the build service the Contribute permission"),
        gate_line: "- bash: tcst run --remaining",
    },
    Recipe {
        system: "Bitbucket Pipelines",
        markers: &["bitbucket-pipelines.yml"],
        lines: "- tcst run ${BITBUCKET_PR_ID:+--confidence 99%}",
        push_access: None,
        gate_line: "- tcst run --remaining",
    },
];

const GENERIC_RECIPE: Recipe = Recipe {
    system: "your pipeline",
    markers: &[],
    lines: "tcst run --confidence 99%    # on a pull request\ntcst run                     # otherwise",
    push_access: Some("give the job git credentials that may push"),
    gate_line: GATE_COMMAND,
};

/// The instructions for each CI system that is configured under `root`.
pub(super) fn describe_pipeline_steps(root: &Path) -> String {
    let is_used = |recipe: &&Recipe| recipe.markers.iter().any(|marker| root.join(marker).exists());
    let texts: Vec<_> = RECIPES.iter().filter(is_used).map(format_recipe).collect();
    if texts.is_empty() { format_recipe(&GENERIC_RECIPE) } else { texts.join("\n") }
}

fn format_recipe(Recipe { system, lines, push_access, gate_line, .. }: &Recipe) -> String {
    let indented: Vec<_> = lines.lines().map(|line| format!("    {line}")).collect();
    let push_access = push_access.map(|step| format!("To share the history, {step}.\n"));
    format!(
        "In {system}, replace the test step with:\n\n{}\n\n\
         A pull request then runs a selection, and any other build runs every test.\n{}\
         To also run the omitted tests before a merge, add a later step:\n\n    {gate_line}\n",
        indented.join("\n"),
        push_access.unwrap_or_default()
    )
}

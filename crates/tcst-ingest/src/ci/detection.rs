//! Decides which CI system, if any, runs this process.

use super::environment::{CiEnvironment, CiSystem};
use super::systems;
use super::variables::{VariableLookup, Variables};
use crate::git::is_conventional_default_branch;

/// Variables that mark a job of a system that may not set `CI`.
const OTHER_CI_MARKERS: [&str; 12] = [
    "CI",
    "CONTINUOUS_INTEGRATION",
    "TEAMCITY_VERSION",
    "bamboo_buildKey",
    "CODEBUILD_BUILD_ID",
    "GO_PIPELINE_COUNTER",
    "BUILDER_OUTPUT",
    "HUDSON_COOKIE",
    "TASKCLUSTER_WORKER_LOCATION",
    "ZUUL_PIPELINE",
    "GERRIT_PATCHSET_REVISION",
    "GERRIT_NEWREV",
];

/// Laptops export `JENKINS_URL` for Jenkins's client and `BUILD_TAG` for image names, so neither
/// suffices without a variable of a running job.
fn is_jenkins_job(variables: Variables) -> bool {
    const JOB_VARIABLES: [&str; 8] = [
        "BUILD_NUMBER",
        "BUILD_URL",
        "JOB_NAME",
        "STAGE_NAME",
        "BRANCH_NAME",
        "CHANGE_TARGET",
        "GIT_PREVIOUS_SUCCESSFUL_COMMIT",
        "GERRIT_PATCHSET_REVISION",
    ];
    variables.get("BUILD_TAG").is_some_and(|tag| tag.starts_with("jenkins-"))
        || (variables.has_any(&["BUILD_TAG", "JENKINS_URL"]) && variables.has_any(&JOB_VARIABLES))
}

fn detect_system(variables: Variables) -> Option<CiSystem> {
    let is_job = |flag, id| variables.is_enabled(flag) || variables.has_any(&[id]);
    let candidates = [
        (CiSystem::GitHub, is_job("GITHUB_ACTIONS", "GITHUB_RUN_ID")),
        (CiSystem::GitLab, is_job("GITLAB_CI", "CI_PIPELINE_ID")),
        (CiSystem::CircleCi, is_job("CIRCLECI", "CIRCLE_WORKFLOW_ID")),
        (CiSystem::Buildkite, is_job("BUILDKITE", "BUILDKITE_BUILD_ID")),
        (CiSystem::Azure, is_job("TF_BUILD", "BUILD_BUILDID")),
        (CiSystem::Bitbucket, variables.has_any(&["BITBUCKET_BUILD_NUMBER"])),
        (CiSystem::Jenkins, is_jenkins_job(variables)),
        (CiSystem::Other, OTHER_CI_MARKERS.iter().any(|name| variables.is_enabled(name))),
    ];
    candidates.into_iter().find_map(|(system, is_match)| is_match.then_some(system))
}

impl CiEnvironment {
    /// Reads this process's environment.
    pub fn from_env() -> Self {
        Self::from_variables(&|name| std::env::var(name).ok())
    }

    /// Reads the variables that `lookup` returns.
    pub fn from_variables(lookup: VariableLookup) -> Self {
        let variables = Variables(lookup);
        let Some(system) = detect_system(variables) else { return Self::default() };
        let read_job = match system {
            CiSystem::GitHub => systems::read_github,
            CiSystem::GitLab => systems::read_gitlab,
            CiSystem::Jenkins => systems::read_jenkins,
            CiSystem::CircleCi => systems::read_circleci,
            CiSystem::Buildkite => systems::read_buildkite,
            CiSystem::Azure => systems::read_azure,
            CiSystem::Bitbucket => systems::read_bitbucket,
            CiSystem::Other => systems::read_other,
        };
        let mut ci = Self { is_detected: true, system: Some(system), ..read_job(variables) };
        systems::apply_gerrit_event(&mut ci, variables);
        if let Some(branch) = &mut ci.branch {
            // Every system that builds GitHub's merge queue sees a branch of this name.
            ci.is_merge_queue |= branch.starts_with("gh-readonly-queue/");
            // Results on a fork's main must not be taken for the default branch's.
            let is_default = ci.default_branch.as_ref() == Some(branch);
            if ci.is_fork && (is_default || is_conventional_default_branch(branch)) {
                branch.insert_str(0, "fork:");
            }
        }
        ci
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ci::environment::CiShard;
    use crate::git::BaseRule;

    /// Reads `assignments`, a list of `NAME=value` words.
    fn read_environment(assignments: &str) -> CiEnvironment {
        CiEnvironment::from_variables(&|name| {
            let mut pairs = assignments.split_whitespace().filter_map(|word| word.split_once('='));
            pairs.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
        })
    }

    #[test]
    fn detect_system_tells_laptops_from_jobs() {
        for (assignments, expected) in [
            ("", None),
            ("CI=false", None),
            ("CI=0 GITHUB_TOKEN=x BUILDKITE_API_TOKEN=x CIRCLE_TOKEN=x", None),
            ("JENKINS_URL=https://jenkins.invalid", None),
            ("BUILD_TAG=latest JENKINS_URL=https://jenkins.invalid", None),
            ("JENKINS_URL=https://jenkins.invalid BUILD_NUMBER=3", Some(CiSystem::Jenkins)),
            ("BUILD_TAG=jenkins-shop-3", Some(CiSystem::Jenkins)),
            ("CI=true", Some(CiSystem::Other)),
            ("CI=woodpecker", Some(CiSystem::Other)),
            ("TEAMCITY_VERSION=2026.1", Some(CiSystem::Other)),
            ("GITLAB_CI=false CI_PIPELINE_ID=1", Some(CiSystem::GitLab)),
            ("CI=true CIRCLECI=true", Some(CiSystem::CircleCi)),
            ("TF_BUILD=True", Some(CiSystem::Azure)),
        ] {
            let ci = read_environment(assignments);
            assert_eq!(
                (ci.system, ci.is_detected),
                (expected, expected.is_some()),
                "{assignments}"
            );
        }
    }

    #[test]
    fn from_variables_reads_github_event_of_fork() {
        let event_file = tempfile::NamedTempFile::new().unwrap();
        let event = r#"{"pull_request": {
            "base": {"sha": "b", "repo": {"full_name": "shop/app"}},
            "head": {"sha": "h", "repo": {"full_name": "other/app"}}}}"#;
        std::fs::write(&event_file, event).unwrap();
        let ci = read_environment(&format!(
            "GITHUB_RUN_ID=7 GITHUB_RUN_ATTEMPT=2 GITHUB_HEAD_REF=main GITHUB_EVENT_PATH={}",
            event_file.path().display()
        ));
        let expected_rule = BaseRule::PullRequest {
            target_commit: Some("b".into()),
            target_branch: None,
            source_commit: Some("h".into()),
        };
        assert_eq!(ci.base_rule, expected_rule);
        assert_eq!((ci.build_id.as_deref(), ci.attempt), (Some("7"), Some(2)));
        assert_eq!((ci.is_fork, ci.branch.as_deref()), (true, Some("fork:main")));
    }

    #[test]
    fn from_variables_reads_zeros_as_no_previous_commit() {
        for (hash, expected) in [("0000", None), ("0a", Some("0a".to_owned()))] {
            let ci = read_environment(&format!("CI_PIPELINE_ID=1 CI_COMMIT_BEFORE_SHA={hash}"));
            assert_eq!(ci.base_rule, BaseRule::Push { previous_commit: expected });
        }
    }

    #[test]
    fn from_variables_prefers_gerrit_event_to_jenkins() {
        let ci = read_environment(
            "BUILD_TAG=j-1 GIT_COMMIT=x GERRIT_PATCHSET_REVISION=p GERRIT_CHANGE_NUMBER=12",
        );
        assert_eq!((ci.build_id.as_deref(), ci.commit.as_deref()), (Some("j-1"), Some("p")));
        assert_eq!((ci.base_rule, ci.branch.as_deref()), (BaseRule::Patchset, Some("change/12")));
    }

    #[test]
    fn from_variables_numbers_shards_from_one() {
        let azure = "TF_BUILD=True SYSTEM_JOBPOSITIONINPHASE=2 SYSTEM_TOTALJOBSINPHASE=3";
        let second_of_three = Some(CiShard { index: 2, count: 3 });
        for (assignments, expected) in [
            ("GITLAB_CI=true CI_NODE_INDEX=2 CI_NODE_TOTAL=3", second_of_three),
            ("CIRCLECI=true CIRCLE_NODE_INDEX=1 CIRCLE_NODE_TOTAL=3", second_of_three),
            (
                "BUILDKITE=true BUILDKITE_PARALLEL_JOB=1 BUILDKITE_PARALLEL_JOB_COUNT=3",
                second_of_three,
            ),
            (&format!("{azure} SYSTEM_PARALLELEXECUTIONTYPE=MultiMachine"), second_of_three),
            (&format!("{azure} SYSTEM_PARALLELEXECUTIONTYPE=MultiConfiguration"), None),
            ("CIRCLECI=true CIRCLE_NODE_INDEX=0 CIRCLE_NODE_TOTAL=1", None),
            ("CIRCLECI=true CIRCLE_NODE_INDEX=3 CIRCLE_NODE_TOTAL=3", None),
        ] {
            assert_eq!(read_environment(assignments).shard, expected, "{assignments}");
        }
    }

    #[test]
    fn from_variables_recognises_forks() {
        let buildkite =
            "BUILDKITE=true BUILDKITE_PULL_REQUEST=4 BUILDKITE_REPO=git@host:shop/app.git";
        let gitlab = "GITLAB_CI=true CI_MERGE_REQUEST_PROJECT_ID=1";
        for (assignments, expected) in [
            (format!("{buildkite} BUILDKITE_PULL_REQUEST_REPO=https://host/shop/app"), false),
            (format!("{buildkite} BUILDKITE_PULL_REQUEST_REPO=https://host/other/app.git"), true),
            (format!("{gitlab} CI_MERGE_REQUEST_SOURCE_PROJECT_ID=1"), false),
            (format!("{gitlab} CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2"), true),
            ("TF_BUILD=True SYSTEM_PULLREQUEST_ISFORK=False".to_owned(), false),
            ("TF_BUILD=True SYSTEM_PULLREQUEST_ISFORK=True".to_owned(), true),
            ("CIRCLECI=true CIRCLE_PR_NUMBER=4".to_owned(), true),
        ] {
            assert_eq!(read_environment(&assignments).is_fork, expected, "{assignments}");
        }
    }

    #[test]
    fn is_default_branch_build_excludes_pull_requests_and_queues() {
        for (assignments, expected) in [
            ("CIRCLECI=true CIRCLE_BRANCH=main", true),
            ("TF_BUILD=True BUILD_SOURCEBRANCH=refs/heads/master", true),
            ("GITLAB_CI=true CI_COMMIT_REF_NAME=trunk CI_DEFAULT_BRANCH=trunk", true),
            ("GITLAB_CI=true CI_COMMIT_REF_NAME=main CI_DEFAULT_BRANCH=trunk", false),
            ("GITHUB_RUN_ID=1 GITHUB_HEAD_REF=main GITHUB_BASE_REF=main", false),
            ("CIRCLECI=true CIRCLE_BRANCH=gh-readonly-queue/main/pr-1", false),
            ("CIRCLE_BRANCH=main", false),
        ] {
            let is_default = read_environment(assignments).is_default_branch_build(None);
            assert_eq!(is_default, expected, "{assignments}");
        }
    }
}

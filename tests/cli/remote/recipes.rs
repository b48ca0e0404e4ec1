//! The recipes of `docs/pipelines.md`, and the Action's script.

use std::fs;

use crate::remote::fixture::RemoteKind;
use crate::remote::suite::{TEST_COUNT, assert_each_test_once, create_project, read_job_tests};
use crate::support::{Sandbox, get_repository_path, has_tool};

/// The page's YAML blocks that contain `marker`.
fn read_recipes(marker: &str) -> Vec<String> {
    let page = fs::read_to_string(get_repository_path("docs/pipelines.md")).unwrap();
    let blocks = page.split("```").filter_map(|block| block.strip_prefix("yaml\n"));
    let recipes: Vec<_> =
        blocks.filter(|block| block.contains(marker)).map(str::to_owned).collect();
    assert!(!recipes.is_empty());
    recipes
}

#[test]
fn github_recipes_and_release_workflow_pass_actionlint() {
    if !has_tool("actionlint") {
        return;
    }
    let project = Sandbox::with_repository();
    for path in ["action.yml", ".github/workflows/release.yml"] {
        project.write(path, fs::read(get_repository_path(path)).unwrap());
    }
    for (index, recipe) in read_recipes("runs-on:").iter().enumerate() {
        // actionlint checks the inputs of a local action only.
        let workflow = recipe.replace("OWNER/tcst@VERSION", "./");
        assert_ne!(workflow, *recipe);
        project.write(&format!(".github/workflows/recipe-{index}.yml"), workflow);
    }
    project.run("actionlint").assert_success();
}

#[test]
fn action_script_selects_on_pull_request_and_runs_everything_on_push() {
    let project = create_project(RemoteKind::Git).unwrap();
    let run_action = |job_name: &str, variables: &str| {
        let script = get_repository_path("scripts/action-run.sh");
        let line = format!(
            "GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=jobs/{job_name}.md LOG=jobs/{job_name}.log \
             INPUT_RUN=true INPUT_BUDGET=20% {variables} '{}'",
            script.display()
        );
        project.run_in_ci(job_name, &line).assert_success();
        assert_ne!(project.checkout.read(&format!("jobs/{job_name}.md")), "");
        read_job_tests(&project, job_name)
    };
    project.checkout.run_git("push -q origin main");
    project.checkout.run_git("checkout -q -b feature");
    project.checkout.write("code.c", "");
    project.checkout.commit();
    let pull_request = "GITHUB_RUN_ID=1 GITHUB_EVENT_NAME=pull_request GITHUB_BASE_REF=main GITHUB_HEAD_REF=feature";
    let selection = run_action("quick", pull_request);
    assert!((1..TEST_COUNT).contains(&selection.len()));
    let remainder = run_action("gate", &format!("{pull_request} INPUT_REMAINING=true"));
    assert_each_test_once([selection, remainder].concat());
    let push = "GITHUB_RUN_ID=2 GITHUB_EVENT_NAME=push GITHUB_REF_NAME=main";
    assert_each_test_once(run_action("push", push));
}

#[test]
fn gitlab_recipe_runs_each_test_once_under_gitlab_ci_local() {
    if !has_tool("gitlab-ci-local") || !has_tool("rsync") {
        return;
    }
    let project = create_project(RemoteKind::Git).unwrap();
    let recipe = read_recipes("CI_PIPELINE_SOURCE").remove(0);
    project.checkout.write(".gitlab-ci.yml", recipe.replace(" -- pytest", ""));
    project.checkout.write(".git/info/exclude", ".gitlab-ci-local\n");
    project.checkout.commit();
    project.checkout.run_git("push -q origin main");
    let line =
        "LOG=jobs/gitlab.log gitlab-ci-local --no-shell-isolation --variable CI_PIPELINE_ID=7";
    project.run_on_laptop("gitlab", line).assert_success();
    assert_each_test_once(read_job_tests(&project, "gitlab"));
    assert_eq!(project.fetch_table("builds", &["build", "partial"]), ["first false", "7 false"]);
}

//! The change extends back to the last build that passed, and CI fetches the history that this needs.

use crate::changes::{clone_repository, commit_file, create_forked_repository, record_change};
use crate::support::{Sandbox, format_report};

const CIRCLECI: &str = "CIRCLECI=true CIRCLE_BRANCH=main";

/// Records a build of the checked-out commit as `build_id`, and returns its changed files.
#[track_caller]
fn record_build(project: &Sandbox, variables: &str, build_id: &str, fails: bool) -> Vec<String> {
    project.write(".git/report.xml", format_report(&[("a::b", fails, 1.0), ("a::c", false, 1.0)]));
    project
        .run(&format!("{variables} tcst record .git/report.xml --build {build_id}"))
        .assert_success();
    let prefix = format!("{build_id} ");
    let rows = project.read_table("changes", &["build", "path"]);
    rows.iter().filter_map(|row| Some(row.strip_prefix(&prefix)?.to_owned())).collect()
}

/// The variables of a GitLab push of one commit to `branch`.
fn get_push_variables(project: &Sandbox, branch: &str) -> String {
    let before = project.run_git("rev-parse HEAD~1");
    format!("GITLAB_CI=true CI_COMMIT_REF_NAME={branch} CI_COMMIT_BEFORE_SHA={before}")
}

/// A repository whose commit `first` on `main` has a build that passed.
fn create_built_repository() -> Sandbox {
    let project = Sandbox::with_repository();
    commit_file(&project, "first");
    record_build(&project, CIRCLECI, "first", false);
    project
}

#[test]
fn push_includes_failed_and_cancelled_pushes() {
    let project = create_built_repository();
    commit_file(&project, "failed");
    record_build(&project, &get_push_variables(&project, "main"), "2", true);
    commit_file(&project, "cancelled");
    commit_file(&project, "fix");
    let variables = get_push_variables(&project, "main");
    assert_eq!(record_build(&project, &variables, "4", false), ["cancelled", "failed", "fix"]);
    // A second job of the same commit gets the same change, although the first has passed.
    assert_eq!(record_build(&project, &variables, "5", false), ["cancelled", "failed", "fix"]);
    commit_file(&project, "next");
    assert_eq!(record_build(&project, &get_push_variables(&project, "main"), "6", false), ["next"]);
}

#[test]
fn push_without_previous_commit_counts_from_last_pass() {
    let project = create_built_repository();
    for (index, variables) in [
        CIRCLECI,
        "BUILDKITE=true BUILDKITE_BRANCH=main",
        "TF_BUILD=True BUILD_SOURCEBRANCH=refs/heads/main",
        "BITBUCKET_BUILD_NUMBER=1 BITBUCKET_BRANCH=main",
        "CI=true",
    ]
    .iter()
    .enumerate()
    {
        let files = [format!("a{index}"), format!("b{index}")];
        files.iter().for_each(|file| drop(commit_file(&project, file)));
        assert_eq!(
            record_build(&project, variables, &index.to_string(), false),
            files,
            "{variables}"
        );
    }
}

#[test]
fn feature_branch_counts_from_its_own_last_pass_or_fork_point() {
    let project = create_built_repository();
    project.run_git("checkout -q -b topic");
    commit_file(&project, "cancelled");
    record_build(&project, "CIRCLECI=true CIRCLE_BRANCH=other", "other-branch", false);
    commit_file(&project, "second");
    let variables = get_push_variables(&project, "topic");
    assert_eq!(record_build(&project, &variables, "2", false), ["cancelled", "second"]);
    commit_file(&project, "third");
    assert_eq!(
        record_build(&project, &get_push_variables(&project, "topic"), "3", false),
        ["third"]
    );
}

#[test]
fn push_without_earlier_build_leaves_change_unknown() {
    let project = create_forked_repository();
    record_build(&project, "CIRCLECI=true CIRCLE_BRANCH=topic", "1", false);
    project.run_git("checkout -q main");
    project
        .run(&format!("{CIRCLECI} tcst-predict --budget 1s --strict"))
        .assert_exit_code(13)
        .assert_stderr_contains("no earlier commit of this branch has a recorded build");
}

#[test]
fn laptop_on_default_branch_counts_from_last_pass() {
    let project = create_built_repository();
    commit_file(&project, "untested");
    commit_file(&project, "notes");
    project
        .run("tcst-predict")
        .assert_success()
        .assert_stderr_contains("2 files changed")
        .assert_stderr_contains("the last build that passed");
}

#[test]
fn ci_deepens_shallow_clone_to_find_base() {
    let origin = create_forked_repository();
    (0..40).for_each(|_| drop(origin.run_git("commit -q --allow-empty -m empty")));
    let [main, first_commit] =
        ["main", "topic~41"].map(|name| origin.run_git(&format!("rev-parse {name}")));
    origin.run_git("checkout -q main");
    let both = ["one", "two"].as_slice();
    for (variables, expected) in [
        ("GITHUB_RUN_ID=7 GITHUB_BASE_REF=main".to_owned(), both),
        (format!("GITLAB_CI=true CI_MERGE_REQUEST_DIFF_BASE_SHA={main}"), both),
        (format!("GITLAB_CI=true CI_COMMIT_BEFORE_SHA={first_commit}"), &both[1..]),
        ("CIRCLECI=true CIRCLE_BRANCH=topic".to_owned(), both),
    ] {
        let clone = clone_repository(&origin, "--depth 1 --branch topic");
        assert_eq!(record_change(&clone, &variables, ""), expected, "{variables}");
    }
}

#[test]
fn ci_deepens_shallow_clone_to_last_pass() {
    let origin = create_built_repository();
    commit_file(&origin, "cancelled");
    commit_file(&origin, "notes");
    let variables = get_push_variables(&origin, "main");
    let clone = clone_repository(&origin, "--depth 1");
    clone
        .run(&format!("{variables} tcst-predict --dir {}", origin.path(".tcst").display()))
        .assert_success()
        .assert_stderr_contains("2 files changed")
        .assert_stderr_contains("the last build that passed");
}

#[test]
fn ci_fetches_default_branch_without_making_clone_shallow() {
    let origin = create_forked_repository();
    origin.run_git("checkout -q main");
    origin.run_git("branch -m trunk");
    let clone = clone_repository(&origin, "--single-branch --branch topic");
    assert_eq!(record_change(&clone, "BUILD_TAG=7 BRANCH_NAME=topic", ""), ["one", "two"]);
    assert_eq!(clone.run_git("rev-parse --is-shallow-repository"), "false");
}

/// The checkout is made as GitHub's checkout action makes it: one commit, and no branch.
#[test]
fn ci_deepens_trial_merge_of_pull_request() {
    let origin = create_forked_repository();
    let [stale_target, source] =
        ["main~1", "topic"].map(|name| origin.run_git(&format!("rev-parse {name}")));
    origin.run_git("checkout -q --detach main");
    origin.run_git("merge -q --no-edit topic");
    origin.run_git("update-ref refs/pull/1/merge HEAD");
    let clone = Sandbox::with_repository();
    clone.run_git(&format!("remote add origin file://{}", origin.path("").display()));
    clone.run_git("fetch -q --depth=1 origin refs/pull/1/merge");
    clone.run_git("checkout -q --detach FETCH_HEAD");
    let event = serde_json::json!({"pull_request": {"base": {"sha": stale_target}, "head": {"sha": source}}});
    clone.write(".git/event.json", event.to_string());
    let variables = "GITHUB_RUN_ID=7 GITHUB_EVENT_PATH=.git/event.json";
    assert_eq!(record_change(&clone, variables, ""), ["one", "two"]);
    assert_eq!(clone.run_git("rev-parse FETCH_HEAD"), clone.run_git("rev-parse HEAD"));
}

#[test]
fn pull_request_checked_out_under_target_name_fetches_target() {
    // The first origin is deleted at once, so nothing can be fetched from it.
    let clone = clone_repository(&create_forked_repository(), "--single-branch --branch topic");
    clone.run_git("branch -m main");
    assert_eq!(record_change(&clone, "BUILD_TAG=7 CHANGE_TARGET=main", ""), ["unknown"]);
    let origin = create_forked_repository();
    let clone = clone_repository(&origin, "--single-branch --branch topic");
    clone.run_git("branch -m main");
    assert_eq!(record_change(&clone, "BUILD_TAG=7 CHANGE_TARGET=main", ""), ["one", "two"]);
}

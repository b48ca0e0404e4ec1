//! What git says has changed, in each situation.

use crate::support::{Sandbox, format_report};

/// The change that `tcst record` stores when run with `variables` and `arguments`.
#[track_caller]
pub fn record_change(project: &Sandbox, variables: &str, arguments: &str) -> Vec<String> {
    let _ = std::fs::remove_dir_all(project.path(".tcst"));
    project.write("report.xml", format_report(&[("a::b", false, 1.0)]));
    project.run(&format!("{variables} tcst record report.xml {arguments}")).assert_success();
    std::fs::remove_file(project.path("report.xml")).unwrap();
    match project.read_table("builds", &["changes_known"])[0].as_str() {
        "true" => project.read_table("changes", &["path", "old_path"]),
        _ => vec!["unknown".to_owned()],
    }
}

pub fn commit_file(project: &Sandbox, file: &str) -> String {
    project.write(file, format!("the text of {file}\n").repeat(20));
    project.commit()
}

/// `main` has first, second and later; `topic`, which is checked out, left it after second and has one and two.
pub fn create_forked_repository() -> Sandbox {
    let project = Sandbox::with_repository();
    commit_file(&project, "first");
    commit_file(&project, "second");
    project.run_git("branch topic");
    commit_file(&project, "later");
    project.run_git("checkout -q topic");
    commit_file(&project, "one");
    commit_file(&project, "two");
    project
}

pub fn clone_repository(origin: &Sandbox, options: &str) -> Sandbox {
    let clone = Sandbox::new();
    origin.run_git("config uploadpack.allowFilter true");
    clone.run_git(&format!("clone -q {options} file://{} .", origin.path("").display()));
    clone
}

#[test]
fn record_on_laptop_counts_branch_and_uncommitted_work() {
    let project = create_forked_repository();
    project.write("first", "edited");
    project.write("new/untracked", "");
    project.run_git("mv second moved");
    assert_eq!(
        record_change(&project, "", ""),
        ["first", "moved second", "new/untracked", "one", "two"]
    );
    assert_eq!(record_change(&project, "", "--base HEAD~1 --head HEAD"), ["two"]);
    assert_eq!(project.read_table("builds", &["branch"]), ["topic"]);
}

#[test]
fn record_on_default_branch_counts_edits_or_else_last_commit() {
    let project = Sandbox::with_repository();
    project.write("first", "");
    assert_eq!(record_change(&project, "", ""), ["first"]);
    project.commit();
    assert_eq!(record_change(&project, "", ""), ["first"]);
    commit_file(&project, "second");
    assert_eq!(record_change(&project, "", ""), ["second"]);
    std::fs::remove_file(project.path("first")).unwrap();
    assert_eq!(record_change(&project, "", ""), ["first"]);
}

#[test]
fn record_in_each_ci_system_reads_base_and_build_id() {
    let project = create_forked_repository();
    project.write("artifact", "");
    let [main, one] = ["main", "topic~1"].map(|name| project.run_git(&format!("rev-parse {name}")));
    project.run_git("update-ref refs/remotes/origin/main main");
    project.run_git("update-ref refs/remotes/origin/stable topic~1");
    project.write(".git/push.json", format!(r#"{{"before": "{one}"}}"#));
    let both = ["one", "two"].as_slice();
    for (variables, files) in [
        ("GITHUB_RUN_ID=7 GITHUB_EVENT_PATH=.git/push.json".to_owned(), &both[1..]),
        ("GITHUB_RUN_ID=7 GITHUB_BASE_REF=main".to_owned(), both),
        (format!("CI_PIPELINE_ID=7 CI_MERGE_REQUEST_DIFF_BASE_SHA={main}"), both),
        (format!("CI_PIPELINE_ID=7 CI_COMMIT_BEFORE_SHA={}", "0".repeat(40)), both),
        // Force pushes: the commit before is on another line of history, or is gone.
        (format!("CI_PIPELINE_ID=7 CI_COMMIT_BEFORE_SHA={main}"), &["later", "one", "two"]),
        (format!("CI_PIPELINE_ID=7 CI_COMMIT_BEFORE_SHA={}", "1".repeat(40)), both),
        (format!("BUILD_TAG=7 GIT_PREVIOUS_SUCCESSFUL_COMMIT={one}"), &both[1..]),
        ("BUILD_TAG=7 CHANGE_TARGET=main".to_owned(), both),
        ("CIRCLE_WORKFLOW_ID=7 CIRCLE_BRANCH=topic".to_owned(), both),
        ("CIRCLE_WORKFLOW_ID=7 CIRCLE_BRANCH=topic CIRCLE_PULL_REQUEST=url".to_owned(), both),
        ("BUILDKITE_BUILD_ID=7 BUILDKITE_BRANCH=topic BUILDKITE_PULL_REQUEST=false".to_owned(), both),
        ("BUILDKITE_BUILD_ID=7 BUILDKITE_PULL_REQUEST=3 BUILDKITE_PULL_REQUEST_BASE_BRANCH=stable".to_owned(), &both[1..]),
        (format!("BUILDKITE_BUILD_ID=7 BUILDKITE_MERGE_QUEUE_BASE_COMMIT={one}"), &both[1..]),
        ("BUILD_BUILDID=7 BUILD_SOURCEBRANCH=refs/heads/topic".to_owned(), both),
        ("BUILD_BUILDID=7 SYSTEM_PULLREQUEST_TARGETBRANCH=refs/heads/stable".to_owned(), &both[1..]),
        ("BITBUCKET_BUILD_NUMBER=7 BITBUCKET_BRANCH=topic".to_owned(), both),
        ("BITBUCKET_BUILD_NUMBER=7 BITBUCKET_PR_DESTINATION_BRANCH=stable".to_owned(), &both[1..]),
    ] {
        assert_eq!(record_change(&project, &variables, ""), files, "{variables}");
        assert_eq!(project.read_table("builds", &["build"]), ["7"]);
    }
}

#[test]
fn record_matches_git_diff_when_files_and_directories_swap() {
    let project = Sandbox::with_repository();
    ["a/b/kept", "a/b/edited", "a/b.c", "gone/x/y", "swap", "other/swap", "*[odd] !name", "mode"]
        .iter()
        .for_each(|file| drop(commit_file(&project, file)));
    project.run_git("rm -rq gone swap other/swap");
    project.run("chmod +x mode").assert_success();
    for file in ["a/b/edited", "a/b-new/deep/file", "swap/inside", "other", "*[odd] !name"] {
        project.write(file, file);
    }
    project.commit();
    let expected = project.run_git("diff --name-only --no-renames HEAD~1 HEAD");
    assert_eq!(record_change(&project, "", "--head HEAD"), expected.lines().collect::<Vec<_>>());
    assert_eq!(record_change(&project, "", "--head HEAD --base HEAD"), [""; 0]);
}

#[test]
fn record_of_merge_counts_merged_commits() {
    let project = create_forked_repository();
    let [tip, stale] =
        ["topic", "main~1"].map(|name| project.run_git(&format!("rev-parse {name}")));
    project.run_git("checkout -q main");
    project.run_git("merge -q --no-edit topic");
    assert_eq!(record_change(&project, "", ""), ["one", "two"]);
    project.write(
        ".git/event.json",
        format!(
            r#"{{"pull_request": {{"base": {{"sha": "{stale}"}}, "head": {{"sha": "{tip}"}}}}}}"#
        ),
    );
    assert_eq!(
        record_change(&project, "GITHUB_RUN_ID=7 GITHUB_EVENT_PATH=.git/event.json", ""),
        ["one", "two"]
    );
}

#[test]
fn record_of_scheduled_build_counts_from_last_full_build() {
    let project = create_forked_repository();
    record_change(&project, "", "--head topic~2");
    project.write("report.xml", format_report(&[("a::b", false, 1.0)]));
    project
        .run("GITHUB_RUN_ID=8 GITHUB_EVENT_NAME=schedule tcst record report.xml")
        .assert_success()
        .assert_stderr_contains("2 files changed")
        .assert_stderr_contains("the last full build");
}

#[test]
fn shallow_clone_without_remote_leaves_change_unknown() {
    let clone = clone_repository(&create_forked_repository(), "--depth 1");
    assert_eq!(record_change(&clone, "", ""), ["unknown"]);
    assert_eq!(record_change(&clone, "GITHUB_RUN_ID=7 GITHUB_BASE_REF=main", ""), ["unknown"]);
    let ran = clone
        .run("tcst-predict --budget 1ms --base origin/main")
        .assert_success()
        .assert_stderr_contains("giving every test")
        .assert_stderr_contains("fetch-depth: 0");
    assert_eq!(ran.list_lines(), ["a::b"]);
    clone.run("tcst-predict --budget 1ms --base origin/main --strict").assert_exit_code(13);
}

#[test]
fn partial_clone_has_same_change_as_complete_clone() {
    let origin = create_forked_repository();
    origin.run_git("mv first moved");
    origin.run_git("rm -q second");
    commit_file(&origin, "three");
    for filter in ["blob:none", "tree:0"] {
        let clone = clone_repository(&origin, &format!("--filter={filter}"));
        clone.run_git("config core.repositoryFormatVersion 1");
        clone.run_git("config extensions.partialClone origin");
        let expected = ["moved first", "second", "three"];
        assert_eq!(record_change(&clone, "", "--base HEAD~1"), expected, "{filter}");
    }
}

#[test]
fn record_counts_files_inside_submodule() {
    let (library, project) = (create_forked_repository(), Sandbox::with_repository());
    project.run_git(&format!(
        "-c protocol.file.allow=always submodule -q add {} lib",
        library.path("").display()
    ));
    project.run_git("-C lib checkout -q HEAD~1");
    project.commit();
    project.run_git("-C lib checkout -q topic");
    assert_eq!(record_change(&project, "", ""), ["lib/two"]);
    project.commit();
    assert_eq!(record_change(&project, "", "--head HEAD"), ["lib/two"]);
    project.write("lib/one", "edited");
    assert_eq!(record_change(&project, "", ""), ["lib/one"]);
}

#[test]
fn import_orders_archive_by_commit() {
    let project = create_forked_repository();
    let [first, second, two] = ["topic~3", "topic~2", "topic"]
        .map(|name| project.run_git(&format!("rev-parse --short {name}")));
    for name in [
        format!("{first}.xml"),
        format!("{second}/a/b.xml"),
        format!("{two}.xml"),
        "deadbeef.xml".to_owned(),
    ] {
        project.write(&format!("archive/{name}"), format_report(&[("a::b", false, 1.0)]));
    }
    project
        .run("tcst import archive")
        .assert_success()
        .assert_stderr_contains("unknown for deadbeef");
    assert_eq!(project.read_table("builds", &["changes_known"]), ["false", "true", "true", "true"]);
    let expected = [
        format!("{first} first"),
        format!("{second} second"),
        format!("{two} one"),
        format!("{two} two"),
    ];
    assert_eq!(project.read_table("changes", &["build", "path"]), expected);
}

#[test]
fn record_tells_laptop_from_unrecognised_ci() {
    let project = create_forked_repository();
    for file in ["first", "helper.py", "build.bin"] {
        project.write(file, "edited");
    }
    let with_untracked = ["build.bin", "first", "helper.py", "one", "two"];
    assert_eq!(record_change(&project, "JENKINS_URL=https://jenkins.invalid", ""), with_untracked);
    assert_eq!(record_change(&project, "CI=false", ""), with_untracked);
    assert_eq!(record_change(&project, "CI=true", ""), with_untracked[1..]);
}

#[test]
fn record_omits_untracked_reports_logs_and_caches() {
    let project = create_forked_repository();
    project.write("old-results.xml", format_report(&[("a::b", false, 1.0)]));
    for file in ["run.log", "app/__pycache__/a.pyc", "tests/input.log", "settings.xml"] {
        project.write(file, "<settings/>");
    }
    assert_eq!(record_change(&project, "", ""), ["one", "settings.xml", "tests/input.log", "two"]);
}

#[test]
fn record_counts_only_edits_with_any_index_format() {
    for setup in [
        "sparse-checkout set --no-sparse-index app",
        "sparse-checkout set --cone --sparse-index app",
        "update-index --split-index",
        "update-index --index-version 4",
        "config feature.manyFiles true",
    ] {
        let project = Sandbox::with_repository();
        ["app/a.py", "app/b.py", "web/c.js"].iter().for_each(|file| project.write(file, file));
        project.commit();
        project.run_git(setup);
        project.write("app/a.py", "edited");
        project.write("app/new/c.py", "");
        assert_eq!(record_change(&project, "", ""), ["app/a.py", "app/new/c.py"], "{setup}");
    }
}

/// Git LFS is a filter of this kind.
#[test]
fn record_applies_clean_filter_before_comparing() {
    let project = Sandbox::with_repository();
    project.run_git("config filter.upper.clean 'tr a-z A-Z'");
    project.write(".gitattributes", "*.dat filter=upper\n");
    ["kept.dat", "edited.dat"].iter().for_each(|file| project.write(file, "text"));
    project.commit();
    project.write("edited.dat", "other text");
    project.run("touch -t 203001010000 kept.dat").assert_success();
    assert_eq!(record_change(&project, "", ""), ["edited.dat"]);
}

#[test]
fn record_without_git_program_uses_library() {
    let project = create_forked_repository();
    project.write("first", "edited");
    project.run("mv second moved").assert_success();
    let binary_directory = std::path::Path::new(env!("CARGO_BIN_EXE_tcst")).parent().unwrap();
    let variables = format!("PATH={}", binary_directory.display());
    assert_eq!(record_change(&project, &variables, ""), ["first", "moved second", "one", "two"]);
}

/// Only root can give a checkout to another user.
#[test]
fn record_in_other_users_checkout_follows_safe_directory() {
    let project = create_forked_repository();
    if project.run("chown -R 54321 .").exit_code != 0 {
        return;
    }
    let store = format!("TCST_DIR={}", project.path(".tcst").display());
    let trust = "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0=*";
    assert_eq!(record_change(&project, &format!("{store} {trust}"), ""), ["one", "two"]);
    let distrust = "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0=";
    let home = format!("HOME={}", project.path("").display());
    assert_eq!(record_change(&project, &format!("{store} {home} {distrust}"), ""), ["unknown"]);
}

//! `tcst run` with no command, on a repository with a Python and a JavaScript suite.

use crate::support::{CommandOutput, Sandbox, format_report, has_tool};

const SETTINGS: &str = "
[suites.api]
command = \"sh -c 'echo api >>$STARTED; exec pytest'\"
[suites.web]
command = \"sh -c 'echo web >>$STARTED; exec node --test'\"
directory = 'web'
";
const WEB_TEST: &str = "import test from 'node:test';\nimport assert from 'node:assert';\n\
    import { total } from './cart.mjs';\ntest('total', () => assert.equal(total(), 1));\n";

/// The repository after one full run on `main`, with a new branch checked out.
fn create_repository() -> Option<Sandbox> {
    if !has_tool("pytest") || !has_tool("node") {
        return None;
    }
    let project = Sandbox::with_repository();
    project.write(".gitignore", "*.log\n__pycache__\n");
    project.write("tcst.toml", SETTINGS);
    project.write("shop.py", "def price():\n    return 1\n");
    project.write("test_shop.py", "import shop\ndef test_price():\n    assert shop.price() == 1\n");
    project.write("web/cart.mjs", "export const total = () => 1;\n");
    project.write("web/cart.test.mjs", WEB_TEST);
    project.commit();
    assert_eq!(run_and_list_suites(&project, "tcst run", 0), ["api", "web"]);
    project.run_git("checkout -qb feature");
    Some(project)
}

/// Runs `line`, which must exit with `exit_code`, and returns the suites whose command started.
#[track_caller]
fn run_and_list_suites(project: &Sandbox, line: &str, exit_code: i32) -> Vec<String> {
    project.write("started.log", "");
    CommandOutput::capture(project.build_command(line).env("STARTED", project.path("started.log")))
        .assert_exit_code(exit_code);
    let mut suites: Vec<_> = project.read("started.log").lines().map(str::to_owned).collect();
    // The order check starts a failing suite's command again.
    suites.dedup();
    suites
}

#[test]
fn run_without_limits_runs_every_suite_and_fails_if_any_fails() {
    let Some(project) = create_repository() else { return };
    project.write("shop.py", "def price():\n    return 2\n");
    assert_eq!(run_and_list_suites(&project, "tcst run --junit all.xml", 1), ["api", "web"]);
    let junit = project.read("all.xml");
    assert!(
        junit.contains("api: test_shop") && junit.contains("web: web/cart.test.mjs"),
        "{junit}"
    );
    assert_eq!(run_and_list_suites(&project, "tcst run --fail-fast", 1), ["api"]);
    assert_eq!(run_and_list_suites(&project, "tcst run --suite web", 0), ["web"]);
    assert_eq!(run_and_list_suites(&project, "sh -c 'cd web && tcst run'", 0), ["web"]);
    assert!(run_and_list_suites(&project, "tcst run --suite wbe", 2).is_empty());
}

#[test]
fn confidence_starts_only_suites_that_change_reaches_or_that_last_failed() {
    let Some(project) = create_repository() else { return };
    let line = "tcst run --confidence 99%";
    project.write("web/cart.mjs", "export const total = () => 2;\n");
    assert_eq!(run_and_list_suites(&project, line, 1), ["web"]);
    let line_for_python = format!("sh -c 'echo shop.py | {line} --changed -'");
    assert!(run_and_list_suites(&project, &line_for_python, 1).contains(&"web".to_owned()));
    project.run_git("checkout -q web/cart.mjs");
    project.run_git("checkout -qb other");
    assert_eq!(run_and_list_suites(&project, "tcst run", 0), ["api", "web"]);
    project.write("shop.py", "def price():\n    return 2 - 1\n");
    assert_eq!(run_and_list_suites(&project, line, 0), ["api"]);
    project.write("settings.ini", "unknown to both suites\n");
    assert_eq!(run_and_list_suites(&project, line, 0).len(), 2);
}

#[test]
fn new_test_file_starts_its_suite_under_smallest_budget() {
    let Some(project) = create_repository() else { return };
    project.write("web/new.test.mjs", WEB_TEST.replace("total(), 1", "total(), 2"));
    project.commit();
    assert_eq!(run_and_list_suites(&project, "tcst run --budget 0.001%", 1), ["web"]);
}

#[test]
fn shared_budget_goes_to_suite_that_change_affects() {
    if !has_tool("pytest") {
        return;
    }
    let project = Sandbox::with_repository();
    let mut settings = String::new();
    for name in ["core", "web"] {
        project.write(&format!("{name}/{name}.py"), "X = 1\n");
        project.write(
            &format!("{name}/test_basic.py"),
            format!("import {name}\ndef test_a(): pass\n"),
        );
        project
            .write(&format!("{name}.xml"), format_report(&[("test_basic::test_a", false, 10.0)]));
        settings += &format!("[suites.{name}]\ncommand = 'pytest'\ndirectory = '{name}'\n");
    }
    project.write("tcst.toml", settings);
    project.write(".gitignore", "__pycache__\n");
    project.commit();
    for name in ["core", "web"] {
        project.run(&format!("tcst record {name}.xml --suite {name}")).assert_success();
    }
    for (changed, other) in [("core", "web"), ("web", "core")] {
        project.run_git(&format!("checkout -qb edit-{changed} main"));
        project.write(&format!("{changed}/{changed}.py"), "X = 2\n");
        project.commit();
        let line = "tcst run --budget 60% --dry-run";
        project
            .run(line)
            .assert_success()
            .assert_stderr_contains(&format!("suite {other}: not started"));
    }
}

#[test]
fn one_plan_covers_all_suites_and_remaining_runs_skipped_one() {
    let Some(project) = create_repository() else { return };
    project.write("shop.py", "def price():\n    return 2 - 1\n");
    project.commit();
    let line = "tcst run --confidence 99% --dry-run --save-plan suites.plan";
    assert_eq!(run_and_list_suites(&project, line, 0), ["api"]);
    assert_eq!(run_and_list_suites(&project, "tcst run --plan suites.plan", 0), ["api"]);
    let started = run_and_list_suites(&project, "tcst run --plan suites.plan --remaining", 0);
    assert!(started.contains(&"web".to_owned()));
    project.commit();
    project
        .run("tcst run --plan suites.plan --suite web")
        .assert_exit_code(10)
        .assert_stderr_contains("make it again");
}

#[test]
fn packages_with_equal_test_ids_have_separate_histories() {
    if !has_tool("pytest") {
        return;
    }
    let project = Sandbox::with_repository();
    for package in ["core", "web"] {
        project.write(&format!("{package}/test_basic.py"), "def test_a(): pass\n");
        project.run(&format!("sh -c 'cd {package} && tcst run -- pytest'")).assert_success();
    }
    assert_eq!(project.read_table("builds", &["suite"]), ["core", "web"]);
}

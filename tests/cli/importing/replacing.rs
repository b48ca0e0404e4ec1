//! Importing again, `--dry-run`, `--replace` and `tcst delete`.

use super::writers::format_report;
use crate::support::Sandbox;

fn write_table(project: &Sandbox, rows: &str) {
    project.write("runs.csv", format!("build,test,outcome,duration\n{rows}"));
}

fn get_durations(project: &Sandbox) -> Vec<String> {
    project.read_table("results", &["build", "duration"])
}

#[test]
fn import_changes_a_stored_build_only_with_replace() {
    let project = Sandbox::new();
    write_table(&project, "1,a,pass,1500\n2,a,pass,2\n");
    project
        .run("tcst import runs.csv --dry-run")
        .assert_success()
        .assert_stderr_contains("would import 2 records");
    assert!(!project.path(".tcst").exists());
    project.run("tcst import runs.csv").assert_success();
    write_table(&project, "1,a,pass,1.5\n2,a,pass,2\n");
    project.run("tcst import runs.csv").assert_exit_code(10).assert_stderr_contains("--replace");
    project
        .run("tcst import runs.csv --replace --dry-run")
        .assert_success()
        .assert_stderr_contains("replacing 1 build");
    assert_eq!(get_durations(&project), ["1 1500.0", "2 2.0"]);
    project.run("tcst import runs.csv --replace").assert_success();
    assert_eq!(get_durations(&project), ["1 1.5", "2 2.0"]);
}

#[test]
fn import_orders_numbered_builds_without_times_across_imports() {
    let project = Sandbox::new();
    for rows in ["10,a,pass,1\n", "9,a,pass,1\n10,a,pass,1\n", "11,a,pass,1\n"] {
        write_table(&project, rows);
        project.run("tcst import runs.csv").assert_success();
    }
    assert_eq!(project.read_table("builds", &["build"]), ["9", "10", "11"]);
}

#[test]
fn import_keeps_a_builds_id_when_another_branch_reuses_its_number() {
    let project = Sandbox::new();
    project.write("in/main/1/r.xml", format_report("2026-03-01T10:00:00", "a"));
    project.run("tcst import in").assert_success();
    project.write("in/topic/1/r.xml", format_report("2026-03-02T10:00:00", "a"));
    project
        .run("tcst import in")
        .assert_success()
        .assert_stderr_contains("imported 1 record; 1 already there");
    assert_eq!(project.read_table("builds", &["build"]), ["1", "topic/1"]);
}

#[test]
fn delete_removes_the_given_builds_or_none() {
    let project = Sandbox::new();
    write_table(&project, "1,a,pass,1\n2,a,pass,2\n3,a,pass,3\n");
    project.run("tcst import runs.csv").assert_success();
    project.run("tcst delete 1 4").assert_exit_code(10).assert_stderr_contains("no build 4");
    project.run("tcst delete 1 3").assert_success().assert_stderr_contains("deleted 2 builds");
    project
        .run("tcst import runs.csv")
        .assert_success()
        .assert_stderr_contains("deleted from the history");
    assert_eq!(get_durations(&project), ["2 2.0"]);
}

#[test]
fn import_adds_the_readable_sources_beside_an_unreadable_one() {
    let project = Sandbox::new();
    project.write("report.xml", format_report("", "a"));
    project.run("tcst record report.xml --build 1 --dir agent --outbox good").assert_success();
    project.write("empty/plan.json", "{}");
    project
        .run("tcst import empty good gone")
        .assert_exit_code(11)
        .assert_stderr_contains("empty contains no")
        .assert_stderr_contains("gone does not exist");
    assert_eq!(project.read_table("builds", &["build"]), ["1"]);
}

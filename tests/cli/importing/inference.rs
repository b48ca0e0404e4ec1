//! Which reports form a build, and in what order, when no `--layout` says so.

use super::writers::format_report;
use crate::support::Sandbox;

/// A path below `in`, the day of March 2026 on which it ran (0 for none), and its tests.
type ReportSpec<'a> = (&'a str, u8, &'a str);

fn create_archive(reports: &[ReportSpec]) -> Sandbox {
    let project = Sandbox::new();
    for (path, day, names) in reports {
        let timestamp =
            if *day == 0 { String::new() } else { format!("2026-03-{day:02}T10:00:00") };
        project.write(&format!("in/{path}"), format_report(&timestamp, names));
    }
    project
}

fn get_builds(project: &Sandbox) -> Vec<String> {
    project.read_table("builds", &["build", "branch"])
}

#[test]
fn import_infers_builds_and_their_order() {
    let cases: [(&[ReportSpec], &[&str]); 9] = [
        (&[("9/r.xml", 0, "a"), ("10/r.xml", 0, "b"), ("100.xml", 0, "c")], &["9", "10", "100"]),
        (
            &[("old/nightly-10/r.xml", 0, "a"), ("old/nightly-9/r.xml", 0, "a")],
            &["nightly-9", "nightly-10"],
        ),
        (&[("7/0/r.xml", 0, "a"), ("7/1/r.xml", 0, "b"), ("8/0/r.xml", 0, "a b")], &["7", "8"]),
        (&[("2026/02/10/r.xml", 0, "a"), ("2026/01/9/r.xml", 0, "a")], &["9", "10"]),
        (&[("2026-03-10.xml", 0, "a"), ("2025-12-31.xml", 0, "a")], &["2025-12-31", "2026-03-10"]),
        (&[("beta/r.xml", 1, "a"), ("alpha/r.xml", 2, "a")], &["beta", "alpha"]),
        (&[("main/2/r.xml", 0, "a"), ("fix/login/1/r.xml", 0, "a")], &["1 fix/login", "2 main"]),
        (&[("main/1/r.xml", 1, "a"), ("topic/1/r.xml", 2, "a")], &["main/1 main", "topic/1 topic"]),
        (
            &[("12/linux/r.xml", 1, "a"), ("12/mac/r.xml", 1, "a!"), ("13/r.xml", 2, "a")],
            &["12", "13"],
        ),
    ];
    for (reports, expected) in cases {
        let project = create_archive(reports);
        project.run("tcst import in").assert_success();
        assert_eq!(get_builds(&project), expected);
    }
}

#[test]
fn import_stops_at_an_ambiguity_that_an_option_then_settles() {
    let cases: [(&[ReportSpec], &str, &str, &[&str]); 7] = [
        (
            &[("b.xml", 0, "a"), ("a.xml", 0, "a")],
            "cannot determine the order",
            "--order name",
            &["a", "b"],
        ),
        (
            &[("1.xml", 20, "a"), ("2.xml", 21, "a"), ("70.xml", 1, "a")],
            "timestamps disagree",
            "--order time",
            &["70", "1", "2"],
        ),
        (
            &[("x.xml", 1, "a"), ("y.xml", 2, "b")],
            "appear to be one build",
            "--layout {build}",
            &["x", "y"],
        ),
        (
            &[("unit/1.xml", 1, "a"), ("e2e/1.xml", 1, "b")],
            "the same build id",
            "--layout */{build}",
            &["1"],
        ),
        (
            &[("1-unit.xml", 1, "a"), ("1-e2e.xml", 1, "b")],
            "the same number",
            "--layout {build}-*",
            &["1"],
        ),
        (
            &[("1/r.xml", 1, "a"), ("latest/r.xml", 1, "a")],
            "which build latest belongs to",
            "--layout {build} --order name",
            &["1", "latest"],
        ),
        (
            &[("1/old.xml", 1, "a"), ("1/new.xml", 3, "a")],
            "48 hours apart",
            "--layout */{build}.xml",
            &["old", "new"],
        ),
    ];
    for (reports, message, options, expected) in cases {
        let project = create_archive(reports);
        project.run("tcst import in").assert_exit_code(10).assert_stderr_contains(message);
        assert!(!project.path(".tcst").exists());
        project.run(&format!("tcst import in {options}")).assert_success();
        assert_eq!(get_builds(&project), expected, "{message}");
    }
}

#[test]
fn import_marks_a_failure_flaky_when_a_later_attempt_passes() {
    let project =
        create_archive(&[("1/attempt-1/r.xml", 1, "a! b! c"), ("1/attempt-2/r.xml", 2, "a b!")]);
    project.run("tcst import in").assert_success();
    assert_eq!(
        project.read_table("results", &["build", "test", "outcome"]),
        ["1 a flaky", "1 b fail", "1 c pass"]
    );
}

#[test]
fn import_with_a_layout_keeps_suites_and_variants_apart() {
    let project = create_archive(&[
        ("unit/1/linux.xml", 0, "a"),
        ("unit/1/mac.xml", 0, "a!"),
        ("notes.xml", 0, "z"),
    ]);
    project
        .run("tcst import in --layout {suite}/{build}/{variant}.xml")
        .assert_success()
        .assert_stderr_contains("skipped 1 report outside");
    assert_eq!(project.read_table("builds", &["suite", "variant"]), ["unit linux", "unit mac"]);
    project
        .run("tcst import in --layout x/{build}")
        .assert_exit_code(10)
        .assert_stderr_contains("no report's path matches");
    project
        .run("tcst import in --layout {number}")
        .assert_exit_code(2)
        .assert_stderr_contains("{number} is not a placeholder");
}

#[test]
fn import_does_not_take_a_short_name_for_an_abbreviated_commit() {
    let project = Sandbox::with_repository();
    let commit = project.commit();
    project.write(&format!("in/{}/r.xml", &commit[..4]), format_report("", "a"));
    project.run("tcst import in").assert_success();
    assert_eq!(project.read_table("builds", &["commit"]), [""]);
}

#[test]
fn import_makes_each_run_of_a_commit_a_build() {
    let project = Sandbox::with_repository();
    let [first, second] = [project.commit(), project.commit()];
    // Only one report has a timestamp, so the commits give the order.
    let runs = [(&first, 2, ""), (&first, 10, ""), (&second, 1, "2020-01-01T00:00:00")];
    let ids = runs.map(|(commit, number, timestamp)| {
        let id = format!("{commit}/run-{number}");
        project.write(&format!("in/{id}/r.xml"), format_report(timestamp, "a"));
        id
    });
    project.run("tcst import in").assert_success();
    assert_eq!(project.read_table("builds", &["build"]), ids);
}

#[test]
fn import_logs_similar_problems_once_with_a_count() {
    let project = Sandbox::with_repository();
    for number in 1..=20 {
        project.write(&format!("in/{number}-{number:040x}/r.xml"), format_report("", "a"));
        project.write(&format!("in/{number}-{number:040x}/empty.xml"), "");
    }
    let ran = project
        .run("tcst import in")
        .assert_exit_code(11)
        .assert_stderr_contains("17 more files")
        .assert_stderr_contains("19 more builds");
    assert!(
        ran.assert_stderr_contains("found 20 builds (0 failing, 20 partial)")
            .stderr
            .lines()
            .count()
            < 15
    );
}

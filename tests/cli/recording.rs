//! How records are joined into builds, ordered and pruned.

use crate::support::{Sandbox, format_report};

fn record_cases(project: &Sandbox, cases: &[(&str, bool, f64)], arguments: &str) {
    project.write("report.xml", format_report(cases));
    project.run(&format!("tcst record report.xml {arguments}")).assert_success();
}

fn read_results(project: &Sandbox) -> Vec<String> {
    let mut rows = project.read_table("results", &["build", "test", "outcome", "duration"]);
    rows.sort();
    rows
}

#[test]
fn record_changes_nothing_when_reports_are_already_recorded() {
    let project = Sandbox::with_repository();
    project.commit();
    record_cases(&project, &[("a::x", true, 1.0)], "");
    let before = read_results(&project);
    project.write("more-work", "");
    project
        .run("tcst record report.xml '*.xml' .")
        .assert_success()
        .assert_stderr_contains("already had");
    assert_eq!(read_results(&project), before);
    record_cases(&project, &[("a::x", true, 1.5)], "");
    assert_eq!(project.read_table("builds", &["seq"]), ["0", "1"]);
    assert_eq!(project.run_git("status --short"), "?? more-work\n?? report.xml");
}

#[test]
fn record_joins_shards_and_marks_passing_rerun_as_flaky() {
    let project = Sandbox::new();
    record_cases(&project, &[("a::x", true, 1.0)], "--build 1 --job one");
    record_cases(&project, &[("a::y", true, 2.0)], "--build 1 --job two");
    record_cases(&project, &[("a::y", true, 2.0), ("a::z", false, 3.0)], "--build 1 --job two");
    record_cases(&project, &[("a::x", false, 4.0)], "--build 1 --job one --attempt 2");
    assert_eq!(read_results(&project), ["1 a::x flaky 4.0", "1 a::y fail 2.0", "1 a::z pass 3.0"]);
}

#[test]
fn record_keeps_variants_separate() {
    let project = Sandbox::new();
    record_cases(&project, &[("a::x", false, 1.0)], "--build 1 --variant linux");
    record_cases(&project, &[("a::y", true, 1.0)], "--build 1 --variant mac");
    assert_eq!(project.run("tcst-predict --variant linux").assert_success().list_lines(), ["a::x"]);
    assert_eq!(project.run("tcst-predict --variant mac").assert_success().list_lines(), ["a::y"]);
    assert_eq!(project.read_table("builds", &["build", "variant"]), ["1 linux", "1//mac mac"]);
}

#[test]
fn record_with_past_time_is_ordered_by_that_time() {
    let [ordered, late] = [Sandbox::new(), Sandbox::new()];
    let days: Vec<_> = (1..=25).collect();
    for (project, days) in [
        (&ordered, days.clone()),
        (&late, [&days[..2], &days[3..20], &days[21..], &[21, 3]].concat()),
    ] {
        for day in days {
            let cases = [("a::x", day % 3 == 0, f64::from(day)), ("a::y", day % 4 == 0, 2.0)];
            record_cases(
                project,
                &cases,
                &format!("--build {day} --time 2026-03-{day:02}T00:00:00Z"),
            );
        }
    }
    let predict_plan = |project: &Sandbox| {
        project.run("tcst-predict --format json --changed /dev/null").assert_success().stdout
    };
    assert_eq!(predict_plan(&late), predict_plan(&ordered));
    std::fs::remove_dir_all(late.path(".tcst/cache")).unwrap();
    assert_eq!(predict_plan(&late), predict_plan(&ordered));
}

#[test]
fn record_stores_no_output_or_failure_message() {
    let [plain, noisy] = [Sandbox::new(), Sandbox::new()];
    plain.write("r.xml", "<testcase name='t'><failure/></testcase>");
    noisy.write("r.xml", "<testcase name='t'><failure message='hunter2'>hunter2</failure><system-out>hunter2</system-out></testcase>");
    let stored = [plain, noisy].map(|project| {
        project.run("tcst record r.xml --build 1 --time 2026-03-01T00:00:00Z").assert_success();
        project.read_files(".tcst/history")
    });
    assert_eq!(stored[0], stored[1]);
}

#[test]
fn prune_keeps_newest_builds() {
    let project = Sandbox::new();
    (1..=12).for_each(|build| {
        record_cases(&project, &[("a::x", false, 1.0)], &format!("--build {build}"))
    });
    project.run("tcst prune --keep 7").assert_success().assert_stderr_contains("deleted 5 builds");
    assert_eq!(project.read_table("builds", &["build"]), ["6", "7", "8", "9", "10", "11", "12"]);
    assert!(
        project
            .run("tcst status")
            .assert_success()
            .stdout
            .contains("builds   7 (0 failing, 0 partial)")
    );
}

#[test]
fn record_is_ordered_after_builds_dated_in_the_future() {
    let project = Sandbox::new();
    project.write("old/builds.csv", "build,seq,time\nold-1,1,2999-01-01T00:00:00Z\nold-2,2,\n");
    project.write("old/results.csv", "build,test,outcome\nold-1,a::x,pass\nold-2,a::x,pass\n");
    project.run("tcst import old").assert_success();
    record_cases(&project, &[("a::x", false, 1.0)], "--build future --time 2999-01-01T00:00:00Z");
    record_cases(&project, &[("a::x", true, 1.0)], "--build current");
    assert_eq!(project.read_table("builds", &["build"]), ["old-1", "old-2", "future", "current"]);
}

#[test]
fn import_does_not_restore_pruned_builds_but_adds_unseen_older_ones() {
    let project = Sandbox::new();
    for build in ["1 --outbox late", "2 --outbox outbox", "3 --outbox outbox"] {
        record_cases(&project, &[("a::x", false, 1.0)], &format!("--dir agent --build {build}"));
    }
    project.run("tcst import outbox").assert_success();
    project.run("tcst prune --keep 1").assert_success();
    project.run("tcst import outbox late").assert_success();
    assert_eq!(project.read_table("builds", &["build"]), ["1", "3"]);
}

//! Each mistake gets one line that says what to do, and harms nothing.

use crate::support::{CommandOutput, Sandbox, format_report};
use crate::synthetic::{create_build, create_suite, generate_noisy_builds, import_builds};

#[track_caller]
fn assert_one_line_error(ran: CommandOutput, code: i32, text: &str) {
    let ran = ran.assert_exit_code(code).assert_stderr_contains(text);
    assert_eq!((ran.stderr.lines().count(), ran.stdout.as_str()), (1, ""), "{}", ran.stderr);
}

#[test]
fn bad_reports_are_named_and_the_others_recorded() {
    let project = Sandbox::new();
    project.write("reports/good.xml", format_report(&[("a::b", true, 1.0)]));
    project.write("reports/cut.xml", "<testsuite><testcase name='lost'/><testc");
    project.write("reports/empty.xml", "");
    project.write("reports/pom.xml", "<project/>");
    let ran = project.run("tcst record reports reports/pom.xml gone.xml").assert_exit_code(11);
    ran.assert_stderr_contains("cut.xml: the file is truncated")
        .assert_stderr_contains("empty.xml: the file is empty")
        .assert_stderr_contains("pom.xml: the file is not a test report")
        .assert_stderr_contains("gone.xml: no such");
    project
        .run("tcst record reports/cut.xml")
        .assert_exit_code(10)
        .assert_stderr_contains("nothing was recorded");
    assert_eq!(project.read_table("results", &["test", "outcome"]), ["a::b fail"]);
    assert_eq!(project.read_table("builds", &["partial"]), ["true"]);
}

#[test]
fn a_budget_needs_a_unit() {
    let project = Sandbox::new();
    assert_one_line_error(project.run("tcst-predict --budget 5"), 2, "write 5s, 5m or 5%");
    assert_one_line_error(project.run("tcst predict --budget abc"), 2, "such as 90s");
    assert_one_line_error(project.run("tcst predict --confidence 95"), 2, "such as 90%");
}

#[test]
fn an_empty_history_says_how_to_fill_it() {
    let project = Sandbox::new();
    for command in
        ["tcst-train", "tcst-predict", "tcst eval", "tcst export out", "tcst prune --keep 1"]
    {
        assert_one_line_error(project.run(command), 10, "is empty");
    }
    assert!(!project.path(".tcst").exists());
}

#[test]
fn training_and_eval_refuse_a_history_without_failures() {
    let project = import_builds(&vec![create_build(&["a.c"], &create_suite(3), |_| false); 5]);
    for command in ["tcst-train", "tcst-train --method pom", "tcst eval"] {
        assert_one_line_error(project.run(command), 10, "record failing builds");
    }
}

#[test]
fn a_newer_model_is_neither_used_nor_replaced() {
    let project = import_builds(&generate_noisy_builds(10, 0));
    project.run("tcst-train").assert_success();
    let mut model = std::fs::read(project.path(".tcst/model.safetensors")).unwrap();
    let version = br#"{\"format\":"#;
    let at = model.windows(version.len()).position(|window| window == version).unwrap();
    model[at + version.len()] = b'9';
    project.write(".tcst/model.safetensors", &model);
    for command in ["tcst-predict --changed changed", "tcst-train"] {
        assert_one_line_error(
            project.run(command),
            10,
            "has format 9, and this tcst reads up to 2; upgrade tcst",
        );
    }
    assert_eq!(std::fs::read(project.path(".tcst/model.safetensors")).unwrap(), model);
}

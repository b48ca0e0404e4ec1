//! What `tcst-predict` selects, and what it refuses to.

use std::process::Stdio;

use crate::support::{CommandOutput, Sandbox};
use crate::synthetic::{Build, create_build, create_suite, generate_noisy_builds, import_builds};

#[test]
fn the_selection_and_the_rest_are_exactly_the_suite() {
    let project = import_builds(&generate_noisy_builds(60, 0));
    project.run("tcst-train").assert_success();
    let before = project.read_files(".tcst");
    for selector in ["knapsack", "naive"] {
        let command = format!(
            "tcst-predict --budget 25% --changed changed --format json --rest rest --selector {selector}"
        );
        let plan = project
            .run(&command)
            .assert_success()
            .assert_stderr_contains("those of the last full build onward")
            .parse_json();
        let selected = plan["tests"].as_array().unwrap();
        let seconds: f64 = selected.iter().map(|test| test["seconds"].as_f64().unwrap()).sum();
        assert!(
            seconds <= plan["budget"].as_f64().unwrap()
                && (seconds - plan["seconds"].as_f64().unwrap()).abs() < 1e-6
        );
        assert!(
            selected
                .iter()
                .all(|test| (0.0..=1.0).contains(&test["probability"].as_f64().unwrap())
                    && test["reason"] != "")
        );
        let rest = project.read("rest");
        assert_eq!(plan["rest"], serde_json::json!(rest.lines().collect::<Vec<_>>()));
        let mut all: Vec<_> =
            selected.iter().map(|test| test["id"].as_str().unwrap()).chain(rest.lines()).collect();
        all.sort_unstable();
        assert_eq!(all, create_suite(40));
        assert_eq!(project.run(&command).parse_json(), plan);
    }
    assert_eq!(project.read_files(".tcst"), before, "prediction writes nothing");
}

#[test]
fn new_and_edited_tests_are_selected_first_or_named() {
    let tests = ["tests.test_a::x", "tests.test_b::x", "tests.test_b::y"].map(String::from);
    let project = import_builds(&vec![create_build(&["a.c"], &tests, |test| test == tests[0]); 5]);
    project
        .write("tests", "\u{feff}tests.test_a::x\r\n\r\ntests.test_b::x\r\ntests.test_new::x\r\n");
    project.write("changed", ".\\tests\\test_b.py\n");
    for method in ["ranker", "pom"] {
        project.run(&format!("tcst-train --method {method}")).assert_success();
        let ran = project
            .run("tcst-predict --budget 2s --changed changed --tests tests")
            .assert_success();
        let mut selected = ran.list_lines();
        selected.sort_unstable();
        assert_eq!(selected, ["tests.test_b::x", "tests.test_new::x"], "{method}");
        project
            .run("tcst-predict --budget 1s --changed changed --tests tests")
            .assert_success()
            .assert_stderr_contains("no room for 1 test that the change adds or edits");
    }
}

#[test]
fn a_retry_selects_what_last_failed_on_its_branch() {
    let tests = create_suite(10);
    let on = |branch, failing: usize| Build {
        branch,
        ..create_build(&["a.c"], &tests, |test| test == tests[failing])
    };
    let project = import_builds(&[on("mine", 7), on("other", 2), on("other", 2), on("other", 2)]);
    assert_eq!(
        project
            .run("tcst-predict --budget 1s --changed changed --branch mine")
            .assert_success()
            .list_lines(),
        [&tests[7]]
    );
    assert_eq!(
        project
            .run("tcst-predict --budget 1s --changed changed --branch third")
            .assert_success()
            .list_lines(),
        [&tests[2]]
    );
}

#[test]
fn a_test_that_is_always_skipped_takes_none_of_the_budget() {
    let mut green = create_build(&["a.c"], &create_suite(4), |_| false);
    green.results[0].1 = "skip";
    let ran = import_builds(&vec![green; 40])
        .run("tcst-predict --budget 3100ms --changed changed --explain")
        .assert_success();
    assert!(
        ran.list_lines().len() == 4 && ran.stdout.contains("has long been skipped"),
        "{}",
        ran.stdout
    );
}

#[test]
fn an_empty_selection_is_an_error() {
    let ran = import_builds(&generate_noisy_builds(3, 0))
        .run("tcst-predict --budget 1ms --changed changed")
        .assert_exit_code(12)
        .assert_stderr_contains("raise --budget");
    assert_eq!(ran.stdout, "");
}

#[test]
fn with_no_history_names_give_the_order_and_nothing_is_left_out() {
    let project = Sandbox::new();
    let modules = ["billing", "login", "search", "shipping_label", "users"];
    project.write(
        "tests",
        modules.map(|module| format!("tests/test_{module}.py::test_works\n")).concat(),
    );
    for module in modules {
        project.write("changed", format!("README.md\nshop/{module}.py\n"));
        let ran = project
            .run("tcst-predict --budget 1s --changed changed --tests tests --explain")
            .assert_success()
            .assert_stderr_contains("no duration is known");
        assert_eq!(ran.list_lines().len(), 5);
        assert!(
            ran.list_lines()[0].ends_with(&format!(
                "test_{module}.py::test_works: is named after shop/{module}.py"
            )),
            "{}",
            ran.stdout
        );
    }
    project
        .run("tcst-predict --budget 1s --changed changed --tests tests --strict")
        .assert_exit_code(13);
}

#[test]
fn confidence_needs_enough_failing_builds() {
    let project = import_builds(&generate_noisy_builds(150, 0));
    project.run("tcst-train").assert_success();
    project.write("changed", "src/f3.c\n");
    let plan = |confidence| {
        project
            .run(&format!("tcst-predict --changed changed --format json --confidence {confidence}"))
            .assert_success()
    };
    let [low, high] = ["50%", "90%"].map(|share| {
        plan(share).assert_stderr_contains("of the suite's time caught").parse_json()["budget"]
            .as_f64()
            .unwrap()
    });
    let everything = plan("99.9%").assert_stderr_contains("too few failing builds").parse_json();
    assert!(
        0.0 < low && low < high && high < everything["seconds"].as_f64().unwrap() / 2.0,
        "{low} and {high}"
    );
    assert_eq!(everything["rest"], serde_json::json!([]));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let project = import_builds(&[create_build(&["a.c"], &create_suite(5), |_| false)]);
    for command in [
        "tcst-predict --changed changed",
        "tcst-predict --changed changed --format json",
        "tcst status",
        "tcst completions zsh",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran =
            CommandOutput::capture(project.build_command(command).stdout(Stdio::from(writer)))
                .assert_success();
        assert!(!ran.stderr.contains("pipe") && !ran.stderr.contains('\x1b'), "{}", ran.stderr);
    }
}

//! Coverage thresholds apply to the whole suite or not at all.

use std::fs;

use super::project::{AMPLE_BUDGET, VITEST_CONFIG, create_project, record_slow_tests};

const ISTANBUL_REPORT: &str = "coverage/coverage-final.json";
/// `c` is covered only if `COVER` is set.
const FUNCTIONS: &str = "function a() {}\nfunction b() {}\nfunction c() {}\n";
const TESTS: [&str; 2] = [
    "it('quick', () => shop.a());",
    "it('slow', () => { shop.b(); if (process.env.COVER) shop.c(); });",
];

/// Runs `command` in two parts, where the merged coverage meets the threshold or does not.
fn check_merged_threshold(
    program: &str,
    command: &str,
    export: &str,
    import: &str,
    report_path: &str,
) {
    let source = format!("{FUNCTIONS}{export} {{ a, b, c }};\n");
    let [quick, slow] = TESTS.map(|test| format!("{import}\n{test}"));
    let files = [VITEST_CONFIG, ("shop.js", &source), ("a.test.js", &quick), ("b.test.js", &slow)];
    for (variable, exit_code) in [("COVER=1", 0), ("", 1)] {
        let Some(project) = create_project(program, &files) else { return };
        project.write(".git/info/exclude", "coverage");
        let has_report = || {
            fs::read_to_string(project.path(report_path)).is_ok_and(|text| text.contains("shop.js"))
        };
        record_slow_tests(&project, &["a.test.js::quick"], &["b.test.js::slow"]);
        project
            .run(&format!("tcst run {AMPLE_BUDGET} --save-plan .git/plan -- {command}"))
            .assert_success();
        assert!(!has_report());
        project
            .run(&format!("{variable} tcst run --plan .git/plan --remaining -- {command}"))
            .assert_exit_code(exit_code);
        assert!(has_report());
    }
}

#[test]
fn jest_threshold_applies_to_the_merged_parts() {
    let command = r#"jest -i --coverage --coverageThreshold '{"global": {"functions": 100}}'"#;
    check_merged_threshold(
        "jest",
        command,
        "module.exports =",
        "const shop = require('./shop');",
        ISTANBUL_REPORT,
    );
}

#[test]
fn vitest_threshold_applies_to_the_merged_parts() {
    let command = "vitest run --coverage --coverage.thresholds.functions 100";
    check_merged_threshold(
        "vitest",
        command,
        "export",
        "import * as shop from './shop.js';",
        ISTANBUL_REPORT,
    );
}

#[test]
fn c8_threshold_makes_every_test_run() {
    let source = format!("{FUNCTIONS}module.exports = {{ a, b, c }};\n");
    let tests = format!("const shop = require('../shop');\n{}", TESTS.concat());
    let Some(project) = create_project("c8", &[("shop.js", &source), ("test/a.js", &tests)]) else {
        return;
    };
    project.write(".git/info/exclude", "coverage");
    record_slow_tests(&project, &["test/a.js::quick"], &["test/a.js::slow"]);
    for (options, expected) in
        [("", "1 passing"), ("--check-coverage --functions 100", "2 passing")]
    {
        let command = format!("tcst run {AMPLE_BUDGET} -- c8 {options} mocha");
        let run = project.run(&format!("COVER=1 {command}")).assert_success();
        assert!(run.stdout.contains(expected), "{run:?}");
    }
}

#[test]
fn node_test_threshold_applies_to_the_merged_parts() {
    let options = "--experimental-test-coverage --test-coverage-functions=100";
    let reporter = "--test-reporter=lcov --test-reporter-destination=lcov.log";
    let import = "const { it } = require('node:test'), shop = require('./shop');";
    let command = format!("node --test {options} {reporter}");
    check_merged_threshold("node", &command, "module.exports =", import, "lcov.log");
}

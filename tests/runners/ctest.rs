//! What is particular to CTest.

use crate::projects::{create_repository, is_partial, read_outcomes, record_durations, run_logged};
use crate::support::{Sandbox, has_tool};

const PRESETS: &str = r#"{"version": 6,
    "configurePresets": [{"name": "build", "binaryDir": "${sourceDir}/${presetName}"}],
    "testPresets": [{"name": "ci", "configurePreset": "build", "environment": {"FROM_PRESET": "1"},
        "output": {"outputJUnitFile": "report.xml"}, "execution": {"noTestsAction": "error"}}]}"#;

/// A configured project with `body`, in which `add_logged_test(NAME SCRIPT)` adds a test.
fn create_project(body: &str) -> Option<Sandbox> {
    let project = has_tool("ctest").then(create_repository)?;
    let header = r#"cmake_minimum_required(VERSION 3.29)
        project(shop NONE)
        include(CTest)
        function(add_logged_test name script)
          add_test(NAME ${name} COMMAND sh -c "echo ${name} >>$RAN && ${script}")
        endfunction()"#;
    project.write("CMakeLists.txt", format!("{header}\n{body}\n"));
    project.write("CMakePresets.json", PRESETS);
    project.run("cmake --preset build").assert_success();
    project.commit();
    Some(project)
}

#[test]
fn each_kind_of_verdict_is_recorded() {
    let body = r#"add_logged_test(lacks true)
        add_logged_test(flaky "! mkdir flaked")
        add_logged_test(skips "exit 77")
        add_logged_test(disabled false)
        add_test(NAME absent COMMAND /nonexistent/program)
        set_tests_properties(lacks PROPERTIES PASS_REGULAR_EXPRESSION "one;two")
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
        set_tests_properties(disabled PROPERTIES DISABLED 1)"#;
    let Some(project) = create_project(body) else { return };
    let output = run_logged(
        &project,
        "tcst run --build run -- ctest --test-dir build -Q --repeat until-pass:2",
    )
    .0;
    assert_eq!(output.assert_exit_code(8).stdout, "");
    let expected = ["absent fail", "disabled skip", "flaky flaky", "lacks fail", "skips skip"];
    assert_eq!(read_outcomes(&project, "run"), expected);
}

#[test]
fn a_selected_test_brings_its_dependencies() {
    let body = "add_logged_test(reads \"rm data\")\nadd_logged_test(writes \"touch data\")\nadd_logged_test(other true)
        set_tests_properties(reads PROPERTIES DEPENDS writes)";
    let Some(project) = create_project(body) else { return };
    record_durations(&project, &[("reads", 0.1), ("writes", 1e6), ("other", 0.1)]);
    let (output, tests) = run_logged(
        &project,
        "tcst run --budget 1h --save-plan plan.json -- ctest --test-dir build",
    );
    assert_eq!((output.assert_success().exit_code, tests), (0, vec!["other".to_owned()]));
    let (output, tests) =
        run_logged(&project, "tcst run --plan plan.json --remaining -- ctest --test-dir build");
    output.assert_success();
    assert_eq!(tests, ["writes", "reads"]);
}

#[test]
fn a_preset_is_ordered_and_its_logs_survive_checks_and_listings() {
    let body = r#"add_logged_test(slow "test $FROM_PRESET")
        add_logged_test(other true)
        add_logged_test(fails false)"#;
    let Some(project) = create_project(body) else { return };
    record_durations(&project, &[("slow", 100.0), ("other", 10.0), ("fails", 0.01)]);
    let (output, tests) = run_logged(&project, "tcst run -- ctest --preset ci -O output.log");
    output.assert_exit_code(8).assert_stderr_contains("build/Testing/Temporary/LastTest.log");
    assert_eq!(tests[0], "fails");
    run_logged(&project, "tcst run --dry-run -- ctest --preset ci -O output.log")
        .0
        .assert_success();
    assert_eq!(
        project.read("build/Testing/Temporary/LastTest.log").matches(" Testing: ").count(),
        3
    );
    assert_eq!(project.read("build/report.xml").matches("<testcase ").count(), 3);
    assert_eq!(project.read("output.log").matches("Start ").count(), 3);
    assert_eq!(run_logged(&project, "ctest --preset ci --rerun-failed").1, ["fails"]);
}

#[test]
fn memcheck_runs_the_checker_and_writes_its_report() {
    let Some(project) = create_project("add_logged_test(a true)\nadd_logged_test(b true)") else {
        return;
    };
    if !has_tool("valgrind") {
        return;
    }
    record_durations(&project, &[("a", 1e6), ("b", 0.1)]);
    let line = "tcst run --build run --budget 1h -- ctest --test-dir build -T memcheck";
    assert!(run_logged(&project, line).0.assert_success().stdout.contains("MemCheck #2: b"));
    assert_eq!(read_outcomes(&project, "run"), ["b pass"]);
    assert!(
        project
            .read_files("build/Testing")
            .keys()
            .any(|path| path.ends_with("/DynamicAnalysis.xml"))
    );
}

#[test]
fn a_listing_mode_records_no_result_and_a_label_makes_the_build_partial() {
    let body = "add_logged_test(a true)\nadd_logged_test(b true)\nset_tests_properties(a PROPERTIES LABELS unit)";
    let Some(project) = create_project(body) else { return };
    let (output, tests) =
        run_logged(&project, "tcst run --build listed -- ctest --test-dir build -N");
    assert!(output.assert_success().stdout.contains("Total Tests: 2") && tests.is_empty());
    assert_eq!(
        run_logged(&project, "tcst run --build run -- ctest --test-dir build -L unit").1,
        ["a"]
    );
    assert!(is_partial(&project, "run") && read_outcomes(&project, "listed").is_empty());
}

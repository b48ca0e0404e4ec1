//! `--confidence`: the stopping rule for one change.

use serde_json::json;

use crate::shop::{self, replace_text, run_predict};
use crate::support::{Sandbox, format_report, has_tool};

const TEST_COUNT: usize = 40;
/// The test that is ten times as slow as the others, so that it is the first to be omitted.
const SLOW_TEST: usize = 27;

fn get_test_id(test: usize) -> String {
    format!("tests.test_{test}::test_it")
}

/// `shop.py` has a constant, a function for each test, and an unused one. `slow_test_body` is the
/// one line of the slow test. Every test has passed once, and there is no coverage.
fn create_recorded(slow_test_body: &str) -> Sandbox {
    let project = Sandbox::with_repository();
    project.write(".gitignore", "out/\n__pycache__\n.pytest_cache\n");
    project.write("README.md", "A shop.\n");
    project.write("rates.csv", "1\n");
    let functions = (0..=TEST_COUNT).map(|test| format!("def f{test}():\n    return {test}00\n"));
    project.write("shop.py", format!("RATE = 1\n{}", functions.collect::<String>()));
    for test in 0..TEST_COUNT {
        let body = if test == SLOW_TEST {
            slow_test_body.into()
        } else {
            format!("assert shop.f{test}() == {test}00")
        };
        project.write(
            &format!("tests/test_{test}.py"),
            format!("import shop\ndef test_it():\n    {body}\n"),
        );
    }
    project.commit();
    let ids: Vec<_> = (0..TEST_COUNT).map(get_test_id).collect();
    let cases = ids
        .iter()
        .enumerate()
        .map(|(test, id)| (&**id, false, if test == SLOW_TEST { 10.0 } else { 1.0 }));
    project.write("out/report.xml", format_report(&Vec::from_iter(cases)));
    project.run("tcst record out/report.xml").assert_success();
    project
}

/// Stores the coverage of `tests`, each of which executes its own function.
fn collect_coverage(project: &Sandbox, tests: impl Iterator<Item = usize>) {
    let (mut contexts, mut files) = (serde_json::Map::new(), serde_json::Map::new());
    let import_lines =
        Vec::from_iter([1].into_iter().chain((0..=TEST_COUNT).map(|test| 2 * test + 2)));
    contexts.extend(import_lines.iter().map(|line| (line.to_string(), json!([""]))));
    for test in tests {
        contexts.insert((2 * test + 3).to_string(), json!([get_test_id(test)]));
        let file = json!({"executed_lines": [1, 2, 3], "missing_lines": [], "contexts": {"1": [""], "2": [""], "3": [get_test_id(test)]}});
        files.insert(format!("tests/test_{test}.py"), file);
    }
    let body_lines = Vec::from_iter((0..=TEST_COUNT).map(|test| 2 * test + 3));
    files.insert(
        "shop.py".into(),
        json!({"executed_lines": import_lines, "missing_lines": body_lines, "contexts": contexts}),
    );
    project.write("out/coverage.json", json!({"meta": {}, "files": files}).to_string());
    project.run("tcst collect --from out/coverage.json").assert_success();
}

fn create_collected(slow_test_body: &str) -> Sandbox {
    let project = create_recorded(slow_test_body);
    collect_coverage(&project, 0..TEST_COUNT);
    project
}

/// The numbers of the tests that `--confidence 99%` selects, sorted.
fn select_tests(project: &Sandbox) -> Vec<usize> {
    let output = run_predict(project, "--confidence 99%").assert_success();
    (0..TEST_COUNT).filter(|&test| output.list_lines().contains(&&*get_test_id(test))).collect()
}

fn break_function(project: &Sandbox, test: usize) {
    replace_text(project, "shop.py", &format!("return {test}00\n"), "return None\n");
}

#[test]
fn confidence_selects_only_the_tests_of_edited_functions() {
    let project = create_collected("pass");
    break_function(&project, 3);
    assert_eq!(select_tests(&project), [3]);
    break_function(&project, SLOW_TEST);
    assert_eq!(select_tests(&project), [3, SLOW_TEST]);
    let plan = run_predict(&project, "--confidence 99% --format json")
        .assert_success()
        .assert_stderr_contains("caught: 99.")
        .parse_json();
    assert_eq!(plan["rest"].as_array().unwrap().len(), TEST_COUNT - 2);
    assert!((0.99..1.0).contains(&plan["confidence"].as_f64().unwrap()), "{plan}");
    assert_eq!(
        run_predict(&project, "--confidence 100%").assert_success().list_lines().len(),
        TEST_COUNT
    );
}

#[test]
fn confidence_omits_tests_that_are_only_named_after_the_changed_file() {
    let project = Sandbox::with_repository();
    project.write(".gitignore", "out/\n");
    project.write("src/shop.c", shop::generate_source());
    project.commit();
    let ids: Vec<_> = (0..shop::TEST_COUNT).map(|test| format!("test_shop::t{test}")).collect();
    project.write(
        "out/report.xml",
        format_report(&Vec::from_iter(ids.iter().map(|id| (&**id, false, 1.0)))),
    );
    project.run("tcst record out/report.xml").assert_success();
    project
        .write("out/lcov.info", shop::format_lcov("src/shop.c").replace("suite::", "test_shop::"));
    project.run("tcst collect --from out/lcov.info").assert_success();
    shop::break_line(&project, 5);
    assert_eq!(
        run_predict(&project, "--confidence 99%").assert_success().list_lines(),
        ["test_shop::t2"]
    );
}

#[test]
fn budget_bounds_the_selection_and_lowers_the_reported_confidence() {
    let project = create_collected("pass");
    [3, SLOW_TEST].into_iter().for_each(|test| break_function(&project, test));
    for options in ["--budget 10% --confidence 99%", "--budget 5s --confidence 99%", "--budget 1s"]
    {
        let plan = run_predict(&project, &format!("{options} --format json"))
            .assert_success()
            .assert_stderr_contains("estimated confidence")
            .parse_json();
        assert_eq!(plan["seconds"], 1.0, "{options}");
        assert!((0.3..0.7).contains(&plan["confidence"].as_f64().unwrap()), "{plan}");
    }
}

#[test]
fn confidence_needs_no_test_for_documentation_or_comments() {
    let project = create_collected("pass");
    project.write("README.md", "A small shop.\n");
    replace_text(&project, "shop.py", "def f3()", "# The third.\ndef f3()");
    let output = run_predict(&project, "--confidence 99%")
        .assert_success()
        .assert_stderr_contains("no test reaches what changed in README.md, shop.py");
    assert_eq!(output.list_lines().len(), 1);
}

#[test]
fn confidence_selects_the_test_that_reads_changed_documentation() {
    let project = create_recorded("open('README.md')");
    project.write("README.md", "A small shop.\n");
    assert_eq!(select_tests(&project), [SLOW_TEST]);
}

#[test]
fn confidence_selects_one_importer_for_an_edit_that_no_test_executes() {
    let project = create_collected("pass");
    break_function(&project, TEST_COUNT);
    let output = run_predict(&project, "--confidence 99%").assert_success();
    assert!(
        output.list_lines().len() == 1 && !output.stderr.contains("no test is needed"),
        "{output:?}"
    );
}

#[test]
fn confidence_selects_every_test_for_a_file_without_evidence() {
    let project = create_collected("pass");
    project.write("rates.csv", "2\n");
    run_predict(&project, "--confidence 99%")
        .assert_success()
        .assert_stderr_contains("which tests use rates.csv");
    assert_eq!(select_tests(&project).len(), TEST_COUNT);
    break_function(&project, 3);
    assert!(select_tests(&project).contains(&SLOW_TEST));
}

#[test]
fn confidence_selects_most_importers_for_a_value_that_is_computed_at_import() {
    let project = create_collected("pass");
    replace_text(&project, "shop.py", "RATE = 1", "RATE = 2");
    assert!(select_tests(&project).len() > TEST_COUNT * 9 / 10);
}

#[test]
fn confidence_selects_a_test_that_starts_a_process() {
    let project = create_collected("subprocess.run(['shop'])");
    break_function(&project, 3);
    assert_eq!(select_tests(&project), [3, SLOW_TEST]);
}

#[test]
fn confidence_selects_tests_with_missing_or_stale_coverage_until_they_are_measured() {
    let project = create_recorded("pass");
    collect_coverage(&project, (0..TEST_COUNT).filter(|&test| test != SLOW_TEST));
    replace_text(&project, "shop.py", "return 500\n", "return f3() + 200\n");
    project.commit();
    break_function(&project, 3);
    run_predict(&project, "--confidence 99%")
        .assert_success()
        .assert_stderr_contains("coverage of 2 tests is stale or missing");
    assert_eq!(select_tests(&project), [3, 5, SLOW_TEST]);
    project.run_git("checkout .");
    collect_coverage(&project, [5, SLOW_TEST].into_iter());
    break_function(&project, 3);
    assert_eq!(select_tests(&project), [3]);
}

#[test]
fn confidence_uses_imports_without_coverage_and_selects_everything_without_either() {
    let project = create_recorded("import tax");
    project.write("tax.py", "RATE = 1\n");
    project.commit();
    project.write("tax.py", "RATE = 2\n");
    assert_eq!(
        run_predict(&project, "--confidence 95%").assert_success().list_lines(),
        [get_test_id(SLOW_TEST)]
    );
    project.run_git("checkout .");
    project.write("rates.csv", "2\n");
    let output = run_predict(&project, "--confidence 95%")
        .assert_success()
        .assert_stderr_contains("selecting every test");
    assert_eq!(output.list_lines().len(), TEST_COUNT);
    run_predict(&project, "--confidence 95% --strict").assert_exit_code(13);
}

#[test]
fn confidence_selects_everything_for_an_empty_change_on_an_untested_commit() {
    let project = create_collected("pass");
    run_predict(&project, "--confidence 99%")
        .assert_success()
        .assert_stderr_contains("no file changed");
    break_function(&project, 3);
    project.commit();
    assert_eq!(select_tests(&project).len(), TEST_COUNT);
}

#[test]
fn run_with_confidence_passes_without_tests_for_documentation_and_fails_for_a_fault() {
    if !has_tool("python3 -m pytest --version") {
        return;
    }
    let project = create_collected("assert False");
    let command = "tcst run --base HEAD --confidence 99% -- python3 -m pytest";
    project.write("README.md", "A small shop.\n");
    project.run(command).assert_success().assert_stderr_contains("no test is needed");
    break_function(&project, 3);
    let output = project.run(command).assert_exit_code(1);
    assert!(
        output.stdout.contains("test_3.py") && !output.stdout.contains("test_27.py"),
        "{output:?}"
    );
}

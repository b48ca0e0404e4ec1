//! What is particular to the `[runner]` table of `tcst.toml`.

use crate::projects::{create_pytest_project, create_repository, record_durations, run_logged};

#[test]
fn a_template_without_a_command_runs_selectors_and_puts_a_failure_first() {
    let Some(project) =
        create_pytest_project("def test_a(): note('a')\ndef test_b(): note('b'); assert 0")
    else {
        return;
    };
    project.write(
        "list.txt",
        "test_all::test_a\ttest_all.py::test_a\ntest_all::test_b\ttest_all.py::test_b\n",
    );
    project.write(
        "tcst.toml",
        "[runner]\nlist = 'cat list.txt'\nrun = 'pytest {test} --junitxml={report}'\n",
    );
    run_logged(&project, "tcst run").0.assert_exit_code(1).assert_stderr_contains("ran 2 of 2");
    assert_eq!(run_logged(&project, "tcst run").1[..2], ["b", "a"]);
}

#[test]
fn a_report_directory_keeps_each_result_once_after_an_order_check() {
    let project = create_repository();
    let script = r#"rm -rf build && mkdir build
        for class; do
            echo $class >>$RAN
            test $class = Fails && failure='<failure/>' exit_code=1 || failure=
            echo "<testsuite><testcase classname='$class' name='t'>$failure</testcase></testsuite>" >build/$class.xml
        done
        exit $exit_code"#;
    project.write("run.sh", script);
    project.write("tcst.toml", "[runner]\nlist = 'printf \"Slow\\\\nFails\\\\nLast\"'\nrun = 'sh run.sh {test}'\nreport = 'build'\n");
    record_durations(&project, &[("Slow::t", 100.0), ("Fails::t", 0.01), ("Last::t", 100.0)]);
    let (output, tests) = run_logged(&project, "tcst run");
    output.assert_exit_code(1);
    assert!(tests.len() > 3, "expected an order check in {tests:?}");
    assert_eq!(
        Vec::from_iter(project.read_files("build").into_keys()),
        ["build/Fails.xml", "build/Last.xml", "build/Slow.xml"]
    );
}

#[test]
fn a_command_that_writes_no_report_is_an_error() {
    let project = create_repository();
    project.write("tcst.toml", "[runner]\nlist = 'echo Cart'\nrun = 'true {test} {report}'\n");
    project.run("tcst run").assert_exit_code(10).assert_stderr_contains("wrote no report");
}

use super::project::{create_project, measure_deadline, record_slow_tests};
use crate::projects::{is_partial, read_outcomes};

const PASSING_TEST: &str = "it('passes', () => {});";

#[test]
fn tests_see_the_arguments_and_environment_of_the_plain_command() {
    let test = "it('is alone', () => {
      expect(process.argv.slice(2)).toEqual(['-i']);
      expect([process.env.NODE_OPTIONS, process.env.TCST_CHANNEL]).toEqual(['--no-warnings', undefined]);
    });";
    let Some(project) = create_project("jest", &[("a.test.js", test)]) else { return };
    project.run("NODE_OPTIONS=--no-warnings tcst run --build b -- jest -i").assert_success();
    assert_eq!(read_outcomes(&project, "b"), ["a.test.js::is alone pass"]);
}

#[test]
fn project_sequencer_still_filters_and_orders() {
    let sequencer = "module.exports = class extends require('@jest/test-sequencer').default {
      sort = (tests) => tests.filter(({ path }) => !path.endsWith('c.test.js')).sort((a, b) => b.path.localeCompare(a.path));
    };";
    let test = "it('logs', () => require('fs').appendFileSync('.git/order', require('path').basename(__filename)[0]));";
    let files =
        [("order.js", sequencer), ("a.test.js", test), ("b.test.js", test), ("c.test.js", test)];
    let Some(project) = create_project("jest", &files) else { return };
    project.run("tcst run --build b -- jest -i --testSequencer ./order.js").assert_success();
    assert_eq!((project.read(".git/order").as_str(), is_partial(&project, "b")), ("ba", false));
}

#[test]
fn successful_retry_is_flaky_wherever_it_is_enabled() {
    let test = "let count = 0; it('retries', () => expect(++count).toBe(2));";
    let files = [
        ("retry.js", "jest.retryTimes(1);"),
        ("a.test.js", &format!("jest.retryTimes(1); {test}")),
        ("b.test.js", &format!("require('./retry'); {test}")),
    ];
    let Some(project) = create_project("jest", &files) else { return };
    project.run("tcst run --build b -- jest -i").assert_success();
    assert_eq!(
        read_outcomes(&project, "b"),
        ["a.test.js::retries flaky", "b.test.js::retries flaky"]
    );
}

#[test]
fn build_is_partial_only_when_arguments_hide_tests() {
    let files = [("src/a.test.js", PASSING_TEST), ("src/b.test.js", PASSING_TEST)];
    let Some(project) = create_project("jest", &files) else { return };
    let cases = [("src", false), ("src/a", true), ("-t passes", true), ("--shard 1/2", true)];
    for (index, (arguments, expected)) in cases.into_iter().enumerate() {
        project.run(&format!("tcst run --build b{index} -- jest -i {arguments}")).assert_success();
        assert_eq!(is_partial(&project, &format!("b{index}")), expected, "{arguments}");
    }
}

#[test]
fn run_without_tests_exits_as_the_plain_command() {
    let Some(project) = create_project("jest", &[]) else { return };
    project.run("tcst run -- jest").assert_exit_code(1);
    project.run("tcst run --suite allowed -- jest --passWithNoTests").assert_success();
}

#[test]
fn failed_global_teardown_fails_the_run() {
    let files = [
        ("a.test.js", PASSING_TEST),
        ("end.js", "module.exports = () => { throw Error('leak'); };"),
    ];
    let Some(project) = create_project("jest", &files) else { return };
    project
        .run("tcst run -- jest --globalTeardown ./end.js")
        .assert_exit_code(1)
        .assert_stderr_contains("leak");
}

#[test]
fn deadline_keeps_an_earlier_failure_of_the_file_and_writes_the_report() {
    let files = [(
        "a.test.js",
        "it('fails', () => { throw Error(); }); it('waits', () => new Promise(() => {}), 6e5);",
    )];
    let Some(project) = create_project("jest", &files) else { return };
    record_slow_tests(&project, &["a.test.js::fails", "a.test.js::waits"], &[]);
    let command = "jest --reporters jest-junit";
    let deadline = measure_deadline(&project, "jest -t none");
    project.run(&format!("tcst run {deadline} --build b -- {command}")).assert_exit_code(1);
    assert!(read_outcomes(&project, "b").contains(&"a.test.js::fails fail".to_owned()));
    assert!(project.path("junit.xml").exists());
}

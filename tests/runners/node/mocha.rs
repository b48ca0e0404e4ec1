use super::project::{AMPLE_BUDGET, create_project, measure_deadline, record_slow_tests};
use crate::projects::{is_partial, read_outcomes};

#[test]
fn root_hook_of_an_unselected_file_still_runs() {
    let files = [
        (
            "test/a.js",
            "afterEach(() => { if (globalThis.leak) throw Error(); }); it('slow', () => {});",
        ),
        ("test/b.js", "it('leaks', () => { globalThis.leak = true; });"),
    ];
    let Some(project) = create_project("mocha", &files) else { return };
    record_slow_tests(&project, &["test/b.js::leaks"], &["test/a.js::slow"]);
    project.run(&format!("tcst run {AMPLE_BUDGET} --build b -- mocha")).assert_exit_code(1);
    assert!(read_outcomes(&project, "b").contains(&"test/b.js::leaks fail".to_owned()));
}

#[test]
fn after_hook_that_needs_every_test_does_not_fail_a_selection() {
    let tests = "describe('S', () => {
      let count = 0;
      after(() => require('assert').equal(count, 2));
      it('quick', () => { count++; });
      it('slow', () => { count++; });
    });";
    let Some(project) = create_project("mocha", &[("test/a.js", tests)]) else { return };
    record_slow_tests(&project, &["test/a.js::S quick"], &["test/a.js::S slow"]);
    project.run(&format!("tcst run {AMPLE_BUDGET} -- mocha")).assert_success();
}

#[test]
fn handle_that_an_unselected_hook_closes_does_not_block_the_exit() {
    let tests = "describe('S', () => {
      const timer = setInterval(() => {}, 1000);
      after(() => clearInterval(timer));
      it('slow', () => {});
    });
    describe('T', () => it('quick', () => {}));";
    let Some(project) = create_project("mocha", &[("test/a.js", tests)]) else { return };
    record_slow_tests(&project, &["test/a.js::T quick"], &["test/a.js::S slow"]);
    project.run(&format!("tcst run {AMPLE_BUDGET} --build b -- mocha")).assert_success();
    assert_eq!(read_outcomes(&project, "b"), ["test/a.js::T quick pass"]);
}

#[test]
fn tests_that_a_hook_adds_are_run() {
    let tests = "describe('S', function () {
      before(() => { this.addTest(new (this.tests[0].constructor)('inner', () => {})); describe('T', () => it('outer', () => { throw Error(); })); });
      it('declared', () => {});
    });";
    let Some(project) = create_project("mocha", &[("test/a.js", tests)]) else { return };
    let run = project.run("tcst run -- mocha").assert_exit_code(1);
    assert!(run.stdout.contains("2 passing") && run.stdout.contains("1 failing"), "{run:?}");
}

#[test]
fn delayed_module_runs_in_a_second_process_with_retries() {
    let tests = "setTimeout(() => {
      let count = 0;
      it('retries', () => { gc(); if (++count < 2) throw Error(); });
      setInterval(() => {}, 1000);
      run();
    });";
    let Some(project) = create_project("mocha", &[("test/a.mjs", tests)]) else { return };
    project
        .run("tcst run --build b -- mocha --expose-gc --delay --exit --retries 1")
        .assert_success();
    assert_eq!(read_outcomes(&project, "b"), ["test/a.mjs::retries flaky"]);
}

#[test]
fn build_is_partial_only_when_tests_are_hidden() {
    let files = [
        ("test/a.js", "(process.env.ONLY ? it.only : it)('one', () => {});\nit('two', () => {});"),
        (
            "test/b.js",
            "it('three', () => { if (process.env.FAIL) throw Error(); });\nit('four', () => {});",
        ),
        ("test/helper.js", ""),
    ];
    let Some(project) = create_project("mocha", &files) else { return };
    let cases = [
        ("", "test/a.js test/b.js", false, 4),
        ("", "test/a.js", true, 2),
        ("", "-g one --invert", true, 3),
        ("ONLY=1", "--no-forbid-only", true, 1),
        ("FAIL=1", "--bail", true, 3),
    ];
    for (index, (variable, arguments, expected, test_count)) in cases.into_iter().enumerate() {
        let build = format!("b{index}");
        project
            .run(&format!("{variable} tcst run --keep-order --build {build} -- mocha {arguments}"));
        let actual = (is_partial(&project, &build), read_outcomes(&project, &build).len());
        assert_eq!(actual, (expected, test_count), "{variable} {arguments}");
    }
}

#[test]
fn dry_run_records_no_pass() {
    let Some(project) = create_project("mocha", &[("test/a.js", "it('a', () => {});")]) else {
        return;
    };
    record_slow_tests(&project, &["test/a.js::a"], &[]);
    project.run("tcst run --build b -- mocha --dry-run").assert_success();
    assert_eq!(read_outcomes(&project, "b"), [""; 0]);
}

#[test]
fn parallel_worker_keeps_a_failure_at_the_deadline() {
    let tests = "it('fails', () => { throw Error(); }); it('waits', (done) => {});";
    let Some(project) = create_project("mocha", &[("test/a.js", tests)]) else { return };
    record_slow_tests(&project, &["test/a.js::fails", "test/a.js::waits"], &[]);
    let deadline = measure_deadline(&project, "mocha -p -j 2 -g none");
    project
        .run(&format!("tcst run {deadline} --build b -- mocha -p -j 2 -t 0"))
        .assert_exit_code(1);
    assert!(read_outcomes(&project, "b").contains(&"test/a.js::fails fail".to_owned()));
}

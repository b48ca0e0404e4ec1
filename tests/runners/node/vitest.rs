use super::project::{VITEST_CONFIG, create_project, measure_deadline, record_slow_tests};
use crate::projects::{is_partial, read_outcomes};

/// The latest version, and the oldest major version, which shards and pools differently.
const PROGRAMS: [&str; 2] = ["vitest", "vitest3"];
const PASSING_TEST: &str = "it('passes', () => {});";

#[test]
fn failure_counts_in_each_project_and_pool() {
    let config = "const project = (pool) => ({ test: { name: pool, pool, globals: true, include: [`${pool}/*.js`] } });
      export default { cacheDir: '.git/vite', test: { projects: [project('threads'), project('forks')] } };";
    let test = "it('fails', () => { throw Error(); }); let count = 0; it('retries', { retry: 1 }, () => expect(++count).toBe(2));";
    for program in PROGRAMS {
        let files = [("vitest.config.mjs", config), ("threads/a.js", test), ("forks/a.js", test)];
        let Some(project) = create_project(program, &files) else { continue };
        project.run(&format!("tcst run --build b -- {program} run")).assert_exit_code(1);
        let expected = ["forks", "threads"].map(|pool| {
            [format!("{pool}/a.js::fails fail"), format!("{pool}/a.js::retries flaky")]
        });
        assert_eq!(read_outcomes(&project, "b"), expected.concat(), "{program}");
    }
}

#[test]
fn own_shard_option_selects_the_files_of_the_plain_command() {
    let test =
        "it('logs', () => require('fs').appendFileSync('.git/ran', import.meta.url.at(-9)));";
    for program in PROGRAMS {
        let files = [VITEST_CONFIG, ("a.test.js", test), ("b.test.js", test), ("c.test.js", test)];
        let Some(project) = create_project(program, &files) else { continue };
        project.run(&format!("{program} run --shard 2/2")).assert_success();
        let plain = project.read(".git/ran");
        project.run(&format!("tcst run --build b -- {program} run --shard 2/2")).assert_success();
        assert_eq!((project.read(".git/ran"), is_partial(&project, "b")), (plain.repeat(2), true));
    }
}

#[test]
fn run_without_tests_exits_as_the_plain_command() {
    let Some(project) = create_project("vitest", &[]) else { return };
    project.run("tcst run -- vitest run").assert_exit_code(1);
    project.run("tcst run --suite allowed -- vitest run --passWithNoTests").assert_success();
}

#[test]
fn failed_global_teardown_fails_the_run() {
    let config = "export default { test: { globals: true, globalSetup: './end.mjs' } };";
    let teardown = "export function teardown() { throw Error(); }";
    let files = [("vitest.config.mjs", config), ("a.test.js", PASSING_TEST), ("end.mjs", teardown)];
    let Some(project) = create_project("vitest", &files) else { return };
    project
        .run("tcst run -- vitest run")
        .assert_exit_code(1)
        .assert_stderr_contains("teardown failed");
}

#[test]
fn report_has_the_finished_files_after_the_deadline() {
    let waiting_test = "it('waits', () => new Promise(() => {}), 6e5);";
    let files = [VITEST_CONFIG, ("a.test.js", PASSING_TEST), ("b.test.js", waiting_test)];
    let Some(project) = create_project("vitest", &files) else { return };
    record_slow_tests(&project, &["a.test.js::passes", "b.test.js::waits"], &[]);
    let command = "vitest run --maxWorkers 2 --reporter json --outputFile .git/report.json";
    let deadline = measure_deadline(&project, "vitest run a.test");
    project
        .run(&format!("tcst run {deadline} -- {command}"))
        .assert_exit_code(1)
        .assert_stderr_contains("b.test.js");
    let report: serde_json::Value =
        serde_json::from_str(&project.read(".git/report.json")).unwrap();
    assert_eq!((&report["numPassedTests"], &report["numTotalTests"]), (&1.into(), &1.into()));
}

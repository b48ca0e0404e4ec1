//! Budgets, rules and plans, as the recipes in `docs/pipelines.md` use them.

use std::collections::BTreeSet;

use crate::projects::{create_pytest_project, run_logged};
use crate::support::{Sandbox, format_report};

/// Tests `0` to `count - 1`, which the history says take `seconds` each. `FAIL` names one to fail.
fn create_timed_suite(count: usize, seconds: impl Fn(usize) -> f64) -> Option<Sandbox> {
    let project = create_pytest_project(&format!(
        "@pytest.mark.parametrize('n', range({count}))\ndef test_n(n):\n    note(n)\n    assert os.environ.get('FAIL') != str(n)"
    ))?;
    project.write(".git/info/exclude", "jobs\n");
    project.commit();
    let ids: Vec<_> = (0..count).map(|n| format!("test_all::test_n[{n}]")).collect();
    let cases: Vec<_> =
        ids.iter().enumerate().map(|(n, id)| (id.as_str(), false, seconds(n))).collect();
    project.write("old.xml", format_report(&cases));
    project.run("tcst record old.xml --build old").assert_success();
    project.write("notes.txt", "a change");
    project.commit();
    Some(project)
}

#[test]
fn batches_fill_the_budget_on_a_faster_machine_and_share_one_report() {
    let Some(project) = create_timed_suite(40, |_| 100.0) else { return };
    let (ran, tests) = run_logged(
        &project,
        "FAIL=3 tcst run --budget 10m --summary page.md -- pytest --junitxml=own.xml",
    );
    ran.assert_exit_code(1).assert_stderr_contains("batch 2");
    assert_eq!(
        (BTreeSet::from_iter(tests).len(), project.read("own.xml").matches("<testcase").count()),
        (40, 40)
    );
    assert!(project.read("page.md").contains(r"- test\_all\:\:test\_n\[3\]"));
}

#[test]
fn observing_names_what_the_budget_would_miss_and_a_retry_runs_it() {
    let Some(project) = create_timed_suite(3, |n| if n == 2 { 9e5 } else { 1.0 }) else { return };
    let (ran, tests) = run_logged(&project, "FAIL=2 tcst run --observe --budget 2m -- pytest");
    ran.assert_exit_code(1)
        .assert_stderr_contains("failed outside the budget: test_all::test_n[2]");
    assert_eq!(BTreeSet::from_iter(tests).len(), 3);
    let status = project.run("tcst status").assert_success().stdout;
    assert!(
        status.contains("missed 1 of 1 failing run") && status.contains("never fit"),
        "{status}"
    );
    run_logged(&project, "FAIL=2 tcst run --budget 2m -- pytest").0.assert_exit_code(1);
}

#[test]
fn rules_come_before_the_budget_and_mistakes_in_them_are_errors() {
    let Some(project) = create_timed_suite(4, |_| 10.0) else { return };
    let predict = |rules: &str| {
        project.write("tcst.toml", format!("\u{feff}budget = '10s'\r\n{rules}\r\n"));
        project.write("changed.log", "db/schema/a.sql\n");
        project.run("tcst-predict --changed changed.log")
    };
    assert_eq!(predict("always = ['test_all.py::test_n']").assert_success().list_lines().len(), 4);
    assert_eq!(predict(r"run-everything = ['.\db\']").assert_success().list_lines().len(), 4);
    assert_eq!(predict("run-everything = ['*.md']").assert_success().list_lines().len(), 1);
    assert_eq!(
        predict("map = [{ paths = ['*.sql'], tests = ['*[2]'] }]").assert_success().list_lines(),
        ["test_all::test_n[2]"]
    );
    predict("always = ['test_al']").assert_exit_code(10).assert_stderr_contains("matches no test");
    predict("allways = []").assert_exit_code(10).assert_stderr_contains("unknown field `allways`");
}

#[test]
fn a_plan_is_bound_to_its_commit_and_its_tests() {
    let Some(project) = create_timed_suite(4, |_| 1.0) else { return };
    project.run("tcst run --dry-run --save-plan plan.json -- pytest").assert_success();
    project
        .run("tcst run --plan plan.json -- pytest -k 'not 2'")
        .assert_exit_code(10)
        .assert_stderr_contains("the suite lacks");
    project.commit();
    project
        .run("tcst run --plan plan.json -- pytest")
        .assert_exit_code(10)
        .assert_stderr_contains("make it again");
}

#[test]
fn sixteen_jobs_and_a_gate_run_every_test_once_and_lose_no_record() {
    let Some(project) = create_timed_suite(64, |n| 10.0 + n as f64 / 4.0) else { return };
    let (mut records, mut outboxes) = (0, String::new());
    for variant in ["linux", "mac"] {
        project
            .run(&format!("tcst record old.xml --build old --variant {variant}"))
            .assert_success();
        let ci = format!("GITHUB_RUN_ID=7 TCST_VARIANT={variant}");
        let plan = format!("jobs/{variant}.json");
        project
            .run(&format!(
                "{ci} tcst run --dry-run --budget 80s --shards 8 --save-plan {plan} -- pytest"
            ))
            .assert_success();
        let mut job = |name: &str, attempt: u32, setting: &str, options: &str| {
            // Each job starts from a copy of its own: the history, none, or one with other durations.
            let dir = format!("jobs/{variant}-{records}");
            match (name, records % 3) {
                ("gate", _) => drop(
                    project
                        .run(&format!("tcst import --dir {dir} .tcst {outboxes}"))
                        .assert_success(),
                ),
                (_, 0) => {
                    drop(project.run(&format!("tcst import --dir {dir} .tcst")).assert_success())
                }
                (_, 1) => {
                    project.write(
                        "other.xml",
                        format_report(&[("test_all::test_n[5]", false, 900.0)]),
                    );
                    project
                        .run(&format!("tcst record other.xml --dir {dir} --variant {variant}"))
                        .assert_success();
                }
                _ => {}
            }
            let variables =
                format!("{ci} GITHUB_JOB={name} GITHUB_RUN_ATTEMPT={attempt} {setting}");
            let line = format!(
                "{variables} tcst run --dir {dir} --outbox {dir}-out --plan {plan} {options} -- pytest"
            );
            (records, outboxes) = (records + 1, format!("{outboxes} {dir}-out"));
            run_logged(&project, &line)
        };
        let shards: Vec<_> =
            (1..=8).map(|shard| job("test", 1, "", &format!("--shard {shard}/8"))).collect();
        let mut all: Vec<_> = shards.iter().flat_map(|(_, tests)| tests.clone()).collect();
        assert!(
            shards.iter().all(|(ran, tests)| ran.exit_code == 0 && !tests.is_empty())
                && all.len() < 64
        );
        // A shard is run again, fails, and is retried: each time with the same tests.
        for (attempt, setting, code) in
            [(2, format!("FAIL={}", shards[2].1[0]), 1), (3, String::new(), 0)]
        {
            let (ran, tests) = job("test", attempt, &setting, "--shard 3/8");
            // The check of the failure in pytest's own order runs more tests afterwards.
            let expected = BTreeSet::from_iter(&shards[2].1);
            assert_eq!(
                (ran.exit_code, BTreeSet::from_iter(&tests[..expected.len()])),
                (code, expected)
            );
        }
        let (ran, rest) = job("gate", 3, "", "--remaining");
        ran.assert_success();
        all.extend(rest);
        all.sort_by_key(|n| n.parse::<usize>().unwrap());
        assert_eq!(all, (0..64).map(|n| n.to_string()).collect::<Vec<_>>());
    }
    project.run(&format!("tcst import {outboxes}")).assert_success();
    let store = tcst_store::Store::new(project.path(".tcst"));
    let snapshot = store.read_snapshot().unwrap();
    let builds: Vec<_> =
        snapshot.list_builds().into_iter().filter(|build| build.info().id == "7").collect();
    let shapes: Vec<_> =
        builds.iter().map(|build| (build.headers().count(), build.is_partial())).collect();
    assert_eq!(shapes, [(11, false), (11, false)]);
    let outcomes = project.read_table("results", &["outcome"]);
    assert_eq!(
        (outcomes.len(), outcomes.iter().filter(|outcome| *outcome == "flaky").count()),
        (5 * 64, 2)
    );
}

#[test]
fn a_failure_brings_its_relatives_forward_in_the_next_batch() {
    let classes = ["Cart", "Login", "Mail", "Search", "Stock", "Tax"];
    let class = |name| {
        format!(
            "class Test{name}:\n    @pytest.mark.parametrize('n', range(8))\n    def test_it(self, n):\n        \
             note('{name}')\n        assert os.environ.get('FAIL') != '{name}'\n"
        )
    };
    let Some(project) = create_pytest_project("") else { return };
    for name in classes {
        project.write(&format!("test_{name}.py"), project.read("test_all.py") + &class(name));
    }
    project.commit();
    let id =
        |index: usize| format!("test_{0}.Test{0}::test_it[{1}]", classes[index / 8], index % 8);
    let ids: Vec<_> = (0..48).map(id).collect();
    project.write(
        "old.xml",
        format_report(&ids.iter().map(|id| (id.as_str(), false, 100.0)).collect::<Vec<_>>()),
    );
    let run_failing = |failing: &str| {
        project.run(&format!("tcst record old.xml --dir .git/{failing}")).assert_success();
        project.commit();
        let command = format!(
            "FAIL={failing} tcst run --dir .git/{failing} --build 1 --budget 40m -- pytest"
        );
        let (run, tests) = run_logged(&project, &command);
        // The first batch has room for seven tests.
        run.assert_stderr_contains("batch 1: 7 tests");
        tests
    };
    let passing_order = run_failing("none");
    let failing = passing_order[..5].iter().find(|name| **name != passing_order[7]).unwrap();
    assert_eq!(run_failing(failing)[7], *failing, "{passing_order:?}");
}

#[test]
fn only_soft_and_always_outlast_the_deadline() {
    let body = "def test_slow():\n    time.sleep(float(os.environ['SLEEP']))\n    note('done')";
    let Some(project) = create_pytest_project(body) else { return };
    project.write("old.xml", format_report(&[("test_all::test_slow", false, 2.0)]));
    let run = |dir: &str, options: &str| {
        project.run(&format!("tcst record old.xml --dir .git/{dir}")).assert_success();
        project.commit();
        run_logged(
            &project,
            &format!("SLEEP=10 tcst run --dir .git/{dir} --budget 10s {options} -- pytest"),
        )
    };
    let (ran, tests) = run("strict", "");
    assert_eq!((ran.assert_stderr_contains("0 failed").exit_code, tests.len()), (12, 0));
    assert_eq!(
        run("soft", "--soft").0.assert_success().assert_stderr_contains("ran 1 of 1").exit_code,
        0
    );
    project.write("tcst.toml", "always = ['test_all']");
    assert_eq!(run("always", "").1, ["done"]);
}

#[test]
fn share_that_no_test_fits_runs_the_best_one() {
    let body = "def test_long():\n    note('long')\ndef test_short():\n    note('short')";
    let Some(project) = create_pytest_project(body) else { return };
    let cases = [("test_all::test_long", false, 9.0), ("test_all::test_short", false, 3.0)];
    project.write("old.xml", format_report(&cases));
    project.run("tcst record old.xml").assert_success();
    project.commit();
    let (output, tests) = run_logged(&project, "tcst run --budget 10% -- pytest");
    output.assert_success();
    assert_eq!(tests, ["short"]);
}

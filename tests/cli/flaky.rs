//! Flaky tests in the status, the summary and the ranking.

use tcst_core::{BuildInfo, Change, Outcome, RunLog, TestIdInterner, TestResult};
use tcst_store::{Record, RecordHeader, Store};

use crate::support::{Sandbox, has_tool};

const SLOW_TEST: &str = "checks::upload";

/// Stores runs of ten 1 s tests and [`SLOW_TEST`], which takes 2 s. In every fourth run it fails, and
/// the next run has the same content only if `is_flaky`.
fn create_history(is_flaky: bool) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut test_ids = TestIdInterner::default();
    let create_record = |index: i64| {
        let content_index = index - i64::from(is_flaky && index % 4 == 3);
        let mut results: Vec<_> = (0..10)
            .map(|number| test_ids.intern(&format!("checks::case_{number}")))
            .map(|test| TestResult::new(test, Outcome::Pass, Some(1.0)))
            .collect();
        let outcome = if index % 4 == 2 { Outcome::Fail } else { Outcome::Pass };
        results.push(TestResult::new(test_ids.intern(SLOW_TEST), outcome, Some(2.0)));
        let header = RecordHeader {
            build: BuildInfo { id: index.to_string(), ..BuildInfo::default() },
            order: (index, 0),
            run: Some(RunLog {
                content_digest: Some(content_index.to_string()),
                ..RunLog::default()
            }),
            ..RecordHeader::default()
        };
        Record {
            header,
            change: Some(Change::from_paths([format!("file{content_index}.c")])),
            results,
        }
    };
    let records = (0..20).map(create_record).collect();
    Store::new(sandbox.path(".tcst")).add_records(&test_ids, records).unwrap();
    sandbox.write("changed.txt", "main.c\n");
    sandbox
}

fn get_slow_test_rank(sandbox: &Sandbox) -> Option<usize> {
    let prediction = sandbox.run("tcst-predict --changed changed.txt").assert_success();
    prediction.list_lines().iter().position(|id| *id == SLOW_TEST)
}

#[test]
fn predict_ranks_test_first_only_if_its_failures_are_real() {
    assert_eq!(get_slow_test_rank(&create_history(false)), Some(0));
    assert_eq!(get_slow_test_rank(&create_history(true)), Some(10));
}

#[test]
fn status_lists_flaky_test_with_rate_and_cost() {
    let sandbox = create_history(true);
    let expected = serde_json::json!([
        {"id": SLOW_TEST, "flake_count": 5, "run_count": 20, "rate": 0.25, "cost_seconds": 60.0}
    ]);
    assert_eq!(
        sandbox.run("tcst status --json").assert_success().parse_json()["suites"][0]["flaky_tests"],
        expected
    );
    let status = sandbox.run("tcst status").assert_success();
    assert!(
        status
            .list_lines()
            .iter()
            .any(|line| line.contains("checks::upload: flaked in 5 of 20 runs"))
    );
    let status = create_history(false).run("tcst status --json").assert_success().parse_json();
    assert_eq!(status["suites"][0]["flaky_tests"], serde_json::json!([]));
}

#[test]
fn run_reports_flake_only_if_content_is_unchanged() {
    if !has_tool("pytest") {
        return;
    }
    let sandbox = Sandbox::with_repository();
    sandbox.write(
        "test_shop.py",
        "import os\n\ndef test_upload():\n    open('trace.bin', 'a').write('x')\n    assert 'FAIL' not in os.environ\n",
    );
    sandbox.commit();
    sandbox.run("FAIL=1 tcst run -- pytest").assert_exit_code(1);
    sandbox.write("notes.txt", "edited");
    assert!(!sandbox.run("tcst run -- pytest").assert_success().stderr.contains("flaky"));
    sandbox.write("notes.txt", "edited again");
    sandbox.run("FAIL=1 tcst run -- pytest --junitxml=results.xml").assert_exit_code(1);
    sandbox
        .run("tcst run --summary page.md -- pytest")
        .assert_success()
        .assert_stderr_contains("is flaky: it flaked in 1 of 4 runs");
    assert!(sandbox.read("page.md").contains("**1 flaky in the history**"));
}

//! One example of each rule.

use tcst_core::{OrderScope, Outcome, SelectionPriority};
use tcst_engine::Problem;

use crate::runner::{Behavior, Scenario, Test};

/// `count` passing tests of one second, each in its own group.
fn create_tests(count: usize) -> Vec<Test> {
    (0..count).map(|group| Test { group, ..Test::default() }).collect()
}

#[test]
fn a_full_run_moves_only_likely_failures_and_runs_each_test_once() {
    let mut tests = create_tests(5);
    tests[3].value = 0.9;
    let (outcome, runner) = Scenario::default().run(&tests);
    assert!(outcome.verdict.is_pass() && outcome.is_complete);
    assert_eq!(runner.executions, [[3, 0, 1, 2, 4]]);
}

#[test]
fn batches_fill_the_budget_on_a_slower_and_on_a_faster_machine() {
    for seconds in [0.25, 3.0] {
        let tests: Vec<_> =
            create_tests(500).into_iter().map(|test| Test { seconds, ..test }).collect();
        let (outcome, runner) = Scenario::with_budget(60.0).run(&tests);
        assert!(outcome.verdict.is_pass() && !outcome.is_complete && !outcome.was_killed);
        assert!((56.0..=60.0).contains(&runner.now), "{} s at {seconds} s per test", runner.now);
    }
}

#[test]
fn a_hang_fails_but_a_slow_test_at_the_deadline_stays_pending() {
    let mut tests = create_tests(2);
    (tests[1].behavior, tests[1].recorded_seconds) = (Behavior::Hang, Some(1.0));
    assert_eq!(Scenario::with_budget(10.0).run(&tests).0.list_failed_ids(), ["g1::t1"]);
    tests[1].recorded_seconds = Some(5.0);
    let (outcome, runner) = Scenario::with_budget(10.0).run(&tests);
    assert!(outcome.verdict.is_pass() && runner.now < 11.0);
    assert_eq!(outcome.log.unfinished, ["g0::t0"], "its teardown was never reported");
}

#[test]
fn an_edited_test_that_does_not_finish_fails_the_run() {
    let mut tests = create_tests(2);
    tests[1] = Test {
        behavior: Behavior::Hang,
        recorded_seconds: None,
        priority: SelectionPriority::Edited,
        ..tests[1]
    };
    let (outcome, _) = Scenario::with_budget(10.0).run(&tests);
    assert_eq!(
        outcome.verdict.problem,
        Some(Problem::RequiredUnfinished(vec!["g1::t1".to_owned()]))
    );
}

#[test]
fn an_always_test_outlasts_the_deadline_unless_it_hangs() {
    let always = Test {
        seconds: 30.0,
        recorded_seconds: Some(30.0),
        priority: SelectionPriority::Always,
        ..Test::default()
    };
    assert!(Scenario::with_budget(2.0).run(&[always]).0.verdict.is_pass());
    let (outcome, runner) = Scenario::with_budget(2.0).run(&[Test {
        behavior: Behavior::Hang,
        recorded_seconds: None,
        ..always
    }]);
    assert_eq!(outcome.verdict.failure_code, Some(1));
    assert!(runner.now < 12.0);
}

#[test]
fn a_failure_that_the_order_caused_is_dismissed_and_not_repeated() {
    for (group, scope) in [(0, OrderScope::Group), (1, OrderScope::Suite)] {
        let mut tests = create_tests(3);
        tests[1] = Test { behavior: Behavior::FailWithout(0), group, value: 0.9, ..tests[1] };
        let (outcome, _) = Scenario::default().run(&tests);
        assert!(outcome.verdict.is_pass() && outcome.list_failed_ids().is_empty());
        let order_dependencies = outcome.log.order_dependencies;
        assert_eq!(order_dependencies, [(format!("g{group}::t1"), scope)]);
        assert_eq!(
            Scenario { order_dependencies, ..Scenario::default() }.run(&tests).1.executions,
            [[0, 1, 2]]
        );
    }
}

#[test]
fn the_order_check_does_not_hide_a_flaky_failure() {
    let mut tests = create_tests(3);
    (tests[2].behavior, tests[2].value) = (Behavior::FailOnce, 0.9);
    let (outcome, _) = Scenario::default().run(&tests);
    assert_eq!((outcome.verdict.failure_code, outcome.log.order_dependencies.len()), (Some(1), 0));
}

#[test]
fn a_retry_does_not_pass_by_running_a_test_before_the_one_that_breaks_it() {
    let mut tests = create_tests(2);
    tests[1].behavior = Behavior::FailAfter(0);
    let (first, _) = Scenario::default().run(&tests);
    (tests[1].priority, tests[1].failure_scope) =
        (SelectionPriority::Retry, first.log.failure_contexts[0].1);
    let (retry, runner) = Scenario::default().run(&tests);
    assert_eq!((retry.verdict.failure_code, &runner.executions[0][..]), (Some(1), &[1, 0][..]));
}

#[test]
fn retries_rerun_only_the_failures_and_record_them_as_flaky() {
    let mut tests = create_tests(3);
    tests[1].behavior = Behavior::FailOnce;
    let (outcome, runner) = Scenario { max_retries: 2, ..Scenario::default() }.run(&tests);
    assert!(outcome.verdict.is_pass());
    assert_eq!(
        (outcome.results[1].outcome, runner.executions),
        (Outcome::Flaky, vec![vec![0, 1, 2], vec![1]])
    );
    tests[1].behavior = Behavior::Fail;
    let (outcome, runner) = Scenario { max_retries: 2, ..Scenario::default() }.run(&tests);
    assert_eq!((outcome.verdict.failure_code, runner.executions.len()), (Some(1), 3));
}

#[test]
fn a_quarantined_failure_is_recorded_and_hides_no_run_level_error() {
    let scenario = Scenario { quarantined_id: Some("g0::t0"), ..Scenario::default() };
    let mut tests = create_tests(2);
    tests[0].behavior = Behavior::Fail;
    let (outcome, _) = scenario.clone().run(&tests);
    assert!(outcome.verdict.is_pass() && outcome.log.required_reruns.is_empty());
    assert_eq!(outcome.list_failed_ids(), ["g0::t0"]);
    tests[1].behavior = Behavior::Leak;
    assert_eq!(scenario.run(&tests).0.verdict.failure_code, Some(1));
}

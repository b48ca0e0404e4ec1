//! Tables that name builds and tests.

use std::cmp::Reverse;

use tcst_core::{Build, History, Outcome, TestIdInterner};
use tcst_eval::{ConfidenceOutcome, Evaluation, LatestResults, list_final_tests};

use crate::metric_tables::format_budget;
use crate::table::{Cell, Table, Unit};

/// The failing builds that the budget of `outcome` missed: first failures first, then the worst first.
pub(crate) fn tabulate_missed_builds(
    evaluation: &Evaluation,
    outcome: &ConfidenceOutcome,
    test_ids: &TestIdInterner,
) -> Table {
    let mut builds: Vec<_> =
        outcome.missed_builds.iter().map(|&index| &evaluation.builds[index]).collect();
    builds.sort_by(|a, b| {
        a.is_repeat.cmp(&b.is_repeat).then(b.needed_budget.total_cmp(&a.needed_budget))
    });
    let rows = builds.iter().map(|build| {
        vec![
            Cell::from_text(test_ids.get(build.first_failing_test)),
            Cell::from_text(&build.info.id),
            Cell::from_text(if build.is_repeat { "repeat" } else { "first failure" }),
            Cell::from_count(build.failure_count),
            Cell::from_share(build.needed_budget),
        ]
    });
    let confidence = format_budget(tcst_predict::Budget::Share(outcome.requested));
    let title = format!("Builds that the budget for {confidence} confidence missed");
    Table::new(
        "missed",
        title,
        ["first failing test", "build", "kind", "failures", "budget needed"],
        rows,
    )
}

#[derive(Clone, Copy, Default)]
struct FlakinessCounts<'a> {
    run_count: usize,
    passed_retry_count: usize,
    flip_count: usize,
    /// The build of the test's previous run, and whether it failed there.
    previous_run: Option<(&'a Build, bool)>,
}

fn has_same_content(build: &Build, other: &Build) -> bool {
    build.info.commit.is_some()
        && (&build.info.commit, &build.info.suite_key, &build.change)
            == (&other.info.commit, &other.info.suite_key, &other.change)
}

/// Tests that passed a retry, or that both passed and failed on one commit.
pub(crate) fn tabulate_flaky_tests(History { test_ids, builds }: &History) -> Table {
    let mut counts_by_test = vec![FlakinessCounts::default(); test_ids.len()];
    for build in builds {
        for result in build.executed_results() {
            let counts = &mut counts_by_test[result.test.index()];
            let has_flipped = counts.previous_run.is_some_and(|(previous, had_failed)| {
                had_failed != result.is_failure() && has_same_content(build, previous)
            });
            counts.run_count += 1;
            counts.passed_retry_count += usize::from(result.outcome() == Outcome::Flaky);
            counts.flip_count += usize::from(has_flipped);
            counts.previous_run = Some((build, result.is_failure()));
        }
    }
    let count_events = |counts: &FlakinessCounts| counts.passed_retry_count + counts.flip_count;
    let mut tests: Vec<_> = test_ids
        .indices()
        .zip(counts_by_test)
        .filter(|(_, counts)| count_events(counts) > 0)
        .collect();
    tests.sort_by_key(|(test, counts)| (Reverse(count_events(counts)), test_ids.get(*test)));
    let rows = tests.iter().map(|(test, counts)| {
        let numbers =
            [counts.passed_retry_count, counts.flip_count, counts.run_count].map(Cell::from_count);
        [Cell::from_text(test_ids.get(*test))].into_iter().chain(numbers).collect()
    });
    Table::new(
        "flaky",
        "Flaky tests",
        ["test", "passed a retry", "flipped on one commit", "runs"],
        rows,
    )
}

/// The tests of the current suite, slowest first.
pub(crate) fn tabulate_slow_tests(history: &History) -> Table {
    let History { test_ids, builds } = history;
    let (mut results, mut failure_counts) = (LatestResults::default(), vec![0; test_ids.len()]);
    for build in builds {
        results.update(build);
        build.failures().for_each(|test| failure_counts[test.index()] += 1);
    }
    let mut tests: Vec<_> = list_final_tests(history)
        .into_iter()
        .map(|test| (test, results.get_seconds(test)))
        .collect();
    tests
        .sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| test_ids.get(a.0).cmp(test_ids.get(b.0))));
    let suite_seconds: f64 = tests.iter().map(|(_, seconds)| seconds).sum();
    let rows = tests.iter().map(|&(test, seconds)| {
        vec![
            Cell::from_text(test_ids.get(test)),
            Cell::Number(seconds, Unit::Seconds),
            Cell::from_share(seconds / suite_seconds),
            Cell::from_count(failure_counts[test.index()]),
        ]
    });
    Table::new(
        "slow",
        "Slowest tests",
        ["test", "last duration", "share of the suite", "failures"],
        rows,
    )
}

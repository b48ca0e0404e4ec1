//! What every method achieved on one build.

use rayon::prelude::*;
use tcst_core::{BuildInfo, RankedTest, TestIndex};
use tcst_predict::confidence::compute_required_budget;
use tcst_predict::{Budget, Knapsack, Plan, Prefix, Selector, SetupCosts};

use crate::metrics::BuildMetrics;
use crate::replay::{LatestResults, ReplayedBuild};

/// A way to fill a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectorKind {
    /// The order, cut where the budget ends.
    Naive,
    /// The set of greatest total value.
    Knapsack,
}

impl SelectorKind {
    /// Both kinds, in the order of their discriminants.
    pub const ALL: [Self; 2] = [Self::Naive, Self::Knapsack];

    /// The value of `--selector`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Naive => "naive",
            Self::Knapsack => "knapsack",
        }
    }
}

/// The tests that one selector chose for one budget.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SelectionMetrics {
    pub(crate) test_count: usize,
    /// Their measured duration.
    pub(crate) seconds: f64,
    pub(crate) failure_count: usize,
    /// With `k` failures in the build, the number of them among the first `k` selected tests.
    pub(crate) top_k_failure_count: usize,
}

impl SelectionMetrics {
    fn new(selected: &[RankedTest], results: &LatestResults, build_failure_count: usize) -> Self {
        let count_failures = |tests: &[RankedTest]| {
            tests.iter().filter(|entry| results.has_failed(entry.test)).count()
        };
        Self {
            test_count: selected.len(),
            seconds: selected.iter().map(|entry| results.get_seconds(entry.test)).sum(),
            failure_count: count_failures(selected),
            top_k_failure_count: count_failures(
                &selected[..build_failure_count.min(selected.len())],
            ),
        }
    }
}

/// A full build with both failing and passing tests. The primary order is the first method's with its
/// first seed.
#[derive(Clone, Debug)]
pub struct ScoredBuild {
    /// Its id, time and suite.
    pub info: BuildInfo,
    /// `None` if the change is unknown.
    pub changed_file_count: Option<usize>,
    /// The number of tests that ran.
    pub test_count: usize,
    /// The number of tests that failed.
    pub failure_count: usize,
    /// Whether one of those had also failed in its previous run.
    pub is_repeat: bool,
    /// The duration of the whole suite.
    pub seconds: f64,
    /// By method and seed.
    pub metrics: Vec<Vec<BuildMetrics>>,
    /// The first failing test in the primary order.
    pub first_failing_test: TestIndex,
    /// The smallest share of the suite at which the primary order's plan reaches a failure.
    pub needed_budget: f64,
    /// The primary order's selections, by budget and [`SelectorKind`].
    pub(crate) selections: Vec<[SelectionMetrics; 2]>,
}

impl ScoredBuild {
    /// `seed_counts` gives the number of consecutive orders that belong to each method.
    pub(crate) fn from_replayed(
        &ReplayedBuild { build, orders, results }: &ReplayedBuild,
        seed_counts: impl Iterator<Item = usize>,
        budgets: &[Budget],
    ) -> Self {
        let measure_order = |order: &Vec<RankedTest>| {
            let tests = order.iter().map(|entry| entry.test);
            BuildMetrics::from_order(
                tests.map(|test| (results.has_failed(test), results.get_seconds(test))),
            )
        };
        let mut metrics = orders.par_iter().map(measure_order).collect::<Vec<_>>().into_iter();
        let (primary_order, failure_count) = (&orders[0], build.failures().count());
        let measure_selections = |&budget: &Budget| {
            [&Prefix as &dyn Selector, &Knapsack].map(|selector| {
                let plan = Plan::within(primary_order, budget, selector, &SetupCosts::default());
                SelectionMetrics::new(&plan.selected, results, failure_count)
            })
        };
        let first_failure = primary_order.iter().find(|entry| results.has_failed(entry.test));
        Self {
            info: build.info.clone(),
            changed_file_count: build.change.as_ref().map(|change| change.files().len()),
            test_count: primary_order.len(),
            failure_count,
            is_repeat: build.failures().any(|test| results.failed_previously(test)),
            seconds: build.executed_results().map(|result| results.get_seconds(result.test)).sum(),
            metrics: seed_counts.map(|count| metrics.by_ref().take(count).collect()).collect(),
            first_failing_test: first_failure.expect("a scorable build has a failure").test,
            needed_budget: compute_required_budget(primary_order, |test| results.has_failed(test)),
            selections: budgets.par_iter().map(measure_selections).collect(),
        }
    }
}

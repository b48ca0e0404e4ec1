//! Dividing one budget among several suites.

use tcst_core::{RankedTest, SelectionPriority, TestIndex};
use tcst_predict::{Budget, Knapsack, Plan, SetupCosts};

/// A suite gets at least this multiple of its `min_seconds`, since durations vary.
const MIN_SECONDS_MARGIN: f64 = 2.0;

/// What a suite could run for this change, according to its history.
#[derive(Clone, Debug, Default)]
pub(super) struct SuiteDemand {
    /// The eligible units, with wall-clock durations and values that are comparable across suites.
    pub(super) units: Vec<RankedTest>,
    /// The duration of all of the suite's units, eligible or not.
    pub(super) total_seconds: f64,
    /// The wall-clock time to start and stop the runner.
    pub(super) startup_seconds: f64,
    /// Whether it may have required tests, so that it starts even if nothing is selected.
    pub(super) must_start: bool,
}

/// A suite's part of the budget.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Allocation {
    /// The duration of its selected units.
    pub(super) test_seconds: f64,
    /// The same, with start-up.
    pub(super) seconds: f64,
    /// The time for start-up and for the units that make starting worthwhile.
    pub(super) min_seconds: f64,
    /// The sum of its selected units' values.
    pub(super) value: f64,
}

/// Selects from all `demands` at once. `None` for a suite that need not start. A time budget pays
/// for start-up; a share is a share of the tests' time.
pub(super) fn allocate_budget(
    demands: &[&SuiteDemand],
    budget: Option<Budget>,
) -> Vec<Option<Allocation>> {
    let (mut order, mut suite_by_unit, mut costs) = (Vec::new(), Vec::new(), SetupCosts::default());
    for (suite, demand) in demands.iter().enumerate() {
        let first = order.len() as u32;
        let indexed = (first..).zip(&demand.units);
        order.extend(indexed.map(|(index, unit)| RankedTest { test: TestIndex(index), ..*unit }));
        suite_by_unit.resize(order.len(), suite);
        if matches!(budget, Some(Budget::Seconds(_))) {
            costs.add_group(demand.startup_seconds, (first..order.len() as u32).map(TestIndex));
        }
    }
    let total_seconds: f64 = demands.iter().map(|demand| demand.total_seconds).sum();
    let select =
        |seconds| Plan::within(&order, Budget::Seconds(seconds), &Knapsack, &costs).selected;
    let selected = match budget {
        Some(Budget::Seconds(seconds)) => select(seconds),
        Some(Budget::Share(share)) => select(share * total_seconds),
        None => order.clone(),
    };
    let allocate = |(suite, demand): (usize, &&SuiteDemand)| {
        let units: Vec<_> =
            selected.iter().filter(|unit| suite_by_unit[unit.test.index()] == suite).collect();
        let prioritized =
            demand.units.iter().filter(|unit| unit.priority != SelectionPriority::None);
        let prioritized_seconds: f64 = prioritized.map(|unit| unit.seconds).sum();
        let get_shortest = || demand.units.iter().map(|unit| unit.seconds).reduce(f64::min);
        let first_seconds =
            units.first().map(|unit| unit.seconds).or_else(get_shortest).unwrap_or(0.0);
        let min_test_seconds = prioritized_seconds.max(first_seconds);
        let test_seconds = units.iter().map(|unit| unit.seconds).sum::<f64>().max(min_test_seconds);
        (demand.must_start || !units.is_empty()).then(|| Allocation {
            test_seconds,
            seconds: demand.startup_seconds + test_seconds,
            min_seconds: demand.startup_seconds + min_test_seconds,
            value: units.iter().map(|unit| unit.value).sum(),
        })
    };
    let mut allocations: Vec<_> = demands.iter().enumerate().map(allocate).collect();
    // Only a run measures start-up again, so one slow start must not keep every suite from starting.
    if allocations.iter().all(Option::is_none)
        && let Some(best) = order.iter().max_by(|a, b| a.value.total_cmp(&b.value))
    {
        allocations[suite_by_unit[best.test.index()]] = Some(Allocation {
            test_seconds: best.seconds,
            seconds: best.seconds,
            min_seconds: best.seconds,
            value: best.value,
        });
    }
    allocations
}

impl Allocation {
    /// Its part of the `remaining_seconds`, when the suites after it are allocated `later_seconds`.
    /// Time that an earlier suite did not use is passed on this way.
    pub(super) fn compute_deadline(&self, remaining_seconds: f64, later_seconds: f64) -> f64 {
        let share =
            if later_seconds > 0.0 { self.seconds / (self.seconds + later_seconds) } else { 1.0 };
        (remaining_seconds * share)
            .max(MIN_SECONDS_MARGIN * self.min_seconds)
            .min(remaining_seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten one-second units.
    fn create_demand(value: f64, startup_seconds: f64) -> SuiteDemand {
        let units = vec![RankedTest { value, ..RankedTest::unscored(TestIndex(0), 1.0) }; 10];
        SuiteDemand { units, total_seconds: 10.0, startup_seconds, must_start: false }
    }

    fn allocate_seconds(demands: &[&SuiteDemand], budget: Budget) -> Vec<Option<f64>> {
        let allocations = allocate_budget(demands, Some(budget)).into_iter();
        allocations.map(|allocation| Some(allocation?.seconds)).collect()
    }

    #[test]
    fn allocate_budget_starts_second_suite_only_if_its_startup_fits() {
        let demands = [&create_demand(0.1, 5.0), &create_demand(1.0, 2.0)];
        assert_eq!(allocate_seconds(&demands, Budget::Seconds(16.0)), [None, Some(12.0)]);
        assert_eq!(allocate_seconds(&demands, Budget::Seconds(20.0)), [Some(8.0), Some(12.0)]);
        assert_eq!(allocate_seconds(&demands, Budget::Share(0.25)), [None, Some(7.0)]);
    }

    #[test]
    fn allocate_budget_starts_best_suite_if_no_startup_fits() {
        let demands = [&create_demand(0.1, 28.0), &create_demand(1.0, 28.0)];
        assert_eq!(allocate_seconds(&demands, Budget::Seconds(24.0)), [None, Some(1.0)]);
    }

    #[test]
    fn allocate_budget_starts_suite_that_may_have_required_tests() {
        let required = SuiteDemand { must_start: true, ..create_demand(0.0, 5.0) };
        let actual = allocate_seconds(&[&required, &create_demand(1.0, 0.0)], Budget::Seconds(4.0));
        assert_eq!(actual, [Some(6.0), Some(4.0)]);
    }

    #[test]
    fn compute_deadline_passes_on_unused_time_and_never_exceeds_remaining_time() {
        let allocation = Allocation { seconds: 10.0, min_seconds: 4.0, ..Allocation::default() };
        assert_eq!(allocation.compute_deadline(60.0, 20.0), 20.0);
        assert_eq!(allocation.compute_deadline(15.0, 20.0), 8.0);
        assert_eq!(allocation.compute_deadline(3.0, 20.0), 3.0);
    }
}

//! The stopping rules of `--confidence`: by the risk of one change, or by past failing builds.

use tcst_core::{MIN_SECONDS, RankedTest, SelectionPriority, TestIndex};

use crate::plan::{get_prioritized_indices, sum_nanos, to_nanos};

/// A share of the suite's time that is added, because future failures differ from past ones.
const MARGIN: f64 = 0.015;

/// The tests of `order` that need not run to reach `confidence`: those with the least risk per second,
/// while their summed risk is below 1 - `confidence`. A test that has a priority is never one.
pub fn find_omissible_tests(
    order: &[RankedTest],
    get_risk: impl Fn(TestIndex) -> f64,
    confidence: f64,
) -> Vec<TestIndex> {
    let unprioritized = order.iter().rev().filter(|test| test.priority == SelectionPriority::None);
    let mut candidates: Vec<_> = unprioritized
        .map(|test| (get_risk(test.test) / test.seconds.max(MIN_SECONDS), test.test))
        .collect();
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut omitted_risk = 0.0;
    let is_omissible = |&test: &TestIndex| {
        omitted_risk += get_risk(test);
        omitted_risk < 1.0 - confidence
    };
    candidates.into_iter().map(|(_, test)| test).take_while(is_omissible).collect()
}

/// The smallest share of the suite's expected time at which the plan for `order` reaches a test
/// for which `is_failing` holds.
pub fn compute_required_budget(
    order: &[RankedTest],
    is_failing: impl Fn(TestIndex) -> bool,
) -> f64 {
    let unprioritized = order.iter().filter(|test| test.priority == SelectionPriority::None);
    let mut spent_nanos = 0u64;
    for test in
        get_prioritized_indices(order).into_iter().map(|index| &order[index]).chain(unprioritized)
    {
        spent_nanos = spent_nanos.saturating_add(to_nanos(test));
        if is_failing(test.test) {
            break;
        }
    }
    spent_nanos as f64 / sum_nanos(order) as f64
}

/// The number of failing builds that is required to estimate the budget for `confidence`.
pub fn get_min_build_count(confidence: f64) -> usize {
    (confidence / (1.0 - confidence) - 1e-9).ceil().max(1.0) as usize
}

/// The smallest budget that would have caught `share` of the builds with these `required_budgets`.
pub fn compute_budget_quantile(required_budgets: &[f64], share: f64) -> Option<f64> {
    let mut sorted = required_budgets.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(((required_budgets.len() as f64 * share - 1e-9).ceil() as usize).max(1) - 1).copied()
}

/// The budget that should catch `confidence` of future failing builds; `None` if too few are known.
pub fn estimate_budget(required_budgets: &[f64], confidence: f64) -> Option<f64> {
    let quantile = compute_budget_quantile(required_budgets, confidence)
        .filter(|_| required_budgets.len() >= get_min_build_count(confidence));
    quantile.map(|budget| (budget + MARGIN).min(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_omissible_tests_omits_least_risk_per_second_and_keeps_priorities() {
        let (risks, durations) =
            ([0.9, 0.06, 0.034, 0.006, 0.0, 0.0], [1.0, 10.0, 1.0, 10.0, 1.0, 1.0]);
        let mut order: Vec<_> = (0..)
            .zip(durations)
            .map(|(index, seconds)| RankedTest::unscored(TestIndex(index), seconds))
            .collect();
        order[5].priority = SelectionPriority::Retry;
        for (confidence, expected) in
            [(1.0, &[][..]), (0.999, &[4]), (0.99, &[4, 3]), (0.92, &[4, 3, 1])]
        {
            let omissible = find_omissible_tests(&order, |test| risks[test.index()], confidence);
            assert_eq!(
                Vec::from_iter(omissible.iter().map(|test| test.0)),
                expected,
                "{confidence}"
            );
        }
    }

    #[test]
    fn compute_required_budget_is_enough_to_select_the_failing_test() {
        let priorities = [
            SelectionPriority::None,
            SelectionPriority::Edited,
            SelectionPriority::None,
            SelectionPriority::Retry,
            SelectionPriority::Edited,
        ];
        let order: Vec<_> = (0..40)
            .map(|id| RankedTest {
                priority: priorities[id as usize % 5],
                ..RankedTest::unscored(TestIndex(id), f64::from(1 + id % 7))
            })
            .collect();
        for failing in (0..40).map(TestIndex) {
            let budget = crate::Budget::Share(
                compute_required_budget(&order, |test| test == failing) + 1e-9,
            );
            assert!(
                crate::Plan::within(&order, budget, &crate::Prefix, &crate::SetupCosts::default())
                    .selected
                    .iter()
                    .any(|test| test.test == failing),
                "{failing:?}"
            );
        }
    }

    #[test]
    fn estimate_budget_is_none_with_too_few_builds() {
        let required_budgets: Vec<_> = (1..=19).map(|step| f64::from(step) / 100.0).collect();
        assert_eq!(estimate_budget(&required_budgets, 0.5), Some(0.1 + MARGIN));
        assert_eq!(estimate_budget(&required_budgets, 0.95), Some(0.19 + MARGIN));
        assert_eq!(estimate_budget(&required_budgets[1..], 0.95), None);
        assert_eq!(get_min_build_count(0.95), 19);
    }
}

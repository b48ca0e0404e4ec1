//! Which tests run: prioritized tests first, then overdue tests, then the selector's.

use std::cmp::Reverse;

use tcst_core::{RankedTest, SelectionPriority};

use crate::budget::Budget;
use crate::selector::{Item, Selector, seconds_to_nanos};
use crate::setup::{RunningCost, SetupCosts};

/// A test is overdue once this many consecutive budgeted runs have omitted it.
const MAX_CONSECUTIVE_OMISSIONS: f64 = 10.0;
/// The share of each budget that is reserved for overdue tests. A longer test waits
/// proportionally longer.
const OVERDUE_SHARE: f64 = 0.1;

/// A partition of a suite. Both parts are in running order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The tests to run.
    pub selected: Vec<RankedTest>,
    /// The omitted tests.
    pub rest: Vec<RankedTest>,
    /// The expected duration of the selected tests, including their set-up costs.
    pub seconds: f64,
    /// The budget in seconds, if there is one.
    pub budget: Option<f64>,
}

pub(crate) fn to_nanos(test: &RankedTest) -> u64 {
    seconds_to_nanos(test.seconds)
}

pub(crate) fn sum_nanos<'a>(tests: impl IntoIterator<Item = &'a RankedTest>) -> u64 {
    tests.into_iter().map(to_nanos).fold(0, u64::saturating_add)
}

/// The indices of the tests that have a priority, highest first.
pub(crate) fn get_prioritized_indices(order: &[RankedTest]) -> Vec<usize> {
    let mut indices: Vec<_> = (0..order.len())
        .filter(|&index| order[index].priority != SelectionPriority::None)
        .collect();
    indices.sort_by_key(|&index| order[index].priority);
    indices
}

impl Plan {
    /// Every test, with no deadline and no set-up costs.
    pub fn select_all(order: &[RankedTest]) -> Self {
        Self {
            selected: order.to_vec(),
            rest: Vec::new(),
            seconds: sum_nanos(order) as f64 / 1e9,
            budget: None,
        }
    }

    /// The most valuable part of `order` that fits in `budget` together with its set-up costs. Only
    /// [`SelectionPriority::Always`] can exceed the budget.
    pub fn within(
        order: &[RankedTest],
        budget: Budget,
        selector: &dyn Selector,
        setup_costs: &SetupCosts,
    ) -> Self {
        let capacity = match budget {
            Budget::Seconds(seconds) => (seconds * 1e9 + 1e-4) as u64,
            Budget::Share(share) if share >= 1.0 => setup_costs.sum_nanos(order),
            Budget::Share(share) => (setup_costs.sum_nanos(order) as f64 * share + 1e-4) as u64,
        };
        let is_selected = vec![false; order.len()];
        let mut builder =
            PlanBuilder { order, capacity, is_selected, cost: RunningCost::new(setup_costs) };
        builder.select_prioritized_tests();
        builder.select_overdue_tests();
        builder.fill_budget(selector);
        let mut is_selected = builder.is_selected.into_iter();
        let (selected, rest): (Vec<_>, _) =
            order.iter().partition(|_| is_selected.next() == Some(true));
        let seconds = setup_costs.total_seconds(&selected);
        Self { selected, rest, seconds, budget: Some(capacity as f64 / 1e9) }
    }

    /// The omitted tests that have `priority`.
    pub fn get_omitted_with_priority(
        &self,
        priority: SelectionPriority,
    ) -> impl Iterator<Item = &RankedTest> {
        self.rest.iter().filter(move |test| test.priority == priority)
    }
}

struct PlanBuilder<'a> {
    order: &'a [RankedTest],
    capacity: u64,
    is_selected: Vec<bool>,
    cost: RunningCost<'a>,
}

impl PlanBuilder<'_> {
    fn get_item(&self, index: usize) -> Item {
        Item::from(&self.order[index])
    }

    fn list_unselected(&self) -> Vec<usize> {
        (0..self.order.len()).filter(|&index| !self.is_selected[index]).collect()
    }

    fn fits_budget(&self, index: usize) -> bool {
        self.cost.compute_nanos_with(&self.get_item(index)) <= self.capacity.max(self.cost.nanos)
    }

    fn select_test(&mut self, index: usize) {
        self.cost.add_item(&self.get_item(index));
        self.is_selected[index] = true;
    }

    fn select_prioritized_tests(&mut self) {
        for index in get_prioritized_indices(self.order) {
            if self.order[index].priority == SelectionPriority::Always || self.fits_budget(index) {
                self.select_test(index);
            }
        }
    }

    /// Selects overdue tests, most often omitted first.
    fn select_overdue_tests(&mut self) {
        let (reserve, start_nanos) = (self.capacity as f64 * OVERDUE_SHARE, self.cost.nanos);
        let mut overdue = self.list_unselected();
        overdue.retain(|&index| {
            let nanos = self.cost.compute_nanos_with(&self.get_item(index)) - start_nanos;
            let max_omissions = MAX_CONSECUTIVE_OMISSIONS * (nanos as f64 / reserve).max(1.0);
            f64::from(self.order[index].omission_count) >= max_omissions
        });
        overdue.sort_by_key(|&index| Reverse(self.order[index].omission_count));
        for index in overdue {
            if ((self.cost.nanos - start_nanos) as f64) < reserve && self.fits_budget(index) {
                self.select_test(index);
            }
        }
    }

    /// Decides which groups to pay for, then lets `selector` choose among the tests that need no other.
    fn fill_budget(&mut self, selector: &dyn Selector) {
        let mut indices = self.list_unselected();
        let mut items: Vec<_> = indices.iter().map(|&index| self.get_item(index)).collect();
        self.cost.pay_for_best_groups(&items, self.capacity);
        indices.retain(|&index| !self.cost.needs_setup(&self.get_item(index)));
        items.retain(|item| !self.cost.needs_setup(item));
        let selection = selector.select(&items, self.capacity.saturating_sub(self.cost.nanos));
        for (index, is_selected) in indices.into_iter().zip(selection) {
            self.is_selected[index] = is_selected;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tcst_core::TestIndex;

    use super::*;
    use crate::knapsack::Knapsack;
    use crate::selector::Prefix;

    fn create_order(durations: &[f64]) -> Vec<RankedTest> {
        let create_test = |(index, &seconds)| RankedTest {
            value: 1.0 / f64::from(index + 1),
            ..RankedTest::unscored(TestIndex(index), seconds)
        };
        (0u32..).zip(durations).map(create_test).collect()
    }

    fn get_indices(plan: &Plan) -> Vec<u32> {
        plan.selected.iter().map(|test| test.test.0).collect()
    }

    fn select_indices(order: &[RankedTest], seconds: f64, selector: &dyn Selector) -> Vec<u32> {
        get_indices(&Plan::within(
            order,
            Budget::Seconds(seconds),
            selector,
            &SetupCosts::default(),
        ))
    }

    #[test]
    fn within_neither_exceeds_nor_wastes_budget_by_rounding() {
        assert_eq!(select_indices(&create_order(&[0.1, 0.1, 0.1, 0.1]), 0.3, &Knapsack), [0, 1, 2]);
        assert_eq!(select_indices(&create_order(&[7200.0, 1e-6]), 7200.0, &Knapsack), [0]);
        let order = create_order(&[1e-6, 0.3, 9999.7]);
        assert_eq!(
            Plan::within(&order, Budget::Share(1.0), &Knapsack, &SetupCosts::default()).rest,
            []
        );
    }

    #[test]
    fn prefix_stops_at_first_test_that_does_not_fit() {
        assert_eq!(select_indices(&create_order(&[1.0, 5.0, 1.0]), 3.0, &Prefix), [0]);
        assert_eq!(select_indices(&create_order(&[1.0, 5.0, 1.0]), 3.0, &Knapsack), [0, 2]);
    }

    #[test]
    fn within_selects_by_priority_and_exceeds_budget_only_for_always() {
        let mut order = create_order(&[1.0, 1.0, 1.0, 9.0]);
        order[1].priority = SelectionPriority::Edited;
        order[2].priority = SelectionPriority::Retry;
        order[3].priority = SelectionPriority::Retry;
        assert_eq!(select_indices(&order, 1.0, &Knapsack), [2]);
        assert_eq!(select_indices(&order, 2.0, &Knapsack), [1, 2]);
        order[3].priority = SelectionPriority::Always;
        assert_eq!(select_indices(&order, 2.0, &Knapsack), [3]);
    }

    #[test]
    fn within_eventually_selects_every_test_that_fits() {
        let mut order = create_order(&[[1.0; 30].as_slice(), &[10.0]].concat());
        let mut has_run = [false; 31];
        for _ in 0..120 {
            let selected = select_indices(&order, 10.0, &Knapsack);
            for test in &mut order {
                let is_selected = selected.contains(&test.test.0);
                test.omission_count = if is_selected { 0 } else { test.omission_count + 1 };
                has_run[test.test.index()] |= is_selected;
            }
        }
        assert_eq!(has_run, [true; 31]);
    }

    #[test]
    fn within_selects_whole_groups_when_setup_dominates() {
        let mut order = create_order(&[0.02; 12]);
        order.iter_mut().for_each(|test| test.value = 1.0);
        let mut costs = SetupCosts::default();
        (0..4).for_each(|group| costs.add_group(0.4, (group..12).step_by(4).map(TestIndex)));
        let plan = Plan::within(&order, Budget::Seconds(1.0), &Knapsack, &costs);
        assert_eq!((get_indices(&plan), plan.seconds), (vec![0, 1, 4, 5, 8, 9], 0.92));
    }

    #[test]
    fn within_pays_for_group_whose_tests_are_valuable_only_together() {
        let mut order = create_order(&[1.0; 200]);
        order.iter_mut().for_each(|test| test.value = if test.test.0 < 100 { 0.1 } else { 1.0 });
        let mut costs = SetupCosts::default();
        costs.add_group(50.0, (100..200).map(TestIndex));
        let plan = Plan::within(&order, Budget::Seconds(100.0), &Knapsack, &costs);
        assert_eq!(get_indices(&plan), Vec::from_iter(100..150));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn within_keeps_budget_with_overlapping_groups(
            tests in prop::collection::vec((0.01..3.0f64, 0..40u32, 0..8u8), 1..20),
            groups in prop::collection::vec((0.0..9.0f64, prop::collection::vec(0..20u32, 0..9)), 0..6),
            share in 0.01..1.0f64,
        ) {
            let mut order = create_order(&tests.iter().map(|test| test.0).collect::<Vec<_>>());
            for (test, &(_, omission_count, priority)) in order.iter_mut().zip(&tests) {
                test.omission_count = omission_count;
                test.priority = if priority == 0 { SelectionPriority::Edited } else { SelectionPriority::None };
            }
            let mut costs = SetupCosts::default();
            for (seconds, members) in &groups {
                costs.add_group(*seconds, members.iter().copied().map(TestIndex));
            }
            for selector in [&Knapsack as &dyn Selector, &Prefix] {
                let plan = Plan::within(&order, Budget::Share(share), selector, &costs);
                let selected = get_indices(&plan);
                let used = groups.iter().filter(|(_, members)| members.iter().any(|member| selected.contains(member)));
                let seconds: f64 = used.map(|group| group.0).chain(plan.selected.iter().map(|test| test.seconds)).sum();
                prop_assert!(seconds <= plan.budget.unwrap() + 1e-9 && (seconds - plan.seconds).abs() < 1e-6);
                prop_assert_eq!(plan.selected.len() + plan.rest.len(), order.len());
                prop_assert_eq!(Plan::within(&order, Budget::Share(1.0), selector, &costs).rest, []);
            }
        }
    }
}

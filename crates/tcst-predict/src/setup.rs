//! Set-up costs that several tests share, such as a module's fixture or flashing a device.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use tcst_core::{RankedTest, TestIndex};

use crate::selector::{Item, seconds_to_nanos};

/// Groups of tests. A group's cost is paid once if any of its tests runs.
#[derive(Clone, Debug, Default)]
pub struct SetupCosts {
    group_nanos: Vec<u64>,
    groups_by_test: HashMap<TestIndex, Vec<usize>>,
}

impl SetupCosts {
    /// Adds a group whose set-up takes `seconds`. A test may be in several groups. `tests` are the
    /// entries of the order to plan: files or classes, where the runner selects those.
    pub fn add_group(&mut self, seconds: f64, tests: impl IntoIterator<Item = TestIndex>) {
        let group = self.group_nanos.len();
        self.group_nanos.push(seconds_to_nanos(seconds));
        for test in tests {
            let groups = self.groups_by_test.entry(test).or_default();
            if groups.last() != Some(&group) {
                groups.push(group);
            }
        }
    }

    /// The expected duration of `tests`: their own durations, plus each of their groups' once.
    pub fn total_seconds(&self, tests: &[RankedTest]) -> f64 {
        self.sum_nanos(tests) as f64 / 1e9
    }

    pub(crate) fn sum_nanos<'a>(&self, tests: impl IntoIterator<Item = &'a RankedTest>) -> u64 {
        let mut total = RunningCost::new(self);
        tests.into_iter().for_each(|test| total.add_item(&Item::from(test)));
        total.nanos
    }

    fn get_groups(&self, test: TestIndex) -> &[usize] {
        self.groups_by_test.get(&test).map_or(&[], Vec::as_slice)
    }
}

/// The cost of a growing selection.
#[derive(Clone)]
pub(crate) struct RunningCost<'a> {
    /// The selected tests' durations, plus the paid groups' costs.
    pub(crate) nanos: u64,
    costs: &'a SetupCosts,
    is_paid: Vec<bool>,
}

impl<'a> RunningCost<'a> {
    pub(crate) fn new(costs: &'a SetupCosts) -> Self {
        Self { nanos: 0, costs, is_paid: vec![false; costs.group_nanos.len()] }
    }

    fn iter_unpaid_groups(&self, item: &Item) -> impl Iterator<Item = usize> {
        self.costs.get_groups(item.test).iter().copied().filter(|&group| !self.is_paid[group])
    }

    /// Whether adding `item` would pay for a group.
    pub(crate) fn needs_setup(&self, item: &Item) -> bool {
        self.iter_unpaid_groups(item).next().is_some()
    }

    /// The value of `nanos` after adding `item`.
    pub(crate) fn compute_nanos_with(&self, item: &Item) -> u64 {
        let setups = self.iter_unpaid_groups(item).map(|group| self.costs.group_nanos[group]);
        setups.chain([item.nanos]).fold(self.nanos, u64::saturating_add)
    }

    pub(crate) fn add_item(&mut self, item: &Item) {
        self.nanos = self.compute_nanos_with(item);
        self.costs.get_groups(item.test).iter().for_each(|&group| self.is_paid[group] = true);
    }

    /// Pays for the groups whose tests, among `items`, are the best use of `capacity`.
    ///
    /// The exact problem (a set-union knapsack) is strongly NP-hard. This takes the best of several
    /// greedy solutions, which differ in how many tests are assumed to share a group's cost.
    pub(crate) fn pay_for_best_groups(&mut self, items: &[Item], capacity: u64) {
        if !items.iter().any(|item| self.needs_setup(item)) {
            return;
        }
        let mut members = vec![Vec::new(); self.is_paid.len()];
        for (index, item) in items.iter().enumerate() {
            self.iter_unpaid_groups(item).for_each(|group| members[group].push(index));
        }
        let search = GroupSearch { start: self, items, members, capacity };
        // Density alone can pass over one long test that is worth more than all the others.
        let fitting =
            (0..items.len()).filter(|&index| self.compute_nanos_with(&items[index]) <= capacity);
        let most_valuable = fitting.min_by(|&a, &b| items[b].value.total_cmp(&items[a].value));
        let solutions = [(0.0, None), (0.5, None), (1.0, None), (0.5, most_valuable)]
            .map(|(sharing_exponent, first)| search.select_greedily(sharing_exponent, first));
        let sum_values =
            |indices: &[usize]| indices.iter().map(|&index| items[index].value).sum::<f64>();
        let best = solutions.into_iter().min_by(|a, b| sum_values(b).total_cmp(&sum_values(a)));
        for index in best.unwrap_or_default() {
            self.add_item(&Item { nanos: 0, ..items[index] });
        }
    }
}

struct GroupSearch<'a> {
    start: &'a RunningCost<'a>,
    items: &'a [Item],
    /// For each unpaid group, the indices of its items.
    members: Vec<Vec<usize>>,
    capacity: u64,
}

impl GroupSearch<'_> {
    /// Selects `first`, then items by descending value per nanosecond. An unpaid group of `n` items
    /// adds its cost divided by `n` to the power of `sharing_exponent` to each item's duration.
    fn select_greedily(&self, sharing_exponent: f64, first: Option<usize>) -> Vec<usize> {
        let create_entry = |total: &RunningCost, index: usize| {
            let item = &self.items[index];
            let setup_shares = total.iter_unpaid_groups(item).map(|group| {
                let sharer_count = (self.members[group].len() as f64).powf(sharing_exponent);
                total.costs.group_nanos[group] as f64 / sharer_count
            });
            let density = item.value / (item.nanos.max(1) as f64 + setup_shares.sum::<f64>());
            // The bit patterns of non-negative floats have the same order as their values.
            (density.max(0.0).abs().to_bits(), Reverse(index))
        };
        let mut total = self.start.clone();
        let mut queue: BinaryHeap<_> =
            (0..self.items.len()).map(|index| create_entry(&total, index)).collect();
        queue.extend(first.map(|index| (u64::MAX, Reverse(index))));
        let mut is_selected = vec![false; self.items.len()];
        while let Some((_, Reverse(index))) = queue.pop() {
            let item = &self.items[index];
            if is_selected[index] || total.compute_nanos_with(item) > self.capacity {
                continue;
            }
            let new_groups: Vec<_> = total.iter_unpaid_groups(item).collect();
            total.add_item(item);
            is_selected[index] = true;
            let cheaper = new_groups.iter().flat_map(|&group| &self.members[group]);
            queue.extend(cheaper.map(|&member| create_entry(&total, member)));
        }
        (0..self.items.len()).filter(|&index| is_selected[index]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn total_seconds_counts_each_used_group_once() {
        let tests = [0, 1, 2].map(|index| RankedTest::unscored(TestIndex(index), 1.0));
        let mut costs = SetupCosts::default();
        costs.add_group(10.0, [0, 1, 1].map(TestIndex));
        costs.add_group(100.0, [1, 2].map(TestIndex));
        assert_eq!(costs.total_seconds(&tests[..0]), 0.0);
        assert_eq!(costs.total_seconds(&tests[..1]), 11.0);
        assert_eq!(costs.total_seconds(&tests[1..2]), 111.0);
        assert_eq!(costs.total_seconds(&tests), 113.0);
    }
}

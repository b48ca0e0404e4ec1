//! A plan for several jobs, each of which has the whole budget.

use foldhash::HashMap;
use tcst_core::{RankedTest, SelectionPriority, TestIndex};

use crate::budget::Budget;
use crate::plan::Plan;
use crate::selector::{Item, Selector};
use crate::setup::SetupCosts;
use crate::shard::assign_by_duration;

/// The constraints on a plan for several jobs.
pub struct ShardPlanner<'a> {
    /// The number of jobs.
    pub shard_count: usize,
    /// The budget of each.
    pub seconds_per_shard: f64,
    /// The costs that each job pays for the groups that it uses.
    pub setup_costs: &'a SetupCosts,
    /// The shard index of each test that only one job can run.
    pub pins: &'a HashMap<TestIndex, usize>,
}

impl ShardPlanner<'_> {
    /// A plan in which no job exceeds its budget, and the shard index of each selected test. The
    /// plan's `seconds` and `budget` are sums over the jobs.
    pub fn create_plan(
        &self,
        order: &[RankedTest],
        selector: &dyn Selector,
    ) -> (Plan, HashMap<TestIndex, usize>) {
        let mut shard_by_test = self.assign_pooled_selection(order, selector);
        let mut shard_seconds = vec![0.0; self.shard_count];
        // Pins and repeated set-up can overfill one job and leave time in another, so each job
        // selects again. The second pass offers earlier jobs what later ones dropped.
        for shard in (0..self.shard_count).chain(0..self.shard_count) {
            let is_available = |test: &&RankedTest| {
                let owner = shard_by_test.get(&test.test).or(self.pins.get(&test.test));
                owner.is_none_or(|&owner| owner == shard)
            };
            let available: Vec<_> = order.iter().filter(is_available).copied().collect();
            let budget = Budget::Seconds(self.seconds_per_shard);
            let plan = Plan::within(&available, budget, selector, self.setup_costs);
            shard_by_test.retain(|_, owner| *owner != shard);
            shard_by_test.extend(plan.selected.iter().map(|test| (test.test, shard)));
            shard_seconds[shard] = plan.seconds;
        }
        let (selected, rest) =
            order.iter().partition(|test| shard_by_test.contains_key(&test.test));
        let budget = Some(self.seconds_per_shard * self.shard_count as f64);
        (Plan { selected, rest, seconds: shard_seconds.iter().sum(), budget }, shard_by_test)
    }

    /// Selects with the sum of the budgets, and divides that selection evenly.
    fn assign_pooled_selection(
        &self,
        order: &[RankedTest],
        selector: &dyn Selector,
    ) -> HashMap<TestIndex, usize> {
        let fits_one_job = |test: &&RankedTest| {
            test.priority == SelectionPriority::Always
                || self.setup_costs.total_seconds(&[**test]) <= self.seconds_per_shard
        };
        let fitting: Vec<_> = order.iter().filter(fits_one_job).copied().collect();
        let budget = Budget::Seconds(self.seconds_per_shard * self.shard_count as f64);
        let selected = Plan::within(&fitting, budget, selector, self.setup_costs).selected;
        let items: Vec<_> = selected.iter().map(Item::from).collect();
        let get_pin = |index: usize| self.pins.get(&items[index].test).copied();
        let shards = assign_by_duration(&items, self.shard_count, self.setup_costs, get_pin);
        items.iter().map(|item| item.test).zip(shards).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::knapsack::Knapsack;

    proptest! {
        #[test]
        fn create_plan_respects_pins_and_each_shards_budget(
            tests in prop::collection::vec((0.1..4.0f64, 0.01..1.0f64, 0..9usize), 1..40),
            shard_count in 1..5usize,
            seconds_per_shard in 1.0..30.0f64,
        ) {
            let create_test = |(index, test): (u32, &(f64, f64, usize))| RankedTest { value: test.1, ..RankedTest::unscored(TestIndex(index), test.0) };
            let order: Vec<_> = (0..).zip(&tests).map(create_test).collect();
            let pins = order.iter().zip(&tests).map(|(test, drawn)| (test.test, drawn.2));
            let pins = &pins.filter(|(_, shard)| *shard < shard_count).collect();
            let mut costs = SetupCosts::default();
            costs.add_group(2.0, (0..40).step_by(3).map(TestIndex));
            let planner = ShardPlanner { shard_count, seconds_per_shard, setup_costs: &costs, pins };
            let (plan, shard_by_test) = planner.create_plan(&order, &Knapsack);
            prop_assert_eq!(plan.selected.len() + plan.rest.len(), order.len());
            prop_assert!(pins.iter().all(|(test, pin)| shard_by_test.get(test).is_none_or(|shard| shard == pin)));
            prop_assert!(costs.total_seconds(&order) > seconds_per_shard || plan.rest.is_empty());
            for shard in 0..shard_count {
                let own: Vec<_> = plan.selected.iter().filter(|test| shard_by_test[&test.test] == shard).copied().collect();
                prop_assert!(costs.total_seconds(&own) <= seconds_per_shard);
            }
        }
    }
}

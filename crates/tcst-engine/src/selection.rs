//! Selecting units within a time, with the cost of their fixtures and of the units that they require.

use foldhash::{HashMap, HashSet};
use tcst_core::{RankedTest, SelectionPriority};
use tcst_predict::{Plan, SetupCosts};

use crate::assignment::UnitScore;
use crate::estimator::DurationEstimator;
use crate::listing::{Listing, UnitIndex};

/// Finds the best of an order within a number of seconds.
pub type SelectFn<'a> = &'a dyn Fn(&[RankedTest], f64, &SetupCosts) -> Plan;

/// The expected cost of a listing's units on this machine.
pub struct CostModel<'a> {
    /// The units.
    pub listing: &'a Listing,
    /// Their scores.
    pub scores: &'a [UnitScore],
    /// The machine's speed.
    pub estimator: &'a DurationEstimator,
    /// The fixtures that are set up already, and cost nothing more.
    pub active_fixtures: &'a HashSet<usize>,
}

impl CostModel<'_> {
    /// The seconds that one worker needs for `unit`, without shared fixtures.
    pub fn estimate_unit(&self, unit: UnitIndex) -> f64 {
        let own_setup = self.estimator.get_fixture_seconds(&self.listing.units[unit].id);
        self.estimator.estimate_unit(self.scores[unit].ranked.seconds) + own_setup.unwrap_or(0.0)
    }

    fn estimate_fixture(&self, fixture: usize) -> f64 {
        let seconds = self.estimator.get_fixture_seconds(&self.listing.fixtures[fixture]);
        seconds.filter(|_| !self.active_fixtures.contains(&fixture)).unwrap_or(0.0)
    }

    /// The seconds that one worker needs for `units`, each of their fixtures once.
    pub fn estimate_total(&self, units: &[UnitIndex]) -> f64 {
        let fixtures: HashSet<_> =
            units.iter().flat_map(|&unit| &self.listing.units[unit].fixtures).collect();
        let setup: f64 = fixtures.into_iter().map(|&fixture| self.estimate_fixture(fixture)).sum();
        setup + units.iter().map(|&unit| self.estimate_unit(unit)).sum::<f64>()
    }

    /// The wall-clock seconds of `units`.
    pub fn estimate_wall_time(&self, units: &[UnitIndex]) -> f64 {
        let longest = units.iter().map(|&unit| self.estimate_unit(unit)).fold(0.0, f64::max);
        longest.max(self.estimate_total(units) / self.estimator.worker_count as f64)
    }

    /// Whether `unit` cannot finish in `seconds`, however many workers there are.
    pub fn is_too_long(&self, unit: UnitIndex, seconds: f64) -> bool {
        let fixtures = self.listing.units[unit].fixtures.iter();
        let setup: f64 = fixtures.map(|&fixture| self.estimate_fixture(fixture)).sum();
        self.estimate_unit(unit) + setup > seconds
    }

    /// A group for each slow fixture and for each required unit. A required unit that is selected
    /// for its own value is paid for twice, which errs on the side of the budget.
    fn build_setup_costs(&self, candidates: &[UnitIndex]) -> SetupCosts {
        let fixture_costs: Vec<_> = (0..self.listing.fixtures.len())
            .map(|fixture| self.estimate_fixture(fixture))
            .collect();
        let mut fixture_users = vec![Vec::new(); fixture_costs.len()];
        let mut dependents = std::collections::BTreeMap::<UnitIndex, Vec<_>>::new();
        for &unit in candidates {
            let test = self.scores[unit].ranked.test;
            let needed_units = match self.listing.units[unit].requires.is_empty() {
                true => vec![unit],
                false => self.listing.add_requirements(vec![unit]),
            };
            for &needed in &needed_units {
                let fixtures = self.listing.units[needed].fixtures.iter();
                let slow_fixtures = fixtures.filter(|&&fixture| fixture_costs[fixture] > 0.0);
                slow_fixtures.for_each(|&fixture| fixture_users[fixture].push(test));
            }
            needed_units[1..]
                .iter()
                .for_each(|&needed| dependents.entry(needed).or_default().push(test));
        }
        let mut costs = SetupCosts::default();
        let fixtures = fixture_costs.into_iter().zip(fixture_users);
        let requirements =
            dependents.into_iter().map(|(unit, tests)| (self.estimate_unit(unit), tests));
        for (seconds, tests) in fixtures.chain(requirements).filter(|(_, tests)| !tests.is_empty())
        {
            costs.add_group(seconds, tests);
        }
        costs
    }

    /// The best of `candidates`, in their order, for `job_count` jobs that each have `seconds`.
    pub fn select_within(
        &self,
        candidates: &[UnitIndex],
        seconds: f64,
        job_count: usize,
        select: SelectFn,
    ) -> Vec<UnitIndex> {
        let is_always =
            |unit: UnitIndex| self.scores[unit].ranked.priority == SelectionPriority::Always;
        let mut fitting = candidates.to_vec();
        fitting.retain(|&unit| is_always(unit) || !self.is_too_long(unit, seconds));
        let capacity = seconds.max(0.0) * (self.estimator.worker_count * job_count) as f64;
        if self.estimate_total(&self.listing.add_requirements(fitting.clone())) <= capacity {
            return fitting;
        }
        let with_cost = |&unit: &UnitIndex| RankedTest {
            seconds: self.estimate_unit(unit),
            ..self.scores[unit].ranked
        };
        let order: Vec<_> = fitting.iter().map(with_cost).collect();
        let units: HashMap<_, _> = order.iter().map(|entry| entry.test).zip(&fitting).collect();
        let plan = select(&order, capacity, &self.build_setup_costs(&fitting));
        plan.selected.iter().map(|entry| *units[&entry.test]).collect()
    }
}

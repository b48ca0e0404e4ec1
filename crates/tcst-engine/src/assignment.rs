//! What a job is to run in one session, and the interface that decides it.

use tcst_core::{OrderScope, RankedTest};
use tcst_predict::{Plan, SetupCosts};

use crate::estimator::DurationEstimator;
use crate::listing::{Listing, UnitIndex};
use crate::protocol::{CaseResult, SessionIndex};

/// What the history says about one unit.
#[derive(Clone, Copy, Debug)]
pub struct UnitScore {
    /// Its value, priority and expected duration.
    pub ranked: RankedTest,
    /// Its usual duration, if it was ever timed.
    pub recorded_seconds: Option<f64>,
    /// Whether the run fails unless this unit finishes.
    pub is_required: bool,
    /// The predecessors that ran before it when it last failed. A pass without them proves nothing.
    pub failure_scope: OrderScope,
}

/// What ends a session before its units do. Times are in seconds since tcst started.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Limit {
    /// Nothing.
    #[default]
    None,
    /// Only a hang. The selection is fixed, so it is the same share of the suite on any machine.
    Hang,
    /// A deadline, which batches are sized for.
    Deadline {
        /// The budget.
        seconds: f64,
        /// Whether a running batch may finish.
        is_soft: bool,
    },
}

/// A job's part of one listing.
#[derive(Clone, Debug, Default)]
pub struct Assignment {
    /// One score per listed unit.
    pub scores: Vec<UnitScore>,
    /// The units that the job may run, best first.
    pub candidates: Vec<UnitIndex>,
    /// The job's other units, which stay pending.
    pub omitted: Vec<UnitIndex>,
    /// What ends the session early.
    pub limit: Limit,
    /// Whether every candidate is requested, even under a deadline.
    pub is_preselected: bool,
    /// Whether the units run in the runner's own order.
    pub keeps_order: bool,
    /// Whether finishing every candidate completes the suite, so that its suite check applies.
    pub completes_suite: bool,
    /// Whether it is correct to run nothing, because the change reaches no unit.
    pub may_be_empty: bool,
}

/// Whoever knows the history and the settings.
pub trait Planner {
    /// Why a listing cannot be planned.
    type Error;

    /// Assigns the units of `listing`. After a restart it is called again for the same `session`.
    fn assign_units(
        &mut self,
        session: SessionIndex,
        listing: &Listing,
        estimator: &DurationEstimator,
        now: f64,
    ) -> Result<Assignment, Self::Error>;

    /// The best of `order` that fits in `seconds`.
    fn select_units(
        &self,
        session: SessionIndex,
        order: &[RankedTest],
        seconds: f64,
        costs: &SetupCosts,
    ) -> Plan;

    /// The session's units, ranked again given `results`, of which some failed.
    fn rerank_units(&mut self, session: SessionIndex, results: &[CaseResult]) -> Vec<RankedTest>;

    /// The fewest predecessors with which the unit `id` is known to have passed.
    fn get_sufficient_scope(&self, id: &str) -> OrderScope;
}

impl Assignment {
    /// Applies the values and the order of `ranking`, and keeps priorities and durations.
    pub(crate) fn apply_ranking(&mut self, ranking: &[RankedTest]) {
        let ranks: foldhash::HashMap<_, _> =
            ranking.iter().enumerate().map(|(rank, entry)| (entry.test, (rank, entry))).collect();
        for UnitScore { ranked, .. } in &mut self.scores {
            if let Some((_, entry)) = ranks.get(&ranked.test) {
                (ranked.probability, ranked.value) = (entry.probability, entry.value);
            }
        }
        let get_rank = |unit: &UnitIndex| ranks.get(&self.scores[*unit].ranked.test).map(|r| r.0);
        self.candidates.sort_by_cached_key(get_rank);
    }
}

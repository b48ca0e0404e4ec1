//! One runner's session: its listing, its assignment and its progress.

use tcst_core::{OrderScope, Outcome};

use crate::assignment::Assignment;
use crate::estimator::DurationEstimator;
use crate::listing::{Listing, UnitIndex};
use crate::progress::Progress;
use crate::protocol::CaseResult;
use crate::selection::CostModel;

/// How far a session has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Stage {
    #[default]
    Starting,
    /// It runs as the plain command does.
    Bypassed,
    Running,
    /// It was told to finish.
    Finishing,
    /// It was cancelled. Runners report the interrupted tests as failures, so results are ignored.
    Cancelled,
}

#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) stage: Stage,
    pub(crate) listing: Listing,
    pub(crate) assignment: Assignment,
    pub(crate) estimator: DurationEstimator,
    pub(crate) progress: Progress,
    pub(crate) started_at: f64,
    pub(crate) last_event_at: f64,
    /// Whether no batch may follow those that were requested.
    pub(crate) is_last_batch_requested: bool,
    /// When it exited, and with which code if that is known.
    pub(crate) exit: Option<(f64, Option<i32>)>,
    /// Whether it was cancelled in a state that leaves its passes unverified.
    pub(crate) is_unverified: bool,
    /// The hangs and crashes, which the runner could not report.
    pub(crate) unreported_failures: Vec<CaseResult>,
}

impl Session {
    pub(crate) fn new(now: f64) -> Self {
        let listing = Listing::default();
        Self {
            stage: Stage::Starting,
            estimator: DurationEstimator::new(&[], &listing, 0.0),
            listing,
            assignment: Assignment::default(),
            progress: Progress::default(),
            started_at: now,
            last_event_at: now,
            is_last_batch_requested: false,
            exit: None,
            is_unverified: false,
            unreported_failures: Vec::new(),
        }
    }

    pub(crate) fn is_listed(&self) -> bool {
        !matches!(self.stage, Stage::Starting | Stage::Bypassed)
    }

    /// Whether it has listed, and has been neither cancelled nor seen to exit.
    pub(crate) fn is_active(&self) -> bool {
        matches!(self.stage, Stage::Running | Stage::Finishing) && self.exit.is_none()
    }

    /// Whether it was cancelled, and then tore down and exited as if it had finished.
    pub(crate) fn has_obeyed_cancellation(&self) -> bool {
        self.progress.is_completed && !self.is_unverified && matches!(self.exit, Some((_, Some(0))))
    }

    /// Whether it ended by itself without reporting its completion.
    pub(crate) fn has_crashed(&self) -> bool {
        matches!(self.stage, Stage::Running | Stage::Finishing) && !self.progress.is_completed
    }

    pub(crate) fn get_cost_model(&self) -> CostModel<'_> {
        CostModel {
            listing: &self.listing,
            scores: &self.assignment.scores,
            estimator: &self.estimator,
            active_fixtures: &self.progress.active_fixtures,
        }
    }

    pub(crate) fn get_id(&self, unit: UnitIndex) -> &str {
        &self.listing.units[unit].id
    }

    pub(crate) fn to_ids(&self, units: impl IntoIterator<Item = UnitIndex>) -> Vec<String> {
        units.into_iter().map(|unit| self.get_id(unit).to_owned()).collect()
    }

    /// The units of this job.
    pub(crate) fn iter_own_units(&self) -> impl Iterator<Item = UnitIndex> {
        self.assignment.candidates.iter().chain(&self.assignment.omitted).copied()
    }

    /// Whether `unit` skipped itself without the predecessors that the plain command gives it.
    pub(crate) fn has_doubtful_skip(&self, unit: UnitIndex) -> bool {
        let progress = &self.progress.units[unit];
        progress.is_skipped_at_runtime
            && !progress.has_failure()
            && progress.context < self.listing.traits.order_scope.min(OrderScope::Group)
    }

    /// Whether `unit` has the results that it would have in the plain command.
    pub(crate) fn is_done(&self, unit: UnitIndex) -> bool {
        self.progress.units[unit].is_finished && !self.has_doubtful_skip(unit)
    }

    /// Records a failure of `unit` that the runner could not report.
    pub(crate) fn add_failure(&mut self, unit: UnitIndex, message: String) {
        // The wait is not its duration, which would keep its retry out of the budget.
        let id = self.get_id(unit).to_owned();
        let result = CaseResult { id, outcome: Outcome::Fail, seconds: None, message };
        self.unreported_failures.push(result.clone());
        self.progress.add_result(Some(unit), result);
    }
}

/// Whether a test id is quarantined, so that its failure does not fail the run.
pub(crate) type IsQuarantined<'a> = &'a dyn Fn(&str) -> bool;

impl Session {
    /// Whether a test failed that is not quarantined.
    pub(crate) fn has_failure(&self, is_quarantined: IsQuarantined) -> bool {
        self.progress.iter_results().any(|result| is_counted_failure(result, is_quarantined))
    }

    /// The units with such a failure, in the order in which they were requested.
    pub(crate) fn list_failed_units(&self, is_quarantined: IsQuarantined) -> Vec<UnitIndex> {
        let has_failed = |&unit: &UnitIndex| {
            self.progress.units[unit]
                .results
                .iter()
                .any(|result| is_counted_failure(result, is_quarantined))
        };
        let unrequested =
            (0..self.listing.units.len()).filter(|&unit| self.progress.units[unit].batch.is_none());
        self.progress.sequence.iter().copied().chain(unrequested).filter(has_failed).collect()
    }
}

fn is_counted_failure(result: &CaseResult, is_quarantined: IsQuarantined) -> bool {
    result.outcome == Outcome::Fail && !is_quarantined(&result.id)
}

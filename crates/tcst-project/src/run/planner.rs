//! The history, the model and the settings, as the engine's planner.

use foldhash::HashSet;
use tcst_core::{Build, OrderScope, RankedTest, SelectionPriority};
use tcst_engine::{
    Assignment, CaseResult, DurationEstimator, Limit, Listing, Planner, SessionIndex, SuiteCheck,
    to_test_results,
};
use tcst_predict::{Budget, Knapsack, Plan, PlanError, SetupCosts, group_by_unit};

use super::budget_assignment::{Selection, assign_by_budget};
use super::error::RunSetupError;
use super::job::Job;
use super::past_runs::find_sufficient_scope;
use super::plan_assignment::{assign_by_plan, assign_remaining};
use super::scoring::{ScoredListing, score_listing};
use super::shard_units::list_shard_units;
use crate::budget::SelectorKind;
use crate::ranking::PredictionContext;
use crate::setup::add_rule_groups;

/// How one session was planned.
pub(crate) struct PlannedSession {
    pub(crate) listing: Listing,
    pub(crate) scored: ScoredListing,
    pub(crate) selection: Selection,
    pub(crate) estimator: DurationEstimator,
    pub(crate) limit: Limit,
    pub(crate) may_be_empty: bool,
}

pub(crate) struct ProjectPlanner<'a> {
    pub(crate) job: &'a Job<'a>,
    pub(crate) context: PredictionContext,
    /// By session; `None` for one that listed nothing.
    sessions: Vec<Option<PlannedSession>>,
    /// The id of the plan that the job follows or has saved.
    pub(crate) plan_id: Option<String>,
}

impl<'a> ProjectPlanner<'a> {
    pub(crate) fn new(job: &'a Job<'a>, context: PredictionContext) -> Self {
        Self {
            job,
            context,
            sessions: Vec::new(),
            plan_id: job.saved_plan.as_ref().map(|plan| plan.compute_id()),
        }
    }

    pub(crate) fn iter_sessions(&self) -> impl Iterator<Item = &PlannedSession> + Clone {
        self.sessions.iter().flatten()
    }

    /// The selections of all sessions so far. A unit that several list occurs once.
    pub(crate) fn build_plan(&self) -> Plan {
        let mut seen = HashSet::default();
        let mut collect = |get_units: fn(&Selection) -> &[usize]| -> Vec<_> {
            let units = self
                .iter_sessions()
                .flat_map(|session| session.scored.to_ranked(get_units(&session.selection)));
            units.filter(|unit| seen.insert(unit.test)).collect()
        };
        let (selected, rest) =
            (collect(|selection| &selection.selected), collect(|selection| &selection.rest));
        let budget = self.iter_sessions().find_map(|session| session.selection.budget_seconds);
        Plan { rest, budget, ..Plan::select_all(&selected) }
    }

    fn save_plan(&mut self) -> Result<(), PlanError> {
        let Job { request, header, revision, .. } = self.job;
        let Some(path) = &request.plan.output_path else { return Ok(()) };
        let get_deadline = |session: &PlannedSession| match session.scored.limits.budget {
            Some(Budget::Seconds(_)) => session.selection.budget_seconds,
            _ => None,
        };
        let deadline = self.iter_sessions().find_map(get_deadline);
        let mut plan = request.plan.to_saved_plan(
            &self.build_plan(),
            deadline,
            &self.context.test_ids,
            &header.build,
            revision,
        );
        plan.needs_no_test = self.iter_sessions().all(|session| session.may_be_empty);
        plan.save(path)?;
        self.plan_id = Some(plan.compute_id());
        Ok(())
    }

    fn select_within(
        &self,
        scored: &ScoredListing,
        order: &[RankedTest],
        seconds: f64,
        costs: &SetupCosts,
    ) -> Plan {
        let Job { request, header, revision, settings, .. } = self.job;
        let mut costs = costs.clone();
        add_rule_groups(&mut costs, order, &self.context.test_ids, &settings.rules);
        if request.budget.selector == SelectorKind::Knapsack {
            return Plan::within(order, Budget::Seconds(seconds), &Knapsack, &costs);
        }
        let ranking = self.context.rank_tests(&header.build, revision, &scored.unit_map.tests);
        Plan::within(
            order,
            Budget::Seconds(seconds),
            &*request.budget.create_selector(&ranking),
            &costs,
        )
    }

    fn get_session(&self, index: SessionIndex) -> &PlannedSession {
        self.sessions[index]
            .as_ref()
            .expect("the engine selects only in a session that was assigned")
    }
}

/// `assignment`, which needs no further selection, with the selection that it amounts to.
fn with_selection(assignment: Assignment) -> (Assignment, Selection) {
    let budget_seconds = match assignment.limit {
        Limit::Deadline { seconds, .. } => Some(seconds),
        _ => None,
    };
    let (selected, rest) = (assignment.candidates.clone(), assignment.omitted.clone());
    (assignment, Selection { selected, rest, budget_seconds, too_long: Vec::new() })
}

impl Planner for ProjectPlanner<'_> {
    type Error = RunSetupError;

    fn assign_units(
        &mut self,
        index: SessionIndex,
        listing: &Listing,
        estimator: &DurationEstimator,
        now: f64,
    ) -> Result<Assignment, RunSetupError> {
        let job = self.job;
        let mut scored = score_listing(job, &mut self.context, listing)?;
        let (mut assignment, selection) = if let Some(plan) = &job.saved_plan {
            let path = job.request.plan.input_path.clone().unwrap_or_default();
            let assignment = assign_by_plan(job, plan, listing, &mut scored)
                .map_err(|mismatch| PlanError::Mismatch { path, mismatch })?;
            with_selection(assignment)
        } else if job.request.runs_remaining {
            let units = list_shard_units(job, listing, &scored);
            with_selection(assign_remaining(job, listing, &mut scored, units))
        } else {
            let select = |order: &[RankedTest], seconds, costs: &SetupCosts| {
                self.select_within(&scored, order, seconds, costs)
            };
            assign_by_budget(job, listing, &scored, estimator, now, &select)
        };
        if job.request.plan.shard.is_some()
            && listing.traits.suite_check != SuiteCheck::None
            && !job.request.runs_remaining
        {
            log::info!(
                "a shard does not check the coverage threshold; `tcst run --remaining` does"
            );
        }
        // With no history, the runner's own order is as good as any, and it is known to work.
        let is_informed = |score: &tcst_engine::UnitScore| {
            score.recorded_seconds.is_some() || score.ranked.priority <= SelectionPriority::Retry
        };
        assignment.keeps_order = job.request.keeps_order
            || !(job.saved_plan.is_some() || scored.scores.iter().any(is_informed));
        assignment.scores = scored.scores.clone();
        self.sessions.resize_with(self.sessions.len().max(index + 1), || None);
        let (listing, estimator, limit) = (listing.clone(), estimator.clone(), assignment.limit);
        self.sessions[index] = Some(PlannedSession {
            listing,
            scored,
            selection,
            estimator,
            limit,
            may_be_empty: assignment.may_be_empty,
        });
        self.save_plan()?;
        Ok(assignment)
    }

    fn select_units(
        &self,
        index: SessionIndex,
        order: &[RankedTest],
        seconds: f64,
        costs: &SetupCosts,
    ) -> Plan {
        self.select_within(&self.get_session(index).scored, order, seconds, costs)
    }

    fn rerank_units(&mut self, index: SessionIndex, results: &[CaseResult]) -> Vec<RankedTest> {
        let Job { header, revision, .. } = self.job;
        let results = to_test_results(results, &mut self.context.test_ids);
        let build = Build {
            info: header.build.clone(),
            is_partial: true,
            change: revision.change.clone().ok(),
            results,
        };
        let stored_state = self.context.feature_state.clone();
        self.context.feature_state.observe_build(&self.context.test_ids, &build);
        let unit_map = &self.get_session(index).scored.unit_map;
        let order = self.context.rank_tests(&header.build, revision, &unit_map.tests).order;
        let units = group_by_unit(&order, |test| unit_map.get_unit(test));
        self.context.feature_state = stored_state;
        units
    }

    fn get_sufficient_scope(&self, id: &str) -> OrderScope {
        let snapshot = self.job.project.store.read_snapshot();
        snapshot.map_or(OrderScope::Suite, |snapshot| {
            find_sufficient_scope(&snapshot, &self.job.header.build, id)
        })
    }
}

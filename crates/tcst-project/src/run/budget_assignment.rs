//! A job's units when it makes its own selection.

use foldhash::HashSet;
use tcst_engine::{
    Assignment, CostModel, DurationEstimator, Limit, Listing, SelectFn, SuiteCheck, UnitIndex,
};
use tcst_predict::Budget;

use super::job::Job;
use super::scoring::ScoredListing;
use super::shard_units::list_shard_units;

/// What a job expects to run. Under a deadline, the engine revises it as it learns the machine's speed.
#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) selected: Vec<UnitIndex>,
    pub(crate) rest: Vec<UnitIndex>,
    /// The time budget, or the seconds that a share stands for.
    pub(crate) budget_seconds: Option<f64>,
    /// The units that exceed the budget even alone.
    pub(crate) too_long: Vec<UnitIndex>,
}

/// Selects among the job's units of `listing`, at `now` seconds into the run.
pub(crate) fn assign_by_budget(
    job: &Job,
    listing: &Listing,
    scored: &ScoredListing,
    estimator: &DurationEstimator,
    now: f64,
    select: SelectFn,
) -> (Assignment, Selection) {
    let (scores, job_count) = (&scored.scores, job.request.plan.get_job_count());
    let own_units = list_shard_units(job, listing, scored);
    let mut eligible = own_units.clone();
    eligible.retain(|&unit| {
        scores[unit].is_required || scored.limits.is_eligible(scores[unit].ranked.test)
    });
    let mut budget = scored.limits.budget.filter(|budget| !matches!(budget, Budget::Share(1.0..)));
    if listing.traits.suite_check == SuiteCheck::Unavoidable
        && (budget.is_some() || eligible.len() < own_units.len())
    {
        log::warn!(
            "giving every test, because the command checks their coverage outside the runner"
        );
        (budget, eligible) = (None, own_units.clone());
    }

    let (active_fixtures, nominal_estimator) = (HashSet::default(), estimator.to_nominal());
    let costs = CostModel { listing, scores, estimator, active_fixtures: &active_fixtures };
    let mut selection = Selection::default();
    let mut select_within = |costs: &CostModel, seconds| {
        selection.too_long =
            eligible.iter().copied().filter(|&unit| costs.is_too_long(unit, seconds)).collect();
        costs
            .select_within(&eligible, seconds, job_count, select)
            .into_iter()
            .collect::<HashSet<_>>()
    };
    // A soft limit that is never reached still marks the run as budgeted.
    let fixed_limit = if job.request.is_soft {
        Limit::Deadline { seconds: f64::INFINITY, is_soft: true }
    } else {
        Limit::Hang
    };
    let (limit, chosen) = match budget {
        Some(Budget::Seconds(seconds)) => {
            selection.budget_seconds = Some(seconds);
            let chosen = select_within(&costs, seconds - now - estimator.get_reserved_seconds());
            (Limit::Deadline { seconds, is_soft: job.request.is_soft }, chosen)
        }
        Some(Budget::Share(share)) => {
            let costs = CostModel { estimator: &nominal_estimator, ..costs };
            let seconds = share * costs.estimate_total(&eligible) / job_count as f64;
            selection.budget_seconds = Some(seconds);
            let mut chosen = select_within(&costs, seconds);
            // A share of a few large units rounds up to the best one, unless it stands for no time at all.
            let has_required_unit = eligible.iter().any(|&unit| scores[unit].is_required);
            if chosen.is_empty() && !has_required_unit && share > f64::MIN_POSITIVE {
                chosen.extend(eligible.first());
                selection.too_long.retain(|unit| !chosen.contains(unit));
            }
            (fixed_limit, chosen)
        }
        None if eligible.len() < own_units.len() => {
            (fixed_limit, eligible.iter().copied().collect())
        }
        None => (Limit::None, own_units.iter().copied().collect()),
    };
    let has_deadline = matches!(budget, Some(Budget::Seconds(_)));
    let is_selected =
        |unit: &UnitIndex| chosen.contains(unit) || (!has_deadline && scores[*unit].is_required);
    (selection.selected, selection.rest) = own_units.iter().copied().partition(is_selected);

    let mut assignment =
        Assignment { limit, may_be_empty: eligible.is_empty(), ..Assignment::default() };
    (assignment.candidates, assignment.omitted) = if job.request.observes {
        assignment.limit = Limit::None;
        (own_units, Vec::new())
    } else if has_deadline {
        let is_eligible: HashSet<_> = eligible.into_iter().collect();
        own_units.into_iter().partition(|unit| is_eligible.contains(unit))
    } else {
        assignment.is_preselected = true;
        (selection.selected.clone(), selection.rest.clone())
    };
    assignment.completes_suite = assignment.candidates.len() == listing.units.len();
    (assignment, selection)
}

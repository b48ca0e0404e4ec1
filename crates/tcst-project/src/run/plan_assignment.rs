//! A job's units when it follows a saved plan, or runs what remains of one.

use foldhash::{HashMap, HashSet};
use tcst_core::{SelectionPriority, TestIdParts};
use tcst_engine::{Assignment, Limit, Listing, SuiteCheck, UnitIndex};
use tcst_predict::{Budget, PlanMismatch, PlannedTest, SavedPlan, Shard};

use super::job::Job;
use super::scoring::ScoredListing;

/// The listed units that each entry of a plan stands for, and those that no entry does.
struct PlanMatch<'a> {
    units_by_entry: HashMap<&'a str, Vec<UnitIndex>>,
    unplanned: Vec<UnitIndex>,
}

impl<'a> PlanMatch<'a> {
    /// An entry is a unit, or a file whose tests the runner lists singly.
    fn new(plan: &'a SavedPlan, listing: &Listing) -> Self {
        let mut units_by_entry: HashMap<_, _> = plan.ids().map(|id| (id, Vec::new())).collect();
        let mut unplanned = Vec::new();
        for (index, unit) in listing.units.iter().enumerate() {
            let parts = TestIdParts::parse(&unit.id);
            let entry = if units_by_entry.contains_key(parts.id) { parts.id } else { parts.scope };
            units_by_entry.get_mut(entry).unwrap_or(&mut unplanned).push(index);
        }
        Self { units_by_entry, unplanned }
    }

    /// A planned test that is not listed, unless its id may have changed to an unplanned one.
    fn find_missing_entry(&self, plan: &'a SavedPlan, listing: &Listing) -> Option<&'a str> {
        let get_scope = |&unit: &UnitIndex| TestIdParts::parse(&listing.units[unit].id).scope;
        let renamed_scopes: HashSet<_> = self.unplanned.iter().map(get_scope).collect();
        plan.ids().find(|id| {
            self.units_by_entry[id].is_empty()
                && !renamed_scopes.contains(TestIdParts::parse(id).scope)
        })
    }

    fn to_units(&self, entries: Vec<&PlannedTest>) -> Vec<UnitIndex> {
        entries.iter().flat_map(|entry| &self.units_by_entry[entry.id.as_str()]).copied().collect()
    }
}

/// The job's part of `plan`.
pub(crate) fn assign_by_plan(
    job: &Job,
    plan: &SavedPlan,
    listing: &Listing,
    scored: &mut ScoredListing,
) -> Result<Assignment, PlanMismatch> {
    let plan_match = PlanMatch::new(plan, listing);
    // Each runner of a wrapper lists only a part of the plan.
    if let Some(id) = plan_match.find_missing_entry(plan, listing).filter(|_| !job.is_wrapper()) {
        return Err(PlanMismatch::UnlistedTest(id.to_owned()));
    }
    // The plan's durations are the same in every job, whatever history it has.
    for entry in plan.tests.iter().chain(&plan.rest) {
        if let [unit] = plan_match.units_by_entry[entry.id.as_str()][..] {
            (scored.scores[unit].ranked.seconds, scored.scores[unit].ranked.value) =
                (entry.seconds, entry.value);
        }
    }
    let shard = job.request.plan.shard.unwrap_or(Shard::WHOLE);
    let [mut selected, mut rest] =
        plan.get_shard_tests(shard).map(|entries| plan_match.to_units(entries));
    // Shards cannot agree on an id that changes with each listing, so the first takes all such units.
    selected.extend(plan_match.unplanned.iter().filter(|_| shard.index() == 0));
    if job.request.runs_remaining {
        selected.append(&mut rest);
        return Ok(assign_remaining(job, listing, scored, selected));
    }
    // The plan has decided which tests the change edits; only a rerun is the job's own knowledge.
    for &unit in &rest {
        scored.scores[unit].is_required &=
            scored.scores[unit].ranked.priority != SelectionPriority::Edited;
    }
    selected.extend(rest.extract_if(.., |unit| scored.scores[*unit].is_required));
    let budget = plan.budget.map(|planned| get_time_budget(job).unwrap_or(planned));
    let limit = match budget {
        Some(seconds) => Limit::Deadline { seconds, is_soft: job.request.is_soft },
        None if plan.rest.is_empty() || job.request.is_soft => Limit::None,
        None => Limit::Hang,
    };
    Ok(Assignment {
        completes_suite: selected.len() == listing.units.len(),
        may_be_empty: selected.is_empty() && (!plan.tests.is_empty() || plan.needs_no_test),
        candidates: selected,
        omitted: rest,
        limit,
        is_preselected: true,
        ..Assignment::default()
    })
}

fn get_time_budget(job: &Job) -> Option<f64> {
    match job.request.budget.budget {
        Some(Budget::Seconds(seconds)) => Some(seconds),
        _ => None,
    }
}

/// Those of the job's `units` that no earlier run has passed. All of them have to finish.
pub(crate) fn assign_remaining(
    job: &Job,
    listing: &Listing,
    scored: &mut ScoredListing,
    mut units: Vec<UnitIndex>,
) -> Assignment {
    let (progress, suite_check) = (&job.plan_progress, listing.traits.suite_check);
    let mut has_passed = progress.find_passed_units(listing);
    let shard = job.request.plan.shard.unwrap_or(Shard::WHOLE);
    let needs_check = suite_check != SuiteCheck::None
        && !(progress.has_applied_suite_check && !has_passed.contains(&false));
    let can_merge = progress.coverage_parts.is_some() && suite_check <= SuiteCheck::Mergeable;
    if needs_check {
        // Only one job can apply a check of the whole suite.
        units = if shard.index() == 0 { scored.order.clone() } else { Vec::new() };
        if !can_merge && has_passed.contains(&true) && shard.index() == 0 {
            log::warn!(
                "all tests remain, because the coverage threshold needs data that the earlier runs did not leave here"
            );
            has_passed.fill(false);
        }
    }
    units.retain(|&unit| !has_passed[unit]);
    units.iter().for_each(|&unit| scored.scores[unit].is_required = true);
    let remaining_count = has_passed.iter().filter(|&&has_passed| !has_passed).count();
    let limit = get_time_budget(job)
        .map(|seconds| Limit::Deadline { seconds, is_soft: job.request.is_soft });
    Assignment {
        completes_suite: units.len() == remaining_count
            && (can_merge || remaining_count == listing.units.len()),
        candidates: units,
        limit: limit.unwrap_or_default(),
        is_preselected: true,
        ..Assignment::default()
    }
}

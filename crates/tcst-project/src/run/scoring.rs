//! Scoring the units of a listing.

use foldhash::{HashMap, HashSet};
use tcst_core::{OrderScope, RankedTest, SelectionPriority, TestIndex};
use tcst_engine::{Listing, UnitIndex, UnitScore};

use super::error::RunSetupError;
use super::job::Job;
use crate::confidence::SelectionLimits;
use crate::ranking::PredictionContext;
use crate::units::UnitMap;

/// A listing's units, with what the history says about them.
pub(crate) struct ScoredListing {
    pub(crate) unit_map: UnitMap,
    /// One per listed unit.
    pub(crate) scores: Vec<UnitScore>,
    /// The units, best first.
    pub(crate) order: Vec<UnitIndex>,
    pub(crate) limits: SelectionLimits,
}

impl ScoredListing {
    pub(crate) fn to_ranked(&self, units: &[UnitIndex]) -> Vec<RankedTest> {
        units.iter().map(|&unit| self.scores[unit].ranked).collect()
    }
}

/// The recorded duration of each unit that has a timed test.
fn sum_recorded_seconds(
    context: &PredictionContext,
    unit_map: &UnitMap,
) -> HashMap<TestIndex, f64> {
    let mut sums = HashMap::default();
    for &test in &unit_map.tests {
        if let Some(seconds) = context.feature_state.get_expected_seconds(test) {
            *sums.entry(unit_map.get_unit(test)).or_default() += seconds;
        }
    }
    sums
}

/// The ids of the tests and units that the branch's earlier runs failed or left unverified.
pub(crate) fn list_rerun_ids<'a>(
    job: &'a Job,
    context: &'a PredictionContext,
) -> impl Iterator<Item = &'a str> {
    let failures = context.feature_state.get_branch_failures(job.revision.branch.as_deref());
    let failed_ids = failures.iter().map(|&test| context.test_ids.get(test));
    let ids = failed_ids.chain(job.past.reruns.units.keys().map(String::as_str));
    ids.filter(|id| !job.settings.quarantine.matches(id))
}

pub(crate) fn score_listing(
    job: &Job,
    context: &mut PredictionContext,
    listing: &Listing,
) -> Result<ScoredListing, RunSetupError> {
    let ids: Vec<_> = listing.units.iter().map(|unit| unit.id.as_str()).collect();
    let unit_map =
        UnitMap::new(context, &ids, listing.traits.granularity, job.revision.branch.as_deref());
    let tests = context.test_ids.intern_all(ids);
    let ranking = context.rank_tests(&job.header.build, &job.revision, &unit_map.tests);
    // A rule may be for a test that a filter hides, or for another runner of a wrapper.
    let mut order = match listing.traits.is_filtered || job.is_wrapper() {
        true => unit_map.order_some_units(&ranking, &job.settings.rules),
        false => unit_map.order_units(&ranking, &job.settings.rules)?,
    };
    let reruns: HashSet<_> = listing
        .find_units_for(list_rerun_ids(job, context))
        .into_iter()
        .map(|unit| tests[unit])
        .collect();
    for entry in order.iter_mut().filter(|entry| reruns.contains(&entry.test)) {
        entry.priority = entry.priority.min(SelectionPriority::Retry);
    }
    let limits = match job.saved_plan.is_some() || job.request.runs_remaining {
        true => SelectionLimits::default(),
        false => {
            job.request.budget.resolve_limits(&ranking, &unit_map, &order, &job.settings.rules)?
        }
    };

    let recorded_seconds = sum_recorded_seconds(context, &unit_map);
    // Without a full build, an unknown test need not be one that the change adds.
    let knows_suite = job.past.has_full_build;
    // On other content, a budgeted run may miss a failure that needs tests outside its selection.
    let verifies_passes = job.past.failure_digest.as_deref() == job.get_content_digest()
        || (job.request.budget.budget.is_none() && job.request.budget.confidence.is_none());
    let has_passed_content =
        job.get_content_digest().is_some_and(|digest| job.past.passed_digests.contains(digest));
    let entries: HashMap<_, _> = order.iter().map(|entry| (entry.test, *entry)).collect();
    let score_unit = |(unit, test): (&tcst_engine::Unit, &TestIndex)| {
        let (ranked, recorded_seconds) = (entries[test], recorded_seconds.get(test).copied());
        let is_edited = ranked.priority == SelectionPriority::Edited
            && (knows_suite || recorded_seconds.is_some());
        let is_required = (is_edited && !has_passed_content)
            || ranked.priority == SelectionPriority::Always
            || reruns.contains(test)
            || job.past.reruns.requires_full_run;
        let failure_scope =
            job.past.reruns.units.get(&unit.id).copied().filter(|_| verifies_passes);
        UnitScore {
            ranked,
            recorded_seconds,
            is_required,
            failure_scope: failure_scope.unwrap_or(OrderScope::None),
        }
    };
    let scores = listing.units.iter().zip(&tests).map(score_unit).collect();
    let indices: HashMap<_, _> = tests.iter().copied().zip(0..).collect();
    let order = order.iter().map(|entry| indices[&entry.test]).collect();
    Ok(ScoredListing { unit_map, scores, order, limits })
}

//! Storing the outcome of a run.

use std::fs;
use std::path::Path;

use foldhash::HashSet;
use tcst_core::{Observation, Outcome, RunLog, TestIdParts, TestResult};
use tcst_engine::{RunOutcome, to_test_results};
use tcst_store::{Completeness, Record, RecordHeader, StoreError};

use super::planner::ProjectPlanner;

/// How many of the units that exceed the budget a log names.
const MAX_TOO_LONG_COUNT: usize = 100;
/// How many runs' parts of the project's own coverage data are kept.
const MAX_COVERAGE_PART_COUNT: usize = 64;

/// The ids of the failures that the selections omit.
pub(crate) fn list_missed_failures<'a>(
    planner: &ProjectPlanner,
    outcome: &'a RunOutcome,
) -> Vec<&'a str> {
    let rest = planner.iter_sessions().flat_map(|session| {
        session.selection.rest.iter().map(|&unit| session.listing.units[unit].id.as_str())
    });
    let rest: HashSet<_> = rest.collect();
    let mut ids = outcome.list_failed_ids();
    ids.retain(|id| TestIdParts::parse(id).ancestors().any(|unit| rest.contains(unit)));
    ids
}

/// What the selections would have done to a run of everything.
fn observe_selection(planner: &ProjectPlanner, outcome: &RunOutcome) -> Observation {
    let missed = list_missed_failures(planner, outcome).len();
    let rest_seconds = planner.iter_sessions().map(|session| {
        session.estimator.estimate_wall_time(
            session.scored.to_ranked(&session.selection.rest).iter().map(|unit| unit.seconds),
        )
    });
    Observation {
        selected: planner.iter_sessions().map(|session| session.selection.selected.len()).sum(),
        caught: outcome.list_failed_ids().len() - missed,
        missed,
        seconds_saved: rest_seconds.sum::<f64>().min(outcome.log.seconds),
    }
}

/// The engine's log, with what only the project knows.
pub(crate) fn complete_log(
    planner: &ProjectPlanner,
    outcome: &RunOutcome,
    exit_code: u8,
) -> RunLog {
    let job = planner.job;
    let is_selecting = planner.iter_sessions().any(|session| {
        session.selection.budget_seconds.is_some() || !session.selection.rest.is_empty()
    });
    let too_long = planner.iter_sessions().flat_map(|session| {
        session.selection.too_long.iter().map(|&unit| session.listing.units[unit].id.clone())
    });
    let mut log = RunLog {
        budget: planner.iter_sessions().find_map(|session| session.selection.budget_seconds),
        too_long: too_long.take(MAX_TOO_LONG_COUNT).collect(),
        plan_id: planner.plan_id.clone(),
        observed: (job.request.observes && is_selecting)
            .then(|| observe_selection(planner, outcome)),
        exit_code: Some(exit_code),
        content_digest: job.get_content_digest().map(str::to_owned),
        coverage_part: job
            .coverage_part_directory
            .file_name()
            .filter(|_| job.coverage_part_directory.is_dir())
            .map(|name| name.to_string_lossy().into_owned()),
        ..outcome.log.clone()
    };
    // A run saves at most the difference to a measured run of everything.
    if let Some(full_run_seconds) = job.past.full_run_seconds {
        log.omitted_seconds = log.omitted_seconds.min(full_run_seconds - log.seconds).max(0.0);
    }
    log.cleared_reruns.retain(|id| job.past.reruns.units.contains_key(id));
    log
}

/// A skip for each failed test that its finished file no longer has, which would otherwise stay failed.
fn list_removed_failures(
    planner: &ProjectPlanner,
    outcome: &RunOutcome,
    results: &[TestResult],
) -> Vec<TestResult> {
    let context = &planner.context;
    let reported: HashSet<_> = results.iter().map(|result| result.test).collect();
    let failures =
        context.feature_state.get_branch_failures(planner.job.revision.branch.as_deref()).iter();
    let is_removed = |&&test: &&_| {
        let mut units = TestIdParts::parse(context.test_ids.get(test)).ancestors();
        !reported.contains(&test)
            && !outcome.is_filtered
            && units.any(|unit| outcome.finished_units.contains(unit))
    };
    failures.filter(is_removed).map(|&test| TestResult::new(test, Outcome::Skip, None)).collect()
}

pub(crate) fn store_outcome(
    planner: &mut ProjectPlanner,
    outcome: &RunOutcome,
    log: &RunLog,
) -> Result<(), StoreError> {
    let job = planner.job;
    let completeness = match (outcome.is_complete, job.request.runs_remaining) {
        (false, _) => Completeness::Partial,
        (true, false) => Completeness::Full,
        (true, true) => Completeness::Remainder,
    };
    let is_part = outcome.is_complete && (job.request.runs_remaining || job.header.shard.is_some());
    if outcome.results.is_empty()
        && log.required_reruns.is_empty()
        && !log.requires_full_run
        && !is_part
    {
        return Ok(());
    }
    let mut results = to_test_results(&outcome.results, &mut planner.context.test_ids);
    results.extend(list_removed_failures(planner, outcome, &results));
    let header = RecordHeader {
        completeness,
        is_filtered: outcome.is_filtered,
        run: Some(log.clone()),
        ..job.header.clone()
    };
    let record = Record { header, change: job.revision.change.clone().ok(), results };
    remove_old_coverage_parts(&job.coverage_part_directory.with_file_name(""));
    job.request.job.store_record(job.project, &planner.context.test_ids, record)
}

fn remove_old_coverage_parts(directory: &Path) {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let mut parts: Vec<_> = entries
        .map(|entry| (entry.metadata().and_then(|file| file.modified()).ok(), entry.path()))
        .collect();
    parts.sort();
    for (_, path) in parts.iter().rev().skip(MAX_COVERAGE_PART_COUNT) {
        let _ = fs::remove_dir_all(path);
    }
}

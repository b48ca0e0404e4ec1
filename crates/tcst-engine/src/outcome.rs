//! What a run leaves for the store and for the user.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use tcst_core::{FixtureLog, OrderScope, Outcome, RunLog, SelectionPriority, TestIdParts};

use crate::assignment::Limit;
use crate::invocation::Invocation;
use crate::listing::UnitIndex;
use crate::protocol::{CaseResult, RunError, RunErrorKind};
use crate::session::{IsQuarantined, Session, Stage};
use crate::verdict::{Termination, Verdict, VerdictInput, compute_verdict};

/// A log names at most this many units for one purpose; past that, it uses a flag for all units.
pub(crate) const MAX_LOGGED_UNITS: usize = 1_000;
/// A quicker fixture is not logged.
const MIN_FIXTURE_SECONDS: f64 = 0.05;

/// The outcome of a run.
#[derive(Debug, Default)]
pub struct RunOutcome {
    /// Whether it passes.
    pub verdict: Verdict,
    /// Every result, in the order of the run. One id may occur several times.
    pub results: Vec<CaseResult>,
    /// The errors outside any test.
    pub errors: Vec<RunError>,
    /// The ids of the units that have finished.
    pub finished_units: HashSet<String>,
    /// Whether all of this job's units have a result, and every runner reported its completion.
    pub is_complete: bool,
    /// Whether a listing was filtered.
    pub is_filtered: bool,
    /// Whether the command started a runner that tcst knows.
    pub has_session: bool,
    /// Whether the command was ended before its last step.
    pub was_killed: bool,
    /// The failures whose messages the runner may not have printed.
    pub unprinted_failures: Vec<CaseResult>,
    /// The parts of its log that the engine knows.
    pub log: RunLog,
}

impl RunOutcome {
    /// The id of each test that failed, once, in the order of the run.
    pub fn list_failed_ids(&self) -> Vec<&str> {
        let mut seen = HashSet::default();
        let failures = self.results.iter().filter(|result| result.outcome == Outcome::Fail);
        failures.map(|result| result.id.as_str()).filter(|id| seen.insert(*id)).collect()
    }
}

/// A runner prints its failures when it completes.
fn list_unprinted_failures(session: &Session) -> Vec<CaseResult> {
    if session.progress.is_completed {
        return session.unreported_failures.clone();
    }
    session
        .progress
        .iter_results()
        .filter(|result| result.outcome == Outcome::Fail)
        .cloned()
        .collect()
}

pub(crate) fn build_outcome(
    attempt: &Invocation,
    is_quarantined: IsQuarantined,
    now: f64,
) -> RunOutcome {
    let sessions = || attempt.sessions.iter().filter(|session| session.is_listed());
    let verdict = compute_verdict(build_verdict_input(attempt, is_quarantined));
    let is_session_complete = |session: &Session| {
        session.progress.is_completed && session.iter_own_units().all(|unit| session.is_done(unit))
    };
    let errors: Vec<_> =
        attempt.sessions.iter().flat_map(|session| session.progress.errors.clone()).collect();
    let has_load_error = errors.iter().any(|error| error.kind == RunErrorKind::Load);
    let finished = |session: &Session| {
        session.to_ids((0..session.listing.units.len()).filter(|&unit| session.is_done(unit)))
    };
    RunOutcome {
        results: attempt
            .sessions
            .iter()
            .flat_map(|session| session.progress.iter_results())
            .cloned()
            .collect(),
        finished_units: sessions().flat_map(finished).collect(),
        is_complete: attempt.termination == Termination::Exited
            && !has_load_error
            && sessions().next().is_some()
            && attempt
                .sessions
                .iter()
                .all(|session| session.is_listed() && is_session_complete(session)),
        is_filtered: sessions().any(|session| session.listing.traits.is_filtered),
        has_session: !attempt.sessions.is_empty(),
        was_killed: attempt.exit_code.is_none(),
        unprinted_failures: attempt.sessions.iter().flat_map(list_unprinted_failures).collect(),
        log: build_log(attempt, is_quarantined, now),
        verdict,
        errors,
    }
}

fn build_verdict_input(attempt: &Invocation, is_quarantined: IsQuarantined) -> VerdictInput {
    let mut input = VerdictInput {
        termination: attempt.termination,
        exit_code: attempt.exit_code,
        has_failure: attempt.has_failure(is_quarantined) || attempt.has_run_error(),
        ..VerdictInput::default()
    };
    for session in attempt.sessions.iter().filter(|session| session.is_listed()) {
        let Session { progress, assignment, .. } = session;
        if session.has_crashed() {
            let running = session.to_ids(progress.running.keys().copied());
            input.crashed_units.get_or_insert_default().extend(running);
        } else if session.stage != Stage::Cancelled {
            input.unreported_units.extend(session.to_ids(progress.outstanding.iter().copied()));
        }
        let pending = || session.iter_own_units().filter(|&unit| !session.is_done(unit));
        let is_required = |&unit: &UnitIndex| assignment.scores[unit].is_required;
        input.unfinished_required_units.extend(session.to_ids(pending().filter(is_required)));
        input.has_finished_unit |= progress.units.iter().any(|unit| unit.is_finished);
        input.had_to_run_unit |= !assignment.may_be_empty && pending().next().is_some();
    }
    input
}

fn build_log(attempt: &Invocation, is_quarantined: IsQuarantined, now: f64) -> RunLog {
    let mut log = RunLog { seconds: now, ..RunLog::default() };
    let is_unexplained = attempt.has_unexplained_exit_code();
    for session in attempt.sessions.iter().filter(|session| session.is_listed()) {
        add_measurements(&mut log, session, now);
        add_obligations(&mut log, session, is_unexplained, is_quarantined);
    }
    // A command that was killed may have had later runners with units of the same ids.
    log.is_inconclusive |= attempt.sessions.len() > 1 && attempt.exit_code.is_none();
    if log.unfinished.len() > MAX_LOGGED_UNITS {
        log.unfinished.truncate(MAX_LOGGED_UNITS);
        log.is_inconclusive = true;
    }
    if log.required_reruns.len() > MAX_LOGGED_UNITS {
        log.required_reruns.truncate(MAX_LOGGED_UNITS);
        log.requires_full_run = true;
    }
    log.failure_contexts.truncate(MAX_LOGGED_UNITS);
    log
}

fn add_measurements(log: &mut RunLog, session: &Session, now: f64) {
    let Session { progress, listing, assignment, .. } = session;
    listing.runner.clone_into(&mut log.runner);
    log.batches
        .extend(progress.batches.iter().map(|batch| batch.to_log(session.last_event_at.min(now))));
    log.listed_count += session.iter_own_units().count();
    if assignment.limit != Limit::None {
        let omitted: Vec<_> =
            session.iter_own_units().filter(|&unit| progress.units[unit].batch.is_none()).collect();
        log.omitted_seconds += session.get_cost_model().estimate_wall_time(&omitted);
    }
    let last_finish = progress.batches.last().and_then(|batch| batch.get_last_finish());
    if let (Some(finish), Some((exit, _)), Stage::Finishing) =
        (last_finish, session.exit, session.stage)
    {
        log.shutdown_seconds = Some(exit - finish);
    }
    let is_slow = |&(_, &seconds): &(&usize, &f64)| seconds >= MIN_FIXTURE_SECONDS;
    let mut scopes: BTreeMap<_, BTreeSet<_>> = progress
        .fixture_seconds
        .iter()
        .filter(is_slow)
        .map(|(&fixture, _)| (fixture, BTreeSet::new()))
        .collect();
    for unit in &listing.units {
        for fixture in &unit.fixtures {
            scopes.get_mut(fixture).map(|scopes| scopes.insert(TestIdParts::parse(&unit.id).scope));
        }
    }
    log.fixtures.extend(scopes.into_iter().map(|(fixture, scopes)| FixtureLog {
        name: listing.fixtures[fixture].clone(),
        seconds: progress.fixture_seconds[&fixture],
        scopes: scopes.into_iter().map(str::to_owned).collect(),
    }));
    log.fixtures.extend(progress.file_setup_seconds.iter().map(|(&unit, &seconds)| {
        let name = session.get_id(unit).to_owned();
        FixtureLog { scopes: vec![name.clone()], name, seconds }
    }));
}

/// Logs what `--remaining` and the next run on the branch have to run.
fn add_obligations(
    log: &mut RunLog,
    session: &Session,
    is_unexplained: bool,
    is_quarantined: IsQuarantined,
) {
    let Session { progress, assignment, .. } = session;
    let has_error = |kind| progress.errors.iter().any(|error| error.kind == kind);
    let failed = session.list_failed_units(is_quarantined);
    let has_unlisted_failure = failed.is_empty() && session.has_failure(is_quarantined);
    let has_execution_error = (is_unexplained && progress.running.is_empty())
        || has_unlisted_failure
        || has_error(RunErrorKind::Execution);
    log.is_inconclusive |=
        has_execution_error || has_error(RunErrorKind::SuiteCheck) || session.is_unverified;
    log.requires_full_run |= has_error(RunErrorKind::SuiteCheck);

    let is_pending = |&unit: &UnitIndex| {
        let state = &progress.units[unit];
        !state.results.is_empty() && !(session.is_done(unit) && state.is_settled)
    };
    log.unfinished.extend(session.to_ids((0..progress.units.len()).filter(is_pending)));

    let is_rerun = |&unit: &UnitIndex| {
        assignment.scores.get(unit).is_some_and(|score| {
            score.is_required && score.ranked.priority <= SelectionPriority::Retry
        })
    };
    let is_cleared = |&unit: &UnitIndex| {
        session.is_done(unit) && !has_execution_error && !failed.contains(&unit)
    };
    log.cleared_reruns
        .extend(session.to_ids(session.iter_own_units().filter(is_rerun).filter(is_cleared)));

    let mut reruns = BTreeSet::from_iter(failed.iter().copied());
    reruns.extend(progress.running.keys().filter(|_| session.has_crashed()));
    reruns.extend(progress.sequence.iter().filter(|_| has_execution_error));
    log.required_reruns.extend(session.to_ids(reruns));
    let with_context =
        |&unit: &UnitIndex| (session.get_id(unit).to_owned(), progress.units[unit].context);
    log.failure_contexts
        .extend(failed.iter().map(with_context).filter(|(_, scope)| *scope > OrderScope::None));
}

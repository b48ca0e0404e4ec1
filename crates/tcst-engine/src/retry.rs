//! Retrying failures, and continuing after those that do not count.

use std::collections::BTreeSet;

use foldhash::HashSet;
use tcst_core::Outcome;

use crate::assignment::Planner;
use crate::driver::{Directive, Driver, Units};
use crate::invocation::Invocation;
use crate::listing::UnitIndex;
use crate::options::Notice;
use crate::protocol::{Executor, Purpose};
use crate::session::{Session, Stage};
use crate::verdict::Termination;

impl<E: Executor, P: Planner> Driver<'_, E, P> {
    /// Retries the failures of `attempt`. Once none counts, it runs what the runner or a wrapper
    /// omitted because of them, and takes that exit code.
    pub(crate) fn retry_failures(&mut self, attempt: &mut Invocation) {
        let is_quarantined = self.options.is_quarantined;
        let mut retry_count = 0;
        let mut has_exited_for_failure = attempt.has_failure(&|_| false);
        while has_exited_for_failure && is_recoverable(attempt) {
            let failed: Vec<_> = attempt
                .sessions
                .iter()
                .map(|session| session.list_failed_units(is_quarantined))
                .collect();
            let failed_ids: Vec<_> = (attempt.sessions.iter().zip(&failed))
                .flat_map(|(session, units)| session.to_ids(units.iter().copied()))
                .collect();
            if attempt.has_failure(is_quarantined) {
                if retry_count == self.options.max_retries || failed_ids.is_empty() {
                    return;
                }
                retry_count += 1;
                (self.notify)(Notice::Retrying(&failed_ids));
            }
            let units: Vec<_> =
                attempt.sessions.iter().zip(failed).map(list_units_to_run).collect();
            if units.iter().all(Vec::is_empty) && !self.executor.is_wrapper() {
                attempt.exit_code = attempt.exit_code.map(|_| 0);
                return;
            }
            let next = self.invoke(&Directive {
                purpose: Purpose::Continuation,
                units: Units::Given(units),
                timeout_at: None,
            });
            let finished_count = count_finished_units(attempt);
            has_exited_for_failure = next.has_failure(&|_| false);
            merge_invocation(attempt, next);
            // A quarantined test that keeps stopping the runner allows no progress.
            has_exited_for_failure &=
                !failed_ids.is_empty() || count_finished_units(attempt) > finished_count;
        }
    }
}

fn count_finished_units(attempt: &Invocation) -> usize {
    attempt
        .sessions
        .iter()
        .flat_map(|session| &session.progress.units)
        .filter(|unit| unit.is_finished)
        .count()
}

/// Whether failed tests are all that is wrong with `attempt`.
fn is_recoverable(attempt: &Invocation) -> bool {
    let has_hang = |session: &Session| session.progress.units.iter().any(|unit| unit.is_hung);
    matches!(attempt.termination, Termination::Exited | Termination::Deadline)
        && !attempt.has_run_error()
        && !attempt.sessions.iter().any(|session| session.has_crashed() || has_hang(session))
}

/// The ids of `failed`, of the units that the runner omitted after a failure, and of all that these require.
fn list_units_to_run((session, failed): (&Session, Vec<UnitIndex>)) -> Vec<String> {
    let omitted =
        session.progress.outstanding.iter().copied().filter(|_| session.stage != Stage::Cancelled);
    let units = session.listing.add_requirements(failed.into_iter().chain(omitted).collect());
    session.to_ids(BTreeSet::from_iter(units))
}

fn merge_invocation(attempt: &mut Invocation, next: Invocation) {
    attempt.exit_code = next.exit_code;
    if next.termination != Termination::Exited {
        attempt.termination = next.termination;
    }
    for (index, later) in next.sessions.into_iter().enumerate() {
        match attempt.sessions.get_mut(index) {
            Some(session) => merge_session(session, later),
            None => attempt.sessions.push(later),
        }
    }
}

/// Replaces the results of the units that ran again. A failure that now passes is flaky.
fn merge_session(session: &mut Session, mut later: Session) {
    let indices = session.listing.index_units();
    for (listed, rerun) in later.listing.units.iter().zip(&mut later.progress.units) {
        let Some(&unit) = indices.get(listed.id.as_str()).filter(|_| rerun.is_finished) else {
            continue;
        };
        let progress = &mut session.progress.units[unit];
        let failures = progress.results.iter().filter(|result| result.outcome >= Outcome::Flaky);
        let failed_ids: HashSet<_> = failures.map(|result| &result.id).collect();
        for result in rerun.results.iter_mut().filter(|result| failed_ids.contains(&result.id)) {
            // A skipped retry has not passed.
            result.outcome = match result.outcome {
                Outcome::Pass | Outcome::Flaky => Outcome::Flaky,
                Outcome::Skip | Outcome::Fail => Outcome::Fail,
            };
        }
        progress.results = std::mem::take(&mut rerun.results);
        (progress.is_finished, progress.is_settled) = (true, rerun.is_settled);
        session.progress.outstanding.remove(&unit);
    }
    session.progress.is_completed &= !later.has_crashed();
    session.progress.errors.append(&mut later.progress.errors);
    session.progress.unlisted_results.append(&mut later.progress.unlisted_results);
}

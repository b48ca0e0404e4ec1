//! When a session has to be cancelled, and which of its units have hung.

use tcst_core::SelectionPriority;
use tcst_core::display::format_duration;

use crate::assignment::Limit;
use crate::listing::UnitIndex;
use crate::progress::RunningUnit;
use crate::session::Session;

/// A unit has hung once it has run this many times as long as usual,
const HANG_FACTOR: f64 = 5.0;
/// and for this long at a deadline,
const MIN_HANG_SECONDS: f64 = 2.0;
/// or for this long where only a hang ends the run.
const MIN_HANG_SECONDS_WITHOUT_DEADLINE: f64 = 10.0;
/// The least timeout of an `always` unit that was never timed, after a deadline,
const MIN_UNTIMED_SECONDS: f64 = 10.0;
/// and of any unit that was never timed, where only a hang ends the run.
const MIN_UNTIMED_SECONDS_WITHOUT_DEADLINE: f64 = 120.0;
/// How long a session with no unit to run may be silent after a deadline.
const IDLE_TIMEOUT: f64 = 5.0;

/// A decision to cancel a session.
pub(crate) struct Cancellation {
    /// The units that have hung, each with its failure message.
    pub(crate) hangs: Vec<(UnitIndex, String)>,
    /// How long the runner has to exit.
    pub(crate) grace_seconds: f64,
}

/// The earliest time at which `session` may have to be cancelled.
pub(crate) fn get_first_check_time(session: &Session) -> Option<f64> {
    match session.assignment.limit {
        Limit::None | Limit::Deadline { is_soft: true, .. } => None,
        Limit::Deadline { seconds, .. } => Some(seconds),
        Limit::Hang => {
            let batch = session.progress.batches.first()?;
            Some(batch.begin + batch.expected_seconds)
        }
    }
}

/// Decides whether to cancel `session` at `now`.
pub(crate) fn check_deadline(session: &Session, now: f64) -> Option<Cancellation> {
    let budget = get_first_check_time(session).filter(|&time| now >= time)?;
    let Session { progress, assignment, .. } = session;
    let has_deadline = assignment.limit != Limit::Hang;
    let is_always =
        |&unit: &UnitIndex| assignment.scores[unit].ranked.priority == SelectionPriority::Always;
    let is_extended = !has_deadline || progress.outstanding.iter().any(is_always);
    let (min_seconds, min_untimed_seconds) = match has_deadline {
        true => (MIN_HANG_SECONDS, MIN_UNTIMED_SECONDS),
        false => (MIN_HANG_SECONDS_WITHOUT_DEADLINE, MIN_UNTIMED_SECONDS_WITHOUT_DEADLINE),
    };
    let untimed_timeout = min_untimed_seconds.max(HANG_FACTOR * budget);
    let find_hang = |(&unit, running): (&UnitIndex, &RunningUnit)| {
        let (seconds, usual) =
            (now - running.step_started_at, get_usual_seconds(session, unit, running));
        let timeout = usual.map_or(untimed_timeout, |usual| min_seconds.max(HANG_FACTOR * usual));
        (seconds > timeout).then(|| (unit, describe_hang(seconds, usual)))
    };
    let hangs: Vec<_> = progress.running.iter().filter_map(find_hang).collect();
    // With no unit to run, it is about to ask for a batch or to exit.
    let is_idle = progress.outstanding.is_empty();
    let silent_seconds = now - session.last_event_at;
    let must_stop = match (is_idle && has_deadline, is_extended) {
        (true, _) => silent_seconds > IDLE_TIMEOUT,
        (false, true) => {
            !hangs.is_empty() || (progress.running.is_empty() && silent_seconds > untimed_timeout)
        }
        (false, false) => true,
    };
    must_stop.then(|| Cancellation { hangs, grace_seconds: (budget * 0.015).clamp(0.6, 10.0) })
}

/// How long the current step of `unit` usually takes on this machine.
fn get_usual_seconds(session: &Session, unit: UnitIndex, running: &RunningUnit) -> Option<f64> {
    let estimator = &session.estimator;
    let recorded = match running.fixture {
        Some(fixture) => estimator.get_fixture_seconds(&session.listing.fixtures[fixture])?,
        None => {
            let own_setup = estimator.get_fixture_seconds(session.get_id(unit)).unwrap_or(0.0);
            session.assignment.scores[unit].recorded_seconds? + own_setup
        }
    };
    Some(recorded.max(estimator.estimate_unit(recorded)))
}

fn describe_hang(seconds: f64, usual_seconds: Option<f64>) -> String {
    let usual =
        usual_seconds.map(|usual| format!(", and usually takes {}", format_duration(usual)));
    format!(
        "it hung: it was stopped after {}{}",
        format_duration(seconds),
        usual.unwrap_or_default()
    )
}

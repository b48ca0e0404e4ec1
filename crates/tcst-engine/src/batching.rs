//! Choosing a session's next batch.

use tcst_core::SelectionPriority;

use crate::assignment::Limit;
use crate::listing::{BatchMode, UnitIndex};
use crate::ordering::{Reordering, order_batch};
use crate::selection::SelectFn;
use crate::session::Session;

/// The share of the budget that repeated start-ups may take.
const MAX_STARTUP_SHARE: f64 = 0.1;
/// The shares of the remaining time that the first batches fill. The first finishes in time on a
/// machine three times as slow as expected.
const BATCH_SHARES: [f64; 2] = [0.3, 0.8];
/// The share that a last batch fills, so that the runner has time to write its summary.
const LAST_BATCH_SHARE: f64 = 0.95;

/// The units of a batch, in order.
#[derive(Default)]
pub(crate) struct NextBatch {
    pub(crate) units: Vec<UnitIndex>,
    pub(crate) is_last: bool,
}

/// The session's next batch, which is empty if it should finish.
pub(crate) fn plan_next_batch(session: &Session, now: f64, select: SelectFn) -> NextBatch {
    let Session { listing, assignment, progress, .. } = session;
    if session.is_last_batch_requested {
        return NextBatch::default();
    }
    let (selected, is_last) = match assignment.limit {
        Limit::Deadline { seconds, .. } if !assignment.is_preselected || now >= seconds => {
            select_before_deadline(session, seconds, now, select)
        }
        _ => (assignment.candidates.clone(), true),
    };
    let units = listing.add_requirements(selected);
    let is_whole_suite = progress.sequence.is_empty() && units.len() == listing.units.len();
    let reordering = match assignment.limit {
        _ if assignment.keeps_order => Reordering::None,
        Limit::None | Limit::Hang if is_whole_suite => Reordering::BestGroups,
        _ => Reordering::AllGroups,
    };
    NextBatch { units: order_batch(listing, &assignment.scores, units, reordering), is_last }
}

/// The units for the next part of the time until `deadline`, and whether no batch may follow.
fn select_before_deadline(
    session: &Session,
    deadline: f64,
    now: f64,
    select: SelectFn,
) -> (Vec<UnitIndex>, bool) {
    let Session { listing, assignment, progress, estimator, .. } = session;
    let (costs, batch_count) = (session.get_cost_model(), progress.batches.len());
    let mut open = assignment.candidates.clone();
    open.retain(|&unit| {
        // A later batch cannot run before the units that it requires, which have run already.
        let is_independent = batch_count == 0 || listing.units[unit].requires.is_empty();
        progress.units[unit].batch.is_none() && is_independent
    });
    let outstanding = Vec::from_iter(progress.outstanding.iter().copied());
    let mut seconds =
        deadline - now - estimator.get_reserved_seconds() - costs.estimate_wall_time(&outstanding);
    if listing.traits.reports_at_end {
        // A cancelled batch loses its results, so it allows for a slow machine.
        let factor = estimator.slowdown_factor;
        seconds /= (factor.get_upper_bound() / factor.mean).max(1.1);
    }
    if batch_count > 0 && seconds < estimator.startup.mean {
        seconds = 0.0;
    }
    let mut selected = costs.select_within(&open, seconds, 1, select);
    let is_everything = selected.len() == open.len() && !listing.traits.reports_at_end;
    let has_constraints = listing.units.iter().any(|unit| unit.phase != listing.units[0].phase)
        || selected.iter().any(|&unit| !listing.units[unit].requires.is_empty());
    let is_last =
        is_everything || has_constraints || listing.traits.batch_mode == BatchMode::Single;
    let affordable_count = MAX_STARTUP_SHARE * deadline / estimator.startup.mean.max(1e-3);
    let has_later_batch =
        !is_last && !selected.is_empty() && affordable_count >= (batch_count + 2) as f64;
    if let Some(&share) = BATCH_SHARES.get(batch_count).filter(|_| has_later_batch) {
        return (take_share(session, selected, share * seconds), false);
    }
    if !is_everything {
        let reduced = costs.select_within(&selected, LAST_BATCH_SHARE * seconds, 1, select);
        selected = if reduced.is_empty() { selected } else { reduced };
    }
    if is_last || selected.is_empty() {
        add_required_units(session, &open, &mut selected, deadline - now);
    }
    (selected, is_last)
}

/// The first of `selected`, by priority and rank, that fill `seconds`.
fn take_share(session: &Session, mut selected: Vec<UnitIndex>, seconds: f64) -> Vec<UnitIndex> {
    let (costs, worker_count) = (session.get_cost_model(), session.estimator.worker_count);
    let get_priority = |unit: UnitIndex| session.assignment.scores[unit].ranked.priority;
    let (mut capacity, mut taken_count) = (seconds * worker_count as f64, 0);
    selected.sort_by_key(|&unit| get_priority(unit));
    selected.retain(|&unit| {
        let cost = costs.estimate_unit(unit);
        let is_taken = get_priority(unit) <= SelectionPriority::Retry
            || taken_count < worker_count
            || cost <= capacity;
        if is_taken {
            (capacity, taken_count) = (capacity - cost, taken_count + 1);
        }
        is_taken
    });
    selected
}

/// Adds the required units that seem too long. The run fails without them, and the estimate may be wrong.
fn add_required_units(
    session: &Session,
    open: &[UnitIndex],
    selected: &mut Vec<UnitIndex>,
    remaining_seconds: f64,
) {
    if remaining_seconds > 0.0 && !session.listing.traits.reports_at_end {
        let is_selected: foldhash::HashSet<_> = selected.iter().copied().collect();
        let is_missing = |unit: &&UnitIndex| {
            session.assignment.scores[**unit].is_required && !is_selected.contains(unit)
        };
        selected.extend(open.iter().filter(is_missing));
    }
}

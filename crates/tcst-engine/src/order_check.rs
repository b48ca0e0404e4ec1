//! Checking, in the runner's own order, the results that tcst's order or selection may have caused.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use tcst_core::{OrderScope, Outcome, SelectionPriority};

use crate::assignment::{Limit, Planner};
use crate::driver::{Directive, Driver, Units};
use crate::invocation::Invocation;
use crate::listing::{Granularity, UnitIndex};
use crate::options::Notice;
use crate::protocol::{Executor, Purpose, RunErrorKind, SessionIndex};
use crate::session::Session;
use crate::verdict::Termination;

/// Under a budget, an order check gets as much time again, and at least this much.
const MIN_CHECK_SECONDS: f64 = 60.0;

/// The session under check.
#[derive(Clone, Copy)]
struct Target<'a> {
    index: SessionIndex,
    session: &'a Session,
    timeout_at: Option<f64>,
}

/// What the check of failures found.
enum Finding {
    /// A failure counts, because it is real or flaky, or because the check was inconclusive.
    Confirmed,
    /// Each unit passes after its predecessors within the scope.
    Dependencies(Vec<(UnitIndex, OrderScope)>),
}

/// `units` and their predecessors within `scope`, in the runner's own order.
fn list_with_predecessors(
    session: &Session,
    units: &[UnitIndex],
    scope: OrderScope,
) -> Vec<UnitIndex> {
    let predecessors = units.iter().flat_map(|&unit| session.listing.get_predecessors(unit, scope));
    let all: BTreeSet<_> = predecessors.chain(units.iter().copied()).collect();
    let mut all = session.listing.add_requirements(Vec::from_iter(all));
    all.sort_unstable();
    all
}

/// The unit of `other` that has the id of `unit` in `session`.
fn find_same_unit(session: &Session, unit: UnitIndex, other: &Session) -> Option<UnitIndex> {
    other.progress.sequence.iter().copied().find(|&same| other.get_id(same) == session.get_id(unit))
}

impl<E: Executor, P: Planner> Driver<'_, E, P> {
    /// Checks the failures of `attempt`, and returns whether tcst caused them all, so that the run
    /// has to start again. Then checks the passes and skips that are in doubt.
    pub(crate) fn check_order(&mut self, attempt: &mut Invocation) -> bool {
        let mut interruption = None;
        let must_restart = self.check_failures(attempt, &mut interruption);
        for index in 0..attempt.sessions.len() {
            if !must_restart
                && interruption.is_none()
                && !attempt.has_failure(self.options.is_quarantined)
            {
                self.verify_passes(index, &mut attempt.sessions[index], &mut interruption);
            }
        }
        attempt.termination = interruption.unwrap_or(attempt.termination);
        must_restart && interruption.is_none()
    }

    fn create_target<'a>(&self, index: SessionIndex, session: &'a Session) -> Target<'a> {
        let now = self.executor.now();
        let budget = match session.assignment.limit {
            Limit::None => None,
            Limit::Hang => Some(session.last_event_at - self.attempt_started_at),
            Limit::Deadline { seconds, .. } => Some(seconds - self.attempt_started_at),
        };
        Target {
            index,
            session,
            timeout_at: budget.map(|budget| now + budget.max(MIN_CHECK_SECONDS)),
        }
    }

    fn check_failures(
        &mut self,
        attempt: &Invocation,
        interruption: &mut Option<Termination>,
    ) -> bool {
        let is_quarantined = self.options.is_quarantined;
        let has_failed = |session: &Session| {
            session.has_failure(is_quarantined) || !session.progress.errors.is_empty()
        };
        let is_unexplained = attempt.has_unexplained_exit_code();
        let index = attempt.sessions.iter().position(has_failed);
        let Some(index) = index.or(attempt.sessions.iter().rposition(|_| is_unexplained)) else {
            return false;
        };
        let target = self.create_target(index, &attempt.sessions[index]);
        let Session { progress, listing, .. } = target.session;
        if progress.errors.iter().any(|error| error.kind == RunErrorKind::Load)
            || progress.unlisted_results.iter().any(|result| result.outcome == Outcome::Fail)
            || progress.sequence.is_empty()
            || self.must_run_plain
        {
            return false;
        }
        if is_unexplained
            || progress.errors.iter().any(|error| error.kind == RunErrorKind::Execution)
        {
            return attempt.termination == Termination::Exited
                && self.check_run_error(target, interruption);
        }
        let suspects = target.session.list_failed_units(is_quarantined);
        let is_suspect = |&unit: &UnitIndex| {
            let guaranteed_scope =
                progress.units[unit].context.max(self.get_known_scope(target, unit));
            !progress.units[unit].is_hung && guaranteed_scope < listing.traits.order_scope
        };
        if suspects.is_empty() || !suspects.iter().all(is_suspect) {
            return false;
        }
        // One real failure settles the verdict, so the others are checked only if the first is not.
        let mut dependencies = Vec::new();
        for suspects in
            [&suspects[..1], &suspects[1..]].into_iter().filter(|units| !units.is_empty())
        {
            match self.check_units(target, suspects, interruption) {
                Finding::Confirmed => break,
                Finding::Dependencies(found) => dependencies.extend(found),
            }
        }
        let ids = target.session.to_ids(dependencies.iter().map(|&(unit, _)| unit));
        let scopes = dependencies.iter().map(|&(_, scope)| scope);
        self.options.order_dependencies.extend(ids.iter().cloned().zip(scopes));
        if !ids.is_empty() {
            (self.notify)(Notice::OrderDependencyFound(&ids));
        }
        !ids.is_empty()
    }

    fn get_known_scope(&self, target: Target, unit: UnitIndex) -> OrderScope {
        let known = self
            .options
            .order_dependencies
            .iter()
            .filter(|(id, _)| id == target.session.get_id(unit));
        known.map(|&(_, scope)| scope).max().unwrap_or_default()
    }

    /// Runs `units` in this order in a new invocation, and returns its session unless it was cut short.
    fn rerun(
        &mut self,
        target: Target,
        units: &[UnitIndex],
        interruption: &mut Option<Termination>,
    ) -> Option<Invocation> {
        let mut ids = vec![Vec::new(); target.index];
        ids.push(target.session.to_ids(units.iter().copied()));
        let started_at = self.executor.now();
        let check = self.invoke(&Directive {
            purpose: Purpose::Check,
            units: Units::Given(ids),
            timeout_at: target.timeout_at,
        });
        match check.termination {
            Termination::Exited => {
                return Some(check).filter(|check| check.sessions.len() > target.index);
            }
            Termination::Killed => {
                (self.notify)(Notice::CheckTimedOut(self.executor.now() - started_at))
            }
            termination => *interruption = Some(termination),
        }
        None
    }

    /// Runs `sequence`, and returns those of `suspects` that passed in it.
    fn find_passing(
        &mut self,
        target: Target,
        sequence: &[UnitIndex],
        suspects: &[UnitIndex],
        interruption: &mut Option<Termination>,
    ) -> Option<Vec<UnitIndex>> {
        let check = self.rerun(target, sequence, interruption)?;
        let other = &check.sessions[target.index];
        let has_passed = |&unit: &UnitIndex| {
            let progress =
                find_same_unit(target.session, unit, other).map(|same| &other.progress.units[same]);
            progress.is_some_and(|progress| progress.is_finished && !progress.has_failure())
        };
        Some(suspects.iter().copied().filter(has_passed).collect())
    }

    /// A failure is tcst's only if it repeats in tcst's order, and then passes twice in the runner's.
    fn check_units(
        &mut self,
        target: Target,
        suspects: &[UnitIndex],
        interruption: &mut Option<Termination>,
    ) -> Finding {
        let session = target.session;
        (self.notify)(Notice::CheckingOrder(&session.to_ids(suspects.iter().copied())));
        let sequence = &session.progress.sequence;
        // A hook's failure may be reported on a unit that was not requested.
        let get_length = |unit| {
            sequence
                .iter()
                .position(|other| other == unit)
                .map_or(sequence.len(), |index| index + 1)
        };
        let length = suspects.iter().map(get_length).max().unwrap_or(0);
        let replay = session.listing.add_requirements(sequence[..length].to_vec());
        match self.find_passing(target, &replay, suspects, interruption).as_deref() {
            None => return Finding::Confirmed,
            Some([flaky, ..]) => {
                (self.notify)(Notice::FlakyFailure(session.get_id(*flaky)));
                return Finding::Confirmed;
            }
            Some([]) => {}
        }
        if let &[unit] = suspects
            && self.get_sufficient_scope(target, unit) == OrderScope::None
        {
            // It needs no predecessor, so only a test that ran before it can be to blame.
            let alone = list_with_predecessors(session, suspects, OrderScope::None);
            if alone == replay
                || self
                    .find_passing(target, &alone, suspects, interruption)
                    .unwrap_or_default()
                    .is_empty()
            {
                return Finding::Confirmed;
            }
        }
        let (mut open, mut dependencies, mut last_sequence) =
            (suspects.to_vec(), Vec::new(), replay);
        for scope in [OrderScope::Group, OrderScope::Suite] {
            let is_worth_trying = |&unit: &UnitIndex| match scope {
                OrderScope::Suite => self.get_sufficient_scope(target, unit) == OrderScope::Suite,
                _ => self.get_known_scope(target, unit) < scope,
            };
            let tried: Vec<_> = open.iter().copied().filter(is_worth_trying).collect();
            let sequence = list_with_predecessors(session, &tried, scope);
            if scope > session.listing.traits.order_scope
                || tried.is_empty()
                || sequence == last_sequence
            {
                continue;
            }
            let mut passing = tried;
            for _ in 0..2 {
                if !passing.is_empty() {
                    passing = self
                        .find_passing(target, &sequence, &passing, interruption)
                        .unwrap_or_default();
                }
            }
            open.retain(|unit| !passing.contains(unit));
            dependencies.extend(passing.into_iter().map(|unit| (unit, scope)));
            last_sequence = sequence;
            if interruption.is_some()
                || target.timeout_at.is_some_and(|time| self.executor.now() >= time)
            {
                break;
            }
        }
        if open.is_empty() { Finding::Dependencies(dependencies) } else { Finding::Confirmed }
    }

    /// The predecessors that `unit` may need. A budgeted run trusts earlier passes with fewer.
    fn get_sufficient_scope(&self, target: Target, unit: UnitIndex) -> OrderScope {
        let session = target.session;
        let is_trusted = session.assignment.limit != Limit::None
            && session.assignment.scores[unit].ranked.priority != SelectionPriority::Edited
            && self.get_known_scope(target, unit) == OrderScope::None;
        if is_trusted {
            self.planner.get_sufficient_scope(session.get_id(unit))
        } else {
            OrderScope::Suite
        }
    }

    /// Runs the suite of `attempt` backward within each phase, and returns the ids of the units that
    /// were not seen to pass without their predecessors. `None` if the runner cannot show that.
    pub(crate) fn find_reverse_order_failures(
        &mut self,
        attempt: &mut Invocation,
    ) -> Option<Vec<String>> {
        let [session] = &attempt.sessions[..] else { return None };
        let (listing, mut interruption) = (&session.listing, None);
        if listing.traits.order_scope != OrderScope::Suite
            || listing.traits.granularity != Granularity::Test
        {
            return None;
        }
        (self.notify)(Notice::CheckingReverseOrder);
        let mut units = Vec::from_iter((0..listing.units.len()).rev());
        units.sort_by_key(|&unit| listing.units[unit].phase);
        let check =
            self.rerun(Target { index: 0, session, timeout_at: None }, &units, &mut interruption);
        attempt.termination = interruption.unwrap_or(attempt.termination);
        let other = &check?.sessions[0];
        let (mut first_in_group, mut independent_ids) = (HashMap::default(), HashSet::default());
        for &unit in &other.progress.start_sequence {
            let (listed, progress) = (&other.listing.units[unit], &other.progress.units[unit]);
            let first = first_in_group.entry(listed.group).or_insert(unit);
            *first = unit.min(*first);
            if *first == unit && progress.is_finished && !progress.has_failure() {
                independent_ids.insert(&listed.id);
            }
        }
        let ids = listing.units.iter().map(|unit| &unit.id);
        Some(ids.filter(|id| !independent_ids.contains(id)).cloned().collect())
    }

    /// Returns whether the whole suite passes in the runner's own order.
    fn check_run_error(&mut self, target: Target, interruption: &mut Option<Termination>) -> bool {
        let Session { listing, progress, .. } = target.session;
        let all_units = Vec::from_iter(0..listing.units.len());
        let is_order_irrelevant = listing.traits.order_scope == OrderScope::None;
        if progress.sequence == all_units
            || (is_order_irrelevant && progress.sequence.len() == all_units.len())
        {
            return false;
        }
        (self.notify)(Notice::CheckingRunError);
        let check = self.rerun(target, &all_units, interruption);
        self.must_run_plain = check.is_some_and(|check| {
            let session = &check.sessions[target.index];
            let exit_code = session.exit.and_then(|(_, code)| code).or(check.exit_code);
            exit_code == Some(0) && session.progress.errors.is_empty()
        });
        if self.must_run_plain {
            (self.notify)(Notice::RunErrorDismissed);
        }
        self.must_run_plain
    }

    /// Runs again, after their predecessors, the units that last failed after them and now passed
    /// without them, and the required units that skipped themselves without them.
    fn verify_passes(
        &mut self,
        index: SessionIndex,
        session: &mut Session,
        interruption: &mut Option<Termination>,
    ) {
        let is_exhaustive = session.assignment.limit == Limit::None;
        let get_needed_scope = |unit: UnitIndex| {
            let (score, progress) =
                (session.assignment.scores.get(unit)?, &session.progress.units[unit]);
            let must_finish = is_exhaustive || score.is_required;
            let skip_scope =
                (must_finish && session.has_doubtful_skip(unit)).then_some(OrderScope::Group);
            let scope = score
                .failure_scope
                .max(skip_scope.unwrap_or_default())
                .min(session.listing.traits.order_scope);
            (progress.is_finished && !progress.has_failure() && progress.context < scope)
                .then_some((unit, scope))
        };
        let (units, scopes): (Vec<_>, Vec<_>) =
            session.iter_own_units().filter_map(get_needed_scope).unzip();
        let Some(scope) = scopes.into_iter().max() else { return };
        (self.notify)(Notice::CheckingOrder(&session.to_ids(units.iter().copied())));
        let sequence = list_with_predecessors(session, &units, scope);
        let Some(check) = self.rerun(self.create_target(index, session), &sequence, interruption)
        else {
            return;
        };
        let other = &check.sessions[index];
        for unit in units {
            let Some(same) =
                find_same_unit(session, unit, other).map(|same| &other.progress.units[same])
            else {
                continue;
            };
            if same.is_finished || same.has_failure() {
                if session.has_doubtful_skip(unit) && !same.is_skipped_at_runtime {
                    self.options
                        .order_dependencies
                        .push((session.get_id(unit).to_owned(), OrderScope::Group));
                }
                let failures = same.results.iter().filter(|result| result.outcome == Outcome::Fail);
                session.unreported_failures.extend(failures.cloned());
                let progress = &mut session.progress.units[unit];
                (progress.results, progress.context) = (same.results.clone(), scope);
            }
        }
    }
}

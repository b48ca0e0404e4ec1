//! The event loop that drives one invocation.

use tcst_core::{OrderScope, Outcome, RankedTest};
use tcst_predict::SetupCosts;

use crate::assignment::{Assignment, Limit, Planner};
use crate::batching::{NextBatch, plan_next_batch};
use crate::deadline::{check_deadline, get_first_check_time};
use crate::estimator::DurationEstimator;
use crate::invocation::Invocation;
use crate::listing::{Listing, UnitIndex};
use crate::options::{Notice, RunOptions};
use crate::progress::UnitProgress;
use crate::protocol::{Event, Executor, Purpose, Request, SessionEvent, SessionIndex};
use crate::session::{Session, Stage};
use crate::timing::BatchTiming;
use crate::verdict::Termination;

/// How long the command has to exit after a signal. CI systems wait little longer.
const SIGNAL_GRACE_SECONDS: f64 = 4.0;
/// How often a session that is past its deadline is checked for hangs.
const HANG_CHECK_INTERVAL: f64 = 0.25;

/// Why a run could not continue.
#[derive(Debug, thiserror::Error)]
pub enum EngineError<E, P> {
    /// The command could not be started or understood.
    #[error(transparent)]
    Executor(E),
    /// A listing could not be planned.
    #[error(transparent)]
    Planner(P),
}

type Result<T, E, P> =
    std::result::Result<T, EngineError<<E as Executor>::Error, <P as Planner>::Error>>;

/// The units of an invocation.
pub(crate) enum Units {
    /// Those that the planner assigns.
    Planned,
    /// For each of the first sessions, the ids of its units in order. A later session is planned,
    /// except in a check, where it runs nothing.
    Given(Vec<Vec<String>>),
    /// In each session, those that it lists among these ids, or all, in the runner's own order.
    Matching(Option<Vec<String>>),
}

/// What an invocation runs.
pub(crate) struct Directive {
    pub(crate) purpose: Purpose,
    pub(crate) units: Units,
    /// When to kill the command.
    pub(crate) timeout_at: Option<f64>,
}

impl Directive {
    fn is_planned(&self, session: SessionIndex) -> bool {
        match &self.units {
            Units::Planned => true,
            Units::Given(ids) => session >= ids.len() && self.purpose != Purpose::Check,
            Units::Matching(_) => false,
        }
    }

    fn ends_with_session(&self, session: SessionIndex) -> bool {
        self.purpose == Purpose::Check
            && matches!(&self.units, Units::Given(ids) if session + 1 == ids.len())
    }

    fn find_units(&self, session: SessionIndex, listing: &Listing) -> Vec<UnitIndex> {
        let ids = match &self.units {
            Units::Given(ids) => ids.get(session),
            Units::Matching(Some(ids)) => Some(ids),
            Units::Matching(None) | Units::Planned => return (0..listing.units.len()).collect(),
        };
        let indices = listing.index_units();
        ids.into_iter().flatten().filter_map(|id| indices.get(id.as_str()).copied()).collect()
    }
}

/// The parts of a run that all its invocations share.
pub(crate) struct Driver<'a, E: Executor, P: Planner> {
    pub(crate) executor: &'a mut E,
    pub(crate) planner: &'a mut P,
    pub(crate) options: RunOptions<'a>,
    pub(crate) notify: &'a mut dyn FnMut(Notice),
    /// When the current attempt began. A restart gets the whole budget again.
    pub(crate) attempt_started_at: f64,
    /// Whether tcst's order or selection was found to cause a run-level error.
    pub(crate) must_run_plain: bool,
    pub(crate) has_reported_failure: bool,
    pub(crate) error: Option<EngineError<E::Error, P::Error>>,
}

impl<'a, E: Executor, P: Planner> Driver<'a, E, P> {
    pub(crate) fn new(
        executor: &'a mut E,
        planner: &'a mut P,
        options: RunOptions<'a>,
        notify: &'a mut dyn FnMut(Notice),
    ) -> Self {
        Self {
            executor,
            planner,
            options,
            notify,
            attempt_started_at: 0.0,
            must_run_plain: false,
            has_reported_failure: false,
            error: None,
        }
    }

    /// Invokes the command once. An error is kept in `self.error`, so that no result is lost.
    pub(crate) fn invoke(&mut self, directive: &Directive) -> Invocation {
        let mut invocation = Invocation::default();
        let result = self.run_event_loop(directive, &mut invocation);
        let closed = self
            .executor
            .close(&invocation.list_unreported_failures())
            .map_err(EngineError::Executor);
        if let Err(error) = result.and(closed) {
            self.error.get_or_insert(error);
            invocation.termination = Termination::Error;
        }
        invocation
    }

    fn run_event_loop(
        &mut self,
        directive: &Directive,
        invocation: &mut Invocation,
    ) -> Result<(), E, P> {
        self.executor.start(directive.purpose).map_err(EngineError::Executor)?;
        let is_first = directive.purpose == Purpose::Main && self.attempt_started_at == 0.0;
        let listing_deadline = self.options.listing_deadline.filter(|_| is_first);
        let mut kill_at = directive.timeout_at;
        loop {
            let is_listing =
                invocation.sessions.iter().all(|session| session.stage == Stage::Starting);
            let listing_deadline = listing_deadline.filter(|_| is_listing);
            let now = self.executor.now();
            let active = invocation.sessions.iter().filter(|session| session.is_active());
            let checks = active.filter_map(get_first_check_time);
            let checks =
                checks.map(|time| if time > now { time } else { now + HANG_CHECK_INTERVAL });
            let wake_at = checks.chain(kill_at).chain(listing_deadline).reduce(f64::min);
            let event = self.executor.wait_for_event(wake_at).map_err(EngineError::Executor)?;
            let now = self.executor.now();
            match event {
                Some(Event::CommandExited(code)) => {
                    invocation.finish(code);
                    return Ok(());
                }
                Some(Event::Interrupted(_)) if invocation.is_interrupted() => return Ok(()),
                Some(Event::Interrupted(signal)) => {
                    invocation.termination = Termination::Interrupted(signal);
                    let active =
                        invocation.sessions.iter_mut().filter(|session| session.is_active());
                    active.for_each(|session| session.stage = Stage::Cancelled);
                    self.executor.interrupt();
                    kill_at = Some(now + SIGNAL_GRACE_SECONDS);
                }
                Some(Event::Session(index, event)) => {
                    invocation
                        .sessions
                        .resize_with(invocation.sessions.len().max(index + 1), || {
                            Session::new(now)
                        });
                    let is_exit = matches!(event, SessionEvent::Exited(_));
                    if !invocation.is_interrupted() {
                        self.handle_event(
                            directive,
                            index,
                            &mut invocation.sessions[index],
                            event,
                        )?;
                    }
                    // A check needs none of a wrapper's later steps.
                    if is_exit && self.executor.is_wrapper() && directive.ends_with_session(index) {
                        return Ok(());
                    }
                    // In any other invocation they count, so they get the time that they need.
                    if is_exit && self.executor.is_wrapper() && invocation.is_exit_code_valid() {
                        kill_at = directive.timeout_at;
                    }
                }
                None if listing_deadline.is_some_and(|deadline| now >= deadline) => {
                    invocation.termination = Termination::ListingTimedOut;
                    return Ok(());
                }
                None => {}
            }
            if kill_at.is_some_and(|time| now >= time) {
                if !invocation.is_interrupted() {
                    invocation.termination = Termination::Killed;
                }
                return Ok(());
            }
            for (index, session) in invocation.sessions.iter_mut().enumerate() {
                if let Some(grace_seconds) = self.cancel_if_due(index, session, now)? {
                    invocation.termination = Termination::Deadline;
                    kill_at = Some(now + grace_seconds);
                }
            }
        }
    }

    /// Cancels `session` if its limit is reached, and returns how long it has to exit.
    fn cancel_if_due(
        &mut self,
        index: SessionIndex,
        session: &mut Session,
        now: f64,
    ) -> Result<Option<f64>, E, P> {
        let Some(cancellation) =
            session.is_active().then(|| check_deadline(session, now)).flatten()
        else {
            return Ok(None);
        };
        for (unit, message) in cancellation.hangs {
            session.progress.units[unit].is_hung = true;
            session.add_failure(unit, message);
        }
        // A runner that has finished its units and does not exit may never do so.
        session.is_unverified =
            session.stage == Stage::Finishing && session.progress.outstanding.is_empty();
        session.stage = Stage::Cancelled;
        self.executor.send_request(index, Request::Cancel).map_err(EngineError::Executor)?;
        Ok(Some(cancellation.grace_seconds))
    }

    fn handle_event(
        &mut self,
        directive: &Directive,
        index: SessionIndex,
        session: &mut Session,
        event: SessionEvent,
    ) -> Result<(), E, P> {
        let now = self.executor.now();
        session.last_event_at = now;
        match (event, session.stage) {
            (SessionEvent::Exited(code), _) => session.exit = Some((now, code)),
            (SessionEvent::Bypassed(reason), _) => {
                session.stage = Stage::Bypassed;
                if directive.purpose == Purpose::Main {
                    (self.notify)(Notice::Bypassed(&reason));
                }
            }
            (SessionEvent::ListingCompleted(listing), _) => {
                self.accept_listing(directive, index, session, listing)?
            }
            (SessionEvent::BatchRequested, _) => {
                let request = self.answer_batch_request(directive, index, session);
                self.executor.send_request(index, request).map_err(EngineError::Executor)?;
            }
            (SessionEvent::RunError(error), Stage::Cancelled) => {
                session.is_unverified = true;
                (self.notify)(Notice::ErrorAfterCancellation(&error.message));
            }
            (event, stage)
                if stage != Stage::Cancelled || matches!(event, SessionEvent::Completed) =>
            {
                if let SessionEvent::TestFinished { result, .. } = &event
                    && result.outcome == Outcome::Fail
                    && !std::mem::replace(&mut self.has_reported_failure, true)
                {
                    (self.notify)(Notice::FirstFailure(result));
                }
                let scores = &session.assignment.scores;
                let get_recorded_seconds = |unit: UnitIndex| scores.get(unit)?.recorded_seconds;
                session.progress.apply_event(
                    event,
                    now,
                    session.listing.traits.granularity,
                    get_recorded_seconds,
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn accept_listing(
        &mut self,
        directive: &Directive,
        index: SessionIndex,
        session: &mut Session,
        mut listing: Listing,
    ) -> Result<(), E, P> {
        let now = self.executor.now();
        for (unit, scope) in find_order_dependencies(&listing, &self.options.order_dependencies) {
            listing.add_order_dependency(unit, scope);
        }
        let estimator =
            DurationEstimator::new(self.options.earlier_runs, &listing, now - session.started_at);
        if !directive.is_planned(index) {
            session.assignment.candidates = directive.find_units(index, &listing);
        } else if !listing.units.is_empty() {
            let elapsed = now - self.attempt_started_at;
            let assignment = self.planner.assign_units(index, &listing, &estimator, elapsed);
            session.assignment = self.adjust_assignment(assignment.map_err(EngineError::Planner)?);
        }
        session.progress.units = vec![UnitProgress::default(); listing.units.len()];
        (session.listing, session.estimator, session.stage) = (listing, estimator, Stage::Running);
        Ok(())
    }

    fn adjust_assignment(&self, mut assignment: Assignment) -> Assignment {
        if let Limit::Deadline { seconds, .. } = &mut assignment.limit {
            *seconds += self.attempt_started_at;
        }
        if self.options.is_dry_run {
            assignment.limit = Limit::None;
        } else if self.must_run_plain {
            assignment.candidates = (0..assignment.scores.len()).collect();
            assignment.omitted.clear();
            (assignment.limit, assignment.keeps_order, assignment.completes_suite) =
                (Limit::None, true, true);
        }
        assignment
    }

    fn answer_batch_request(
        &mut self,
        directive: &Directive,
        index: SessionIndex,
        session: &mut Session,
    ) -> Request {
        let batch = if session.stage != Stage::Running || self.options.is_dry_run {
            NextBatch::default()
        } else if directive.is_planned(index) {
            self.plan_batch(index, session)
        } else if session.is_last_batch_requested {
            NextBatch::default()
        } else {
            NextBatch { units: session.assignment.candidates.clone(), is_last: true }
        };
        if batch.units.is_empty() {
            if session.stage == Stage::Running {
                session.stage = Stage::Finishing;
            }
            let Session { assignment, progress, listing, .. } = &*session;
            let is_requested = |&unit: &UnitIndex| progress.units[unit].batch.is_some();
            let is_complete =
                assignment.completes_suite && assignment.candidates.iter().all(is_requested);
            let is_partial =
                session.stage == Stage::Cancelled || !(is_complete || listing.units.is_empty());
            return Request::Finish { is_partial: is_partial || self.options.is_dry_run };
        }
        let mut expected_seconds = 0.0;
        if directive.is_planned(index) {
            let test_seconds = session.get_cost_model().estimate_wall_time(&batch.units);
            expected_seconds = session.estimator.startup.mean + test_seconds;
            let is_timed =
                session.assignment.scores.iter().any(|score| score.recorded_seconds.is_some());
            (self.notify)(Notice::BatchStarted {
                listing: &session.listing,
                number: session.progress.batches.len() + 1,
                unit_count: batch.units.len(),
                expected_seconds: is_timed.then_some(expected_seconds),
            });
        }
        let timing = BatchTiming::new(batch.units.len(), expected_seconds, self.executor.now());
        session.progress.add_batch(&session.listing, &batch.units, timing);
        session.is_last_batch_requested = batch.is_last;
        Request::RunUnits(batch.units)
    }

    fn plan_batch(&mut self, index: SessionIndex, session: &mut Session) -> NextBatch {
        let batches = &session.progress.batches;
        if let Some(last) = batches.last() {
            let measured = batches.iter().map(|batch| batch.measured_seconds).sum();
            let recorded = batches.iter().map(|batch| batch.recorded_seconds).sum();
            session.estimator.update(&last.to_log(self.executor.now()), measured, recorded);
        }
        if std::mem::take(&mut session.progress.has_new_failure) && !session.is_last_batch_requested
        {
            let results: Vec<_> = session.progress.iter_results().cloned().collect();
            session.assignment.apply_ranking(&self.planner.rerank_units(index, &results));
        }
        let select = |order: &[RankedTest], seconds, costs: &SetupCosts| {
            self.planner.select_units(index, order, seconds, costs)
        };
        plan_next_batch(session, self.executor.now(), &select)
    }
}

fn find_order_dependencies(
    listing: &Listing,
    known: &[(String, OrderScope)],
) -> Vec<(UnitIndex, OrderScope)> {
    if known.is_empty() {
        return Vec::new();
    }
    let indices = listing.index_units();
    known.iter().filter_map(|(id, scope)| Some((*indices.get(id.as_str())?, *scope))).collect()
}

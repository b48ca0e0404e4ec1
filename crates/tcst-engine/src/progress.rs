//! What the events of one session add up to.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use tcst_core::{OrderScope, Outcome};

use crate::listing::{BatchMode, Granularity, Listing, UnitIndex};
use crate::protocol::{CaseResult, RunError, SessionEvent};
use crate::timing::BatchTiming;

/// A file whose time outside its tests exceeds this has set-up of its own.
const MIN_FILE_SETUP_SECONDS: f64 = 1.0;

/// What is known of one unit.
#[derive(Clone, Debug, Default)]
pub(crate) struct UnitProgress {
    /// The batch that requested it.
    pub(crate) batch: Option<usize>,
    pub(crate) is_finished: bool,
    /// Whether the session reported its completion after the unit finished.
    pub(crate) is_settled: bool,
    pub(crate) is_skipped_at_runtime: bool,
    pub(crate) is_hung: bool,
    /// The predecessors that were requested before it.
    pub(crate) context: OrderScope,
    pub(crate) results: Vec<CaseResult>,
    /// Whether the runner is repeating it after a failure.
    is_retried: bool,
    fixture_seconds: f64,
}

impl UnitProgress {
    pub(crate) fn has_failure(&self) -> bool {
        self.results.iter().any(|result| result.outcome == Outcome::Fail)
    }
}

/// A unit that is running.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RunningUnit {
    pub(crate) started_at: f64,
    /// When it started, or last entered or left a fixture.
    pub(crate) step_started_at: f64,
    pub(crate) fixture: Option<usize>,
}

/// The state of one session.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub(crate) units: Vec<UnitProgress>,
    /// The requested units, in order.
    pub(crate) sequence: Vec<UnitIndex>,
    /// The units in the order in which they started.
    pub(crate) start_sequence: Vec<UnitIndex>,
    /// The requested units that have not finished.
    pub(crate) outstanding: BTreeSet<UnitIndex>,
    pub(crate) running: BTreeMap<UnitIndex, RunningUnit>,
    /// The results of cases that belong to no listed unit.
    pub(crate) unlisted_results: Vec<CaseResult>,
    pub(crate) errors: Vec<RunError>,
    pub(crate) batches: Vec<BatchTiming>,
    /// The longest set-up or teardown of each shared fixture.
    pub(crate) fixture_seconds: BTreeMap<usize, f64>,
    /// The set-up of each file that has a slow one of its own.
    pub(crate) file_setup_seconds: BTreeMap<UnitIndex, f64>,
    pub(crate) active_fixtures: HashSet<usize>,
    /// Whether the session has reported its completion since its last request.
    pub(crate) is_completed: bool,
    pub(crate) has_new_failure: bool,
}

impl Progress {
    /// Notes that `units` were requested.
    pub(crate) fn add_batch(
        &mut self,
        listing: &Listing,
        units: &[UnitIndex],
        timing: BatchTiming,
    ) {
        for &unit in units {
            self.units[unit] =
                UnitProgress { batch: Some(self.batches.len()), ..Default::default() };
        }
        // A new process has lost the state that earlier batches left in memory.
        let is_isolated = listing.traits.batch_mode == BatchMode::Restart
            && listing.traits.order_scope < OrderScope::Suite;
        let process_start = if is_isolated { self.sequence.len() } else { 0 };
        self.sequence.extend(units);
        self.outstanding.extend(units);
        self.batches.push(timing);
        self.is_completed = false;
        self.update_contexts(listing, process_start);
    }

    fn update_contexts(&mut self, listing: &Listing, process_start: usize) {
        let mut last_in_group = HashMap::default();
        let predecessors: Vec<_> = (listing.units.iter().enumerate())
            .map(|(index, unit)| last_in_group.insert(unit.group, index))
            .collect();
        // For each group, the last requested unit and whether the group has been in order so far.
        let mut group_states = HashMap::<usize, (UnitIndex, bool)>::default();
        let mut is_suite_prefix = true;
        for (position, &unit) in self.sequence[process_start..].iter().enumerate() {
            let group = listing.units[unit].group;
            let is_group_prefix = match group_states.get(&group) {
                Some(&(last, is_in_order)) => is_in_order && predecessors[unit] == Some(last),
                None => predecessors[unit].is_none(),
            };
            group_states.insert(group, (unit, is_group_prefix));
            is_suite_prefix &= position == unit;
            self.units[unit].context = match (is_suite_prefix, is_group_prefix) {
                (true, _) => OrderScope::Suite,
                (false, true) => OrderScope::Group,
                (false, false) => OrderScope::None,
            };
        }
    }

    /// Applies an event about units, fixtures or completion.
    pub(crate) fn apply_event(
        &mut self,
        event: SessionEvent,
        now: f64,
        granularity: Granularity,
        get_recorded_seconds: impl Fn(UnitIndex) -> Option<f64>,
    ) {
        match event {
            SessionEvent::UnitStarted(unit) => self.start_unit(unit, now),
            SessionEvent::UnitPaused(unit) => drop(self.running.remove(&unit)),
            SessionEvent::TestFinished { unit, result } => self.add_result(unit, result),
            SessionEvent::UnitRetried(unit) => {
                let progress = &mut self.units[unit];
                progress.is_retried |= progress.has_failure();
                (progress.results, progress.is_finished) = (Vec::new(), false);
                self.outstanding.insert(unit);
            }
            SessionEvent::SkippedAtRuntime(unit) => self.units[unit].is_skipped_at_runtime = true,
            SessionEvent::UnitFinished(unit) => {
                self.finish_unit(unit, now, granularity, get_recorded_seconds(unit));
            }
            SessionEvent::FixtureStarted { unit, fixture } => {
                self.begin_step(unit, Some(fixture), now)
            }
            SessionEvent::FixtureFinished { unit, fixture, seconds } => {
                self.begin_step(unit, None, now);
                self.units[unit].fixture_seconds += seconds;
                let longest = self.fixture_seconds.entry(fixture).or_default();
                *longest = longest.max(seconds);
                // Set-up and teardown alternate.
                if !self.active_fixtures.remove(&fixture) {
                    self.active_fixtures.insert(fixture);
                }
            }
            SessionEvent::RunError(error) => self.errors.push(error),
            SessionEvent::Completed => {
                self.is_completed = true;
                self.units.iter_mut().for_each(|unit| unit.is_settled = unit.is_finished);
            }
            _ => {}
        }
    }

    fn start_unit(&mut self, unit: UnitIndex, now: f64) {
        self.start_sequence.push(unit);
        self.running
            .insert(unit, RunningUnit { started_at: now, step_started_at: now, fixture: None });
        if let Some(batch) = self.units[unit].batch {
            self.batches[batch].add_start(now, self.running.len());
        }
    }

    fn begin_step(&mut self, unit: UnitIndex, fixture: Option<usize>, now: f64) {
        if let Some(running) = self.running.get_mut(&unit) {
            (running.step_started_at, running.fixture) = (now, fixture);
        }
    }

    pub(crate) fn add_result(&mut self, unit: Option<UnitIndex>, mut result: CaseResult) {
        self.has_new_failure |= result.outcome == Outcome::Fail;
        let Some(progress) = unit.map(|unit| &mut self.units[unit]) else {
            return self.unlisted_results.push(result);
        };
        if progress.is_retried && result.outcome == Outcome::Pass {
            result.outcome = Outcome::Flaky;
        }
        progress.results.push(result);
    }

    fn finish_unit(
        &mut self,
        unit: UnitIndex,
        now: f64,
        granularity: Granularity,
        recorded_seconds: Option<f64>,
    ) {
        let started_at = self.running.remove(&unit).map(|running| running.started_at);
        let progress = &mut self.units[unit];
        progress.is_finished = true;
        let (true, Some(batch)) = (self.outstanding.remove(&unit), progress.batch) else { return };
        let durations = progress.results.iter().filter_map(|result| result.seconds);
        // A test's duration includes those of its subtests.
        let test_seconds = match granularity {
            Granularity::Test => durations.fold(0.0, f64::max),
            Granularity::File => durations.sum(),
        };
        let mut reported_seconds = test_seconds + progress.fixture_seconds;
        let unreported_seconds = started_at.map_or(0.0, |start| now - start - reported_seconds);
        if granularity == Granularity::File && unreported_seconds > MIN_FILE_SETUP_SECONDS {
            self.file_setup_seconds.insert(unit, unreported_seconds);
            reported_seconds += unreported_seconds;
        }
        let timing = &mut self.batches[batch];
        timing.add_finish(now);
        timing.reported_seconds += reported_seconds;
        if let Some(recorded) = recorded_seconds.filter(|_| !progress.has_failure()) {
            timing.measured_seconds += test_seconds;
            timing.recorded_seconds += recorded;
        }
        if let Some(next) = self.batches.get_mut(batch + 1) {
            next.begin = now;
        }
    }

    /// Every result: those of the requested units in order, then the others.
    pub(crate) fn iter_results(&self) -> impl Iterator<Item = &CaseResult> {
        let requested = self.sequence.iter().map(|&unit| &self.units[unit]);
        let unrequested = self.units.iter().filter(|unit| unit.batch.is_none());
        requested.chain(unrequested).flat_map(|unit| &unit.results).chain(&self.unlisted_results)
    }
}

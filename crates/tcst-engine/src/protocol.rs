//! The events and requests between the engine and a test command.
//!
//! An *invocation* is one execution of the user's command. It has a *session* for each runner that
//! it starts: usually one, but a wrapper such as `npm test` may have none or several.

use serde::Deserialize;
use tcst_core::{Outcome, TestIdInterner, TestResult, merge_repeats};

use crate::listing::{Listing, UnitIndex};

/// Numbers the sessions of an invocation from zero, in the order in which they start.
pub type SessionIndex = usize;

/// The result of one test case.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseResult {
    /// Its id in the history.
    pub id: String,
    /// Its final outcome. A failure that the runner retried successfully is `Flaky`.
    pub outcome: Outcome,
    /// Its duration, without shared fixtures.
    pub seconds: Option<f64>,
    /// Why it failed; otherwise empty.
    pub message: String,
}

/// A failure of the plain command that belongs to no single test.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct RunError {
    /// When it occurs.
    pub kind: RunErrorKind,
    /// What failed.
    pub message: String,
}

/// When a [`RunError`] occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunErrorKind {
    /// While building or loading, whichever units are selected.
    Load,
    /// Because of the units that ran: a shared teardown, an unhandled rejection, a leak check.
    Execution,
    /// In the check of the whole suite, such as a coverage threshold.
    SuiteCheck,
}

/// What one runner reports. Anything that it does not report is still pending.
#[derive(Clone, Debug)]
pub enum SessionEvent {
    /// The runner has started.
    Started,
    /// It runs as the plain command does, without tcst, for this reason.
    Bypassed(String),
    /// It has listed all of its units.
    ListingCompleted(Listing),
    /// It waits for [`Request::RunUnits`] or [`Request::Finish`]. It may ask while the last units of
    /// a batch are still to run.
    BatchRequested,
    /// A unit has started or resumed.
    UnitStarted(UnitIndex),
    /// A unit waits for others, and will resume.
    UnitPaused(UnitIndex),
    /// A test case has a result. Results with one id are merged, and a failure wins.
    TestFinished {
        /// The unit that contains it, unless the listing has none.
        unit: Option<UnitIndex>,
        /// The result.
        result: CaseResult,
    },
    /// The runner runs a failed unit again, so its results so far are replaced.
    UnitRetried(UnitIndex),
    /// A test of the unit skipped itself while running, perhaps because another has not run.
    SkippedAtRuntime(UnitIndex),
    /// All of a unit's tests have a result.
    UnitFinished(UnitIndex),
    /// A shared fixture has started its set-up or teardown, during a running unit.
    FixtureStarted {
        /// The running unit.
        unit: UnitIndex,
        /// A position in [`Listing::fixtures`].
        fixture: usize,
    },
    /// That set-up or teardown has ended.
    FixtureFinished {
        /// The running unit.
        unit: UnitIndex,
        /// A position in [`Listing::fixtures`].
        fixture: usize,
        /// Its duration.
        seconds: f64,
    },
    /// Something outside any test failed.
    RunError(RunError),
    /// Every run-level error that the finished units can cause has been reported. A runner that
    /// starts a process per batch reports this after each.
    Completed,
    /// The runner's process is exiting, with this code if it is known.
    Exited(Option<i32>),
}

/// What happens during an invocation.
#[derive(Clone, Debug)]
pub enum Event {
    /// An event of one runner.
    Session(SessionIndex, SessionEvent),
    /// The command has exited with this code, as a shell reports it. This is the last event.
    CommandExited(i32),
    /// tcst received this signal.
    Interrupted(i32),
}

/// What the engine asks of a session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// Run these units, in this order as far as the runner can. Never empty.
    RunUnits(Vec<UnitIndex>),
    /// Finish the requested units, tear down, write reports and exit. With no failure that is exit
    /// code 0, even if no unit ran; only an empty listing exits as the plain command does.
    Finish {
        /// Whether part of the suite did not run, so that its [`crate::SuiteCheck`] does not apply.
        is_partial: bool,
    },
    /// Stop now, as at Ctrl-C, and write reports of the finished units.
    Cancel,
}

/// Why the command is invoked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The run itself, with the user's output and reports.
    Main,
    /// A retry or a continuation. It prints, but leaves the files of `Main` as they are.
    Continuation,
    /// A listing or an order check. It prints nothing, and leaves those files as they are.
    Check,
}

/// The engine's only view of processes and time.
pub trait Executor {
    /// Why the command could not be started or understood.
    type Error;

    /// The seconds since tcst started.
    fn now(&self) -> f64;

    /// Whether the command may have other steps and several sessions.
    fn is_wrapper(&self) -> bool;

    /// Invokes the command.
    fn start(&mut self, purpose: Purpose) -> Result<(), Self::Error>;

    /// The next event, or `None` once [`Self::now`] has reached `deadline`.
    fn wait_for_event(&mut self, deadline: Option<f64>) -> Result<Option<Event>, Self::Error>;

    /// Sends `request` to `session`.
    fn send_request(&mut self, session: SessionIndex, request: Request) -> Result<(), Self::Error>;

    /// Interrupts the whole command, as Ctrl-C would.
    fn interrupt(&mut self);

    /// Ends the invocation: kills what is left of the command, and completes its reports with the
    /// hangs and crashes that the runner could not report.
    fn close(&mut self, unreported_failures: &[CaseResult]) -> Result<(), Self::Error>;
}

/// `results` as the history stores them: one per test, with its position in the run.
pub fn to_test_results(results: &[CaseResult], test_ids: &mut TestIdInterner) -> Vec<TestResult> {
    let convert = |(position, result): (u32, &CaseResult)| {
        TestResult::new(test_ids.intern(&result.id), result.outcome, result.seconds)
            .with_position(Some(position))
    };
    let mut converted = (0..).zip(results).map(convert).collect();
    merge_repeats(&mut converted);
    converted
}

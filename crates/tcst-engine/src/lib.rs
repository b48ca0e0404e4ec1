//! A test run from listing to verdict, independent of any runner, process or clock.
//!
//! [`run_tests`] drives an [`Executor`], which reports [`Event`]s and obeys [`Request`]s. When a
//! runner has listed its units, a [`Planner`] assigns them. The engine requests batches until the
//! units or the time are used up, checks the failures that its own order may have caused, retries,
//! and passes what was reported to [`compute_verdict`].

mod assignment;
mod batching;
mod deadline;
mod driver;
mod estimator;
mod invocation;
mod listing;
mod options;
mod order_check;
mod ordering;
mod outcome;
mod progress;
mod protocol;
mod reruns;
mod retry;
mod run;
mod selection;
mod session;
mod timing;
mod verdict;

pub use assignment::{Assignment, Limit, Planner, UnitScore};
pub use driver::EngineError;
pub use estimator::DurationEstimator;
pub use listing::{BatchMode, Granularity, Listing, SessionTraits, SuiteCheck, Unit, UnitIndex};
pub use options::{Notice, RunOptions};
pub use outcome::RunOutcome;
pub use protocol::{
    CaseResult, Event, Executor, Purpose, Request, RunError, RunErrorKind, SessionEvent,
    SessionIndex, to_test_results,
};
pub use reruns::RequiredReruns;
pub use run::{run_tests, run_units};
pub use selection::{CostModel, SelectFn};
pub use verdict::{Problem, Termination, Verdict, VerdictInput, compute_verdict};

//! The settings of a run, and the notices that it gives while it runs.

use tcst_core::{OrderScope, RunLog};

use crate::listing::Listing;
use crate::protocol::CaseResult;

/// The settings of a run.
pub struct RunOptions<'a> {
    /// The logs of earlier runs of this suite, newest first.
    pub earlier_runs: &'a [RunLog],
    /// The order dependencies that earlier runs found.
    pub order_dependencies: Vec<(String, OrderScope)>,
    /// When to give up if the runner has not listed its units.
    pub listing_deadline: Option<f64>,
    /// Whether to list and plan, and run nothing.
    pub is_dry_run: bool,
    /// Whether to run the suite backward afterwards, to learn which units need no predecessor.
    pub checks_reverse_order: bool,
    /// How many times a failed unit is run again.
    pub max_retries: usize,
    /// Whether the failure of a test id does not fail the run.
    pub is_quarantined: &'a dyn Fn(&str) -> bool,
}

/// Something that the user should know at once.
#[derive(Debug)]
pub enum Notice<'a> {
    /// A runner works as the plain command does, for this reason.
    Bypassed(&'a str),
    /// A batch was requested.
    BatchStarted {
        /// The session's units.
        listing: &'a Listing,
        /// Counts the session's batches from one.
        number: usize,
        /// The number of its units.
        unit_count: usize,
        /// Its expected duration, if any of the session's units was ever timed.
        expected_seconds: Option<f64>,
    },
    /// The run's first failure.
    FirstFailure(&'a CaseResult),
    /// An error that the cancellation itself may have caused.
    ErrorAfterCancellation(&'a str),
    /// These units are run again in the runner's own order.
    CheckingOrder(&'a [String]),
    /// The whole suite is run in the runner's own order, to check an error outside any test.
    CheckingRunError,
    /// The suite is run backward.
    CheckingReverseOrder,
    /// The order check did not end within these seconds, so the failure counts.
    CheckTimedOut(f64),
    /// This unit passed when it was repeated in the same order, so its failure counts.
    FlakyFailure(&'a str),
    /// These units fail only in tcst's order, so the run starts again with their predecessors.
    OrderDependencyFound(&'a [String]),
    /// The error occurs only in tcst's order or selection, so the whole suite runs instead.
    RunErrorDismissed,
    /// These failed units are run again.
    Retrying(&'a [String]),
}

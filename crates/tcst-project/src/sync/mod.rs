//! Exchanging records, coverage, the model and plans with a project's remote.
//!
//! A command calls [`fetch_history`] before it reads the store, and [`publish_history`] after it
//! has written to it. Both only log their failures, so a remote never changes a verdict.

mod exchange;
mod files;
mod plans;
mod retraining;

pub use exchange::{
    SyncError, SyncSummary, fetch_history, publish_deletions, publish_history, sync_history,
    with_shared_history,
};
pub use plans::{SharedPlan, share_plan};

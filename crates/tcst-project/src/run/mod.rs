//! `tcst run`: connects the history and the settings to the engine, and records the outcome.

mod budget_assignment;
mod error;
mod execute;
mod job;
mod notices;
mod options;
mod past_runs;
mod plan_assignment;
mod plan_progress;
mod planner;
mod record;
mod scoring;
mod shard_units;
mod summary;

pub use error::RunSetupError;
pub use execute::{RunReport, list_report_cases, run_suite};
pub use options::RunRequest;
pub(crate) use past_runs::PastRuns;

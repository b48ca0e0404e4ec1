//! `tcst run` with no command: the suites of `tcst.toml`, one after another, under one budget.
//!
//! A suite's runner lists its tests only once it starts, so the budget is divided by what the
//! history predicts. Each suite's own run then selects within its part.

mod allocation;
mod demand;
mod error;
mod execute;
mod plan_file;
mod schedule;
mod targets;

pub use error::SuitesError;
pub use execute::{SuitesReport, run_suites};
pub use targets::for_each_suite;

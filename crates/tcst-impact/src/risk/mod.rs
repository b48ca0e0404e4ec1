//! The probability that each test is the one that detects a fault in a change. The stopping rule
//! of `--confidence` omits tests while the sum of these stays below 1 - confidence.
//!
//! Each edit has a weight, 1 for a single line. Most of it goes to the tests that the evidence
//! points to, and a residual goes to the tests that could fail in ways that the evidence cannot show.

mod classify;
mod estimate;
mod ledger;
mod staleness;

pub use estimate::{ChangeRisk, estimate_risk};

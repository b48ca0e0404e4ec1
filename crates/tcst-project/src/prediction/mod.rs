//! `tcst-predict`: from a change and a list of tests to a selection, without running anything.

mod candidates;
mod error;
mod output;
mod select;
mod unknown;

pub use error::PredictionError;
pub use output::OutputStyle;
pub use select::{PredictionOptions, predict_tests};

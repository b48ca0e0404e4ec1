//! `tcst collect`: a run of the whole suite, and the coverage of each of its units.

mod execute;
mod host;

pub use execute::{CollectError, CollectReport, CollectRequest, collect_coverage};

//! An experiment's results as text, as JSON, and as one self-contained page with plots.
//!
//! ```
//! use std::path::Path;
//!
//! use tcst_report::{Report, ReportError};
//! use tcst_train::experiment::ExperimentResult;
//!
//! fn publish_results(result: &ExperimentResult) -> Result<String, ReportError> {
//!     let report = Report::new(result, "shop".to_owned(), std::env::args_os().skip(1));
//!     report.write_directory(Path::new("report"))?;
//!     Ok(report.to_text())
//! }
//! ```

mod analysis;
mod conclusions;
mod export;
mod figures;
mod glossary;
mod json;
mod metric_tables;
mod output;
mod page;
mod plot;
mod report;
mod table;
mod test_tables;
mod text;

pub use export::{RankingsWriter, ReportError};
pub use report::{Report, describe_build_range, format_timestamp};
pub use text::describe_validation;

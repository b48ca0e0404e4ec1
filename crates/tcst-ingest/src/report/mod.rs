//! Test reports in every supported format: finding them, parsing them, and merging those of one build.
//!
//! [`read_reports`] does all three. To add a format, implement `ReportFormat` in `formats/` and
//! list it there.

mod bazel;
mod builder;
mod document;
mod error;
mod files;
mod format;
mod formats;
mod input;
mod merge;
mod model;
mod parse;

pub(crate) use bazel::is_testlogs_directory;
pub use error::{
    MAX_DEPTH, MAX_ID_BYTES, MAX_TAG_BYTES, MAX_TESTS, ReportError, ReportErrorKind, group_errors,
};
pub(crate) use files::{ReportFile, read_report_file, strip_report_extension, walk_directory};
pub use files::{ReportSet, find_reports, read_found_reports, read_reports};
pub(crate) use merge::{merge_attempts, merge_reports};
pub use model::{Report, TestedRevision};
pub use parse::parse_report;

//! Why a report could not be read, and the limits on its contents.

use std::io;
use std::mem::discriminant;
use std::path::PathBuf;

use quick_xml::errors::{IllFormedError, SyntaxError};

use crate::container::ContainerError;

/// The deepest nesting of elements.
pub const MAX_DEPTH: usize = 1_000;
/// The longest test id.
pub const MAX_ID_BYTES: usize = 1 << 20;
/// The longest single tag, with its attributes.
pub const MAX_TAG_BYTES: usize = 256 << 20;
/// The most test cases in one report.
pub const MAX_TESTS: usize = 20_000_000;

/// A report that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct ReportError {
    /// The file, directory or pattern.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: ReportErrorKind,
}

/// Why a report could not be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ReportErrorKind {
    #[error("no such report; check that the runner wrote it")]
    NoMatch,
    #[error("it contains no test report")]
    NoReports,
    #[error("the file is empty; the runner was probably stopped before it wrote its report")]
    Empty,
    #[error("the file is truncated")]
    Truncated,
    #[error("the file is not XML")]
    NotXml,
    #[error("the file is not a test report in a supported format: its root element is <{0}>")]
    UnknownRoot(String),
    #[error("the JSON file is neither a CTRF report nor an Allure result")]
    UnknownJson,
    #[error("elements are nested deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    #[error("the test id that starts with {0:?} is longer than the limit of {MAX_ID_BYTES} bytes")]
    IdTooLong(String),
    #[error("a tag is longer than the limit of {MAX_TAG_BYTES} bytes")]
    TagTooLong,
    #[error("the report has more test cases than the limit of {MAX_TESTS}")]
    TooManyTests,
    #[error(
        "the test id {0:?} has bytes that are invalid in the file's encoding, which is UTF-8 unless an XML declaration names another"
    )]
    Encoding(String),
    #[error("a test has the unknown status {0:?}")]
    UnknownStatus(String),
    #[error("the file is not well-formed ({0})")]
    Malformed(quick_xml::Error),
    #[error("the JSON report is invalid ({0})")]
    InvalidJson(serde_json::Error),
    #[error(transparent)]
    Container(#[from] ContainerError),
    #[error("{0}")]
    Io(io::Error),
}

impl ReportErrorKind {
    /// Whether the file is of another kind, such as a coverage report, rather than a corrupt report.
    pub fn is_foreign(&self) -> bool {
        matches!(self, Self::UnknownRoot(_) | Self::UnknownJson)
    }
}

impl From<io::Error> for ReportErrorKind {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::FileTooLarge => Self::TagTooLong,
            _ => Self::Io(error),
        }
    }
}

impl From<quick_xml::Error> for ReportErrorKind {
    fn from(error: quick_xml::Error) -> Self {
        use quick_xml::Error::{IllFormed, Io, Syntax};
        match error {
            Syntax(SyntaxError::InvalidBangMarkup) => Self::Malformed(error),
            Syntax(_) | IllFormed(IllFormedError::MissingEndTag(_)) => Self::Truncated,
            Io(error) => io::Error::new(error.kind(), error).into(),
            _ => Self::Malformed(error),
        }
    }
}

impl From<serde_json::Error> for ReportErrorKind {
    fn from(error: serde_json::Error) -> Self {
        if error.is_eof() { Self::Truncated } else { Self::InvalidJson(error) }
    }
}

/// Groups `errors` by kind, in the order in which each kind first occurs.
pub fn group_errors(errors: &[ReportError]) -> Vec<Vec<&ReportError>> {
    let mut groups = Vec::<Vec<&ReportError>>::new();
    for error in errors {
        let kind = discriminant(&error.cause);
        match groups.iter_mut().find(|group| discriminant(&group[0].cause) == kind) {
            Some(group) => group.push(error),
            None => groups.push(vec![error]),
        }
    }
    groups
}

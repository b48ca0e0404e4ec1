//! Why a list could not be read.

use std::io;
use std::path::PathBuf;

/// A list that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the list {}: {cause}", path.display())]
pub struct ListError {
    /// The file, or `-` for standard input.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: ListErrorKind,
}

/// Why a list could not be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ListErrorKind {
    #[error(
        "the line {line:?} is from {format_name}; pass the output of `git diff --name-status`, or one path per line"
    )]
    UnsupportedChangeFormat { line: String, format_name: &'static str },
    #[error(
        "the line {0:?} may be one path or several, and none of them exists; write one path per line"
    )]
    AmbiguousLine(String),
    #[error("the line {line:?} is from {format_name}, not a test id; {advice}")]
    UnsupportedTestFormat { line: String, format_name: &'static str, advice: &'static str },
    #[error("the JSON is not an array of strings, or of objects with one of the keys {0:?}")]
    UnsupportedJson(&'static [&'static str]),
    #[error("the JSON is invalid ({0})")]
    InvalidJson(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

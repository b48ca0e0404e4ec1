//! Why a table could not be read or written.

use std::io;
use std::path::{Path, PathBuf};

use polars::error::PolarsError;

use crate::container::ContainerError;
use crate::git::GitError;

/// A table that could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {}{cause}", path.display(), row.map_or_default(|row| format!("row {row}: ")))]
pub struct TableError {
    /// The file or directory.
    pub path: PathBuf,
    /// The line of a CSV file, or the row of a Parquet file, counted from 1.
    pub row: Option<usize>,
    /// What is wrong with it.
    pub cause: Box<TableErrorKind>,
}

impl TableError {
    pub(super) fn new(path: &Path, cause: impl Into<TableErrorKind>) -> Self {
        Self { path: path.to_owned(), row: None, cause: Box::new(cause.into()) }
    }

    pub(super) fn at_row(path: &Path, row: usize, cause: TableErrorKind) -> Self {
        Self { row: Some(row), ..Self::new(path, cause) }
    }
}

/// Why a table could not be read or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum TableErrorKind {
    #[error("there is no results.parquet or results.csv")]
    MissingResults,
    #[error("two files contain the {0} table; remove one")]
    DuplicateTable(&'static str),
    #[error("there is no header row")]
    MissingHeader,
    #[error(
        "there is no column `{name}`; the columns are {headers:?}, so name the right one with --column {name}=SOURCE"
    )]
    MissingColumn { name: &'static str, headers: Vec<String> },
    #[error("--column names the column {0:?}, which no table has")]
    MissingSource(String),
    #[error(
        "the columns {first:?} and {second:?} both mean `{name}`; rename one, or choose with --column {name}=SOURCE"
    )]
    DuplicateColumn { name: &'static str, first: String, second: String },
    #[error(
        "the row has {cell_count} cells and the header has {header_count}; put double quotes around a cell that contains the separator"
    )]
    ExtraCells { cell_count: usize, header_count: usize },
    #[error("a double quote is never closed")]
    UnclosedQuote,
    #[error("{0} is empty")]
    EmptyCell(&'static str),
    #[error("{name} is {text:?}; write {expected}")]
    InvalidCell { name: &'static str, text: String, expected: &'static str },
    #[error(
        "time is {0:?}, which may be day first or month first; pass --column time=SOURCE:dmy or :mdy"
    )]
    AmbiguousDate(String),
    #[error("the build {0:?} is not in the builds table")]
    UnknownBuild(String),
    #[error("the build {0:?} is listed twice")]
    DuplicateBuild(String),
    #[error("{name} differs between the rows of the build {build_id:?}")]
    InconsistentBuild { name: &'static str, build_id: String },
    #[error(
        "suite differs between the rows of the build {0:?}; pass --column classname=suite if it is part of the test's name, or --column suite=suite if each suite has a runner of its own"
    )]
    AmbiguousSuite(String),
    #[error(
        "the test {test_id:?} has several rows in the build {build_id:?}, and the unknown columns {headers:?} may tell them apart; map each with --column, such as classname=SOURCE, or pass --column ignore=SOURCE"
    )]
    AmbiguousRepeat { test_id: String, build_id: String, headers: Vec<String> },
    #[error(
        "cannot determine the position of the build {0:?}; give every build a seq, a time, a numeric id or a commit of this repository"
    )]
    UnknownOrder(String),
    #[error("the directory contains tables of another format; choose another directory")]
    MixedFormats,
    #[error("{0}; save it as CSV in UTF-8")]
    Encoding(io::Error),
    #[error(transparent)]
    Csv(#[from] csv::Error),
    #[error("{}", .0.to_string().lines().next().unwrap_or_default())]
    Polars(#[from] PolarsError),
    #[error(transparent)]
    Container(#[from] ContainerError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

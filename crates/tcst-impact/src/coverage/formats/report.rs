//! A parsed coverage report, in any format.

use std::ops::RangeInclusive;

use roaring::RoaringBitmap;

/// No source file is longer, and an unbounded range of lines could exhaust memory.
const MAX_LINE_NUMBER: u32 = 10_000_000;

/// Why a report could not be parsed.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum CoverageReportError {
    #[error("it is empty")]
    Empty,
    #[error(
        "it is not LCOV, Istanbul or coverage.py JSON, Cobertura, Clover or JaCoCo XML, or a Go profile"
    )]
    Unknown,
    #[error("it is truncated")]
    Truncated,
    #[error("line {0} cannot be parsed: {1}")]
    Line(usize, String),
    #[error("{0}")]
    Invalid(String),
}

/// What executed some lines, or read a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum HitContext {
    /// The report does not say.
    #[default]
    Unnamed,
    /// A test, or a file of tests.
    Test(String),
    /// No test: it happened while modules were loaded.
    Import,
}

/// What one context did with one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileHits {
    /// What executed the lines.
    pub context: HitContext,
    /// The file, as the report names it.
    pub path: String,
    /// The executed lines.
    pub executed: RoaringBitmap,
    /// Executable lines that were not executed. `executed` takes precedence.
    pub missed: RoaringBitmap,
    /// The context read the file as data, and the lines are ignored. With [`HitContext::Import`],
    /// the file is loaded for every test, as set-up files and configuration are.
    pub is_read: bool,
}

/// One report.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CoverageReport {
    /// Its files.
    pub hits: Vec<FileHits>,
    /// The directories that its relative paths may start from.
    pub roots: Vec<String>,
}

pub fn validate_line_range(
    first: u32,
    last: u32,
) -> Result<RangeInclusive<u32>, CoverageReportError> {
    match first.max(last) {
        line if line > MAX_LINE_NUMBER => Err(CoverageReportError::Invalid(format!(
            "line number {line} exceeds {MAX_LINE_NUMBER}"
        ))),
        // Tools attribute generated code to line 0.
        _ => Ok(first.max(1)..=last),
    }
}

/// Whether a hit count means that the line was executed. A negative count is a counter that
/// overflowed or was updated by several threads, so it does.
pub fn is_executed(hit_count: f64) -> bool {
    hit_count != 0.0
}

impl FileHits {
    /// No hits yet in the file at `path`.
    pub fn new(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    pub(crate) fn mark_lines(
        &mut self,
        first: u32,
        last: u32,
        was_executed: bool,
    ) -> Result<(), CoverageReportError> {
        let lines = if was_executed { &mut self.executed } else { &mut self.missed };
        lines.insert_range(validate_line_range(first, last)?);
        Ok(())
    }
}

/// The non-blank lines with their numbers, trimmed. Concatenated files contain byte-order marks.
pub fn enumerate_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    (1..)
        .zip(lines.map(|line| line.trim_start_matches('\u{feff}').trim()))
        .filter(|(_, line)| !line.is_empty())
}

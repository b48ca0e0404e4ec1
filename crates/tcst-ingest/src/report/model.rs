//! The contents of one report, whatever its format.

use tcst_core::TestResult;

/// The contents of one report.
#[derive(Debug, Default)]
pub struct Report {
    /// The name of its format.
    pub format_name: &'static str,
    /// One result per test case, in the report's order. Repeats are not merged yet.
    pub results: Vec<TestResult>,
    /// Whether the report shows that the run was stopped early.
    pub is_interrupted: bool,
    /// When the run started, in microseconds since the Unix epoch.
    pub time: Option<i64>,
    /// The commits that the report names. A Jenkins build has one per repository that it checked out.
    pub revisions: Vec<TestedRevision>,
    /// Whether the file describes a build, and has no results of its own.
    pub(crate) is_build_metadata: bool,
    /// Where two reports have the same test, the one with the lower rank counts.
    pub(crate) rank: usize,
    /// Set if the runner writes one file per attempt.
    pub(crate) attempt: Option<Attempt>,
    /// The Bazel target that the report belongs to.
    pub(crate) target: Option<String>,
    /// A hash of the file's bytes.
    pub(crate) digest: u128,
}

/// A commit that a report names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestedRevision {
    /// The commit's hash.
    pub commit: String,
    /// Its branch.
    pub branch: Option<String>,
}

/// Identifies a report as one attempt at a test or a target.
#[derive(Debug)]
pub(crate) struct Attempt {
    /// Equal for the attempts at the same test or target.
    pub(crate) key: String,
    /// Greater for a later attempt.
    pub(crate) sequence: i64,
}

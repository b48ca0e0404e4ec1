//! Why an archive cannot be imported. No build of it is imported then.

use std::io;
use std::path::PathBuf;

use crate::git::GitError;

/// Why an archive cannot be imported.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ArchiveError {
    #[error("cannot list {}: {cause}", path.display())]
    List { path: PathBuf, cause: io::Error },
    #[error(
        "the reports in {} have different tests, so they appear to be one build; add it with `tcst record`, or pass --layout '{{build}}/**' to make each entry a build",
        .0.display()
    )]
    SingleBuild(PathBuf),
    #[error(
        "cannot tell which build {path} belongs to, because it is beside builds such as {example}; remove it, or describe the builds' paths with --layout"
    )]
    StrayReport { path: String, example: String },
    #[error(
        "{first} and {second} have the same build id; pass --layout with {{branch}}, {{suite}} or {{variant}} for the part that differs, or with * to merge them"
    )]
    DuplicateBuild { first: String, second: String },
    #[error(
        "{first} and {second} have the same number and different tests, so they may be one build or two; describe their names with --layout, such as '{{build}}-*'"
    )]
    SplitBuild { first: String, second: String },
    #[error(
        "{first} and {second} ran the same tests {hours} hours apart, so they may be one build or two; say which part of the path is the {{build}} with --layout"
    )]
    RepeatedTests { first: String, second: String, hours: i64 },
    #[error("no report's path matches --layout {layout:?}; one path is {example:?}")]
    LayoutMismatch { layout: String, example: String },
    #[error("{path}: {{time}} is {text:?}, which is not a time such as 2026-03-01_14-30-00")]
    InvalidTime { path: String, text: String },
    #[error(
        "cannot determine the order of builds such as {first} and {second}: they have no build numbers, no distinct timestamps and no commits in the repository; run the import inside the tested repository, or pass --order name, or a --layout with {{time}}"
    )]
    UnknownOrder { first: String, second: String },
    #[error(
        "build numbers and timestamps disagree for {displaced_count} builds: {later} has a higher number than {earlier}, but ran before it; choose with --order name or --order time"
    )]
    ConflictingOrder { earlier: String, later: String, displaced_count: usize },
    #[error("cannot order by {order}: build {build_id} has none")]
    MissingOrderKey { order: &'static str, build_id: String },
    #[error(transparent)]
    Git(#[from] GitError),
}

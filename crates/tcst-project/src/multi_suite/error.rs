//! Why the suites of `tcst.toml` cannot run.

use std::io;
use std::path::PathBuf;

use tcst_core::display::format_duration;

use crate::run::RunSetupError;

/// Why the suites of `tcst.toml` cannot run.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum SuitesError {
    #[error("the suite {0} has no command; set `command` for it in tcst.toml")]
    MissingCommand(String),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("the plan {} lacks the suite {suite}; make it again with --save-plan", path.display())]
    UnplannedSuite { path: PathBuf, suite: String },
    #[error(
        "no suite can finish a test within the budget (the quickest takes {} with start-up); raise --budget",
        format_duration(*.0)
    )]
    NothingSelected(f64),
    #[error(transparent)]
    Run(#[from] RunSetupError),
}

impl SuitesError {
    pub(super) fn from_io(
        action: &'static str,
        path: impl Into<PathBuf>,
    ) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }
}

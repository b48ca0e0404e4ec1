//! The errors between tcst and a runner.

use std::io;
use std::path::{Path, PathBuf};

/// A runner that could not be started or understood.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum RunnerError {
    #[error("{0}")]
    Unsupported(String),
    #[error("{runner} {version} is too old: tcst needs {runner} {min_version} or later")]
    TooOld { runner: &'static str, version: String, min_version: &'static str },
    #[error("cannot start `{program}`: {cause}")]
    Start { program: String, cause: io::Error },
    #[error("cannot parse the runner's output: {0}")]
    Unreadable(String),
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot monitor the runner: {0}")]
    Monitor(#[from] io::Error),
    #[error("coverage run failed: {0}")]
    Coverage(String),
    #[error("the runner was stopped by the deadline or a signal")]
    Stopped,
}

impl RunnerError {
    /// Converts the error of an `action` on the file at `path`.
    pub fn for_file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |cause| Self::File { action, path, cause }
    }

    /// The runner's output cannot be parsed, because of `cause`.
    pub fn unreadable(cause: impl ToString) -> Self {
        Self::Unreadable(cause.to_string())
    }
}

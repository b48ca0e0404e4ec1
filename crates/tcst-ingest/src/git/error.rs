//! The errors of reading a repository.

use std::path::PathBuf;

/// Why git could not tell what changed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum GitError {
    #[error("{} is not in a git repository; list the changed files with --changed", .0.display())]
    NoRepository(PathBuf),
    #[error("{} is not a git repository", .0.display())]
    NotARepository(PathBuf),
    #[error("the repository {} has no working tree; give --head", .0.display())]
    NoWorkingTree(PathBuf),
    #[error(
        "the revision {0} is not in this clone; fetch it (`git fetch --unshallow`, or `fetch-depth: 0`), or give another with --base"
    )]
    MissingRevision(String),
    #[error(
        "{0} has no merge base with the head in this clone; fetch more history (`git fetch --unshallow`, or `fetch-depth: 0`)"
    )]
    NoMergeBase(String),
    #[error(
        "the shallow clone lacks the history that leads to the head; fetch more (`git fetch --unshallow`, or `fetch-depth: 0`)"
    )]
    Shallow,
    #[error("this clone has no default branch to compare with; fetch it, or give --base")]
    NoDefaultBranch,
    #[error(
        "CI does not name the commit before the push, and no earlier commit of this branch has a recorded build; record this build, or give --base"
    )]
    NoEarlierBuild,
    #[error("cannot start `git`: {0}")]
    ProgramUnavailable(std::io::Error),
    #[error("`git {subcommand}` failed: {message}")]
    ProgramFailed { subcommand: String, message: String },
    #[error("git: {}", .0.message())]
    Git(git2::Error),
}

impl From<git2::Error> for GitError {
    fn from(error: git2::Error) -> Self {
        Self::Git(error)
    }
}

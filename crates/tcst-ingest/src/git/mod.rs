//! What changed, according to git.
//!
//! libgit2 reads commits and trees, and finds merge bases and renames. The `git` program, where it is
//! installed, compares the working tree and fetches: it knows every index format, filter and
//! credential helper.

mod base;
mod builds;
mod diff;
mod error;
mod fetch;
mod files;
mod program;
mod remote;
mod renames;
mod repo;
mod status;

pub use base::{BaseHints, BaseRevision, BaseRule};
pub use builds::BuiltCommit;
pub use error::GitError;
pub use files::CommitFiles;
pub use git2::Oid;
pub use remote::is_conventional_default_branch;
pub use repo::Repo;
pub use status::{SubmoduleStatus, UncommittedFile, WorkingTreeStatus};

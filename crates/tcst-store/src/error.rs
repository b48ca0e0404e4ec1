//! The errors of a local store.

use std::io;
use std::path::{Path, PathBuf};

use tcst_core::BuildInfo;

/// The most build ids that a message lists.
const MAX_LISTED_BUILDS: usize = 5;

/// Why the store could not be read or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum StoreError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} is corrupt ({cause}); restore it from a copy, or move it out of the store", path.display())]
    Corrupt { path: PathBuf, cause: String },
    #[error("{} has format {version}, and this tcst reads up to {max_version}; upgrade tcst", path.display())]
    UnsupportedFormat { path: PathBuf, version: u32, max_version: u32 },
    #[error(
        "the history already has different values for build {}; nothing was imported; use `tcst import --replace` to overwrite them",
        format_build_ids(builds)
    )]
    Conflict { builds: Vec<BuildInfo> },
}

impl StoreError {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    pub(crate) fn corrupt(path: &Path, cause: impl ToString) -> Self {
        Self::Corrupt { path: path.to_owned(), cause: cause.to_string() }
    }
}

fn format_build_ids(builds: &[BuildInfo]) -> String {
    let ids: Vec<_> = builds.iter().take(MAX_LISTED_BUILDS).map(|build| &*build.id).collect();
    match builds.len() - ids.len() {
        0 => ids.join(", "),
        unlisted_count => format!("{} and {unlisted_count} more", ids.join(", ")),
    }
}

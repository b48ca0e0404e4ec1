//! The errors of a remote.

use std::io;

use crate::error::StoreError;

/// Why a remote could not be read or written. No message contains credentials.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum RemoteError {
    #[error("the request timed out")]
    Timeout,
    #[error("access was refused: {0}")]
    Denied(String),
    #[error("{0}")]
    Transport(String),
    #[error("the object {name} is skipped: {cause}")]
    UnreadableObject { name: String, cause: String },
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<io::Error> for RemoteError {
    fn from(error: io::Error) -> Self {
        Self::Transport(error.to_string())
    }
}

//! The errors of finding a change across repositories.

use std::path::PathBuf;

use crate::git::GitError;

/// Why a change across repositories could not be determined.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ManifestError {
    #[error("the manifest {file}: {fault}")]
    Invalid { file: String, fault: ManifestFault },
    #[error("there is no clone of the project {name} in {}", directory.display())]
    MissingRepository { name: String, directory: PathBuf },
    #[error("the clone of {name} lacks the revision {revision}; fetch it")]
    MissingRevision { name: String, revision: String },
    #[error("no repository has {reference}; fetch it{}", format_missing_clones(.missing_clones))]
    MissingRef { reference: String, missing_clones: Vec<String> },
    #[error(
        "no project has moved from the manifest, and no Gerrit variable names a change; give a revision of the manifest with --base, or use --changed"
    )]
    NoChange,
    #[error(transparent)]
    Git(#[from] GitError),
}

/// What is wrong with one manifest file.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ManifestFault {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error(transparent)]
    Xml(#[from] roxmltree::Error),
    #[error("it is missing at {0}")]
    MissingAtCommit(git2::Oid),
    #[error("its root is <{0}>, not <manifest>")]
    UnexpectedRoot(String),
    #[error("its includes nest too deeply, or include each other")]
    IncludeCycle,
    #[error("its projects nest too deeply")]
    ProjectsTooDeep,
    #[error("<submanifest> is not supported")]
    Submanifest,
    #[error("a <{0}> has no name")]
    MissingName(String),
    #[error("a <{0}> has neither name nor path")]
    MissingNameAndPath(String),
    #[error("the project {0} has no revision")]
    MissingProjectRevision(String),
    #[error("the project {name} at {path} leads out of the workspace")]
    OutsideWorkspace { name: String, path: String },
    #[error("two projects have the path {0}")]
    DuplicatePath(String),
    #[error("<{tag}> names {name}, which is not a project")]
    UnknownProject { tag: String, name: String },
}

fn format_missing_clones(names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    format!(", or add the missing clones of {}", names.join(", "))
}

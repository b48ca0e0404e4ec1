//! Opening a repository, and naming its commits.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use git2::{Commit, ErrorCode, Oid, Repository};

use super::error::GitError;
use super::program::{GitProgram, split_entries};

/// Guards libgit2's global options, which it reads whenever it opens a repository.
static OPEN_LOCK: LazyLock<Mutex<()>> = LazyLock::new(|| {
    // SAFETY: this runs before any repository is opened. The extension only says that objects may be
    // absent, which is reported as for any missing object.
    unsafe { git2::opts::set_extensions(&["partialclone"]) }.expect("the name has no zero byte");
    Mutex::new(())
});

/// Calls `open`, and lets git decide whether to trust a repository of another user: libgit2 reads
/// `safe.directory` from fewer sources.
fn open_trusted(
    path: &Path,
    open: impl Fn(&Path) -> Result<Repository, git2::Error>,
) -> Result<Repository, git2::Error> {
    let _guard = OPEN_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let is_trusted_by_git = || {
        let directory =
            path.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(Path::new("."));
        GitProgram { directory, git_directory: None }.run(&["rev-parse", "--git-dir"]).is_ok()
    };
    match open(path) {
        Err(error) if error.code() == ErrorCode::Owner && is_trusted_by_git() => {
            // SAFETY: `OPEN_LOCK` is held, so no other thread reads the option.
            unsafe { git2::opts::set_verify_owner_validation(false) }?;
            let repository = open(path);
            // SAFETY: as above.
            unsafe { git2::opts::set_verify_owner_validation(true) }?;
            repository
        }
        result => result,
    }
}

/// An open git repository.
pub struct Repo(pub(crate) Repository);

impl Repo {
    /// Opens the repository that contains `path`.
    pub fn discover(path: &Path) -> Result<Self, GitError> {
        open_trusted(path, |path| Repository::discover(path)).map(Self).map_err(|error| match error
            .code()
        {
            ErrorCode::NotFound => GitError::NoRepository(path.to_owned()),
            _ => error.into(),
        })
    }

    /// Opens the repository at exactly `directory`, which may be bare.
    pub fn open(directory: &Path) -> Result<Self, GitError> {
        open_trusted(directory, |path| Repository::open(path)).map(Self).map_err(
            |error| match error.code() {
                ErrorCode::Owner => error.into(),
                _ => GitError::NotARepository(directory.to_owned()),
            },
        )
    }

    /// Opens the submodule at `path`: its checkout, else its git directory.
    pub(crate) fn open_submodule(&self, path: &str) -> Option<Self> {
        let checkout = self.0.workdir().map(|root| root.join(path));
        let mut candidates = checkout.into_iter().chain([self.0.path().join("modules").join(path)]);
        candidates.find_map(|directory| Self::open(&directory).ok())
    }

    /// The `git` program, set up for this repository.
    pub(super) fn create_program(&self) -> GitProgram<'_> {
        match self.0.workdir() {
            Some(root) => GitProgram { directory: root, git_directory: Some(self.0.path()) },
            None => GitProgram { directory: self.0.path(), git_directory: None },
        }
    }

    /// The working tree's root. A bare repository has none.
    pub fn root(&self) -> Option<PathBuf> {
        self.0.workdir().map(|root| root.components().collect())
    }

    /// The id of the commit that `revision` names.
    pub fn resolve_commit(&self, revision: &str) -> Result<Oid, GitError> {
        Ok(self.find_commit(revision)?.id())
    }

    /// The id of the tree of the commit that `revision` names.
    pub fn get_tree_id(&self, revision: &str) -> Result<Oid, GitError> {
        Ok(self.find_commit(revision)?.tree_id())
    }

    pub(crate) fn find_commit(&self, revision: &str) -> Result<Commit<'_>, GitError> {
        let commit = self.0.revparse_single(revision).and_then(|object| object.peel_to_commit());
        commit.map_err(|_| GitError::MissingRevision(revision.to_owned()))
    }

    /// The branch that is checked out.
    pub fn get_current_branch(&self) -> Option<String> {
        let head = self.0.head().ok().filter(|head| head.is_branch())?;
        head.shorthand().ok().map(str::to_owned)
    }

    /// The first parent: `None` for a root commit, and an error at the boundary of a shallow clone.
    pub fn get_first_parent(&self, commit: Oid) -> Result<Option<Oid>, GitError> {
        let commit = self.0.find_commit(commit)?;
        match commit.parent_ids().next() {
            None if commit.header_field_bytes("parent").is_ok() => Err(GitError::Shallow),
            parent => Ok(parent),
        }
    }

    /// Every path in the index.
    pub fn list_tracked_files(&self) -> Result<Vec<String>, GitError> {
        let decode = |path: &[u8]| String::from_utf8_lossy(path).into_owned();
        match self.create_program().run(&["ls-files", "-z"]) {
            Err(GitError::ProgramUnavailable(_)) => {
                Ok(self.0.index()?.iter().map(|entry| decode(&entry.path)).collect())
            }
            output => Ok(split_entries(&output?).map(decode).collect()),
        }
    }
}

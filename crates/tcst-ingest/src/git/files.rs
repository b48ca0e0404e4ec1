//! Reads the files of a commit.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use git2::{Oid, Repository, Tree, TreeEntry};

use super::error::GitError;
use super::repo::Repo;

/// The files of a commit. libgit2 caches only small trees, and would inflate a large one for each file.
pub struct CommitFiles<'a> {
    repository: &'a Repository,
    root: Tree<'a>,
    directories: RefCell<HashMap<String, Tree<'a>>>,
}

/// A submodule as a commit of its superproject records it.
pub(crate) struct Submodule {
    pub(crate) path: String,
    pub(crate) url: String,
    pub(crate) commit: Oid,
}

impl Repo {
    /// The files at `commit`.
    pub fn get_commit_files(&self, commit: Oid) -> Result<CommitFiles<'_>, GitError> {
        let root = self.0.find_commit(commit)?.tree()?;
        Ok(CommitFiles { repository: &self.0, root, directories: RefCell::default() })
    }

    /// The contents of `path` at `commit`.
    pub fn read_file(&self, commit: Oid, path: &str) -> Result<Vec<u8>, GitError> {
        self.get_commit_files(commit)?.read_file(path)
    }

    /// The submodules at `commit`.
    pub(crate) fn list_submodules(&self, commit: Oid) -> Result<Vec<Submodule>, GitError> {
        let files = self.get_commit_files(commit)?;
        let Ok(text) = files.read_file(".gitmodules") else { return Ok(Vec::new()) };
        let config = git2::Config::create_from_str(&String::from_utf8_lossy(&text))?;
        let mut submodules = Vec::new();
        config.entries(Some(r"^submodule\..*\.path$"))?.for_each(|entry| {
            let read_submodule = || {
                let path = entry.value().ok()?.to_owned();
                let section = entry.name().ok()?.strip_suffix("path")?;
                let url = config.get_string(&format!("{section}url")).unwrap_or(path.clone());
                Some(Submodule { commit: files.find_entry(&path).ok()?.id(), path, url })
            };
            submodules.extend(read_submodule());
        })?;
        Ok(submodules)
    }
}

impl CommitFiles<'_> {
    pub(super) fn find_entry(&self, path: &str) -> Result<TreeEntry<'static>, git2::Error> {
        let Some((directory, name)) = path.rsplit_once('/') else {
            return self.root.get_path(Path::new(path));
        };
        let mut directories = self.directories.borrow_mut();
        let tree = match directories.entry(directory.to_owned()) {
            Entry::Occupied(cached) => cached.into_mut(),
            Entry::Vacant(slot) => {
                let tree_id = self.root.get_path(Path::new(directory))?.id();
                slot.insert(self.repository.find_tree(tree_id)?)
            }
        };
        tree.get_path(Path::new(name))
    }

    /// The contents of `path`.
    pub fn read_file(&self, path: &str) -> Result<Vec<u8>, GitError> {
        Ok(self.repository.find_blob(self.find_entry(path)?.id())?.content().to_owned())
    }
}

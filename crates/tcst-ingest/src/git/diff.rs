//! The files that differ between two commits, or between a commit and the working tree.

use std::collections::BTreeMap;

use foldhash::HashSet;
use git2::{FileMode, ObjectType, Oid, Tree, TreeEntry};
use tcst_core::{Change, ChangedFile};

use super::error::GitError;
use super::renames::FileContents;
use super::repo::Repo;
use super::status::WorkingTreeStatus;

/// What a path holds on one side of a comparison.
#[derive(Clone, Copy)]
enum PathContents<'a> {
    Blob(Oid),
    Submodule(Oid),
    OnDisk(&'a std::path::Path),
}

impl PathContents<'_> {
    /// `None` for a directory.
    fn from_entry(entry: &TreeEntry) -> Option<Self> {
        match entry.kind() {
            Some(ObjectType::Tree) => None,
            _ if entry.filemode() == i32::from(FileMode::Commit) => {
                Some(Self::Submodule(entry.id()))
            }
            _ => Some(Self::Blob(entry.id())),
        }
    }

    fn get_submodule_commit(self) -> Option<Oid> {
        if let Self::Submodule(commit) = self { Some(commit) } else { None }
    }
}

/// The old and new contents of each path that differs.
type Differences<'a> = BTreeMap<String, [Option<PathContents<'a>>; 2]>;

impl Repo {
    /// Adds the files below `directory` that differ. libgit2's own diff reads every subtree of both
    /// sides, whereas equal ids show at once that a subtree has not changed.
    fn compare_trees(
        &self,
        trees: [Option<Oid>; 2],
        directory: &str,
        differences: &mut Differences,
    ) -> Result<(), git2::Error> {
        let load_tree = |id: Option<Oid>| id.map(|id| self.0.find_tree(id)).transpose();
        let (old_tree, new_tree) = (load_tree(trees[0])?, load_tree(trees[1])?);
        fn find_entry<'a>(tree: &'a Option<Tree>, other: &TreeEntry) -> Option<TreeEntry<'a>> {
            tree.as_ref()?.get_name_bytes(other.name_bytes())
        }
        let removed =
            old_tree.iter().flatten().filter(|entry| find_entry(&new_tree, entry).is_none());
        let removed = removed.map(|entry| [Some(entry), None]);
        let present =
            new_tree.iter().flatten().map(|entry| [find_entry(&old_tree, &entry), Some(entry)]);
        for sides in removed.chain(present) {
            let [old_key, new_key] = sides
                .each_ref()
                .map(|side| side.as_ref().map(|entry| (entry.id(), entry.filemode())));
            let Some(entry) = sides.iter().flatten().next().filter(|_| old_key != new_key) else {
                continue;
            };
            let path = format!("{directory}{}", String::from_utf8_lossy(entry.name_bytes()));
            let subtrees = sides.each_ref().map(|side| {
                side.as_ref()
                    .filter(|entry| entry.kind() == Some(ObjectType::Tree))
                    .map(TreeEntry::id)
            });
            if subtrees.iter().any(Option::is_some) {
                self.compare_trees(subtrees, &format!("{path}/"), differences)?;
            }
            let contents = sides.each_ref().map(|side| PathContents::from_entry(side.as_ref()?));
            if contents.iter().any(Option::is_some) {
                differences.insert(path, contents);
            }
        }
        Ok(())
    }

    fn compare_commits(
        &self,
        base: Option<Oid>,
        head: Option<Oid>,
    ) -> Result<Differences<'static>, GitError> {
        let get_tree = |commit: Option<Oid>| {
            commit
                .map(|commit| self.0.find_commit(commit).map(|commit| commit.tree_id()))
                .transpose()
        };
        let (trees, mut differences) = ([get_tree(base)?, get_tree(head)?], Differences::new());
        if let Err(error) = self.compare_trees(trees, "", &mut differences) {
            // A partial clone may lack trees.
            let (base, head) = base.zip(head).ok_or(error)?;
            self.fetch_changed_objects(base, head);
            self.compare_trees(trees, "", &mut differences)?;
        }
        Ok(differences)
    }

    /// Names the files inside submodules, and pairs renamed files.
    fn create_change(&self, mut differences: Differences) -> Result<Change, GitError> {
        let mut files = Vec::new();
        differences.retain(|path, [old, new]| {
            let Some(head) = new.and_then(PathContents::get_submodule_commit) else { return true };
            let base = old.and_then(PathContents::get_submodule_commit);
            let inner = self.open_submodule(path);
            // Without a clone of the submodule, its own path is all that can be named.
            let change = inner.and_then(|inner| inner.get_changed_files(base, Some(head)).ok());
            files.extend(change.iter().flat_map(|change| change.prefixed_with(path)));
            change.is_none()
        });
        let (mut deleted, mut added) = (Vec::new(), Vec::new());
        for (path, sides) in &differences {
            match *sides {
                [Some(PathContents::Blob(blob)), None] => deleted.push((&**path, blob)),
                [None, Some(PathContents::Blob(blob))] => {
                    added.push((&**path, FileContents::Blob(blob)))
                }
                [None, Some(PathContents::OnDisk(location))] => {
                    added.push((&**path, FileContents::OnDisk(location)));
                }
                _ => {}
            }
        }
        let renames = self.find_renames(&deleted, &added).unwrap_or_default();
        let old_paths: HashSet<_> = renames.values().collect();
        let paths = differences.keys().filter(|path| !old_paths.contains(path));
        files.extend(
            paths.map(|path| ChangedFile {
                path: path.clone(),
                old_path: renames.get(path).cloned(),
            }),
        );
        Ok(files.into_iter().collect())
    }

    /// What changed from `base` (the empty tree for `None`) to `head`, inside submodules too.
    /// Without a `head`, to the working tree with its untracked files.
    pub fn get_changed_files(
        &self,
        base: Option<Oid>,
        head: Option<Oid>,
    ) -> Result<Change, GitError> {
        match head {
            Some(_) => self.create_change(self.compare_commits(base, head)?),
            None => self.get_working_tree_change(base, &self.get_status()?),
        }
    }

    /// What changed from `base` (the empty tree for `None`) to the working tree that `status` describes.
    pub fn get_working_tree_change(
        &self,
        base: Option<Oid>,
        status: &WorkingTreeStatus,
    ) -> Result<Change, GitError> {
        let mut differences: Differences = self.compare_commits(base, status.head)?;
        let base_files = base.map(|base| self.get_commit_files(base)).transpose()?;
        let get_old_contents =
            |path| PathContents::from_entry(&base_files.as_ref()?.find_entry(path).ok()?);
        for file in &status.files {
            let exists = file.location.symlink_metadata().is_ok();
            match [
                get_old_contents(&file.path),
                exists.then_some(PathContents::OnDisk(&file.location)),
            ] {
                // A path that is not UTF-8 cannot be looked up, so it stays changed.
                [None, None] if !file.path.contains(char::REPLACEMENT_CHARACTER) => {
                    differences.remove(&file.path)
                }
                sides => differences.insert(file.path.clone(), sides),
            };
        }
        let mut files = Vec::new();
        for (path, submodule) in &status.submodules {
            differences.remove(path);
            let inner_base = get_old_contents(path).and_then(PathContents::get_submodule_commit);
            let inner = self.open_submodule(path);
            match inner
                .and_then(|inner| inner.get_working_tree_change(inner_base, &submodule.status).ok())
            {
                Some(change) => files.extend(change.prefixed_with(path)),
                None => files.push(ChangedFile::new(path)),
            }
        }
        files.extend_from_slice(self.create_change(differences)?.files());
        Ok(files.into_iter().collect())
    }
}

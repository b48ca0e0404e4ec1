//! The files of a working tree that differ from its `HEAD`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use git2::{Oid, Status, StatusOptions};
use tcst_core::normalize_path;

use super::error::GitError;
use super::program::{GitProgram, split_entries};
use super::repo::Repo;

/// More paths might exceed the length of a command line.
const MAX_PATHSPECS: usize = 100;

/// A file that was edited, added or deleted since `HEAD`, and that git does not ignore.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UncommittedFile {
    /// Its path as git names it. Bytes that are not UTF-8 are replaced.
    pub path: String,
    /// Its absolute path, with no byte replaced.
    pub location: PathBuf,
    /// Whether `HEAD` or the index has it.
    pub is_tracked: bool,
}

/// How a working tree differs from its `HEAD`.
#[derive(Clone, Debug, Default)]
pub struct WorkingTreeStatus {
    /// The commit of `HEAD`, unless there is none yet.
    pub head: Option<Oid>,
    /// The tree of that commit.
    pub head_tree: Option<Oid>,
    /// The uncommitted files outside submodules, sorted by path.
    pub files: Vec<UncommittedFile>,
    /// The submodules that have uncommitted files or another commit than `HEAD` pins, by path.
    pub submodules: BTreeMap<String, SubmoduleStatus>,
}

/// How a submodule's checkout differs from what its superproject pins.
#[derive(Clone, Debug)]
pub struct SubmoduleStatus {
    /// Whether its `HEAD` is not the pinned commit.
    pub has_moved: bool,
    /// Its own working tree.
    pub status: WorkingTreeStatus,
}

/// Receives a working tree's path prefix, its head's tree and its uncommitted files.
pub type WorkingTreeVisitor<'a> = dyn FnMut(&str, Option<Oid>, &[UncommittedFile]) + 'a;

impl WorkingTreeStatus {
    /// Whether a tracked file differs, in a submodule too.
    pub fn has_tracked_edits(&self) -> bool {
        self.files.iter().any(|file| file.is_tracked)
            || self
                .submodules
                .values()
                .any(|inner| inner.has_moved || inner.status.has_tracked_edits())
    }

    /// Removes the untracked files for which `is_kept` is false, in submodules too.
    pub fn retain_untracked(&mut self, is_kept: &dyn Fn(&UncommittedFile) -> bool) {
        self.files.retain(|file| file.is_tracked || is_kept(file));
        self.submodules.values_mut().for_each(|inner| inner.status.retain_untracked(is_kept));
    }

    /// Calls `visit` with the path below `prefix` of this working tree and of each submodule's, its
    /// tree unless the superproject's tree implies that, and its uncommitted files.
    pub fn visit_working_trees(&self, prefix: &str, visit: &mut WorkingTreeVisitor<'_>) {
        visit(prefix, self.head_tree, &self.files);
        for (path, inner) in &self.submodules {
            let inner_prefix = normalize_path(&format!("./{prefix}/{path}"));
            inner.status.visit_working_trees(&inner_prefix, &mut |prefix, tree, files| {
                visit(prefix, tree.filter(|_| inner.has_moved || prefix != inner_prefix), files);
            });
        }
    }
}

/// Each path's bytes, and whether it is tracked.
type StatusEntries = BTreeMap<Vec<u8>, bool>;

fn join_path_bytes(root: &Path, path: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return root.join(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path));
    #[cfg(not(unix))]
    return root.join(&*String::from_utf8_lossy(path));
}

fn run_status(program: &GitProgram, untracked_option: &str) -> Result<StatusEntries, GitError> {
    let output = program.run(&[
        "status",
        "-z",
        "--no-renames",
        "--ignore-submodules=none",
        untracked_option,
    ])?;
    // Two status letters and a space precede each path. A path that is listed twice is tracked first.
    let entries = split_entries(&output).rev();
    Ok(entries.filter_map(|entry| Some((entry.get(3..)?.to_owned(), entry[0] != b'?'))).collect())
}

/// The untracked files, at least those in `directories`. An empty list means the whole working tree.
fn list_untracked_files(
    program: &GitProgram,
    directories: &[Vec<u8>],
) -> Result<StatusEntries, GitError> {
    let to_pathspec = |path: &Vec<u8>| Some(format!(":(literal){}", str::from_utf8(path).ok()?));
    let pathspecs: Option<Vec<_>> = directories.iter().map(to_pathspec).collect();
    let pathspecs =
        pathspecs.filter(|pathspecs| pathspecs.len() <= MAX_PATHSPECS).unwrap_or_default();
    let mut arguments = vec!["ls-files", "-z", "--others", "--exclude-standard", "--"];
    arguments.extend(pathspecs.iter().map(String::as_str));
    Ok(split_entries(&program.run(&arguments)?).map(|path| (path.to_owned(), false)).collect())
}

impl Repo {
    /// Whether `git status` remembers the untracked files of each directory, which `git ls-files` cannot use.
    fn has_untracked_cache(&self) -> bool {
        self.0.config().is_ok_and(|config| {
            config.get_bool("core.untrackedCache").or_else(|_| config.get_bool("feature.manyFiles"))
                == Ok(true)
        })
    }

    fn read_status_with_program(&self) -> Result<StatusEntries, GitError> {
        let program = self.create_program();
        if self.has_untracked_cache() {
            let mut entries = run_status(&program, "--untracked-files=normal")?;
            let directories: Vec<_> = entries
                .extract_if(.., |path, _| path.ends_with(b"/"))
                .map(|(path, _)| path)
                .collect();
            if !directories.is_empty() {
                entries = list_untracked_files(&program, &directories)?
                    .into_iter()
                    .chain(entries)
                    .collect();
            }
            return Ok(entries);
        }
        // `git status` looks for edits and then for untracked files. Two processes do both at once.
        std::thread::scope(|scope| {
            let untracked = scope.spawn(|| list_untracked_files(&program, &[]));
            let tracked = run_status(&program, "--untracked-files=no")?;
            let mut entries = untracked.join().expect("running a command does not panic")?;
            entries.extend(tracked);
            Ok(entries)
        })
    }

    fn read_status_with_library(&self) -> Result<StatusEntries, GitError> {
        let mut options = StatusOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true).update_index(false);
        let statuses = self.0.statuses(Some(&mut options))?;
        let entries = statuses.iter();
        Ok(entries
            .map(|entry| (entry.path_bytes().to_owned(), entry.status() != Status::WT_NEW))
            .collect())
    }

    /// How the working tree differs from `HEAD`.
    pub fn get_status(&self) -> Result<WorkingTreeStatus, GitError> {
        let root = self.root().ok_or_else(|| GitError::NoWorkingTree(self.0.path().to_owned()))?;
        let entries = match self.read_status_with_program() {
            Err(GitError::ProgramUnavailable(_)) => self.read_status_with_library(),
            entries => entries,
        }?;
        let head = self.find_commit("HEAD").ok();
        let head_files = head.as_ref().map(|head| self.get_commit_files(head.id())).transpose()?;
        let mut status = WorkingTreeStatus {
            head: head.as_ref().map(git2::Commit::id),
            head_tree: head.as_ref().map(git2::Commit::tree_id),
            ..WorkingTreeStatus::default()
        };
        for (path_bytes, is_tracked) in entries {
            let location = join_path_bytes(&root, &path_bytes);
            let path = String::from_utf8_lossy(&path_bytes).trim_suffix("/").to_owned();
            if is_tracked && location.join(".git").exists() {
                let inner = Self::open(&location)?.get_status()?;
                let pinned = head_files.as_ref().and_then(|files| files.find_entry(&path).ok());
                let has_moved = inner.head != pinned.map(|entry| entry.id());
                status.submodules.insert(path, SubmoduleStatus { has_moved, status: inner });
            } else {
                status.files.push(UncommittedFile { path, location, is_tracked });
            }
        }
        Ok(status)
    }
}

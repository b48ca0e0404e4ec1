//! A digest of the files under test, so that a result is trusted only for the content that it ran on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use foldhash::HashSet;
use rayon::prelude::*;
use tcst_core::normalize_path;
use tcst_ingest::git::{Oid, UncommittedFile, WorkingTreeStatus};
use tcst_ingest::manifest::Checkout;
use walkdir::{DirEntry, WalkDir};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::outputs::{OutputFilter, is_cache_directory};
use crate::project::Project;

/// A larger file is identified by its size and modification time.
const MAX_HASHED_BYTES: u64 = 32 << 20;
/// Outside git, a directory with more files has no digest.
const MAX_WALKED_FILES: usize = 50_000;

/// The committed trees of a project's repositories, and the files that differ from them.
#[derive(Clone, Default)]
pub(super) struct ContentListing {
    /// By the repository's path.
    trees: BTreeMap<String, Oid>,
    /// By the path from the project's root.
    files: BTreeMap<String, UncommittedFile>,
}

impl ContentListing {
    /// `statuses` pairs each repository's path with its status.
    pub(super) fn from_statuses<'a>(
        statuses: impl IntoIterator<Item = (&'a str, &'a WorkingTreeStatus)>,
    ) -> Self {
        let mut listing = Self::default();
        for (repository_path, status) in statuses {
            status.visit_working_trees(repository_path, &mut |prefix, tree, files| {
                listing.trees.extend(tree.map(|tree| (prefix.to_owned(), tree)));
                let get_path =
                    |file: &UncommittedFile| normalize_path(&format!("./{prefix}/{}", file.path));
                listing.files.extend(files.iter().map(|file| (get_path(file), file.clone())));
            });
        }
        listing
    }

    pub(super) fn from_checkouts(checkouts: &[Checkout]) -> Self {
        Self::from_statuses(
            checkouts
                .iter()
                .filter_map(|checkout| Some((&*checkout.path, checkout.status.as_ref()?))),
        )
    }

    /// Outside git, every file is treated as untracked.
    fn from_directory(root: &Path) -> Option<Self> {
        let is_generated_directory = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let has_marker = |marker: &&str| entry.path().join(marker).exists();
            entry.file_type().is_dir()
                && (is_cache_directory(&name)
                    || [".git", ".hg", ".svn", ".jj"].contains(&&*name)
                    || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(has_marker))
        };
        let entries = WalkDir::new(root).min_depth(1).into_iter();
        let mut listing = Self::default();
        for entry in entries.filter_entry(|entry| !is_generated_directory(entry)).flatten() {
            if !entry.file_type().is_dir() {
                let path = normalize_path(&entry.path().strip_prefix(root).ok()?.to_string_lossy());
                let location = entry.into_path();
                listing
                    .files
                    .insert(path.clone(), UncommittedFile { path, location, is_tracked: false });
            }
            if listing.files.len() > MAX_WALKED_FILES {
                return None;
            }
        }
        Some(listing)
    }

    pub(super) fn read(project: &Project) -> Option<Self> {
        if let Some(workspace) = &project.workspace {
            return Some(Self::from_checkouts(&workspace.list_checkouts(true).ok()?));
        }
        match &project.repo {
            Ok(repo) => Some(Self::from_statuses([("", &repo.get_status().ok()?)])),
            Err(_) => Self::from_directory(&project.root),
        }
    }
}

/// Describes what is at `location` in a text that changes whenever that does.
fn describe_file(location: &Path) -> io::Result<String> {
    let metadata = location.symlink_metadata()?;
    if metadata.is_symlink() {
        return Ok(format!("link to {}", fs::read_link(location)?.display()));
    }
    if !metadata.is_file() {
        return Ok("not a regular file".to_owned());
    }
    if metadata.len() > MAX_HASHED_BYTES {
        return Ok(format!("{} bytes at {:?}", metadata.len(), metadata.modified()?));
    }
    #[cfg(unix)]
    let is_executable = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0;
    #[cfg(not(unix))]
    let is_executable = false;
    Ok(format!("{:032x} {is_executable}", xxh3_128(&fs::read(location)?)))
}

/// The content under test at the start of a run.
pub struct ContentSnapshot {
    /// Equal for two runs only if they test the same tracked and untracked files. Ignored files and
    /// the outputs of runs are excluded.
    pub digest: String,
    /// The uncommitted files that the digest covers.
    input_paths: HashSet<String>,
    declared_outputs: Vec<PathBuf>,
}

impl ContentSnapshot {
    pub(super) fn new(
        project: &Project,
        mut listing: ContentListing,
        declared_outputs: &[PathBuf],
    ) -> Self {
        let filter = OutputFilter::new(project, declared_outputs);
        listing.files.retain(|path, file| {
            !filter.is_own_file(path) && (file.is_tracked || !filter.is_untracked_output(path))
        });
        let describe = |(path, file): (&String, &UncommittedFile)| {
            let description =
                describe_file(&file.location).unwrap_or_else(|error| format!("{:?}", error.kind()));
            format!("{path}\0{description}\0")
        };
        let file_entries: Vec<_> = listing.files.par_iter().map(describe).collect();
        let tree_entries = listing.trees.iter().map(|(path, tree)| format!("{path}/\0{tree}\0"));
        let mut hasher = Xxh3::new();
        tree_entries.chain(file_entries).for_each(|entry| hasher.update(entry.as_bytes()));
        Self {
            digest: format!("{:032x}", hasher.digest128()),
            input_paths: listing.files.into_keys().collect(),
            declared_outputs: declared_outputs.to_vec(),
        }
    }

    /// Call this after the run. It remembers the untracked files that the run created, so that they do
    /// not alter later digests and changes unless somebody edits them.
    pub fn record_outputs(&self, project: &Project) {
        let Some(listing) = ContentListing::read(project) else { return };
        let created_paths = listing
            .files
            .into_iter()
            .filter(|(path, file)| !file.is_tracked && !self.input_paths.contains(path))
            .map(|(path, _)| path);
        OutputFilter::new(project, &self.declared_outputs).save_run_outputs(created_paths);
    }
}

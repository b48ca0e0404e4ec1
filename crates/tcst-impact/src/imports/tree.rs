//! The files of a project, and the nodes of its import graph. Paths are relative to its root.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use tcst_core::normalize_path;
use walkdir::{DirEntry, WalkDir};

/// Directories of installed or built files, which are not searched.
const IGNORED_DIRECTORIES: [&str; 3] = ["node_modules", "target", "vendor"];

/// Where the project's files are.
#[derive(Clone, Copy)]
pub struct Checkout<'a> {
    /// The repository's root.
    pub root: &'a Path,
    /// The directory that the tests are run from, relative to `root`.
    pub working_directory: &'a str,
    /// The file that caches parsed imports, if any.
    pub cache_path: Option<&'a Path>,
}

/// Something that can be imported, or that tests belong to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    File(String),
    /// A third-party package, by its name.
    ExternalPackage(String),
    /// The non-test files of the Go package in a directory.
    GoPackage(String),
    /// All files of the Go package in a directory.
    GoTests(String),
    /// The sources and dependencies of the crate in a directory.
    Crate(String),
    /// The same, with its tests and development dependencies.
    CrateTests(String),
}

/// What one node imports.
#[derive(Default)]
pub struct Dependencies {
    pub nodes: Vec<Node>,
    /// It may also load code that `nodes` lacks: by a computed name, or in a child process.
    pub is_incomplete: bool,
}

pub fn get_parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

pub fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The directories that contain `path`, innermost first. The last is the root, `""`.
pub fn iter_ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end]).chain([""])
}

pub fn join_path(directory: &str, path: &str) -> String {
    match path.split_once('/').unwrap_or((path, "")) {
        ("..", rest) => join_path(get_parent(directory), rest),
        _ => normalize_path(&format!("./{directory}/{path}")),
    }
}

/// The files on disk, and the changed ones, which count as present even if they were deleted.
pub struct SourceTree<'a> {
    pub root: PathBuf,
    pub working_directory: &'a str,
    pub changed_paths: HashSet<&'a str>,
}

impl<'a> SourceTree<'a> {
    pub fn new(checkout: Checkout<'a>, changed_paths: impl Iterator<Item = &'a str>) -> Self {
        Self {
            root: checkout.root.canonicalize().unwrap_or_else(|_| checkout.root.to_owned()),
            working_directory: checkout.working_directory,
            changed_paths: changed_paths.collect(),
        }
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.changed_paths.contains(path) || self.root.join(path).is_file()
    }

    pub fn has_directory(&self, path: &str) -> bool {
        self.root.join(path).is_dir() || self.iter_changed_paths(path).next().is_some()
    }

    pub fn read_text(&self, path: &str) -> Option<String> {
        fs::read(self.root.join(path)).ok().map(String::from_utf8_lossy_owned)
    }

    /// `path` relative to the root, if it is inside it.
    pub fn to_relative_path(&self, path: &Path) -> Option<String> {
        Some(normalize_path(&path.strip_prefix(&self.root).ok()?.to_string_lossy()))
    }

    fn iter_changed_paths(&self, directory: &str) -> impl Iterator<Item = &'a str> {
        let paths = self.changed_paths.iter().copied();
        paths.filter(move |path| iter_ancestors(path).any(|ancestor| ancestor == directory))
    }

    /// The files at most `max_depth` levels under `directory`, sorted.
    pub fn list_files(&self, directory: &str, max_depth: usize) -> Vec<String> {
        let is_searched = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !(name.starts_with('.') || IGNORED_DIRECTORIES.contains(&&*name))
        };
        let walker = WalkDir::new(self.root.join(directory)).max_depth(max_depth).into_iter();
        let files =
            walker.filter_entry(is_searched).flatten().filter(|entry| !entry.file_type().is_dir());
        let mut paths: Vec<_> =
            files.filter_map(|entry| self.to_relative_path(entry.path())).collect();
        let is_within_depth = |path: &&str| {
            iter_ancestors(path).take(max_depth).any(|ancestor| ancestor == directory)
        };
        paths.extend(self.iter_changed_paths(directory).filter(is_within_depth).map(str::to_owned));
        paths.sort();
        paths.dedup();
        paths
    }

    /// The manifests named `file_name`, if the tests are run inside a directory that has one of
    /// `marker_names`. Other projects are not searched.
    pub fn find_manifests(&self, file_name: &str, marker_names: &[&str]) -> Vec<String> {
        const MAX_MANIFEST_DEPTH: usize = 5;
        let has_marker = |directory: &&str| {
            marker_names.iter().any(|name| self.has_file(&join_path(directory, name)))
        };
        let directories =
            [self.working_directory].into_iter().chain(iter_ancestors(self.working_directory));
        let Some(outermost) = directories.filter(has_marker).last() else { return Vec::new() };
        let mut paths = self.list_files(outermost, MAX_MANIFEST_DEPTH);
        paths.retain(|path| get_file_name(path) == file_name);
        paths
    }
}

//! Tells the files that runs produce from the files that they test.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tcst_core::{is_javascript_path, normalize_path};

use crate::project::Project;

/// In the store's directory: the untracked files that runs in this checkout created.
const RUN_OUTPUTS_FILE: &str = "cache/run-outputs.json";
/// A JUnit report's root element starts within this many bytes.
const REPORT_PREFIX_BYTES: u64 = 1_024;

/// Directories that only tools write to.
const CACHE_DIRECTORIES: [&str; 12] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    "htmlcov",
    "node_modules",
    ".nyc_output",
    ".vitest",
    ".gradle",
];
const REPORT_NAMES: [&str; 5] =
    [".coverage", "coverage.xml", "coverage.out", "lcov.info", "nohup.out"];
const REPORT_EXTENSIONS: [&str; 4] = ["log", "lcov", "profraw", "gcda"];
/// Below these, a log or a report may be a test's input.
const TEST_DATA_DIRECTORIES: [&str; 9] = [
    "test",
    "tests",
    "spec",
    "data",
    "testdata",
    "fixtures",
    "__fixtures__",
    "resources",
    "samples",
];
/// Code and configuration, besides JavaScript.
const SOURCE_EXTENSIONS: [&str; 34] = [
    "py", "pyi", "go", "rs", "c", "cc", "cpp", "cxx", "h", "hpp", "java", "kt", "scala", "cs",
    "rb", "php", "swift", "ex", "exs", "vue", "svelte", "sh", "sql", "proto", "feature", "toml",
    "ini", "cfg", "yaml", "yml", "env", "mod", "cmake", "gradle",
];

fn get_extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// Whether `path` names code or configuration, which is never taken for a run's output.
pub(super) fn is_source_path(path: &str) -> bool {
    is_javascript_path(path) || SOURCE_EXTENSIONS.contains(&get_extension(path))
}

pub(super) fn is_cache_directory(name: &str) -> bool {
    CACHE_DIRECTORIES.contains(&name)
}

/// A pack of records, as in an outbox that a pipeline downloaded.
fn is_pack_name(name: &str) -> bool {
    let is_hash =
        |stem: &str| stem.len() == 32 && stem.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.strip_suffix(".parquet").is_some_and(is_hash)
}

fn is_junit_report(location: &Path) -> bool {
    let mut prefix = Vec::new();
    File::open(location)
        .and_then(|file| file.take(REPORT_PREFIX_BYTES).read_to_end(&mut prefix))
        .is_ok()
        && String::from_utf8_lossy(&prefix).contains("<testsuite")
}

/// The size and modification time of a file.
#[derive(PartialEq, Serialize, Deserialize)]
struct FileStamp(u64, SystemTime);

impl FileStamp {
    fn read(location: &Path) -> Option<Self> {
        let metadata = location.symlink_metadata().ok()?;
        Some(Self(metadata.len(), metadata.modified().ok()?))
    }
}

/// Decides which files are outputs. All paths are relative to the project's root.
pub(super) struct OutputFilter {
    root: PathBuf,
    /// The files and directories that this command reads results from or writes to.
    declared_paths: Vec<String>,
    store_directory: Option<String>,
    run_outputs_path: PathBuf,
    run_outputs: BTreeMap<String, FileStamp>,
}

fn is_within(path: &str, directory: &str) -> bool {
    path.strip_prefix(directory).is_some_and(|rest| rest.starts_with('/'))
}

impl OutputFilter {
    pub(super) fn new(project: &Project, declared_paths: &[PathBuf]) -> Self {
        let root = project.root.canonicalize().unwrap_or_else(|_| project.root.clone());
        let to_relative = |path: &Path| {
            let location = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
            Some(normalize_path(&location.strip_prefix(&root).ok()?.to_string_lossy()))
        };
        let declared_paths = declared_paths.iter().chain([&project.model_path]);
        let mut declared_paths: Vec<_> =
            declared_paths.filter_map(|path| to_relative(path)).collect();
        declared_paths.sort();
        let run_outputs_path = project.store.directory().join(RUN_OUTPUTS_FILE);
        let stored_outputs = fs::read(&run_outputs_path).unwrap_or_default();
        Self {
            declared_paths,
            store_directory: to_relative(project.store.directory()),
            run_outputs: serde_json::from_slice(&stored_outputs).unwrap_or_default(),
            run_outputs_path,
            root,
        }
    }

    fn is_declared(&self, path: &str) -> bool {
        self.declared_paths.binary_search_by(|declared| declared.as_str().cmp(path)).is_ok()
    }

    /// Whether `path` is a file of tcst's own, which never counts, even if it is tracked.
    pub(super) fn is_own_file(&self, path: &str) -> bool {
        self.is_declared(path)
            || self.store_directory.as_ref().is_some_and(|directory| is_within(path, directory))
    }

    /// Whether the untracked `path` is an output by its name, its directory or its format.
    fn is_known_output(&self, path: &str) -> bool {
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        if self.is_own_file(path) || directory.split('/').any(is_cache_directory) {
            return true;
        }
        if is_source_path(path) {
            return false;
        }
        if is_pack_name(name)
            || path.match_indices('/').any(|(end, _)| self.is_declared(&path[..end]))
        {
            return true;
        }
        let extension = get_extension(name);
        !directory.split('/').any(|name| TEST_DATA_DIRECTORIES.contains(&name))
            && (REPORT_NAMES.contains(&name)
                || name.starts_with(".coverage.")
                || REPORT_EXTENSIONS.contains(&extension)
                || (extension == "xml" && is_junit_report(&self.root.join(path))))
    }

    /// Whether the untracked `path` is a known output, or is as the run that created it left it.
    pub(super) fn is_untracked_output(&self, path: &str) -> bool {
        let is_unmodified = |stamp| FileStamp::read(&self.root.join(path)).as_ref() == Some(stamp);
        self.run_outputs.get(path).is_some_and(is_unmodified) || self.is_known_output(path)
    }

    /// Replaces the stored list with the non-source files among `created_paths`. A list that is lost
    /// only makes the next digest differ.
    pub(super) fn save_run_outputs(&self, created_paths: impl Iterator<Item = String>) {
        let run_outputs: BTreeMap<_, _> = created_paths
            .filter(|path| !is_source_path(path) && !self.is_known_output(path))
            .filter_map(|path| Some((path.clone(), FileStamp::read(&self.root.join(path))?)))
            .collect();
        if run_outputs != self.run_outputs
            && let Ok(bytes) = serde_json::to_vec(&run_outputs)
        {
            let _ = self.run_outputs_path.parent().map(fs::create_dir_all);
            let _ = tcst_platform::files::write_cache(&self.run_outputs_path, &bytes);
        }
    }
}

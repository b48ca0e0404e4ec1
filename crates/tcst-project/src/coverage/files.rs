//! Lists coverage reports, and the files of a project.

use std::path::{Path, PathBuf};

use tcst_core::normalize_path;
use walkdir::{DirEntry, WalkDir};

pub const REPORT_EXTENSIONS: [&str; 8] =
    ["info", "lcov", "json", "xml", "out", "cov", "coverprofile", "dat"];
/// The stems that tools give their reports. The unit of such a report is named by its directory.
const DEFAULT_REPORT_STEMS: [&str; 11] = [
    "lcov",
    "clover",
    "coverage",
    "coverage-final",
    "cobertura",
    "cobertura-coverage",
    "coverage.cobertura",
    "jacoco",
    "jacocoTestReport",
    "cover",
    "c",
];

/// The files under `root`, except hidden ones and installed packages.
fn walk_files(root: &Path) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> {
    let is_included = |entry: &DirEntry| {
        let name = entry.file_name();
        entry.depth() == 0 || !(name.as_encoded_bytes().starts_with(b".") || name == "node_modules")
    };
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_included);
    entries.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()))
}

/// The readable files under `root`, relative to it.
pub fn list_relative_paths(root: &Path) -> Vec<String> {
    let to_relative_path = |entry: DirEntry| {
        Some(normalize_path(&entry.path().strip_prefix(root).ok()?.to_string_lossy()))
    };
    walk_files(root).flatten().filter_map(to_relative_path).collect()
}

/// `source` if it is a file, else the files under it that have a report's extension.
pub fn find_report_files(source: &Path) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> {
    let is_report = |entry: &DirEntry| {
        let extension = entry.path().extension().unwrap_or_default();
        entry.depth() == 0
            || REPORT_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    };
    walk_files(source)
        .filter(move |entry| entry.as_ref().map_or(true, is_report))
        .map(|entry| entry.map(DirEntry::into_path))
}

/// `a/b.test.js.json` and `a/b.test.js/coverage-final.json` are both the coverage of `a/b.test.js`.
pub fn derive_unit_name(report: &Path, source: &Path) -> String {
    let has_default_name = report
        .file_stem()
        .is_some_and(|stem| DEFAULT_REPORT_STEMS.iter().any(|name| stem == *name));
    let unit_path = report
        .parent()
        .filter(|_| has_default_name)
        .map_or(report.with_extension(""), Path::to_owned);
    match unit_path.strip_prefix(source) {
        Ok(relative_path) if !relative_path.is_empty() => {
            normalize_path(&relative_path.to_string_lossy())
        }
        _ => unit_path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    }
}

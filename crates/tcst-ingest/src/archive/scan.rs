//! Finds and parses every report of an archive.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use tcst_core::{TestIdBuilder, TestIdInterner};

use super::error::ArchiveError;
use crate::container::strip_container_extensions;
use crate::report::{Report, ReportFile, read_report_file, strip_report_extension, walk_directory};

/// A report of an archive.
pub(super) struct ArchiveFile {
    /// The components of its path below the archive's root.
    pub(super) components: Vec<String>,
    pub(super) file: ReportFile,
}

impl ArchiveFile {
    pub(super) fn get_report(&self) -> Option<&Report> {
        self.file.report.as_ref().ok()
    }

    /// The components, without the extensions of containers and of the report.
    pub(super) fn get_stems(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.components.iter().map(|name| get_stem(name))
    }
}

pub(super) fn get_stem(name: &str) -> &str {
    strip_report_extension(strip_container_extensions(name))
}

pub(super) struct ScannedArchive {
    /// The only source, or the directory that contains all of them.
    pub(super) root: PathBuf,
    pub(super) files: Vec<ArchiveFile>,
    /// The number of XML and JSON files of other kinds.
    pub(super) foreign_file_count: usize,
    /// The sources without any report.
    pub(super) empty_sources: Vec<PathBuf>,
}

impl ScannedArchive {
    pub(super) fn get_root_name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// Reads the reports in `sources`, and calls `on_progress` with the number of files that are done
/// and their total.
pub(super) fn scan_archive(
    sources: &[PathBuf],
    id_builder: &TestIdBuilder,
    test_ids: &mut TestIdInterner,
    on_progress: &dyn Fn(usize, usize),
) -> Result<ScannedArchive, ArchiveError> {
    let listings = list_sources(sources)?;
    let root = find_common_ancestor(listings.iter().map(|listing| listing.absolute_path.as_path()));
    let root_depth = root.components().count();
    let total_count = listings.iter().map(|listing| listing.paths.len()).sum();
    let mut archive = ScannedArchive {
        root,
        files: Vec::new(),
        foreign_file_count: 0,
        empty_sources: Vec::new(),
    };
    let mut done_count = 0;
    for listing in &listings {
        let file_count = archive.files.len();
        for path in &listing.paths {
            for file in read_report_file(path, id_builder, test_ids) {
                if file.is_foreign() {
                    archive.foreign_file_count += 1;
                    continue;
                }
                let below_source = file.path.iter().skip(listing.source.iter().count());
                let names = listing.absolute_path.iter().skip(root_depth).chain(below_source);
                let components = names.map(|name| name.to_string_lossy().into_owned()).collect();
                archive.files.push(ArchiveFile { components, file });
            }
            done_count += 1;
            on_progress(done_count, total_count);
        }
        if archive.files.len() == file_count {
            archive.empty_sources.push(listing.source.to_owned());
        }
    }
    Ok(archive)
}

struct SourceListing<'a> {
    source: &'a Path,
    absolute_path: PathBuf,
    paths: Vec<PathBuf>,
}

fn list_sources(sources: &[PathBuf]) -> Result<Vec<SourceListing<'_>>, ArchiveError> {
    // A shell's `builds/*` includes links such as `lastSuccessfulBuild`, which repeat a build.
    let mut sources: Vec<_> = sources.iter().collect();
    sources.sort_by_key(|source| source.is_symlink());
    let mut seen = HashSet::default();
    sources.retain(|source| source.canonicalize().map_or(true, |path| seen.insert(path)));
    sources
        .into_iter()
        .map(|source| {
            list_source(source).map_err(|cause| ArchiveError::List { path: source.clone(), cause })
        })
        .collect()
}

fn list_source(source: &Path) -> io::Result<SourceListing<'_>> {
    let is_hidden = |path: &PathBuf| {
        let top_name = path.iter().nth(source.iter().count());
        top_name.is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let mut paths = walk_directory(source)?;
    paths.retain(|path| !is_hidden(path));
    Ok(SourceListing { source, absolute_path: std::path::absolute(source)?, paths })
}

fn find_common_ancestor<'a>(paths: impl Iterator<Item = &'a Path>) -> PathBuf {
    let common = paths.reduce(|common, path| {
        common.ancestors().find(|ancestor| path.starts_with(ancestor)).unwrap_or(Path::new(""))
    });
    common.map_or_default(Path::to_owned)
}

//! Finds the reports of one job and reads them together.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tcst_core::{TestIdBuilder, TestIdInterner, TestResult};
use walkdir::WalkDir;

use super::error::{ReportError, ReportErrorKind};
use super::merge::merge_reports;
use super::model::{Report, TestedRevision};
use super::parse::parse_report;
use crate::container::{EntryReader, get_extension, is_container, may_contain, read_entries};

/// The merged reports of one job.
#[derive(Debug, Default)]
pub struct ReportSet {
    /// The files that contain reports, readable or not.
    pub files: Vec<PathBuf>,
    /// One result per test, with its position.
    pub results: Vec<TestResult>,
    /// Whether a report shows that the run was stopped early.
    pub is_interrupted: bool,
    /// The commits that the reports name.
    pub revisions: Vec<TestedRevision>,
    /// A hash of the readable reports' bytes, whatever their names and order.
    pub digest: u128,
    /// The reports that could not be read.
    pub errors: Vec<ReportError>,
}

/// A report and its path, which continues through containers.
pub(crate) struct ReportFile {
    pub(crate) path: PathBuf,
    pub(crate) report: Result<Report, ReportErrorKind>,
}

fn has_report_extension(path: &Path) -> bool {
    matches!(get_extension(path).as_str(), "xml" | "trx" | "json")
}

/// Jenkins's `changelog.xml` is plain text, and would count as a corrupt report.
fn may_be_report(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    has_report_extension(path) && !regex::regex!(r"^changelog\d*\.xml$").is_match(&name)
}

/// `name` without `.xml`, `.trx` or `.json`.
pub(crate) fn strip_report_extension(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, _)) if has_report_extension(Path::new(name)) => stem,
        _ => name,
    }
}

/// The files under `root` that may contain reports, sorted. If `root` is a file, that file.
pub(crate) fn walk_directory(root: &Path) -> io::Result<Vec<PathBuf>> {
    if !root.is_dir() {
        return Ok(vec![root.to_owned()]);
    }
    let is_candidate = |path: &Path| may_contain(path, &may_be_report);
    let canonical_root = root.canonicalize()?;
    // A link such as Jenkins's `lastSuccessfulBuild` leads to files that the walk finds anyway.
    let is_alias = |link: &Path| {
        link.canonicalize().is_ok_and(|target| {
            target.starts_with(&canonical_root) && (target.is_dir() || is_candidate(&target))
        })
    };
    let entries =
        WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(
            |entry| entry.depth() == 0 || !(entry.path_is_symlink() && is_alias(entry.path())),
        );
    let mut paths = Vec::new();
    for entry in entries {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_candidate(entry.path()) => {
                paths.push(entry.into_path());
            }
            Ok(_) => {}
            Err(error) => match error.path().filter(|path| path.is_symlink()) {
                // A dangling or circular link is an error only if it is named like a report.
                Some(link) => paths.extend(is_candidate(link).then(|| link.to_owned())),
                None => return Err(error.into()),
            },
        }
    }
    Ok(paths)
}

/// The files that may contain reports, given a file, a directory or a glob. They are sorted.
pub fn find_reports(pattern: &Path) -> Result<Vec<PathBuf>, ReportErrorKind> {
    let matches: Vec<PathBuf> = match pattern.to_str().filter(|_| !pattern.exists()) {
        Some(text) => glob::glob(text)
            .into_iter()
            .flatten()
            .collect::<Result<_, _>>()
            .map_err(io::Error::from)?,
        None => vec![pattern.to_owned()],
    };
    if matches.is_empty() {
        return Err(ReportErrorKind::NoMatch);
    }
    let mut paths = Vec::new();
    for path in &matches {
        paths.extend(walk_directory(path)?);
    }
    if paths.is_empty() { Err(ReportErrorKind::NoReports) } else { Ok(paths) }
}

struct ReportReader<'a> {
    id_builder: &'a TestIdBuilder,
    test_ids: &'a mut TestIdInterner,
}

impl EntryReader for ReportReader<'_> {
    type Output = Result<Report, ReportErrorKind>;

    fn accepts(&self, path: &Path) -> bool {
        may_be_report(path)
    }

    fn read_entry(&mut self, path: &Path, contents: &mut dyn Read) -> Self::Output {
        parse_report(contents, &path.to_string_lossy(), self.id_builder, self.test_ids)
    }
}

/// Reads the report at `path`, or every report in the container at `path`.
pub(crate) fn read_report_file(
    path: &Path,
    id_builder: &TestIdBuilder,
    test_ids: &mut TestIdInterner,
) -> Vec<ReportFile> {
    read_entries(path, &mut ReportReader { id_builder, test_ids })
        .into_iter()
        .map(|(path, entry)| ReportFile { path, report: entry.map_err(Into::into).flatten() })
        .collect()
}

/// Reads every report that `patterns` name: files, containers, directories or globs.
///
/// An unreadable report adds an error and no result. A file of another kind is an error only if a
/// pattern is its exact path.
pub fn read_reports(
    patterns: &[PathBuf],
    id_builder: &TestIdBuilder,
    test_ids: &mut TestIdInterner,
) -> ReportSet {
    let mut collector = ReportCollector::default();
    for pattern in patterns {
        let file_count = collector.set.files.len();
        let status = find_reports(pattern).and_then(|paths| {
            for path in &paths {
                let is_named = path == pattern && !is_container(path);
                let mut files = read_report_file(path, id_builder, test_ids);
                files.retain(|file| is_named || !file.is_foreign());
                collector.add_files(path, files);
            }
            (collector.set.files.len() > file_count).ok_or(ReportErrorKind::NoReports)
        });
        if let Err(cause) = status {
            collector.set.errors.push(ReportError { path: pattern.clone(), cause });
        }
    }
    collector.merge(test_ids)
}

/// Reads `paths`, which come from [`find_reports`]. Files of another kind are skipped.
pub fn read_found_reports(
    paths: &[PathBuf],
    id_builder: &TestIdBuilder,
    test_ids: &mut TestIdInterner,
) -> ReportSet {
    let mut collector = ReportCollector::default();
    for path in paths {
        let mut files = read_report_file(path, id_builder, test_ids);
        files.retain(|file| !file.is_foreign());
        collector.add_files(path, files);
    }
    collector.merge(test_ids)
}

impl ReportFile {
    pub(crate) fn is_foreign(&self) -> bool {
        self.report.as_ref().is_err_and(ReportErrorKind::is_foreign)
    }
}

#[derive(Default)]
struct ReportCollector {
    reports: Vec<Report>,
    set: ReportSet,
}

impl ReportCollector {
    fn add_files(&mut self, path: &Path, files: Vec<ReportFile>) {
        if !files.is_empty() {
            self.set.files.push(path.to_owned());
        }
        for file in files {
            match file.report {
                Ok(report) => self.reports.push(report),
                Err(cause) => self.set.errors.push(ReportError { path: file.path, cause }),
            }
        }
    }

    fn merge(self, test_ids: &TestIdInterner) -> ReportSet {
        let Report { results, is_interrupted, revisions, digest, .. } =
            merge_reports(self.reports, test_ids);
        ReportSet { results, is_interrupted, revisions, digest, ..self.set }
    }
}

//! A SOURCE argument: tables, another store, or an archive of reports.

use std::path::{Path, PathBuf};

use tcst_core::History;
use tcst_impact::coverage::{Coverage, CoverageFileError};
use tcst_ingest::archive::{ArchiveError, ArchiveOptions, BuildOrder, Layout, read_archive};
use tcst_ingest::commits::CommitSource;
use tcst_ingest::manifest::{ManifestError, Mirrors};
use tcst_ingest::report::{ReportError, ReportErrorKind};
use tcst_ingest::tables::{ColumnMapping, TableError, TableFiles, read_tables};
use tcst_store::{AddSummary, ConflictPolicy, Store, StoreError};
use tcst_train::synthetic::is_synthetic;

use super::summary::{log_archive_summary, log_report_errors, log_table_summary};
use crate::progress::{Progress, ProgressCallback, ignore_progress};
use crate::project::{Project, SuiteFilter};
use crate::text::format_count;

/// How to read a source.
#[derive(Clone, Debug, Default)]
pub struct SourceOptions {
    /// The layout of an archive's paths. Without one it is inferred.
    pub layout: Option<Layout>,
    /// The order of an archive's builds. Without one it is inferred.
    pub order: Option<BuildOrder>,
    /// The columns of tables that have other names or units.
    pub column_mappings: Vec<ColumnMapping>,
    /// The manifest repository, a manifest file in it, or a superproject.
    pub manifest: Option<PathBuf>,
    /// The directory of the projects' clones or mirrors.
    pub repos_directory: Option<PathBuf>,
    /// The suite and variant to read, and to assign to builds that name none.
    pub suite_filter: SuiteFilter,
    /// Starts the progress report for reading an archive.
    pub start_progress: Option<fn(&'static str) -> ProgressCallback>,
}

/// Why a source could not be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum SourceError {
    #[error("{} does not exist; give an archive of reports, tables or a store", .0.display())]
    NotFound(PathBuf),
    #[error("{} contains no tables, store or test reports; see `tcst import --help`", .0.display())]
    NoReports(PathBuf),
    #[error("no build could be read")]
    NoBuilds,
    #[error("{option} has no effect, because no SOURCE is {source_kind}")]
    UnusedOption { option: &'static str, source_kind: &'static str },
    #[error("{}", describe_empty_history(.0))]
    EmptyHistory(PathBuf),
    #[error(
        "these builds are synthetic, and never enter the history; use --augment, or `tcst eval` on them"
    )]
    Synthetic,
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Coverage(#[from] CoverageFileError),
    #[error(transparent)]
    Manifest(#[from] ManifestError),
}

/// Builds that are not in the project's store.
pub enum HistorySource {
    /// Another store.
    Store(Store),
    /// The contents of tables or reports.
    Builds {
        /// The builds.
        history: History,
        /// Whether a report could not be read.
        is_incomplete: bool,
    },
}

impl HistorySource {
    /// Reads `path`. Builds that name no suite or variant get those in `options`.
    pub fn open(
        path: &Path,
        project: &Project,
        options: &SourceOptions,
    ) -> Result<Self, SourceError> {
        let (mut sources, mut errors) = open_sources(&[path.to_owned()], project, options)?;
        sources.pop().ok_or_else(|| errors.pop().unwrap_or(SourceError::NoBuilds))
    }

    /// Whether a report could not be read.
    pub fn is_incomplete(&self) -> bool {
        matches!(self, Self::Builds { is_incomplete: true, .. })
    }

    /// All builds of the source.
    pub fn into_history(self) -> Result<History, StoreError> {
        match self {
            Self::Store(store) => store.read_snapshot()?.ensure_intact()?.read_history(),
            Self::Builds { history, .. } => Ok(history),
        }
    }

    /// Adds the source's builds to `store`.
    pub fn add_to(self, store: &Store) -> Result<AddSummary, SourceError> {
        match self {
            Self::Store(other) => Ok(store.merge_stores(&[other])?),
            Self::Builds { history, .. } => {
                ensure_real(&history)?;
                Ok(store.import_builds(history, ConflictPolicy::Refuse)?)
            }
        }
    }
}

pub(crate) fn ensure_real(history: &History) -> Result<(), SourceError> {
    (!is_synthetic(history)).ok_or(SourceError::Synthetic)
}

/// Reads `paths`, and returns the sources that could be read and the errors of the others. All
/// paths that contain reports form one archive, so that `artifacts/*.zip` is ordered as a whole.
pub(crate) fn open_sources(
    paths: &[PathBuf],
    project: &Project,
    options: &SourceOptions,
) -> Result<(Vec<HistorySource>, Vec<SourceError>), SourceError> {
    let mirrors = (options.manifest.as_ref())
        .map(|manifest| Mirrors::open(manifest, options.repos_directory.as_deref()))
        .transpose()?;
    let commits = match (&mirrors, &project.repo) {
        (Some(mirrors), _) => CommitSource::Mirrors(mirrors),
        (None, Ok(repo)) => CommitSource::Repository(repo),
        (None, Err(_)) => CommitSource::None,
    };
    let reader = SourceReader { project, options, commits };
    let (mut results, mut archive_paths, mut table_paths) = (Vec::new(), Vec::new(), Vec::new());
    for path in paths {
        let store = Store::new(path);
        if !path.exists() {
            results.push(Err(SourceError::NotFound(path.clone())));
        } else if TableFiles::exist_at(path) {
            table_paths.push(path.clone());
        } else if path.is_dir() && (store.exists() || !Coverage::list_paths(path)?.is_empty()) {
            results.push(Ok(HistorySource::Store(store)));
        } else {
            archive_paths.push(path.clone());
        }
    }
    let archive = reader.read_archive(&archive_paths, &mut table_paths).transpose();
    let has_archive = archive.is_some();
    results.extend(archive);
    results.extend(table_paths.iter().map(|path| reader.read_tables(path)));
    let (mut sources, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(source) => sources.push(source),
            Err(error) => errors.push(error),
        }
    }
    if errors.is_empty() {
        ensure_options_apply(options, has_archive, !table_paths.is_empty())?;
    }
    Ok((sources, errors))
}

fn ensure_options_apply(
    options: &SourceOptions,
    has_archive: bool,
    has_tables: bool,
) -> Result<(), SourceError> {
    let (option, source_kind) = if options.layout.is_some() && !has_archive {
        ("--layout", "an archive of reports")
    } else if options.order.is_some() && !has_archive {
        ("--order", "an archive of reports")
    } else if !options.column_mappings.is_empty() && !has_tables {
        ("--column", "a table")
    } else {
        return Ok(());
    };
    Err(SourceError::UnusedOption { option, source_kind })
}

struct SourceReader<'a> {
    project: &'a Project,
    options: &'a SourceOptions,
    commits: CommitSource<'a>,
}

impl SourceReader<'_> {
    /// Reads the reports in `paths`, if there are any. A path without reports may be a container of
    /// tables, and is added to `table_paths`.
    fn read_archive(
        &self,
        paths: &[PathBuf],
        table_paths: &mut Vec<PathBuf>,
    ) -> Result<Option<HistorySource>, SourceError> {
        if paths.is_empty() {
            return Ok(None);
        }
        let report_progress = self.options.start_progress.unwrap_or(ignore_progress)("reading");
        let archive_options = ArchiveOptions {
            layout: self.options.layout.as_ref(),
            order: self.options.order,
            commits: self.commits,
            id_builder: &self.project.create_id_builder(),
            on_progress: &|completed, total| report_progress(Progress::new(completed, total)),
        };
        let mut archive = read_archive(paths, &archive_options)?;
        drop(report_progress);
        let is_empty_source =
            |error: &mut ReportError| matches!(error.cause, ReportErrorKind::NoReports);
        let empty_paths: Vec<_> =
            archive.errors.extract_if(.., is_empty_source).map(|error| error.path).collect();
        let has_reports = empty_paths.len() < paths.len() && archive.order.is_some();
        table_paths.extend(empty_paths);
        log_report_errors(&archive.errors);
        if archive.history.builds.is_empty() {
            return if has_reports { Err(SourceError::NoBuilds) } else { Ok(None) };
        }
        log_archive_summary(&archive);
        Ok(Some(self.create_source(archive.history, !archive.errors.is_empty())))
    }

    fn read_tables(&self, path: &Path) -> Result<HistorySource, SourceError> {
        let files =
            TableFiles::open(path)?.ok_or_else(|| SourceError::NoReports(path.to_owned()))?;
        let tables = read_tables(&files, &self.options.column_mappings, self.commits)?;
        log_table_summary(&tables);
        Ok(self.create_source(tables.history, false))
    }

    fn create_source(&self, mut history: History, is_incomplete: bool) -> HistorySource {
        let default_key = self.options.suite_filter.to_suite_key();
        for key in history.builds.iter_mut().map(|build| &mut build.info.suite_key) {
            if key.suite.is_empty() {
                key.suite.clone_from(&default_key.suite);
            }
            if key.variant.is_empty() {
                key.variant.clone_from(&default_key.variant);
            }
        }
        HistorySource::Builds { history, is_incomplete }
    }
}

/// The builds of `source`, else of the project's store, that match the suite filter; and whether a
/// report could not be read.
pub fn load_history(
    source: Option<&Path>,
    project: &Project,
    options: &SourceOptions,
) -> Result<(History, bool), SourceError> {
    let opened = match source {
        Some(path) => HistorySource::open(path, project, options)?,
        None => {
            ensure_options_apply(options, false, false)?;
            HistorySource::Store(project.store.clone())
        }
    };
    let is_incomplete = opened.is_incomplete();
    let mut history = opened.into_history()?;
    history.builds.retain(|build| options.suite_filter.matches(&build.info.suite_key));
    if history.builds.is_empty() {
        return Err(SourceError::EmptyHistory(source.unwrap_or(project.store.directory()).into()));
    }
    Ok((history, is_incomplete))
}

/// The message for a history at `path` that has no builds.
pub fn describe_empty_history(path: &Path) -> String {
    format!(
        "the history in {} is empty; add builds with `tcst record` or `tcst import`",
        path.display()
    )
}

/// Logs the counts and errors of an import.
pub fn log_import_result(summary: &AddSummary) {
    log_import_counts("imported", summary);
}

pub(crate) fn log_import_counts(action: &str, summary: &AddSummary) {
    summary.errors.iter().for_each(|error| log::error!("{error}"));
    let added = format_count(summary.added_count, "record");
    let replaced = match summary.replaced_count {
        0 => String::new(),
        count => format!(", replacing {}", format_count(count, "build")),
    };
    log::info!("{action} {added}{replaced}; {} already there", summary.duplicate_count);
    if summary.deleted_count > 0 {
        let deleted = format_count(summary.deleted_count, "record");
        log::info!("skipped {deleted} of builds that were deleted from the history");
    }
}

//! Moving whole builds into and out of the history: `tcst import`, `tcst export` and `tcst delete`.

use std::path::{Path, PathBuf};

use tcst_core::TestIdInterner;
use tcst_ingest::tables::{TableFileFormat, TableWriter};
use tcst_store::{BuildEntry, ConflictPolicy, Store, StoreError};

use super::open::{
    HistorySource, SourceError, SourceOptions, ensure_real, log_import_counts, log_import_result,
    open_sources,
};
use crate::coverage::merge_store_coverage;
use crate::project::{Project, SuiteFilter};
use crate::text::{format_count, format_list};

/// How to import.
#[derive(Clone, Debug)]
pub struct ImportOptions {
    /// How to read the sources.
    pub source: SourceOptions,
    /// What to do with a build that is stored with other values.
    pub on_conflict: ConflictPolicy,
    /// Whether to report what would be imported, and write nothing.
    pub is_dry_run: bool,
}

/// Whether an operation used all of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Completion {
    /// Whether some input could not be read. Each such input has been logged.
    pub is_incomplete: bool,
}

/// Adds the builds of `paths` to the history, and any newer coverage of those that are stores. An
/// unreadable source does not keep the others out.
pub fn import_sources(
    paths: &[PathBuf],
    project: &Project,
    options: &ImportOptions,
) -> Result<Completion, SourceError> {
    let (sources, mut errors) = open_sources(paths, project, &options.source)?;
    let fatal_error = errors.pop_if(|_| sources.is_empty());
    errors.iter().for_each(|error| log::error!("{error}"));
    if let Some(error) = fatal_error {
        return Err(error);
    }
    let mut is_incomplete = !errors.is_empty();
    let mut stores = Vec::new();
    for source in sources {
        is_incomplete |= source.is_incomplete();
        let history = match source {
            HistorySource::Store(store) => {
                stores.push(store);
                continue;
            }
            HistorySource::Builds { history, .. } => history,
        };
        ensure_real(&history)?;
        let (action, summary) = if options.is_dry_run {
            ("would import", project.store.preview_import(&history, options.on_conflict)?)
        } else {
            ("imported", project.store.import_builds(history, options.on_conflict)?)
        };
        log_import_counts(action, &summary);
        is_incomplete |= !summary.errors.is_empty();
    }
    is_incomplete |= match &stores[..] {
        [] => false,
        _ if options.is_dry_run => preview_stores(&stores)?.is_incomplete,
        _ => merge_stores(&stores, &project.store)?.is_incomplete,
    };
    Ok(Completion { is_incomplete })
}

fn preview_stores(stores: &[Store]) -> Result<Completion, StoreError> {
    let mut is_incomplete = false;
    for store in stores {
        let snapshot = store.read_snapshot()?;
        snapshot.load_errors().iter().for_each(|error| log::error!("{error}"));
        is_incomplete |= !snapshot.load_errors().is_empty();
        let builds = format_count(snapshot.list_builds().len(), "build");
        log::info!("would merge the {builds} of {}", store.directory().display());
    }
    Ok(Completion { is_incomplete })
}

/// Merges `stores` together, so that the checkpoint is advanced once.
fn merge_stores(stores: &[Store], destination: &Store) -> Result<Completion, StoreError> {
    let summary = destination.merge_stores(stores)?;
    log_import_result(&summary);
    let mut is_incomplete = !summary.errors.is_empty();
    for store in stores {
        if let Err(error) = merge_store_coverage(store.directory(), destination.directory()) {
            log::warn!("{error}");
            is_incomplete = true;
        }
    }
    Ok(Completion { is_incomplete })
}

/// Writes the builds that match `suite_filter` to `directory` as the three tables.
pub fn export_history(
    store: &Store,
    suite_filter: &SuiteFilter,
    directory: &Path,
    format: TableFileFormat,
) -> Result<Completion, SourceError> {
    let snapshot = store.read_snapshot()?;
    snapshot.load_errors().iter().for_each(|error| log::error!("{error}"));
    let mut builds = snapshot.list_builds();
    builds.retain(|build| suite_filter.matches(&build.info().suite_key));
    if builds.is_empty() {
        return Err(SourceError::EmptyHistory(store.directory().to_owned()));
    }
    let mut writer = TableWriter::create(directory, format)?;
    snapshot.for_each_build(&builds, &mut TestIdInterner::default(), |test_ids, build| {
        writer.push(test_ids, &build).map_err(SourceError::from)
    })?;
    writer.finish()?;
    log::info!("wrote {} to {}", format_count(builds.len(), "build"), directory.display());
    Ok(Completion { is_incomplete: !snapshot.load_errors().is_empty() })
}

/// Why no build was deleted.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum DeleteError {
    #[error("nothing was deleted, because the history has no build {}; `tcst export` lists the ids", format_list(.0))]
    UnknownBuilds(Vec<String>),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Deletes the builds `build_ids` in every suite and variant that matches `suite_filter`.
pub fn delete_builds(
    store: &Store,
    suite_filter: &SuiteFilter,
    build_ids: &[String],
) -> Result<(), DeleteError> {
    let is_selected = |build: &BuildEntry| {
        build_ids.contains(&build.info().id) && suite_filter.matches(&build.info().suite_key)
    };
    let mut unknown_ids = build_ids.to_vec();
    for build in store.read_snapshot()?.list_builds().iter().filter(|build| is_selected(build)) {
        unknown_ids.retain(|id| *id != build.info().id);
    }
    if !unknown_ids.is_empty() {
        return Err(DeleteError::UnknownBuilds(unknown_ids));
    }
    log::info!("deleted {}", format_count(store.delete_builds(is_selected)?, "build"));
    Ok(())
}

//! Logs what was inferred about a source. Similar warnings become one with a count.

use jiff::Timestamp;
use tcst_core::{Build, History};
use tcst_ingest::archive::{Archive, BuildOrder};
use tcst_ingest::commits::UnknownChange;
use tcst_ingest::report::{ReportError, group_errors};
use tcst_ingest::tables::TableHistory;

use crate::text::{format_count, format_list};

/// How many messages of one kind are logged in full.
const MAX_SIMILAR_MESSAGES: usize = 3;

pub(crate) fn log_report_errors(errors: &[ReportError]) {
    for group in group_errors(errors) {
        let (listed, others) = group.split_at(group.len().min(MAX_SIMILAR_MESSAGES));
        listed.iter().for_each(|error| log::error!("{error}"));
        if !others.is_empty() {
            let paths = format_list(others.iter().map(|error| error.path.display()));
            log::error!("the same applies to {}: {paths}", format_count(others.len(), "more file"));
        }
    }
}

pub(crate) fn log_archive_summary(archive: &Archive) {
    log_builds(
        &archive.history,
        match archive.order {
            Some(BuildOrder::Time) => "time",
            Some(BuildOrder::Commit) => "commit time",
            Some(BuildOrder::Name) | None => "name, with numbers compared by value",
        },
    );
    log::info!("  layout    {}", archive.layout);
    let report_counts = archive.report_counts.iter().map(|(name, count)| format!("{count} {name}"));
    let skipped = match archive.foreign_file_count {
        0 => String::new(),
        count => format!("; skipped {} of another kind", format_count(count, "file")),
    };
    log::info!("  reports   {}{skipped}", format_list(report_counts));
    if let [example, ..] = &archive.unmatched_paths[..] {
        let reports = format_count(archive.unmatched_paths.len(), "report");
        log::warn!("skipped {reports} outside every build, such as {}", example.display());
    }
    if let [example, ..] = &archive.merged_paths[..] {
        log::warn!(
            "merged reports of the same tests in {}, such as {example}; to keep platforms or runs apart, pass a --layout with {{variant}} or {{build}}",
            format_count(archive.merged_paths.len(), "build")
        );
    }
    if !archive.unordered_ids.is_empty() {
        log::warn!(
            "no number, time or commit determines the position of {}: {}",
            format_count(archive.unordered_ids.len(), "build"),
            format_list(&archive.unordered_ids)
        );
    }
    log_unknown_changes(&archive.unknown_changes);
}

pub(crate) fn log_table_summary(tables: &TableHistory) {
    // With `seq`, the tables state everything and nothing is inferred.
    if tables.order_key != "seq" {
        log_builds(&tables.history, tables.order_key);
    }
    for (path, headers) in &tables.unknown_columns {
        log::warn!(
            "{}: ignored the unknown columns {headers:?}; map one with --column NAME=SOURCE, or pass --column ignore=SOURCE",
            path.display()
        );
    }
    log_unknown_changes(&tables.unknown_changes);
}

fn log_builds(history: &History, order: &str) {
    let builds = &history.builds;
    let (Some(first), Some(last)) = (builds.first(), builds.last()) else { return };
    let count_builds = |predicate: fn(&&Build) -> bool| builds.iter().filter(predicate).count();
    log::info!(
        "found {} ({} failing, {} partial) with {}",
        format_count(builds.len(), "build"),
        count_builds(|build| build.failures().next().is_some()),
        count_builds(|build| build.is_partial),
        format_count(history.test_ids.len(), "test"),
    );
    log::info!("  order     by {order}: {} to {}", describe_build(first), describe_build(last));
    log::info!(
        "  commits   {} of {} have a commit, and {} a known change",
        count_builds(|build| build.info.commit.is_some()),
        builds.len(),
        count_builds(|build| build.change.is_some()),
    );
    let mut branches: Vec<_> = builds.iter().flat_map(|build| &build.info.branch).collect();
    branches.sort_unstable();
    branches.dedup();
    if !branches.is_empty() {
        log::info!("  branches  {}", format_list(branches));
    }
}

fn describe_build(build: &Build) -> String {
    match build.info.time.and_then(|time| Timestamp::from_microsecond(time).ok()) {
        Some(time) => format!("{} ({time:.0})", build.info.id),
        None => build.info.id.clone(),
    }
}

fn log_unknown_changes(changes: &[UnknownChange]) {
    let listed_count = if changes.len() > MAX_SIMILAR_MESSAGES { 1 } else { changes.len() };
    let others = match changes.len() - listed_count {
        0 => String::new(),
        count => format!(" (and for {})", format_count(count, "more build")),
    };
    for UnknownChange { build_id, reason } in &changes[..listed_count] {
        log::warn!("the change is stored as unknown for {build_id}: {reason}{others}");
    }
}

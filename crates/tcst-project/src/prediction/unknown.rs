//! Reporting listed ids and paths that match nothing known, which is how a wrong prefix or naming
//! scheme shows.

use log::Level;
use tcst_core::{Change, TestIdInterner};
use tcst_store::StoreError;

use crate::project::Project;
use crate::ranking::PredictionContext;
use crate::text::{format_count, format_list};

/// A few unknown items are normal, as tests and files are added and deleted.
fn get_log_level(unknown_count: usize, total_count: usize) -> Level {
    if unknown_count * 2 > total_count { Level::Warn } else { Level::Info }
}

/// Logs the listed `tests` that the history does not contain.
pub(super) fn log_unknown_tests(context: &PredictionContext, tests: &[tcst_core::TestIndex]) {
    let PredictionContext { test_ids, feature_state, .. } = context;
    let unknown = tests.iter().filter(|&&test| !feature_state.contains_test(test));
    let unknown_ids: Vec<_> = unknown.map(|&test| test_ids.get(test)).collect();
    let Some(first_id) = unknown_ids.first() else { return };
    let known_ids = feature_state.list_current_tests().into_iter().map(|test| test_ids.get(test));
    let Some(example) = find_most_similar(first_id, known_ids) else { return };
    log::log!(
        get_log_level(unknown_ids.len(), tests.len()),
        "treating {} of --tests as new: {}; the history has ids such as {example}",
        format_count(unknown_ids.len(), "test"),
        format_list(&unknown_ids)
    );
}

/// Logs the paths of `change` that are neither in the checkout nor in the history.
pub(super) fn log_unknown_paths(project: &Project, context: &PredictionContext, change: &Change) {
    let is_unknown = |path: &&str| {
        !context.feature_state.contains_path(path) && !project.root.join(path).exists()
    };
    let paths = change.files().iter().map(|file| file.path.as_str());
    let unknown_paths: Vec<_> = paths.filter(is_unknown).collect();
    let Some(first_path) = unknown_paths.first() else { return };
    let tracked = project.repo.as_ref().ok().and_then(|repo| repo.list_tracked_files().ok());
    let known_paths = tracked
        .filter(|paths| !paths.is_empty())
        .unwrap_or_else(|| list_recent_paths(project, context).unwrap_or_default());
    let Some(example) = find_most_similar(first_path, known_paths.iter().map(String::as_str))
    else {
        return;
    };
    log::log!(
        get_log_level(unknown_paths.len(), change.files().len()),
        "neither the checkout nor the history has {} of --changed: {}; known paths start at the root, such as {example}",
        format_count(unknown_paths.len(), "path"),
        format_list(&unknown_paths)
    );
}

/// The paths that the suite's newest builds changed.
fn list_recent_paths(
    project: &Project,
    context: &PredictionContext,
) -> Result<Vec<String>, StoreError> {
    const BUILD_COUNT: usize = 10;
    let snapshot = project.store.read_snapshot()?;
    let mut builds = snapshot.list_builds();
    builds.retain(|build| {
        build.info().suite_key == context.suite_key
            && build.headers().any(|header| header.changed_file_count > Some(0))
    });
    let (recent, mut paths) = (&builds[builds.len().saturating_sub(BUILD_COUNT)..], Vec::new());
    snapshot.for_each_build(recent, &mut TestIdInterner::default(), |_, build| {
        paths.extend(build.change.iter().flat_map(Change::paths).map(str::to_owned));
        Ok::<_, StoreError>(())
    })?;
    Ok(paths)
}

/// The candidate with the longest suffix in common with `text`, since prefixes are what differ.
fn find_most_similar<'a>(text: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    candidates.max_by_key(|candidate| {
        let pairs = candidate.bytes().rev().zip(text.bytes().rev());
        (pairs.take_while(|(a, b)| a == b).count(), std::cmp::Reverse(*candidate))
    })
}

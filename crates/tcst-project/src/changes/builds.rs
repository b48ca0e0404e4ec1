//! Which commits the history has builds of, and whether they passed.

use foldhash::{HashMap, HashSet};
use tcst_core::SuiteKey;
use tcst_ingest::git::BuiltCommit;
use tcst_store::{BuildEntry, RecordHeader, Store};

/// A run's exit code also covers interruptions, errors outside tests, and quarantined failures.
fn has_job_passed(header: &RecordHeader) -> bool {
    let exit_code = header.run.as_ref().and_then(|run| run.exit_code);
    let has_results = header.failure_count == 0 && header.result_count > 0;
    // A filter hides the tests that the change may break.
    !header.is_filtered && exit_code.map_or(has_results, |code| code == 0)
}

/// Whether every shard was recorded, and the last attempt of every job passed.
fn has_build_passed(build: &BuildEntry) -> bool {
    let is_superseded = |header: &RecordHeader| {
        build.headers().any(|other| other.job == header.job && other.attempt > header.attempt)
    };
    let shards: HashSet<_> = build
        .headers()
        .filter_map(|header| header.shard)
        .map(|shard| (shard.index, shard.count))
        .collect();
    // If each shard's successor is there, all are.
    shards.iter().all(|&(index, count)| shards.contains(&(index % count.max(1) + 1, count)))
        && build.headers().all(|header| has_job_passed(header) || is_superseded(header))
}

/// The builds of `suite_keys`, oldest first. With several suites, a commit has passed only if all
/// have. An unreadable store gives none, and is reported where the history is loaded.
pub(super) fn load_built_commits(store: &Store, suite_keys: &[SuiteKey]) -> Vec<BuiltCommit> {
    let Ok(snapshot) = store.read_snapshot() else { return Vec::new() };
    let mut builds = snapshot.list_builds();
    builds.retain(|build| suite_keys.contains(&build.info().suite_key));
    let last_verdicts: HashMap<_, _> = builds
        .iter()
        .map(|build| ((&build.info().commit, &build.info().suite_key), has_build_passed(build)))
        .collect();
    let describe_build = |build: &BuildEntry| {
        let info = build.info();
        let has_suite_passed = |key| last_verdicts.get(&(&info.commit, key)) == Some(&true);
        BuiltCommit {
            commit: info.commit.clone(),
            branch: info.branch.clone(),
            has_passed: has_build_passed(build) && suite_keys.iter().all(has_suite_passed),
            is_full: !build.is_partial(),
        }
    };
    builds.iter().map(describe_build).collect()
}

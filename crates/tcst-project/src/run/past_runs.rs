//! What the earlier runs of a suite say about the next.

use std::collections::BTreeSet;

use tcst_core::{BuildInfo, OrderScope, RunLog, TestIdInterner, TestIdParts};
use tcst_engine::RequiredReruns;
use tcst_store::{BuildEntry, Snapshot, StoreError};

/// How many of the newest runs are read.
const MAX_RUN_COUNT: usize = 50;
/// A run of at most this share of the units shows that its passes need no other file's tests.
const MAX_SELECTION_SHARE: f64 = 0.5;

#[derive(Default)]
pub(crate) struct PastRuns {
    /// Newest first.
    pub(crate) logs: Vec<RunLog>,
    pub(crate) reruns: RequiredReruns,
    /// The content on which the branch's newest failure occurred.
    pub(crate) failure_digest: Option<String>,
    pub(crate) has_full_build: bool,
    /// The content on which the branch's full builds passed.
    pub(crate) passed_digests: BTreeSet<String>,
    /// The duration of the newest run of the whole suite in one job.
    pub(crate) full_run_seconds: Option<f64>,
}

fn list_suite_builds<'a>(snapshot: &'a Snapshot, build: &BuildInfo) -> Vec<BuildEntry<'a>> {
    let mut builds = snapshot.list_builds();
    builds.retain(|entry| entry.info().suite_key == build.suite_key);
    builds
}

fn iter_logs<'a>(entry: &BuildEntry<'a>) -> impl Iterator<Item = &'a RunLog> {
    entry.headers().filter_map(|header| header.run.as_ref())
}

impl PastRuns {
    /// For the suite and the branch of `build`. All detached heads count as one branch.
    pub(crate) fn load(snapshot: &Snapshot, build: &BuildInfo) -> Self {
        let builds = list_suite_builds(snapshot, build);
        let logs = builds
            .iter()
            .rev()
            .flat_map(|entry| Vec::from_iter(iter_logs(entry)).into_iter().rev());
        let mut past =
            Self { logs: logs.take(MAX_RUN_COUNT).cloned().collect(), ..Self::default() };
        for entry in &builds {
            let is_full = !entry.is_partial();
            past.has_full_build |= is_full;
            if let (true, [log]) = (is_full, &Vec::from_iter(iter_logs(entry))[..]) {
                past.full_run_seconds = Some(log.seconds);
            }
            if entry.info().branch == build.branch {
                let has_failures = entry.headers().any(|header| header.failure_count > 0);
                let passed = iter_logs(entry)
                    .filter(|log| is_full && !has_failures && log.exit_code == Some(0));
                past.passed_digests.extend(passed.filter_map(|log| log.content_digest.clone()));
                past.reruns.add_build(iter_logs(entry), is_full, has_failures);
                if let Some(log) =
                    iter_logs(entry).filter(|log| !log.failure_contexts.is_empty()).last()
                {
                    past.failure_digest = log.content_digest.clone();
                }
            }
        }
        past
    }

    /// Each run logs the dependencies that it knew, so the newest runs have them all.
    pub(crate) fn list_order_dependencies(&self) -> Vec<(String, OrderScope)> {
        let dependencies = self.logs.iter().flat_map(|log| log.order_dependencies.iter().cloned());
        Vec::from_iter(BTreeSet::from_iter(dependencies))
    }
}

/// The fewest predecessors with which the unit `id` has passed in the suite of `build`.
pub(crate) fn find_sufficient_scope(
    snapshot: &Snapshot,
    build: &BuildInfo,
    id: &str,
) -> OrderScope {
    let builds = list_suite_builds(snapshot, build);
    let get_reverse_failures =
        |entry: &BuildEntry| iter_logs(entry).find_map(|log| log.reverse_order_failures.clone());
    let reversed =
        builds.iter().rev().find_map(|entry| Some((entry, get_reverse_failures(entry)?)));
    let is_small = |log: &RunLog| {
        let selected_count: usize = log.batches.iter().map(|batch| batch.selected_count).sum();
        selected_count as f64 <= MAX_SELECTION_SHARE * log.listed_count as f64
    };
    let is_selection = |entry: &&BuildEntry| {
        entry.headers().all(|header| header.run.as_ref().is_some_and(is_small))
    };
    let selections = builds.iter().rev().filter(is_selection).take(MAX_RUN_COUNT).cloned();
    match reversed {
        Some((_, failures)) if failures.iter().any(|failure| failure == id) => OrderScope::Suite,
        Some((entry, _)) if has_passed_in_any(snapshot, std::slice::from_ref(entry), id) => {
            OrderScope::None
        }
        _ if has_passed_in_any(snapshot, &Vec::from_iter(selections), id) => OrderScope::Group,
        _ => OrderScope::Suite,
    }
}

fn has_passed_in_any(snapshot: &Snapshot, builds: &[BuildEntry], id: &str) -> bool {
    let mut has_passed = false;
    let read =
        snapshot.for_each_build(builds, &mut TestIdInterner::default(), |test_ids, build| {
            let is_in_unit =
                |test| TestIdParts::parse(test_ids.get(test)).ancestors().any(|unit| unit == id);
            let mut results =
                build.executed_results().filter(|result| is_in_unit(result.test)).peekable();
            has_passed |= results.peek().is_some() && results.all(|result| !result.is_failure());
            Ok::<_, StoreError>(())
        });
    read.is_ok() && has_passed
}

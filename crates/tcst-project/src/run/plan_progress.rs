//! What the earlier runs of a plan have passed, for `--remaining`. A record that is missing or in
//! doubt can only make a test run again.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use tcst_core::{SuiteKey, TestIdInterner, TestIdParts};
use tcst_engine::Listing;
use tcst_store::{BuildEntry, Completeness, RecordHeader, Snapshot, StoreError};

#[derive(Default)]
pub(crate) struct PlanProgress {
    /// The tests that have a result.
    reported_ids: HashSet<String>,
    /// The tests that failed, and the units that are still pending.
    pending_ids: HashSet<String>,
    /// The project's own coverage data of each of those runs, unless one is missing.
    pub(crate) coverage_parts: Option<Vec<PathBuf>>,
    /// Whether one of those runs has applied the check of the whole suite.
    pub(crate) has_applied_suite_check: bool,
}

impl PlanProgress {
    /// From the builds of `suite_key` that have a record for which `is_earlier_run` holds, and whose
    /// runs were all conclusive and on `content_digest`.
    pub(crate) fn load(
        snapshot: &Snapshot,
        suite_key: &SuiteKey,
        is_earlier_run: impl Fn(&RecordHeader) -> bool,
        content_digest: Option<&str>,
        parts_directory: &Path,
    ) -> Result<Self, StoreError> {
        let is_valid = |header: &RecordHeader| {
            header.run.as_ref().is_some_and(|log| {
                !log.is_inconclusive
                    && content_digest.is_some()
                    && log.content_digest.as_deref() == content_digest
            })
        };
        let mut builds = snapshot.list_builds();
        builds.retain(|entry| {
            entry.info().suite_key == *suite_key && entry.headers().any(&is_earlier_run)
        });
        if builds.is_empty() {
            log::warn!("the history has no run of this plan or build, so all its tests remain");
        } else if !builds.iter().all(|entry| entry.headers().all(is_valid)) {
            log::warn!(
                "all tests remain, because an earlier run tested other file contents, or failed or was stopped outside any test"
            );
            builds.clear();
        }
        let headers =
            || builds.iter().flat_map(BuildEntry::headers).filter(|header| header.result_count > 0);
        let find_part = |header: &RecordHeader| {
            let name = Path::new(header.run.as_ref()?.coverage_part.as_ref()?).file_name()?;
            Some(parts_directory.join(name)).filter(|path| path.is_dir())
        };
        let mut progress = Self {
            pending_ids: headers()
                .flat_map(|header| &header.run)
                .flat_map(|log| log.unfinished.clone())
                .collect(),
            coverage_parts: headers().map(find_part).collect(),
            has_applied_suite_check: headers().any(|header| {
                header.completeness != Completeness::Partial && header.shard.is_none()
            }),
            ..Self::default()
        };
        snapshot.for_each_build(&builds, &mut TestIdInterner::default(), |test_ids, build| {
            for result in &build.results {
                let ids = if result.is_failure() {
                    &mut progress.pending_ids
                } else {
                    &mut progress.reported_ids
                };
                ids.insert(test_ids.get(result.test).to_owned());
            }
            Ok::<_, StoreError>(())
        })?;
        Ok(progress)
    }

    /// For each unit of `listing`, whether it has passed.
    pub(crate) fn find_passed_units(&self, listing: &Listing) -> Vec<bool> {
        let (indices, mut has_passed) = (listing.index_units(), vec![false; listing.units.len()]);
        for id in &self.reported_ids {
            if let Some(&unit) = TestIdParts::parse(id).ancestors().find_map(|id| indices.get(id)) {
                has_passed[unit] = true;
            }
        }
        for unit in listing.find_units_for(self.pending_ids.iter().map(String::as_str)) {
            has_passed[unit] = false;
        }
        has_passed
    }
}

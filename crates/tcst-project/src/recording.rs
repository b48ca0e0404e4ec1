//! Identifying a job's build, and adding its record to the store.

use std::path::PathBuf;

use jiff::Timestamp;
use tcst_core::{BuildInfo, SuiteKey, TestIdInterner};
use tcst_store::{Record, RecordHeader, Store, StoreError};

use crate::changes::Revision;
use crate::impact::get_working_directory;
use crate::project::Project;
use crate::sync::fetch_history;
use crate::text::format_count;

/// The identity of a job. Each value that is `None` comes from the CI system.
#[derive(Clone, Debug, Default)]
pub struct JobOptions {
    /// The build's id. The records of jobs that share one are joined.
    pub build_id: Option<String>,
    /// The job's name.
    pub job_name: Option<String>,
    /// A number that increases with each rerun of the job.
    pub attempt: Option<u64>,
    /// When the build ran. The default is the current time.
    pub time: Option<Timestamp>,
    /// A directory that receives a copy of the new record or coverage.
    pub outbox: Option<PathBuf>,
}

impl JobOptions {
    /// Whether the user or the CI system provides the build's id.
    pub fn has_build_id(&self, project: &Project) -> bool {
        self.build_id.is_some() || project.ci.build_id.is_some()
    }

    /// When the build ran, in microseconds since the Unix epoch.
    pub fn get_time(&self) -> i64 {
        self.time.unwrap_or_else(Timestamp::now).as_microsecond()
    }

    /// The header of this job's record. Outside CI, the build's id is derived from `fingerprint`.
    pub fn build_header(
        &self,
        project: &Project,
        suite_key: SuiteKey,
        revision: &Revision,
        fingerprint: u64,
    ) -> RecordHeader {
        let time = self.get_time();
        let id = self.build_id.clone().or(project.ci.build_id.clone());
        RecordHeader {
            build: BuildInfo {
                id: id.unwrap_or_else(|| format!("local-{fingerprint:016x}")),
                time: Some(time),
                commit: revision.commit.clone(),
                branch: revision.branch.clone(),
                suite_key,
                content_digest: None,
            },
            job: self.job_name.clone().or(project.ci.job_name.clone()).unwrap_or_default(),
            attempt: self.attempt.or(project.ci.attempt).unwrap_or(1),
            directory: Some(get_working_directory(project)),
            order: (time, 0),
            ..RecordHeader::default()
        }
    }

    /// Adds `record` to the store and the outbox, and logs the result.
    pub fn store_record(
        &self,
        project: &Project,
        test_ids: &TestIdInterner,
        mut record: Record,
    ) -> Result<(), StoreError> {
        // If the job's first fetch failed, this one lets its record follow those on the remote.
        fetch_history(project);
        if let Some(remote) = &project.remote {
            remote.lock_state().shard_index = record.header.shard.map(|shard| shard.index);
        }
        // Only an explicit time in the past marks a late record. No clock orders any other.
        let now = Timestamp::now();
        if self.time.is_none_or(|time| time >= now) {
            let time = record.header.order.0.min(now.as_microsecond());
            let snapshot = project.store.read_snapshot();
            record.header.order = snapshot.map_or((time, 0), |store| store.get_next_order(time));
        }
        let failure_count = record.results.iter().filter(|result| result.is_failure()).count();
        let description = format!(
            "build {}: {}, {failure_count} failed",
            record.header.build.id,
            format_count(record.results.len(), "test")
        );
        if let Some(outbox) = &self.outbox {
            Store::new(outbox).write_record(test_ids, record.clone())?;
        }
        let summary = project.store.add_records(test_ids, vec![record])?;
        summary.errors.iter().for_each(|error| log::warn!("{error}"));
        let action = if summary.added_count > 0 { "recorded" } else { "already had" };
        log::info!("{action} {description}");
        Ok(())
    }
}

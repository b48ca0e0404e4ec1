//! The results of one job in one attempt at a build.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use tcst_core::{BuildInfo, Change, RunLog, TestIdInterner, TestResult};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

/// A position in the history: a time in microseconds, then a counter among equal times.
pub type RecordOrder = (i64, u64);

/// How much of its assigned tests a job ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Completeness {
    /// All of them.
    #[default]
    Full,
    /// A selection, or as many as it reached.
    Partial,
    /// All that a partial run of the same build omitted.
    Remainder,
}

/// Which of a run's parallel jobs wrote a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardPosition {
    /// From 1 to `count`.
    pub index: usize,
    /// The number of shards.
    pub count: usize,
}

/// A record without its rows. It is stored as JSON, so a new field needs only a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordHeader {
    /// A hash of the build, job, attempt and results. The store sets it.
    pub id: u128,
    /// The build that it belongs to.
    pub build: BuildInfo,
    /// The job's name.
    pub job: String,
    /// Increases with each re-run.
    pub attempt: u64,
    /// The job's working directory relative to the project's root, if it is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    /// The job's shard, if the run was sharded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardPosition>,
    /// How much of the job's own shard ran.
    #[serde(rename = "extent")]
    pub completeness: Completeness,
    /// Whether the command filtered the suite, as `pytest -k` does.
    #[serde(rename = "filtered", skip_serializing_if = "Not::not")]
    pub is_filtered: bool,
    /// Whether the record is a whole build from an import. The store sets it.
    #[serde(rename = "imported", skip_serializing_if = "Not::not")]
    pub is_imported: bool,
    /// The records that this one replaces. The store sets it.
    #[serde(rename = "replaces", skip_serializing_if = "Vec::is_empty")]
    pub replaced_ids: Vec<u128>,
    /// Its position in the history.
    pub order: RecordOrder,
    /// The log of the run, if `tcst run` wrote the record.
    pub run: Option<RunLog>,
    /// The number of results. The store sets it.
    #[serde(rename = "results")]
    pub result_count: usize,
    /// The number of failed tests. The store sets it.
    #[serde(rename = "failures")]
    pub failure_count: usize,
    /// The number of changed files, or `None` for an unknown change. The store sets it.
    #[serde(rename = "changes")]
    pub changed_file_count: Option<usize>,
}

impl RecordHeader {
    pub(crate) fn row_count(&self) -> usize {
        self.result_count + self.changed_file_count.unwrap_or(0)
    }

    /// The id excludes the time, the change and the row order, so that recording the same reports
    /// again gives the same id.
    fn compute_id(&self, results_hash: u128) -> u128 {
        let BuildInfo { id: build_id, suite_key, .. } = &self.build;
        let identity =
            (build_id, &suite_key.suite, &suite_key.variant, &self.job, self.attempt, results_hash);
        let mut json = serde_json::to_vec(&identity).expect("strings and numbers serialize");
        // Two runs or shards can have equal results, such as none. Other records keep their ids.
        if self.run.is_some() || self.shard.is_some() || !self.replaced_ids.is_empty() {
            let details = (&self.run, self.shard, self.completeness, &self.replaced_ids);
            serde_json::to_writer(&mut json, &details).expect("a header serializes");
        }
        xxh3_128(&json)
    }
}

/// A header with its rows.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// The build and job.
    pub header: RecordHeader,
    /// The change, when known.
    pub change: Option<Change>,
    /// One result per test.
    pub results: Vec<TestResult>,
}

impl Record {
    /// Sets the header's id and counts from the rows.
    pub(crate) fn fill_derived_fields(&mut self, test_ids: &TestIdInterner) {
        let hash_result = |result: &TestResult| {
            let seconds_bits = result.seconds().map_or(u64::MAX, f64::to_bits);
            let seed = seconds_bits.rotate_left(2) ^ result.outcome() as u64;
            u128::from(xxh3_64_with_seed(test_ids.get(result.test).as_bytes(), seed))
        };
        let header = &mut self.header;
        header.id = header.compute_id(self.results.iter().map(hash_result).sum());
        header.result_count = self.results.len();
        header.failure_count = self.results.iter().filter(|result| result.is_failure()).count();
        header.changed_file_count = self.change.as_ref().map(|change| change.files().len());
    }
}

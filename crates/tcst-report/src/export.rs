//! The per-build CSV files.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tcst_core::TestIdInterner;
use tcst_core::spreadsheet::escape_formula;
use tcst_eval::ReplayedBuild;
use tcst_platform::files::write_output;

use crate::report::{Report, format_timestamp};

/// An output file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct ReportError {
    path: PathBuf,
    cause: io::Error,
}

/// Replaces the file at `path` atomically.
pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> Result<(), ReportError> {
    write_output(path, bytes).map_err(|cause| ReportError { path: path.to_owned(), cause })
}

/// Streams the primary order of each replayed build as `build,test,rank`. The file is created with the
/// first build, so an experiment that fails earlier leaves an existing file intact.
pub struct RankingsWriter {
    path: PathBuf,
    writer: Option<csv::Writer<File>>,
    result: csv::Result<()>,
}

impl RankingsWriter {
    /// Creates a writer for the file at `path`.
    pub fn new(path: PathBuf) -> Self {
        Self { path, writer: None, result: Ok(()) }
    }

    /// Appends the rows of `replayed`. An error is kept for [`Self::finish`].
    pub fn add_build(&mut self, test_ids: &TestIdInterner, replayed: &ReplayedBuild) {
        if self.result.is_ok() {
            self.result = self.write_rows(test_ids, replayed);
        }
    }

    /// Ids are not escaped for spreadsheets, because programs join them with the history's.
    fn write_rows(
        &mut self,
        test_ids: &TestIdInterner,
        replayed: &ReplayedBuild,
    ) -> csv::Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                let writer = self.writer.insert(csv::Writer::from_path(&self.path)?);
                writer.write_record(["build", "test", "rank"])?;
                writer
            }
        };
        (1usize..).zip(&replayed.orders[0]).try_for_each(|(rank, entry)| {
            writer.serialize((&replayed.build.info.id, test_ids.get(entry.test), rank))
        })
    }

    /// Flushes the file, or returns the first error.
    pub fn finish(mut self) -> Result<(), ReportError> {
        (self.result.map_err(io::Error::from))
            .and_then(|()| self.writer.iter_mut().try_for_each(csv::Writer::flush))
            .map_err(|cause| ReportError { path: self.path, cause })
    }
}

/// One method with one seed on one build.
#[derive(Serialize)]
struct MetricsRow<'a> {
    build: &'a str,
    suite: &'a str,
    variant: &'a str,
    time: Option<String>,
    method: &'a str,
    seed: Option<u64>,
    repeat: u8,
    changed_files: Option<usize>,
    tests: usize,
    failures: usize,
    suite_seconds: Option<f64>,
    wait_seconds: Option<f64>,
    wait: f64,
    caught_at: f64,
    apfdc: f64,
    top_k_failures: usize,
    included_failures: usize,
}

impl Report<'_> {
    /// Writes one CSV row for each scored build, method and seed to `path`.
    pub fn write_metrics(&self, path: &Path) -> Result<(), ReportError> {
        let (evaluation, models) = (&self.experiment.evaluation, &self.experiment.models);
        let to_seconds = |seconds: f64| evaluation.has_durations.then_some(seconds);
        let mut writer = csv::Writer::from_writer(Vec::new());
        for build in &evaluation.builds {
            for (method, info) in evaluation.methods.iter().enumerate() {
                let is_trained = models.get(method).is_some_and(|model| model.saved_path.is_none());
                for (seed_index, metrics) in build.metrics[method].iter().enumerate() {
                    let row = MetricsRow {
                        build: &escape_formula(&build.info.id),
                        suite: &escape_formula(&build.info.suite_key.suite),
                        variant: &escape_formula(&build.info.suite_key.variant),
                        time: build.info.time.and_then(format_timestamp),
                        method: &escape_formula(&info.name),
                        seed: is_trained.then(|| self.experiment.seeds[seed_index]),
                        repeat: build.is_repeat.into(),
                        changed_files: build.changed_file_count,
                        tests: build.test_count,
                        failures: build.failure_count,
                        suite_seconds: to_seconds(build.seconds),
                        wait_seconds: to_seconds(metrics.wait_seconds),
                        wait: metrics.wait,
                        caught_at: metrics.caught_at,
                        apfdc: metrics.apfdc,
                        top_k_failures: metrics.top_k_failure_count,
                        included_failures: metrics.included_failure_count,
                    };
                    writer.serialize(row).expect("a row has only scalars");
                }
            }
        }
        write_file(path, &writer.into_inner().expect("writing to memory cannot fail"))
    }
}

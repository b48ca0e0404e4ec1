//! The status of one suite and variant.

use serde::Serialize;
use tcst_core::SuiteKey;
use tcst_store::{BuildEntry, Snapshot, Store, StoreError};

use super::builds::BuildsStatus;
use super::coverage::CoverageStatus;
use super::diagnostics::DiagnosticsStatus;
use super::model::ModelStatus;
use super::runs::RunsStatus;
use super::section::{Entry, Section};
use crate::flaky::{FlakyTest, list_flaky_tests};

/// The text output names this many flaky tests. The JSON has all.
const MAX_LISTED_FLAKY_TESTS: usize = 10;

impl Section for Vec<FlakyTest> {
    fn list_entries(&self) -> Vec<Entry> {
        let (listed, omitted) = self.split_at(self.len().min(MAX_LISTED_FLAKY_TESTS));
        let lines = listed.iter().map(|test| format!("{}: {}", test.id, test.describe()));
        let remainder =
            (!omitted.is_empty()).then(|| format!("and {} more; see --json", omitted.len()));
        vec![Entry::new("flaky", lines.chain(remainder))]
    }
}

#[derive(Serialize)]
pub(super) struct SuiteStatus {
    #[serde(flatten)]
    pub(super) key: SuiteKey,
    #[serde(flatten)]
    builds: BuildsStatus,
    runs: RunsStatus,
    flaky_tests: Vec<FlakyTest>,
    coverage: Option<CoverageStatus>,
    #[serde(flatten)]
    diagnostics: Option<DiagnosticsStatus>,
}

impl SuiteStatus {
    /// Describes the non-empty `builds` of one suite key, and appends each unusable file to `errors`.
    pub(super) fn collect(
        store: &Store,
        snapshot: &Snapshot,
        builds: &[BuildEntry],
        model: Option<&ModelStatus>,
        errors: &mut Vec<String>,
    ) -> Result<Self, StoreError> {
        let key = builds[0].info().suite_key.clone();
        let checkpoint = snapshot.load_checkpoint(&key)?;
        let coverage =
            CoverageStatus::load(store, &key).map_err(|error| errors.push(error.to_string()));
        Ok(Self {
            key,
            builds: BuildsStatus::new(builds, &checkpoint.features),
            runs: RunsStatus::new(builds),
            flaky_tests: list_flaky_tests(&checkpoint.features, &checkpoint.test_ids),
            coverage: coverage.unwrap_or_default(),
            diagnostics: model
                .map(|model| DiagnosticsStatus::collect(snapshot, builds, model))
                .transpose()?,
        })
    }

    /// Returns the topics in the order of the text output.
    pub(super) fn list_sections(&self) -> Vec<&dyn Section> {
        let mut sections: Vec<&dyn Section> = vec![&self.builds, &self.runs, &self.flaky_tests];
        sections.extend(self.coverage.iter().map(|section| section as &dyn Section));
        sections.extend(self.diagnostics.iter().map(|section| section as &dyn Section));
        sections
    }
}

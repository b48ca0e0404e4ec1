//! One suite's stored coverage.

use serde::Serialize;
use tcst_core::SuiteKey;
use tcst_core::display::format_count;
use tcst_impact::coverage::{Coverage, CoverageFileError};
use tcst_report::format_timestamp;
use tcst_store::Store;

use super::section::{Entry, Section, append_time};

#[derive(Serialize)]
pub(super) struct CoverageStatus {
    #[serde(rename = "files")]
    file_count: usize,
    #[serde(rename = "measurements")]
    measurement_count: usize,
    time: Option<String>,
}

impl CoverageStatus {
    pub(super) fn load(
        store: &Store,
        suite_key: &SuiteKey,
    ) -> Result<Option<Self>, CoverageFileError> {
        let coverage = Coverage::load(&Coverage::get_path(store.directory(), suite_key))?;
        Ok(coverage.map(|coverage| Self {
            file_count: coverage.paths().len(),
            measurement_count: coverage.units.len(),
            time: format_timestamp(coverage.time),
        }))
    }
}

impl Section for CoverageStatus {
    fn list_entries(&self) -> Vec<Entry> {
        let files = format_count(self.file_count, "file");
        let measurements = format_count(self.measurement_count, "measurement");
        vec![Entry::new(
            "covered",
            [append_time(format!("{files} in {measurements}"), self.time.as_deref())],
        )]
    }
}

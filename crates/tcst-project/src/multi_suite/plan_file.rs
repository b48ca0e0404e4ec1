//! One plan file for several suites.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tcst_core::text::read_text;
use tcst_platform::files::write_output;
use tcst_predict::SavedPlan;

use super::error::SuitesError;

/// The plan of each suite, by its name.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct PlanFile {
    pub(super) suites: BTreeMap<String, SuitePlan>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SuitePlan {
    /// Whether the suite need not start. Its plan then has no tests, and only binds the commit.
    pub(super) is_skipped: bool,
    pub(super) plan: SavedPlan,
}

impl PlanFile {
    pub(super) fn read(path: &Path) -> Result<Self, SuitesError> {
        let read = || Ok(serde_json::from_str(&read_text(File::open(path)?)?)?);
        read().map_err(SuitesError::from_io("read the plan of several suites", path))
    }

    pub(super) fn save(&self, path: &Path) -> Result<(), SuitesError> {
        let write = || write_output(path, (serde_json::to_string_pretty(self)? + "\n").as_bytes());
        write().map_err(SuitesError::from_io("write the plan", path))
    }
}

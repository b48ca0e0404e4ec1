//! Tombstones, which keep deleted records from returning with a later import or sync.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tcst_core::SuiteKey;
use tcst_platform::files::write_atomically;

use crate::directory::{StoreDirectory, list_file_names, remove_file};
use crate::error::StoreError;
use crate::pack::{compute_file_name, verify_file_name};
use crate::record::RecordOrder;

pub(crate) const EXTENSION: &str = ".json";

/// What was deleted from the history of one suite key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SuiteDeletions {
    /// On a remote, the position before which builds have expired.
    pub(crate) expired_before: Option<RecordOrder>,
    /// Each deleted record's id, after the position of its build.
    pub(crate) records: BTreeSet<(RecordOrder, u128)>,
}

/// The union of a store's deletion files.
#[derive(Clone, Debug, Default)]
pub(crate) struct DeletionLog {
    pub(crate) suites: BTreeMap<SuiteKey, SuiteDeletions>,
    /// The files that it was read from.
    paths: Vec<PathBuf>,
}

impl DeletionLog {
    /// Reads the log, and appends an error to `load_errors` for each unreadable file.
    pub(crate) fn read(
        directory: &StoreDirectory,
        load_errors: &mut Vec<StoreError>,
    ) -> Result<Self, StoreError> {
        let (mut log, directory_path) = (Self::default(), directory.deletions_path());
        let names = list_file_names(&directory_path, EXTENSION)
            .map_err(StoreError::io("list", &directory_path))?;
        for path in names.iter().map(|name| directory_path.join(name)) {
            match read_file(&path) {
                Ok(suites) => {
                    for (suite_key, deletions) in suites {
                        let merged = log.suites.entry(suite_key).or_default();
                        merged.expired_before = merged.expired_before.max(deletions.expired_before);
                        merged.records.extend(deletions.records);
                    }
                    log.paths.push(path);
                }
                Err(error) => load_errors.push(error),
            }
        }
        Ok(log)
    }

    pub(crate) fn list_record_ids(&self) -> impl Iterator<Item = u128> {
        self.suites.values().flat_map(|deletions| &deletions.records).map(|&(_, id)| id)
    }

    /// Adds the deleted records of `other` that have not expired here.
    pub(crate) fn merge_records(&mut self, other: &Self) {
        for (suite_key, deletions) in &other.suites {
            let expired_before = self.suites.get(suite_key).and_then(|own| own.expired_before);
            let mut unexpired = deletions
                .records
                .iter()
                .filter(|(order, _)| Some(*order) >= expired_before)
                .peekable();
            if unexpired.peek().is_some() {
                self.suites.entry(suite_key.clone()).or_default().records.extend(unexpired);
            }
        }
    }

    pub(crate) fn file_count(&self) -> usize {
        self.paths.len()
    }

    /// Writes the log as one file, and returns its path.
    pub(crate) fn write(&self, directory: &StoreDirectory) -> Result<PathBuf, StoreError> {
        let bytes = serde_json::to_vec(&Vec::from_iter(&self.suites)).expect("a log serializes");
        let path = directory.deletions_path().join(compute_file_name(&bytes, EXTENSION));
        write_atomically(&path, &bytes).map_err(StoreError::io("write", &path))?;
        Ok(path)
    }

    /// Writes the log, then removes the files that it was read from. Needs the exclusive lock.
    pub(crate) fn replace_files(&self, directory: &StoreDirectory) -> Result<(), StoreError> {
        let new_path = self.write(directory)?;
        self.paths.iter().filter(|path| **path != new_path).try_for_each(|path| remove_file(path))
    }
}

fn read_file(path: &Path) -> Result<Vec<(SuiteKey, SuiteDeletions)>, StoreError> {
    let bytes = fs::read(path).map_err(StoreError::io("read", path))?;
    verify_file_name(path, &bytes, EXTENSION)?;
    serde_json::from_slice(&bytes).map_err(|error| StoreError::corrupt(path, error))
}

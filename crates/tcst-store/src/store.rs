//! Opening a store, and adding, merging and deleting its records.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;
use tcst_core::{SuiteKey, TestIdInterner};
use tcst_platform::files::write_atomically;

use crate::build_entry::BuildEntry;
use crate::catalog::{Catalog, PackCache};
use crate::directory::StoreDirectory;
use crate::error::StoreError;
use crate::pack::StoredRecord;
use crate::record::{Record, RecordHeader};
use crate::snapshot::Snapshot;

/// A directory that holds, or will hold, a history.
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) directory: StoreDirectory,
    pack_cache: PackCache,
}

/// The outcome of adding records.
#[derive(Debug, Default)]
pub struct AddSummary {
    /// Records that were added, replacements included.
    pub added_count: usize,
    /// Records that were already stored.
    pub duplicate_count: usize,
    /// Builds that an import replaced.
    pub replaced_count: usize,
    /// Records that were skipped because they had been pruned or replaced.
    pub deleted_count: usize,
    /// Files that are corrupt or too new, and maintenance that failed. Added records are durable.
    pub errors: Vec<StoreError>,
}

/// Selects the records that a store lacks, and counts them.
struct NewRecordFilter {
    stored_ids: HashSet<u128>,
    deleted_ids: HashSet<u128>,
    /// The suite keys whose checkpoints need an update.
    suite_keys: BTreeSet<SuiteKey>,
    summary: AddSummary,
}

impl NewRecordFilter {
    fn new(catalog: &Catalog) -> Self {
        Self {
            stored_ids: catalog.collect_record_ids(),
            deleted_ids: catalog.deleted_ids.clone(),
            suite_keys: BTreeSet::new(),
            summary: AddSummary::default(),
        }
    }

    fn is_new(&self, header: &RecordHeader) -> bool {
        !self.stored_ids.contains(&header.id) && !self.deleted_ids.contains(&header.id)
    }

    /// Counts the record, and returns whether it must be written.
    fn accept_record(&mut self, header: &RecordHeader) -> bool {
        let is_new = self.is_new(header);
        if is_new {
            self.stored_ids.insert(header.id);
            self.suite_keys.insert(header.build.suite_key.clone());
            self.summary.added_count += 1;
        } else if self.deleted_ids.contains(&header.id) {
            self.summary.deleted_count += 1;
        } else {
            self.summary.duplicate_count += 1;
        }
        is_new
    }
}

/// Puts the verified pack at the first path at the second path.
pub(crate) type PackCopier = fn(&Path, &Path) -> io::Result<()>;

pub(crate) fn copy_file(source: &Path, target: &Path) -> io::Result<()> {
    write_atomically(target, &fs::read(source)?)
}

impl Store {
    /// The store in `directory`. Nothing is created until something is added.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        let directory = StoreDirectory { path: directory.into() };
        Self { directory, pack_cache: PackCache::default() }
    }

    /// The store's directory.
    pub fn directory(&self) -> &Path {
        &self.directory.path
    }

    /// Whether anything was ever added.
    pub fn exists(&self) -> bool {
        self.directory.history_path().is_dir()
    }

    /// Creates the directory, with a `.gitignore` unless it holds the user's own files.
    pub fn create(&self) -> Result<(), StoreError> {
        self.directory.create()
    }

    /// The store's current state. Writes nothing.
    pub fn read_snapshot(&self) -> Result<Snapshot<'_>, StoreError> {
        self.read_snapshot_with_lock(self.directory.lock_shared())
    }

    pub(crate) fn read_snapshot_with_lock(
        &self,
        lock: Option<File>,
    ) -> Result<Snapshot<'_>, StoreError> {
        let catalog = Catalog::read(&self.directory, &self.pack_cache)?;
        Ok(Snapshot { directory: &self.directory, catalog, pending: None, _lock: lock })
    }

    /// Adds those of `records` that the store lacks, and updates the checkpoints.
    pub fn add_records(
        &self,
        test_ids: &TestIdInterner,
        mut records: Vec<Record>,
    ) -> Result<AddSummary, StoreError> {
        self.create()?;
        records.par_iter_mut().for_each(|record| record.fill_derived_fields(test_ids));
        let snapshot = self.read_snapshot()?;
        let mut filter = NewRecordFilter::new(&snapshot.catalog);
        records.retain(|record| filter.accept_record(&record.header));
        let records: Vec<_> = records.into_iter().map(StoredRecord::new).collect();
        let snapshot = snapshot.with_pending(test_ids, &records);
        let (written, ()) = rayon::join(
            || self.directory.write_packs(test_ids, &records, None),
            || filter.suite_keys.iter().for_each(|key| snapshot.prepare_checkpoints(key)),
        );
        drop(snapshot);
        written?;
        Ok(self.finish_adding(filter))
    }

    /// Writes `record` with no maintenance, for a directory that only carries records to a store.
    pub fn write_record(
        &self,
        test_ids: &TestIdInterner,
        mut record: Record,
    ) -> Result<(), StoreError> {
        record.fill_derived_fields(test_ids);
        self.directory.write_packs(test_ids, &[StoredRecord::new(record)], None)
    }

    /// Adds the records of `sources` that this store lacks. Each pack is validated by decoding it,
    /// and an unreadable one is reported in the summary.
    pub fn merge_stores(&self, sources: &[Store]) -> Result<AddSummary, StoreError> {
        self.merge_stores_with(sources, copy_file)
    }

    pub(crate) fn merge_stores_with(
        &self,
        sources: &[Store],
        copy_pack: PackCopier,
    ) -> Result<AddSummary, StoreError> {
        self.create()?;
        let mut filter = NewRecordFilter::new(&self.read_snapshot()?.catalog);
        for source in sources {
            match source.read_snapshot() {
                Ok(snapshot) => self.merge_snapshot(snapshot, &mut filter, copy_pack)?,
                Err(error) => filter.summary.errors.push(error),
            }
        }
        Ok(self.finish_adding(filter))
    }

    fn merge_snapshot(
        &self,
        mut source: Snapshot,
        filter: &mut NewRecordFilter,
        copy_pack: PackCopier,
    ) -> Result<(), StoreError> {
        filter.summary.errors.append(&mut source.catalog.load_errors);
        let packs = &source.catalog.packs;
        let validate_if_needed = |index: usize| {
            if packs[index].headers.iter().any(|header| filter.is_new(header)) {
                source.read_pack(index, &mut TestIdInterner::default())?;
            }
            Ok(index)
        };
        for index in (0..packs.len()).into_par_iter().map(validate_if_needed).collect::<Vec<_>>() {
            let Ok(index) = index.map_err(|error| filter.summary.errors.push(error)) else {
                continue;
            };
            let pack = &packs[index];
            let undeleted = pack.headers.iter().filter(|header| !source.catalog.is_deleted(header));
            let new_headers = undeleted.filter(|header| filter.accept_record(header));
            let new_ids: HashSet<_> = new_headers.map(|header| header.id).collect();
            if new_ids.len() == pack.headers.len() {
                let target_path = self.directory.history_path().join(&pack.name);
                copy_pack(&source.directory.history_path().join(&pack.name), &target_path)
                    .map_err(StoreError::io("write", &target_path))?;
            } else if !new_ids.is_empty() {
                let is_new = |header: &RecordHeader| new_ids.contains(&header.id);
                source.copy_records(&[index], &self.directory, is_new)?;
            }
        }
        Ok(())
    }

    fn finish_adding(&self, mut filter: NewRecordFilter) -> AddSummary {
        let errors = self.run_maintenance(&filter.suite_keys).unwrap_or_else(|error| vec![error]);
        filter.summary.errors.extend(errors);
        filter.summary
    }

    /// Updates the checkpoints of `suite_keys`, compacts if that is due, and returns an error for
    /// each unreadable file.
    pub(crate) fn run_maintenance(
        &self,
        suite_keys: &BTreeSet<SuiteKey>,
    ) -> Result<Vec<StoreError>, StoreError> {
        let mut snapshot = self.read_snapshot()?;
        suite_keys.iter().try_for_each(|suite_key| snapshot.update_checkpoints(suite_key))?;
        if !snapshot.find_compaction_groups().is_empty() {
            drop(snapshot);
            self.compact_packs()?;
            snapshot = self.read_snapshot()?;
        }
        snapshot.catalog.save_verified_packs(&self.directory);
        Ok(snapshot.catalog.load_errors)
    }

    /// Merges small packs, unless another process is using the store; then a later job will.
    fn compact_packs(&self) -> Result<(), StoreError> {
        let lock = self.directory.open_lock_file()?;
        if lock.try_lock().is_ok() {
            let snapshot = self.read_snapshot_with_lock(Some(lock))?;
            for pack_indices in snapshot.find_compaction_groups() {
                snapshot.rewrite_packs(&pack_indices, |_| true)?;
            }
            if snapshot.catalog.deletions.file_count() > 1 {
                snapshot.catalog.deletions.replace_files(&self.directory)?;
            }
            self.directory.remove_stale_temporary_files();
        }
        Ok(())
    }

    /// Deletes the builds that satisfy `predicate`, which sees the newest first, and returns their
    /// number. Their records are not added again by a later import or sync.
    pub fn delete_builds(
        &self,
        mut predicate: impl FnMut(&BuildEntry) -> bool,
    ) -> Result<usize, StoreError> {
        let lock = self.directory.open_lock_file()?;
        lock.lock().map_err(StoreError::io("lock", self.directory()))?;
        let mut snapshot = self.read_snapshot_with_lock(Some(lock))?.ensure_intact()?;
        let mut deletions = snapshot.catalog.deletions.clone();
        let mut build_count = 0;
        for build in snapshot.list_builds().iter().rev().filter(|build| predicate(build)) {
            let suite = deletions.suites.entry(build.info().suite_key.clone()).or_default();
            suite.records.extend(build.list_record_ids().map(|id| (build.order(), id)));
            build_count += 1;
        }
        if build_count > 0 {
            deletions.replace_files(&self.directory)?;
        }
        snapshot.catalog.deleted_ids.extend(deletions.list_record_ids());
        let catalog = &snapshot.catalog;
        let pack_indices =
            catalog.find_packs(|pack| pack.headers.iter().any(|header| catalog.is_deleted(header)));
        snapshot.rewrite_packs(&pack_indices, |_| true)?;
        drop(snapshot);
        self.run_maintenance(&deletions.suites.into_keys().collect())?;
        Ok(build_count)
    }

    /// Deletes all but the newest `keep_count` builds of each suite key, and returns their number.
    pub fn prune_builds(&self, keep_count: usize) -> Result<usize, StoreError> {
        let mut seen_counts = BTreeMap::<SuiteKey, usize>::new();
        self.delete_builds(|build| {
            let seen_count = seen_counts.entry(build.info().suite_key.clone()).or_default();
            *seen_count += 1;
            *seen_count > keep_count
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNKNOWN_FIELDS: &str =
        r#""run":{"unknown":[{"nested":340282366920938463463374607431768211455}]},"unknown":"]","#;

    fn write_future_pack(store: &Store, record_ids: &[u128]) {
        let create_record = |id| {
            let build = format!(r#"{{"id":"{id}","lane":{{"suite":"","variant":""}}}}"#);
            let json = format!(r#"{{{UNKNOWN_FIELDS}"id":{id},"order":[{id},0],"build":{build}}}"#);
            StoredRecord::from_header_json(&json)
        };
        let records: Vec<_> = record_ids.iter().map(create_record).collect();
        store.directory.write_packs(&TestIdInterner::default(), &records, None).unwrap();
    }

    /// The number of packs, and the number of their headers that contain `UNKNOWN_FIELDS`.
    fn count_packs_and_unknown_fields(store: &Store) -> (usize, usize) {
        let count_matches = |entry: io::Result<fs::DirEntry>| {
            let bytes = fs::read(entry.unwrap().path()).unwrap();
            String::from_utf8_lossy(&bytes).matches(UNKNOWN_FIELDS).count()
        };
        let entries = store.directory.history_path().read_dir().unwrap();
        let counts: Vec<_> = entries.map(count_matches).collect();
        (counts.len(), counts.iter().sum())
    }

    #[test]
    fn compaction_prune_and_merge_preserve_unknown_header_fields() {
        let root = tempfile::tempdir().unwrap();
        let [source, target] = ["source", "target"].map(|name| Store::new(root.path().join(name)));
        (1..=8).for_each(|id| write_future_pack(&source, &[id]));
        source.run_maintenance(&BTreeSet::new()).unwrap();
        assert_eq!(count_packs_and_unknown_fields(&source), (1, 8));

        assert_eq!(source.prune_builds(5).unwrap(), 3);
        assert_eq!(count_packs_and_unknown_fields(&source), (1, 5));

        write_future_pack(&target, &[7, 8]);
        let summary = target.merge_stores(&[source]).unwrap();
        assert_eq!((summary.added_count, summary.duplicate_count), (3, 2));
        assert_eq!(count_packs_and_unknown_fields(&target), (2, 5));
    }
}

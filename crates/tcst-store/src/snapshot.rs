//! A consistent view of a store.

use std::fs::File;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use foldhash::{HashMap, HashMapExt, HashSet};
use tcst_core::{Build, History, TestIdInterner};

use crate::build_entry::BuildEntry;
use crate::catalog::{Catalog, PackEntry};
use crate::directory::StoreDirectory;
use crate::error::StoreError;
use crate::pack::{Pack, StoredRecord};
use crate::record::{Record, RecordOrder};

/// A fixed set of packs. No pack is removed while a snapshot is held.
pub struct Snapshot<'a> {
    pub(crate) directory: &'a StoreDirectory,
    pub(crate) catalog: Catalog,
    /// Records that are still being written. The catalog ends with one entry for each.
    pub(crate) pending: Option<(&'a TestIdInterner, &'a [StoredRecord])>,
    pub(crate) _lock: Option<File>,
}

impl<'a> Snapshot<'a> {
    /// The store as it will be once `records` are written.
    pub(crate) fn with_pending(
        mut self,
        test_ids: &'a TestIdInterner,
        records: &'a [StoredRecord],
    ) -> Self {
        for header in records.iter().map(StoredRecord::header) {
            self.catalog.deleted_ids.extend(&header.replaced_ids);
            let (name, headers) = (String::new(), vec![header.clone()]);
            self.catalog.packs.push(Arc::new(PackEntry { name, stamp: (0, UNIX_EPOCH), headers }));
        }
        Self { pending: Some((test_ids, records)), ..self }
    }

    /// The files that are corrupt or too new, and whose records are therefore missing.
    pub fn load_errors(&self) -> &[StoreError] {
        &self.catalog.load_errors
    }

    /// This snapshot, or an error if any of the store's files is unreadable.
    pub fn ensure_intact(mut self) -> Result<Self, StoreError> {
        self.catalog.load_errors.pop().map_or(Ok(self), Err)
    }

    /// The builds, oldest first.
    pub fn list_builds(&self) -> Vec<BuildEntry<'_>> {
        BuildEntry::list_all(&self.catalog)
    }

    /// The position for a record made at `time`: after every record here, even if the clock that
    /// dated one of them was ahead of this one.
    pub fn get_next_order(&self, time: i64) -> RecordOrder {
        let next_orders = self.catalog.headers().map(|header| (header.order.0, header.order.1 + 1));
        next_orders.fold((time, 0), Ord::max)
    }

    /// The number of packs and their total size.
    pub fn get_pack_count_and_bytes(&self) -> (usize, u64) {
        (self.catalog.packs.len(), self.catalog.packs.iter().map(|pack| pack.stamp.0).sum())
    }

    /// Reads every build with its results.
    pub fn read_history(&self) -> Result<History, StoreError> {
        let mut history = History::default();
        self.for_each_build(&self.list_builds(), &mut history.test_ids, |_, build| {
            history.builds.push(build);
            Ok::<_, StoreError>(())
        })?;
        Ok(history)
    }

    /// Calls `visit` with each of `builds` in turn, holding little more than a pack in memory.
    pub fn for_each_build<E: From<StoreError>>(
        &self,
        builds: &[BuildEntry],
        test_ids: &mut TestIdInterner,
        mut visit: impl FnMut(&TestIdInterner, Build) -> Result<(), E>,
    ) -> Result<(), E> {
        let required: HashSet<_> = builds
            .iter()
            .flat_map(|build| &build.records)
            .map(|&(header, pack_index)| (header.id, pack_index))
            .collect();
        let mut loaded = HashMap::new();
        for build in builds {
            let mut records = Vec::new();
            for &(header, pack_index) in &build.records {
                if !loaded.contains_key(&header.id) {
                    let mut in_pack = self.read_pack_or_pending(pack_index, test_ids)?;
                    in_pack.retain(|record| required.contains(&(record.header.id, pack_index)));
                    loaded.extend(in_pack.into_iter().map(|record| (record.header.id, record)));
                }
                records.extend(loaded.remove(&header.id));
            }
            visit(test_ids, build.join_records(records))?;
        }
        Ok(())
    }

    fn read_pack_or_pending(
        &self,
        pack_index: usize,
        test_ids: &mut TestIdInterner,
    ) -> Result<Vec<Record>, StoreError> {
        if let Some((pending_ids, pending)) = self.pending
            && let Some(index) = (pack_index + pending.len()).checked_sub(self.catalog.packs.len())
        {
            let mut record = pending[index].record.clone();
            let ids = record.results.iter().map(|result| pending_ids.get(result.test));
            let tests = test_ids.intern_all(ids);
            record.results.iter_mut().zip(tests).for_each(|(result, test)| result.test = test);
            return Ok(vec![record]);
        }
        Ok(self.read_pack(pack_index, test_ids)?.into_iter().map(|stored| stored.record).collect())
    }

    pub(crate) fn read_pack(
        &self,
        pack_index: usize,
        test_ids: &mut TestIdInterner,
    ) -> Result<Vec<StoredRecord>, StoreError> {
        let path = self.directory.history_path().join(&self.catalog.packs[pack_index].name);
        Pack::open(&path)?.read_records(test_ids)
    }
}

//! Rewriting packs: merging small ones, and dropping deleted records.
//!
//! New packs are durable before old ones are removed, so a crash leaves duplicates, which readers
//! tolerate.

use std::collections::BTreeMap;

use foldhash::HashSet;
use tcst_core::TestIdInterner;
use xxhash_rust::xxh3::Xxh3;

use crate::directory::{MAX_REWRITTEN_PACK_ROWS, StoreDirectory, remove_file};
use crate::error::StoreError;
use crate::record::RecordHeader;
use crate::snapshot::Snapshot;

/// This many packs of similar size are merged, so each record is rewritten only a few times.
const FAN_IN: usize = 8;
/// A pack with this many rows is not merged any further.
const TARGET_PACK_ROWS: usize = MAX_REWRITTEN_PACK_ROWS / 2;

impl Snapshot<'_> {
    /// The groups of pack indices that are due to be merged.
    pub(crate) fn find_compaction_groups(&self) -> Vec<Vec<usize>> {
        let mut tiers = BTreeMap::<_, Vec<_>>::new();
        for index in self.catalog.find_packs(|pack| pack.row_count() < TARGET_PACK_ROWS) {
            let record_count = self.catalog.packs[index].headers.len();
            tiers.entry(record_count.max(1).ilog(FAN_IN)).or_default().push(index);
        }
        tiers.into_values().filter(|tier| tier.len() >= FAN_IN).collect()
    }

    /// Writes to `target` the records of the packs at `pack_indices` that satisfy `predicate` and
    /// are not deleted.
    ///
    /// The new packs contain a hash of the sources' names. So no pack can be rewritten into one of
    /// its ancestors, and concurrent compactions of a remote never delete each other's only copy.
    pub(crate) fn copy_records(
        &self,
        pack_indices: &[usize],
        target: &StoreDirectory,
        predicate: impl Fn(&RecordHeader) -> bool,
    ) -> Result<(), StoreError> {
        let packs = &self.catalog.packs;
        let mut pack_indices = pack_indices.to_vec();
        pack_indices.sort_by_key(|&index| packs[index].headers.first().map(|header| header.order));
        let mut hasher = Xxh3::new();
        pack_indices.iter().for_each(|&index| hasher.update(packs[index].name.as_bytes()));
        let (mut test_ids, mut records) = (TestIdInterner::default(), Vec::new());
        let mut seen = HashSet::default();
        for &pack_index in &pack_indices {
            // Copies with different orders are all kept: the earliest gives the build's position.
            records.extend(self.read_pack(pack_index, &mut test_ids)?.into_iter().filter(
                |record| {
                    let header = record.header();
                    predicate(header)
                        && !self.catalog.is_deleted(header)
                        && seen.insert((header.id, header.order))
                },
            ));
            let row_count: usize = records.iter().map(|record| record.header().row_count()).sum();
            if row_count >= TARGET_PACK_ROWS || pack_indices.last() == Some(&pack_index) {
                records.sort_by_key(|record| (record.header().order, record.header().id));
                target.write_packs(&test_ids, &records, Some(hasher.digest128()))?;
                records.clear();
            }
        }
        Ok(())
    }

    /// Replaces the packs at `pack_indices` with their records that satisfy `predicate` and are not
    /// deleted. Needs the exclusive lock.
    pub(crate) fn rewrite_packs(
        &self,
        pack_indices: &[usize],
        predicate: impl Fn(&RecordHeader) -> bool,
    ) -> Result<(), StoreError> {
        let is_kept = |header: &RecordHeader| predicate(header) && !self.catalog.is_deleted(header);
        let mut source_indices = pack_indices.to_vec();
        source_indices.retain(|&index| self.catalog.packs[index].headers.iter().any(is_kept));
        self.copy_records(&source_indices, self.directory, &predicate)?;
        pack_indices.iter().try_for_each(|&index| {
            remove_file(&self.directory.history_path().join(&self.catalog.packs[index].name))
        })
    }
}

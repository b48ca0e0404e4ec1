//! The index of a store: which records each pack holds, and which records are deleted.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::cache;
use crate::deletions::DeletionLog;
use crate::directory::{StoreDirectory, list_file_names};
use crate::error::StoreError;
use crate::pack::{self, Pack};
use crate::record::RecordHeader;

/// The cache file with the stamps of the packs whose hash has been verified.
const VERIFIED_PACKS_FILE: &str = "verified-packs";
const VERIFIED_PACKS_LAYOUT: u64 = 1;

/// A file's size and modification time.
type FileStamp = (u64, SystemTime);

#[derive(Debug)]
pub(crate) struct PackEntry {
    pub(crate) name: String,
    /// The stamp that the file had when its hash was verified.
    pub(crate) stamp: FileStamp,
    pub(crate) headers: Vec<RecordHeader>,
}

impl PackEntry {
    pub(crate) fn row_count(&self) -> usize {
        self.headers.iter().map(RecordHeader::row_count).sum()
    }
}

/// The packs of the last catalog that this process read, so that it parses their headers once.
#[derive(Clone, Debug, Default)]
pub(crate) struct PackCache(Arc<Mutex<HashMap<String, Arc<PackEntry>>>>);

pub(crate) struct Catalog {
    /// The readable packs, sorted by name.
    pub(crate) packs: Vec<Arc<PackEntry>>,
    pub(crate) deletions: DeletionLog,
    /// The records that were deleted or replaced. Packs may still contain them.
    pub(crate) deleted_ids: HashSet<u128>,
    pub(crate) load_errors: Vec<StoreError>,
}

impl Catalog {
    pub(crate) fn read(
        directory: &StoreDirectory,
        pack_cache: &PackCache,
    ) -> Result<Self, StoreError> {
        let history_path = directory.history_path();
        let names = list_file_names(&history_path, pack::EXTENSION)
            .map_err(StoreError::io("list", &history_path))?;
        let verified_path = directory.cache_path().join(VERIFIED_PACKS_FILE);
        let verified: Vec<(String, FileStamp)> =
            cache::load_value(&verified_path, VERIFIED_PACKS_LAYOUT).unwrap_or_default();
        let verified = HashMap::from_iter(verified);
        let lock_cache = || pack_cache.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = lock_cache().clone();
        let read_entry = |name: String| {
            let path = history_path.join(&name);
            let stamp = read_stamp(&path).map_err(StoreError::io("read", &path))?;
            if let Some(entry) = cached.get(&name).filter(|entry| entry.stamp == stamp) {
                return Ok(Arc::clone(entry));
            }
            let headers = if verified.get(&name) == Some(&stamp) {
                pack::read_verified_headers(&path)?
            } else {
                Pack::open(&path)?.parse_headers()?
            };
            Ok(Arc::new(PackEntry { name, stamp, headers }))
        };
        let (mut packs, mut load_errors) = (Vec::new(), Vec::new());
        for entry in names.into_par_iter().map(read_entry).collect::<Vec<_>>() {
            match entry {
                Ok(entry) => packs.push(entry),
                Err(error) => load_errors.push(error),
            }
        }
        *lock_cache() = packs.iter().map(|pack| (pack.name.clone(), Arc::clone(pack))).collect();
        let deletions = DeletionLog::read(directory, &mut load_errors)?;
        let headers = packs.iter().flat_map(|pack| &pack.headers);
        let replaced_ids = headers.flat_map(|header| &header.replaced_ids).copied();
        let deleted_ids = deletions.list_record_ids().chain(replaced_ids).collect();
        Ok(Self { packs, deletions, deleted_ids, load_errors })
    }

    /// Saves which packs are verified, so that the next process reads only their footers.
    pub(crate) fn save_verified_packs(&self, directory: &StoreDirectory) {
        let stamps: Vec<_> = self.packs.iter().map(|pack| (&pack.name, pack.stamp)).collect();
        let path = directory.cache_path().join(VERIFIED_PACKS_FILE);
        cache::save_value(&path, VERIFIED_PACKS_LAYOUT, &stamps);
    }

    /// The headers in all packs, including duplicates and deleted records.
    pub(crate) fn headers(&self) -> impl Iterator<Item = &RecordHeader> {
        self.packs.iter().flat_map(|pack| &pack.headers)
    }

    pub(crate) fn collect_record_ids(&self) -> HashSet<u128> {
        self.headers().map(|header| header.id).collect()
    }

    pub(crate) fn is_deleted(&self, header: &RecordHeader) -> bool {
        self.deleted_ids.contains(&header.id)
    }

    /// The indices of the packs that satisfy `predicate`.
    pub(crate) fn find_packs(&self, predicate: impl Fn(&PackEntry) -> bool) -> Vec<usize> {
        (0..self.packs.len()).filter(|&index| predicate(&self.packs[index])).collect()
    }
}

fn read_stamp(path: &Path) -> std::io::Result<FileStamp> {
    let metadata = path.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}

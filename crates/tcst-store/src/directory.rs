//! The files of a store: their paths, the lock, and writing packs.

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tcst_core::TestIdInterner;
use tcst_platform::files::{TEMPORARY_PREFIX, write_atomically};

use crate::error::StoreError;
use crate::pack::{self, StoredRecord};

pub(crate) const HISTORY: &str = "history";
pub(crate) const DELETIONS: &str = "deletions";
/// The row limit of a new pack, so that one fits in memory many times over.
const MAX_NEW_PACK_ROWS: usize = 4 << 20;
/// The row limit of a rewritten pack. It is lower, since a remote expires whole packs.
pub(crate) const MAX_REWRITTEN_PACK_ROWS: usize = 1 << 20;
/// A temporary file of this age belongs to a process that was killed.
const STALE_FILE_AGE: Duration = Duration::from_hours(1);

#[derive(Clone, Debug)]
pub(crate) struct StoreDirectory {
    pub(crate) path: PathBuf,
}

impl StoreDirectory {
    pub(crate) fn history_path(&self) -> PathBuf {
        self.path.join(HISTORY)
    }

    pub(crate) fn deletions_path(&self) -> PathBuf {
        self.path.join(DELETIONS)
    }

    pub(crate) fn cache_path(&self) -> PathBuf {
        self.path.join("cache")
    }

    /// Creates the directory. A new or empty one gets a `.gitignore`; one with the user's own files
    /// does not, since that would hide them.
    pub(crate) fn create(&self) -> Result<(), StoreError> {
        let is_dedicated = self.path.ends_with(".tcst")
            || self.path.read_dir().map_or(true, |mut entries| entries.next().is_none());
        let ignore_path = self.path.join(".gitignore");
        if is_dedicated && !ignore_path.exists() {
            write_atomically(&ignore_path, b"*\n")
                .map_err(StoreError::io("write", &ignore_path))?;
        }
        fs::create_dir_all(self.history_path()).map_err(StoreError::io("create", &self.path))?;
        self.open_lock_file().map(drop)
    }

    pub(crate) fn open_lock_file(&self) -> Result<File, StoreError> {
        let path = self.path.join("lock");
        File::options().append(true).create(true).open(&path).map_err(StoreError::io("open", &path))
    }

    /// Takes the readers' lock. On a file system without locks, compaction never gets its lock
    /// either, so no pack is removed.
    pub(crate) fn lock_shared(&self) -> Option<File> {
        File::open(self.path.join("lock")).ok().filter(|lock| lock.lock_shared().is_ok())
    }

    /// Writes `records` in as few packs as hold them. `sources_hash` identifies the packs that
    /// they were read from, if any.
    pub(crate) fn write_packs(
        &self,
        test_ids: &TestIdInterner,
        records: &[StoredRecord],
        sources_hash: Option<u128>,
    ) -> Result<(), StoreError> {
        let max_rows = sources_hash.map_or(MAX_NEW_PACK_ROWS, |_| MAX_REWRITTEN_PACK_ROWS);
        let mut row_count = 0;
        let is_same_pack = |previous: &StoredRecord, _: &StoredRecord| {
            row_count += previous.header().row_count();
            let has_capacity = row_count < max_rows;
            if !has_capacity {
                row_count = 0;
            }
            has_capacity
        };
        let history_path = self.history_path();
        let write_pack = |records: &[StoredRecord]| {
            let bytes =
                pack::encode_pack(test_ids, records, sources_hash).map_err(io::Error::other)?;
            let name = pack::compute_file_name(&bytes, pack::EXTENSION);
            write_atomically(&history_path.join(name), &bytes)
        };
        records
            .chunk_by(is_same_pack)
            .try_for_each(write_pack)
            .map_err(StoreError::io("write a record in", &history_path))
    }

    pub(crate) fn remove_stale_temporary_files(&self) {
        let directories =
            [self.path.clone(), self.history_path(), self.deletions_path(), self.cache_path()];
        directories.iter().for_each(|directory| remove_stale_temporary_files(directory));
    }
}

/// A file's age is relative to the newest file in `directory`. By this machine's clock, the file
/// that another machine is still writing could seem old.
pub(crate) fn remove_stale_temporary_files(directory: &Path) {
    let with_time = |entry: DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry));
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let entries: Vec<_> = entries.filter_map(with_time).collect();
    let Some(newest_time) = entries.iter().map(|&(time, _)| time).max() else { return };
    for (time, entry) in entries {
        let is_stale = newest_time.duration_since(time).is_ok_and(|age| age > STALE_FILE_AGE);
        if is_stale && entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// The sorted names in `directory` that end with `extension` and are not hidden. A missing
/// directory is empty.
pub(crate) fn list_file_names(directory: &Path, extension: &str) -> io::Result<Vec<String>> {
    let entries = match directory.read_dir() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut names = entries
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| name.ends_with(extension) && !name.starts_with('.'));
    names.sort();
    Ok(names)
}

pub(crate) fn remove_file(path: &Path) -> Result<(), StoreError> {
    fs::remove_file(path).map_err(StoreError::io("remove", path))
}

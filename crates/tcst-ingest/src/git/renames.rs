//! Pairs deleted files with added ones.

use std::path::Path;

use foldhash::HashMap;
use git2::{Delta, DiffFindOptions, FileMode, Index, IndexEntry, IndexTime, Oid};

use super::error::GitError;
use super::repo::Repo;

/// Files on disk are compared only up to this size, each and in total.
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_TOTAL_BYTES: u64 = 32 << 20;
/// Above the priority of the backends that write to disk.
const MEMORY_BACKEND_PRIORITY: i32 = 1_000;

/// Where the contents of an added file are.
pub(super) enum FileContents<'a> {
    Blob(Oid),
    OnDisk(&'a Path),
}

fn add_entry(index: &mut Index, path: &str, blob: Oid) -> Result<(), git2::Error> {
    let time = IndexTime::new(0, 0);
    index.add(&IndexEntry {
        ctime: time,
        mtime: time,
        dev: 0,
        ino: 0,
        mode: FileMode::Blob.into(),
        uid: 0,
        gid: 0,
        file_size: 0,
        id: blob,
        flags: 0,
        flags_extended: 0,
        path: path.into(),
    })
}

impl Repo {
    /// The former path of each of `added` that resembles one of `deleted`. Both paths of a rename that
    /// is not recognised still count as changed.
    pub(super) fn find_renames(
        &self,
        deleted: &[(&str, Oid)],
        added: &[(&str, FileContents)],
    ) -> Result<HashMap<String, String>, GitError> {
        if deleted.is_empty() || added.is_empty() {
            return Ok(HashMap::default());
        }
        // libgit2 compares blobs, so files on disk go to an object store in memory. It is added to a
        // second handle, because it cannot be removed.
        let has_disk_files = added.iter().any(|(_, file)| matches!(file, FileContents::OnDisk(_)));
        let scratch = has_disk_files.then(|| Self::open(self.0.path())).transpose()?;
        let repository = &scratch.as_ref().unwrap_or(self).0;
        let objects = repository.odb()?;
        if has_disk_files {
            objects.add_new_mempack_backend(MEMORY_BACKEND_PRIORITY)?;
        }
        let format = repository.object_format();
        let (mut old_index, mut new_index) = (Index::new_ext(format)?, Index::new_ext(format)?);
        deleted.iter().try_for_each(|(path, blob)| add_entry(&mut old_index, path, *blob))?;
        let mut total_bytes = 0;
        for (path, contents) in added {
            let blob = match contents {
                FileContents::Blob(blob) => *blob,
                FileContents::OnDisk(location) => {
                    let is_small = |metadata: std::fs::Metadata| {
                        metadata.is_file() && metadata.len() <= MAX_FILE_BYTES
                    };
                    if total_bytes > MAX_TOTAL_BYTES
                        || !location.symlink_metadata().is_ok_and(is_small)
                    {
                        continue;
                    }
                    let Ok(bytes) = std::fs::read(location) else { continue };
                    total_bytes += bytes.len() as u64;
                    repository.blob(&bytes)?
                }
            };
            add_entry(&mut new_index, path, blob)?;
        }
        let mut diff = repository.diff_index_to_index(&old_index, &new_index, None)?;
        // A partial clone may lack the contents, and then only unedited moves are found.
        diff.find_similar(Some(DiffFindOptions::new().renames(true))).or_else(|_| {
            diff.find_similar(Some(DiffFindOptions::new().renames(true).exact_match_only(true)))
        })?;
        let decode =
            |path: Option<&[u8]>| String::from_utf8_lossy(path.unwrap_or_default()).into_owned();
        let renames = diff.deltas().filter(|delta| delta.status() == Delta::Renamed);
        Ok(renames
            .map(|delta| {
                (decode(delta.new_file().path_bytes()), decode(delta.old_file().path_bytes()))
            })
            .collect())
    }
}

//! Sharing the mutable files of a store, such as the model, as immutable versions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::cache;
use crate::error::StoreError;
use crate::record::RecordOrder;
use crate::remote::connection::FILES;
use crate::remote::error::RemoteError;
use crate::remote::session::Session;

const STATE_LAYOUT: u64 = 1;

/// One version of a file on the remote.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileVersion {
    /// Its position among the history's records, and after all versions that its writer had seen.
    pub order: RecordOrder,
    /// The file's name in a store's directory.
    pub file_name: String,
    content_hash: u64,
}

impl FileVersion {
    fn parse(object_name: &str) -> Option<Self> {
        let mut parts = object_name.split_once('/')?.1.splitn(4, '-');
        let order = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let content_hash = u64::from_str_radix(parts.next()?, 16).ok()?;
        Some(Self { order, content_hash, file_name: parts.next()?.to_owned() })
    }

    fn get_object_name(&self) -> String {
        let Self { order: (time, counter), content_hash, file_name } = self;
        format!("{FILES}/{time}-{counter}-{content_hash:016x}-{file_name}")
    }
}

/// What a local file has in common with the remote.
#[derive(Default, Serialize, Deserialize)]
struct FileState {
    /// The versions that the local file includes or supersedes.
    applied_names: BTreeSet<String>,
    /// The hash of the local file when it last had nothing to publish.
    unmodified_hash: Option<u64>,
}

impl Session<'_> {
    /// The versions of all files on the remote, oldest first.
    pub fn list_file_versions(&self) -> Vec<FileVersion> {
        let names = self.connection.list_group(FILES);
        let mut versions: Vec<_> =
            names.iter().filter_map(|name| FileVersion::parse(name)).collect();
        versions.sort();
        versions
    }

    fn get_state_path(&self) -> PathBuf {
        self.mirror.directory().join("file-states")
    }

    fn load_file_states(&self) -> BTreeMap<String, FileState> {
        cache::load_value(&self.get_state_path(), STATE_LAYOUT).unwrap_or_default()
    }

    fn hash_local_file(&self, file_name: &str) -> Option<u64> {
        fs::read(self.store.directory().join(file_name)).ok().map(|bytes| xxh3_64(&bytes))
    }

    /// Whether the local file exists with content that did not come from the remote.
    pub fn is_file_modified(&self, file_name: &str) -> bool {
        let unmodified_hash =
            self.load_file_states().get(file_name).and_then(|state| state.unmodified_hash);
        self.hash_local_file(file_name).is_some_and(|hash| {
            Some(hash) != unmodified_hash
                && self.list_file_versions().iter().all(|version| version.content_hash != hash)
        })
    }

    /// Downloads those of `versions` that are new to this store, and calls `apply` to merge each
    /// into its local file. A version that `apply` rejects becomes a warning.
    pub fn fetch_files(
        &mut self,
        mut versions: Vec<FileVersion>,
        mut apply: impl FnMut(&FileVersion, &[u8]) -> Result<(), String>,
    ) -> Result<(), RemoteError> {
        let mut states = self.load_file_states();
        versions.retain(|version| {
            let state = states.get(&version.file_name);
            !state.is_some_and(|state| state.applied_names.contains(&version.get_object_name()))
                || !self.store.directory().join(&version.file_name).exists()
        });
        let names: Vec<_> = versions.iter().map(FileVersion::get_object_name).collect();
        for (version, content) in versions.iter().zip(self.connection.get_objects(&names)?) {
            // Another job may just have replaced it. The next session lists the replacement.
            let Ok(bytes) = content.map_err(|error| self.warnings.push(error)) else { continue };
            let (name, was_modified) =
                (version.get_object_name(), self.is_file_modified(&version.file_name));
            if xxh3_64(&bytes) != version.content_hash {
                // It counts as applied, so that the next version replaces it.
                let cause =
                    "it is corrupt (its content does not match the hash in its name)".into();
                self.warnings.push(RemoteError::UnreadableObject { name: name.clone(), cause });
            } else if let Err(cause) = apply(version, &bytes) {
                self.warnings.push(RemoteError::UnreadableObject { name, cause });
                continue;
            }
            let state = states.entry(version.file_name.clone()).or_default();
            state.applied_names.retain(|name| self.connection.contains(name));
            state.applied_names.insert(name);
            if !was_modified {
                state.unmodified_hash = self.hash_local_file(&version.file_name);
            }
            cache::save_value(&self.get_state_path(), STATE_LAYOUT, &states);
        }
        Ok(())
    }

    /// Whether the local file is modified, or exists while the remote has no version of it.
    pub fn is_file_unpublished(&self, file_name: &str) -> bool {
        let is_shared =
            self.list_file_versions().iter().any(|version| version.file_name == file_name);
        self.is_file_modified(file_name)
            || (!is_shared && self.store.directory().join(file_name).exists())
    }

    /// Uploads the local file as a new version, and deletes the versions that it supersedes.
    pub fn publish_file(&mut self, file_name: &str) -> Result<(), RemoteError> {
        let path = self.store.directory().join(file_name);
        let mut versions = self.list_file_versions();
        versions.retain(|version| version.file_name == file_name);
        let bytes = fs::read(&path).map_err(StoreError::io("read", &path))?;
        let next_orders = versions.iter().map(|version| (version.order.0, version.order.1 + 1));
        let order = next_orders.fold(self.store.read_snapshot()?.get_next_order(0), Ord::max);
        let content_hash = xxh3_64(&bytes);
        let name =
            FileVersion { order, file_name: file_name.to_owned(), content_hash }.get_object_name();
        self.connection.put_objects(vec![(name.clone(), bytes)])?;

        let mut states = self.load_file_states();
        let state = FileState { applied_names: [name].into(), unmodified_hash: Some(content_hash) };
        let previous_state = states.insert(file_name.to_owned(), state).unwrap_or_default();
        cache::save_value(&self.get_state_path(), STATE_LAYOUT, &states);
        let mut superseded_names = Vec::from_iter(previous_state.applied_names);
        superseded_names.retain(|name| self.connection.contains(name));
        self.connection.delete_objects(&superseded_names)
    }
}

//! Exchanging records with a remote.
//!
//! The store's cache holds a mirror of the remote's packs, which is itself a store. Fetching updates
//! the mirror and merges it into the local store. Publishing modifies the mirror, and uploads the
//! difference.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, thread};

use foldhash::HashSet;
use tcst_platform::files::write_atomically;

use crate::build_entry::BuildEntry;
use crate::catalog::PackEntry;
use crate::directory::{DELETIONS, HISTORY, list_file_names, remove_file};
use crate::error::StoreError;
use crate::record::RecordHeader;
use crate::remote::connection::{Connection, RemoteOptions};
use crate::remote::error::RemoteError;
use crate::remote::retention::{advance_cutoffs, is_expired};
use crate::store::{Store, copy_file};

const MIRRORED_GROUPS: [&str; 2] = [HISTORY, DELETIONS];
/// A download restarts when another job's compaction deletes a listed object.
const MAX_DOWNLOAD_ATTEMPTS: usize = 8;
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The outcome of publishing records.
#[derive(Debug, Default)]
pub struct PublishSummary {
    /// Records that were uploaded.
    pub record_count: usize,
    /// Local builds that are older than what the remote retains.
    pub expired_build_count: usize,
}

/// An exchange between a store and its remote. One process at a time has a session on a store.
pub struct Session<'a> {
    pub(crate) store: &'a Store,
    pub(crate) connection: Connection<'a>,
    pub(crate) mirror: Store,
    /// Objects that were skipped, and maintenance that failed.
    pub warnings: Vec<RemoteError>,
    /// The number of records that opening the session added to the store.
    pub fetched_count: usize,
    _lock: File,
}

impl<'a> Session<'a> {
    /// Connects to the remote, and adds to `store` the records and deletions that it lacks.
    pub fn open(store: &'a Store, options: &'a RemoteOptions) -> Result<Self, RemoteError> {
        store.create()?;
        let mirror = Store::new(store.directory.cache_path().join("remote"));
        mirror.create()?;
        let _lock = lock_session(&mirror.directory().join("session-lock"), options.total_timeout)?;
        let connection = Connection::open(options)?;
        let mut session =
            Self { store, connection, mirror, warnings: Vec::new(), fetched_count: 0, _lock };
        session.update_mirror()?;
        session.merge_mirror()?;
        Ok(session)
    }

    fn get_mirror_path(&self, name: &str) -> PathBuf {
        self.mirror.directory().join(name)
    }

    fn list_mirror(&self) -> Result<BTreeSet<String>, StoreError> {
        let mut names = BTreeSet::new();
        for group in MIRRORED_GROUPS {
            let path = self.get_mirror_path(group);
            let file_names = list_file_names(&path, "").map_err(StoreError::io("list", &path))?;
            names.extend(file_names.iter().map(|name| format!("{group}/{name}")));
        }
        Ok(names)
    }

    fn update_mirror(&mut self) -> Result<(), RemoteError> {
        for attempt in 1..=MAX_DOWNLOAD_ATTEMPTS {
            let mirrored_names = self.list_mirror()?;
            for name in mirrored_names.iter().filter(|name| !self.connection.contains(name)) {
                remove_file(&self.get_mirror_path(name))?;
            }
            let mut names = MIRRORED_GROUPS.map(|group| self.connection.list_group(group)).concat();
            names.retain(|name| !mirrored_names.contains(name));
            let mut failures = Vec::new();
            for (name, content) in names.iter().zip(self.connection.get_objects(&names)?) {
                let path = self.get_mirror_path(name);
                match content {
                    Ok(bytes) => {
                        write_atomically(&path, &bytes).map_err(StoreError::io("write", &path))?
                    }
                    Err(error) => failures.push((name, error)),
                }
            }
            if !failures.is_empty() {
                self.connection.refresh_listing()?;
            }
            let is_listing_current =
                failures.iter().all(|(name, _)| self.connection.contains(name));
            if is_listing_current || attempt == MAX_DOWNLOAD_ATTEMPTS {
                self.warnings.extend(failures.into_iter().map(|(_, error)| error));
                break;
            }
        }
        Ok(())
    }

    fn merge_mirror(&mut self) -> Result<(), StoreError> {
        let local = self.store.read_snapshot()?;
        let mut deletions = local.catalog.deletions.clone();
        let mirrored = self.mirror.read_snapshot()?;
        mirrored.catalog.save_verified_packs(&self.mirror.directory);
        deletions.merge_records(&mirrored.catalog.deletions);
        if deletions.suites != local.catalog.deletions.suites {
            deletions.write(&self.store.directory)?;
        }
        drop((local, mirrored));
        let summary =
            self.store.merge_stores_with(std::slice::from_ref(&self.mirror), link_file)?;
        self.fetched_count = summary.added_count;
        // The commands that read the local store report its own errors.
        summary.errors.into_iter().try_for_each(|error| self.discard_unreadable_object(error))
    }

    /// If `error` is about a mirrored object, reports it and excludes it from compaction. The next
    /// session downloads it again.
    fn discard_unreadable_object(&mut self, error: StoreError) -> Result<(), StoreError> {
        let (path, cause) = match error {
            StoreError::Corrupt { path, cause } => {
                (path, format!("it is corrupt ({cause}); delete it from the remote"))
            }
            StoreError::UnsupportedFormat { path, version, .. } => {
                (path, format!("it has format {version}; upgrade tcst"))
            }
            _ => return Ok(()),
        };
        let Ok(name) = path.strip_prefix(self.mirror.directory()) else { return Ok(()) };
        let name = name.to_string_lossy().replace('\\', "/");
        self.warnings.push(RemoteError::UnreadableObject { name, cause });
        remove_file(&path)
    }

    /// Uploads the records and deletions that the remote lacks.
    pub fn publish_records(&mut self) -> Result<PublishSummary, RemoteError> {
        let previous_names = self.list_mirror()?;
        let summary = self.add_local_records()?;
        self.upload_mirror_changes(&previous_names)?;
        Ok(summary)
    }

    fn add_local_records(&self) -> Result<PublishSummary, StoreError> {
        let (local, mirrored) = (self.store.read_snapshot()?, self.mirror.read_snapshot()?);
        let builds = local.list_builds();
        let mut deletions = mirrored.catalog.deletions.clone();
        deletions.merge_records(&local.catalog.deletions);
        advance_cutoffs(&mut deletions, &builds, self.connection.options.keep_count);
        if deletions.suites != mirrored.catalog.deletions.suites || deletions.file_count() > 1 {
            deletions.replace_files(&self.mirror.directory)?;
        }
        let (expired, retained): (Vec<_>, Vec<_>) =
            builds.iter().partition(|build| is_expired(build, &deletions));
        let published_ids = mirrored.catalog.collect_record_ids();
        let (mut new_ids, mut pack_indices) = (HashSet::default(), BTreeSet::new());
        for &(header, pack_index) in retained.iter().flat_map(|build| &build.records) {
            if !published_ids.contains(&header.id) {
                new_ids.insert(header.id);
                pack_indices.insert(pack_index);
            }
        }
        let is_new = |header: &RecordHeader| new_ids.contains(&header.id);
        local.copy_records(&Vec::from_iter(pack_indices), &self.mirror.directory, is_new)?;
        Ok(PublishSummary { record_count: new_ids.len(), expired_build_count: expired.len() })
    }

    /// Merges the remote's small packs, and deletes expired records and plans, where that is due.
    pub fn compact_remote(&mut self) -> Result<(), RemoteError> {
        let previous_names = self.list_mirror()?;
        self.compact_mirror()?;
        self.upload_mirror_changes(&previous_names)?;
        self.connection.expire_plans()
    }

    fn compact_mirror(&self) -> Result<(), StoreError> {
        let snapshot = self.mirror.read_snapshot()?;
        let catalog = &snapshot.catalog;
        let mut builds = snapshot.list_builds();
        builds.retain(|build| is_expired(build, &catalog.deletions));
        let expired_ids: HashSet<_> = builds.iter().flat_map(BuildEntry::list_record_ids).collect();
        let is_retained = |header: &RecordHeader| !expired_ids.contains(&header.id);
        // Expired records stay until they are half of their pack, so few packs are rewritten.
        let needs_rewrite = |pack: &PackEntry| {
            pack.headers.iter().any(|header| catalog.is_deleted(header))
                || pack.headers.iter().filter(|header| is_retained(header)).count() * 2
                    <= pack.headers.len()
        };
        let mut groups = snapshot.find_compaction_groups();
        let mut other_indices = catalog.find_packs(needs_rewrite);
        other_indices.retain(|index| !groups.iter().any(|group| group.contains(index)));
        groups.push(other_indices);
        self.mirror.directory.remove_stale_temporary_files();
        groups.iter().try_for_each(|indices| snapshot.rewrite_packs(indices, is_retained))
    }

    /// Uploads the mirror's new files, and only then deletes the objects that they replace.
    fn upload_mirror_changes(
        &mut self,
        previous_names: &BTreeSet<String>,
    ) -> Result<(), RemoteError> {
        let names = self.list_mirror()?;
        let read_object = |name: &String| {
            let path = self.get_mirror_path(name);
            Ok((name.clone(), fs::read(&path).map_err(StoreError::io("read", &path))?))
        };
        let objects = names.difference(previous_names).map(read_object);
        let objects = objects.collect::<Result<_, StoreError>>()?;
        self.connection.put_objects(objects)?;
        self.connection.delete_objects(&Vec::from_iter(previous_names.difference(&names).cloned()))
    }
}

/// Packs are immutable, so the mirror and the store can share one file.
fn link_file(source: &Path, target: &Path) -> io::Result<()> {
    fs::hard_link(source, target).or_else(|_| copy_file(source, target))
}

fn lock_session(path: &Path, timeout: Duration) -> Result<File, RemoteError> {
    let file = File::create(path).map_err(StoreError::io("open", path))?;
    let deadline = Instant::now() + timeout;
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if Instant::now() >= deadline {
            return Err(RemoteError::Timeout);
        }
        thread::sleep(LOCK_POLL_INTERVAL);
    }
    Ok(file)
}

//! How often each file changes, under a key that is stable across renames.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use tcst_core::{Change, ChangedFile};

use crate::paths::{FileKind, PathParts};
use crate::words::hash_text;

/// Above this many files, the least recently changed half is evicted.
const MAX_FILES: usize = 50_000;
/// A larger change is truncated, since it is weak evidence about any one of its files.
const MAX_FILES_PER_CHANGE: usize = 256;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct FileStats {
    /// The hash of the file's first path.
    key: u64,
    change_count: u32,
    last_build: u32,
}

/// A changed file, as the feature state stores it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct WeightedFile {
    pub(crate) key: u64,
    pub(crate) directory_hash: u32,
    /// The share of the build's failures that is attributed to it. A change's weights sum to one.
    pub(crate) weight: f32,
}

/// A changed file of the build that is being ranked.
pub(crate) struct QueryFile<'a> {
    pub(crate) weighted: WeightedFile,
    pub(crate) path: &'a str,
    /// The number of earlier builds that changed it.
    pub(crate) change_count: u32,
}

/// Keyed by the hash of the path.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FileChangeCounts(HashMap<u64, FileStats>);

impl FileChangeCounts {
    pub(crate) fn contains_path(&self, path: &str) -> bool {
        self.0.contains_key(&hash_text(path))
    }

    fn get_stats(&self, file: &ChangedFile) -> FileStats {
        let path_hash = hash_text(&file.path);
        let before_rename = file.old_path.as_deref().and_then(|path| self.0.get(&hash_text(path)));
        let new_file = FileStats { key: path_hash, change_count: 0, last_build: 0 };
        before_rename.or(self.0.get(&path_hash)).copied().unwrap_or(new_file)
    }

    /// Returns the files of `change` with their weights, sorted by key.
    pub(crate) fn weigh_files<'a>(&self, change: Option<&'a Change>) -> Vec<QueryFile<'a>> {
        let weigh_file = |file: &'a ChangedFile| {
            let (parts, stats) = (PathParts::parse(&file.path), self.get_stats(file));
            let weight = match parts.kind() {
                FileKind::Source => 1.0,
                FileKind::Test => 0.3,
                FileKind::Document => 0.03,
            };
            let directory_hash = hash_text(parts.directory) as u32;
            let weighted = WeightedFile { key: stats.key, directory_hash, weight };
            QueryFile { weighted, path: &file.path, change_count: stats.change_count }
        };
        let mut files: Vec<_> =
            change.into_iter().flat_map(Change::files).map(weigh_file).collect();
        let total_weight: f32 = files.iter().map(|file| file.weighted.weight).sum();
        files.sort_by_key(|file| file.weighted.key);
        files.dedup_by_key(|file| file.weighted.key);
        files.truncate(MAX_FILES_PER_CHANGE);
        files.iter_mut().for_each(|file| file.weighted.weight /= total_weight);
        files
    }

    pub(crate) fn observe_change(&mut self, change: &Change, build_number: u32) {
        for file in change.files() {
            let stats = self.get_stats(file);
            self.0.insert(
                hash_text(&file.path),
                FileStats {
                    change_count: stats.change_count + 1,
                    last_build: build_number,
                    ..stats
                },
            );
        }
        if self.0.len() > MAX_FILES {
            let mut recencies: Vec<_> =
                self.0.iter().map(|(&path_hash, stats)| (stats.last_build, path_hash)).collect();
            let (_, &mut cutoff, _) = recencies.select_nth_unstable(self.0.len() - MAX_FILES / 2);
            self.0.retain(|&path_hash, stats| (stats.last_build, path_hash) >= cutoff);
        }
    }
}

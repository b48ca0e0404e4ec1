//! The feature state after a suite key's first N builds, so that prediction reads no history.
//!
//! A checkpoint's file name holds a hash of the records behind it, in order. A late record changes
//! the hash of every later prefix, so the checkpoints that it invalidates are never matched.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use tcst_core::{Build, Change, Outcome, SuiteKey, TestIdInterner, TestResult};
use tcst_features::FeatureState;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::build_entry::BuildEntry;
use crate::cache;
use crate::error::StoreError;
use crate::snapshot::Snapshot;

/// Late records mostly belong to the last few builds. Besides the newest two, a checkpoint is kept
/// at each of the last two multiples of these strides, so that few builds are replayed.
const STRIDES: [usize; 2] = [16, 256];

/// A hash of a sample checkpoint's encoding. A field that is added to the feature state changes it,
/// so an older checkpoint is not misread even if `STATE_VERSION` was not raised.
static LAYOUT_HASH: LazyLock<u64> = LazyLock::new(|| {
    let mut sample = Checkpoint::default();
    let mut build = Build {
        change: Some(Change::from_paths(["file"])),
        results: vec![TestResult::new(sample.test_ids.intern("test"), Outcome::Fail, Some(1.0))],
        ..Build::default()
    };
    build.info.branch = Some("branch".to_owned());
    sample.features.observe_build(&sample.test_ids, &build);
    let bytes = postcard::to_vec(&sample).expect("a checkpoint serializes");
    xxh3_64_with_seed(&bytes, tcst_features::STATE_VERSION.into())
});

/// The accumulated features of one suite key's history.
#[derive(Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The tests that `features` refers to.
    pub test_ids: TestIdInterner,
    /// The feature state.
    pub features: FeatureState,
}

fn is_retained(build_count: usize, total_count: usize) -> bool {
    let is_recent_multiple = |&stride: &usize| {
        build_count.is_multiple_of(stride) && build_count + 2 * stride > total_count
    };
    build_count + 1 >= total_count || STRIDES.iter().any(is_recent_multiple)
}

/// One suite key's builds, and the checkpoint path for each prefix of them.
struct CheckpointChain<'a> {
    builds: Vec<BuildEntry<'a>>,
    prefix_hashes: Vec<u64>,
    directory: PathBuf,
}

impl<'a> CheckpointChain<'a> {
    fn new(snapshot: &'a Snapshot, suite_key: &SuiteKey) -> Self {
        let mut builds = snapshot.list_builds();
        // Byte by byte, since `memcmp` is very slow on the empty strings that most keys have.
        let is_equal = |a: &str, b: &str| a.bytes().eq(b.bytes());
        builds.retain(|build| {
            let SuiteKey { suite, variant } = &build.info().suite_key;
            is_equal(suite, &suite_key.suite) && is_equal(variant, &suite_key.variant)
        });
        let (mut prefix_hashes, mut hash) = (vec![0], 0);
        for build in &builds {
            for header in build.headers() {
                hash = xxh3_64_with_seed(&header.id.to_le_bytes(), hash);
            }
            prefix_hashes.push(hash);
        }
        let key_hash = xxh3_64(format!("{}\0{}", suite_key.suite, suite_key.variant).as_bytes());
        let directory = snapshot.directory.cache_path().join(format!("signals-{key_hash:016x}"));
        Self { builds, prefix_hashes, directory }
    }

    fn get_path(&self, build_count: usize) -> PathBuf {
        self.directory.join(format!("{build_count}-{:016x}", self.prefix_hashes[build_count]))
    }

    /// The files in the directory, each with its build count if it belongs to this chain.
    fn list_files(&self) -> Vec<(Option<usize>, PathBuf)> {
        let parse_build_count = |path: &PathBuf| {
            let count = path.file_name()?.to_str()?.split_once('-')?.0.parse().ok()?;
            (count <= self.builds.len() && *path == self.get_path(count)).then_some(count)
        };
        let entries = self.directory.read_dir().into_iter().flatten().flatten();
        let paths = entries.map(|entry| entry.path());
        let mut files: Vec<_> = paths.map(|path| (parse_build_count(&path), path)).collect();
        files.sort();
        files
    }

    fn load_newest(&self) -> (usize, Checkpoint) {
        let load_file = |(build_count, path): (Option<usize>, PathBuf)| {
            Some((build_count?, cache::load_value(&path, *LAYOUT_HASH)?))
        };
        self.list_files().into_iter().rev().find_map(load_file).unwrap_or_default()
    }

    fn save_checkpoint(&self, build_count: usize, test_ids: &TestIdInterner, state: &FeatureState) {
        let path = self.get_path(build_count);
        match state.compact_test_ids(test_ids) {
            Some(compacted) => cache::save_value(&path, *LAYOUT_HASH, &compacted),
            None => cache::save_value(&path, *LAYOUT_HASH, &(test_ids, state)),
        }
    }
}

impl Snapshot<'_> {
    /// The features of `suite_key` after all its builds. Writes nothing.
    pub fn load_checkpoint(&self, suite_key: &SuiteKey) -> Result<Checkpoint, StoreError> {
        let chain = CheckpointChain::new(self, suite_key);
        let (build_count, Checkpoint { mut test_ids, mut features }) = chain.load_newest();
        self.for_each_build(&chain.builds[build_count..], &mut test_ids, |test_ids, build| {
            features.observe_build(test_ids, &build);
            Ok::<_, StoreError>(())
        })?;
        Ok(Checkpoint { test_ids, features })
    }

    /// Brings the checkpoints of `suite_key` up to date, and removes the obsolete ones.
    pub(crate) fn update_checkpoints(&self, suite_key: &SuiteKey) -> Result<(), StoreError> {
        let chain = self.advance_checkpoints(suite_key)?;
        for (build_count, path) in chain.list_files() {
            if !build_count.is_some_and(|count| is_retained(count, chain.builds.len())) {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    /// Writes the checkpoints that pending records will need. A checkpoint is named by its records,
    /// so one that is written too early is at worst never used.
    pub(crate) fn prepare_checkpoints(&self, suite_key: &SuiteKey) {
        // `update_checkpoints` follows, and reports any error.
        let _ = self.advance_checkpoints(suite_key);
    }

    fn advance_checkpoints(&self, suite_key: &SuiteKey) -> Result<CheckpointChain<'_>, StoreError> {
        let chain = CheckpointChain::new(self, suite_key);
        let total_count = chain.builds.len();
        if chain.get_path(total_count).exists() {
            return Ok(chain);
        }
        let (mut build_count, Checkpoint { mut test_ids, mut features }) = chain.load_newest();
        self.for_each_build(&chain.builds[build_count..], &mut test_ids, |test_ids, build| {
            features.observe_build(test_ids, &build);
            build_count += 1;
            if is_retained(build_count, total_count) {
                chain.save_checkpoint(build_count, test_ids, &features);
            }
            Ok::<_, StoreError>(())
        })?;
        Ok(chain)
    }
}

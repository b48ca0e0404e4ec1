//! The coverage of a project, indexed by file and line.

use std::collections::{BTreeMap, BTreeSet};

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::bitmap;
use super::file::FileCoverage;

/// What one measurement applies to: a test, or a file or class of tests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CoverageUnit {
    /// A test id, or the common prefix of several.
    pub name: String,
    /// The number of lines that it executes.
    pub line_count: u64,
    /// The logical time of its measurement. In a merge, the greater one wins.
    pub clock: i64,
}

/// An encoded [`FileCoverage`]. A change needs only a few files, so each is decoded on demand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EncodedVersion {
    /// The logical time at which this content was last measured.
    pub clock: i64,
    pub bytes: ByteBuf,
}

impl EncodedVersion {
    pub fn new(clock: i64, file: &FileCoverage) -> Self {
        let bytes = postcard::to_vec(file).expect("writing to a Vec cannot fail");
        Self { clock, bytes: bytes.into() }
    }
}

/// Which units execute each line of a project, and which read each file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// The commit of the latest measurement.
    pub commit: Option<String>,
    /// The time of the latest measurement, in microseconds since 1970.
    pub time: i64,
    /// Sorted by name.
    pub units: Vec<CoverageUnit>,
    /// The logical time of the latest measurement of the full suite, which supersedes older ones.
    pub(crate) full_suite_clock: Option<i64>,
    /// For each path, the contents that some unit was measured on, newest first.
    pub(crate) files: BTreeMap<String, Vec<EncodedVersion>>,
    /// The units that mention a word, by the word's hash.
    pub(crate) mentions: BTreeMap<u32, ByteBuf>,
    /// The units that read a file as data, by its path.
    pub(crate) readers: BTreeMap<String, ByteBuf>,
    /// The files that are loaded for every test, such as set-up files and configuration.
    pub(crate) shared_files: BTreeSet<String>,
}

impl Coverage {
    /// The paths of the files that have line coverage, sorted.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The coverage of `path` by all units, aligned with its newest measured content.
    pub fn get_file(&self, path: &str) -> Option<FileCoverage> {
        self.get_aligned_file(path, &[])
    }

    /// The same, aligned with the content that has `preferred_fingerprints` if that was measured.
    pub(crate) fn get_aligned_file(
        &self,
        path: &str,
        preferred_fingerprints: &[u16],
    ) -> Option<FileCoverage> {
        let mut versions: Vec<_> = self.decode_versions(path).map(|(_, file)| file).collect();
        let preferred =
            versions.iter().position(|file| file.fingerprints == preferred_fingerprints);
        let mut file = (!versions.is_empty()).then(|| versions.remove(preferred.unwrap_or(0)))?;
        if !versions.is_empty() {
            versions.iter().for_each(|other| file.add_aligned(other));
            file.regroup_blocks();
        }
        Some(file)
    }

    /// Each measured content of `path` with its logical time, newest first.
    pub(crate) fn decode_versions(&self, path: &str) -> impl Iterator<Item = (i64, FileCoverage)> {
        self.files.get(path).into_iter().flatten().filter_map(|version| {
            let file: FileCoverage = postcard::from_bytes(&version.bytes).ok()?;
            let is_valid_unit = |unit: u32| (unit as usize) < self.units.len();
            let is_valid =
                file.blocks.iter().all(|block| block.units.max().is_some_and(is_valid_unit));
            is_valid.then_some((version.clock, file))
        })
    }

    /// The index of the unit with exactly this `name`.
    pub fn get_unit_index(&self, name: &str) -> Option<u32> {
        let index = self.units.binary_search_by(|unit| unit.name.as_str().cmp(name)).ok()?;
        Some(index as u32)
    }

    /// The units that mention the word with this `hash`.
    pub fn get_mentioning_units(&self, hash: u32) -> RoaringBitmap {
        self.mentions.get(&hash).map_or_default(|bytes| self.decode_units(bytes))
    }

    /// Sets the units that mention the word with this `hash`.
    pub fn set_mentioning_units(&mut self, hash: u32, mut units: RoaringBitmap) {
        units.optimize();
        self.mentions.insert(hash, bitmap::encode(&units));
    }

    /// The units that read the file at `path` as data.
    pub fn get_reading_units(&self, path: &str) -> RoaringBitmap {
        self.readers.get(path).map_or_default(|bytes| self.decode_units(bytes))
    }

    /// Whether the file at `path` is loaded for every test.
    pub fn is_shared_file(&self, path: &str) -> bool {
        self.shared_files.contains(path)
    }

    pub(crate) fn decode_units(&self, bytes: &[u8]) -> RoaringBitmap {
        let mut units = RoaringBitmap::deserialize_from(bytes).unwrap_or_default();
        units.remove_range(self.units.len() as u32..);
        units
    }

    /// Sets the logical time of everything in this coverage.
    pub(crate) fn set_clock(&mut self, clock: i64) {
        self.units.iter_mut().for_each(|unit| unit.clock = clock);
        self.files.values_mut().flatten().for_each(|version| version.clock = clock);
    }
}

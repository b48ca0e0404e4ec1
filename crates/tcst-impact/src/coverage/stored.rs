//! The coverage file: a magic number, a format version, a checksum, and zstd-compressed postcard data.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_bytes::ByteBuf;
use tcst_core::SuiteKey;
use tcst_platform::files::write_atomically;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::map::{Coverage, CoverageUnit, EncodedVersion};

/// The newest format that this release reads, and the one that it writes.
pub const FORMAT_VERSION: u32 = 2;
const MAGIC: &[u8] = b"TCSTCOV\n";
const LOCK_FILE: &str = ".coverage.lock";

/// Why a coverage file could not be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum CoverageFileError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} is corrupt ({cause}); delete it, and run `tcst collect` again", path.display())]
    Corrupt { path: PathBuf, cause: &'static str },
    #[error("{} has format {version}, and this tcst reads up to {FORMAT_VERSION}; upgrade tcst", path.display())]
    NewerFormat { path: PathBuf, version: u32 },
}

/// How much of a suite one run measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeasuredScope {
    /// Every test. Units that it lacks are deleted tests, and are dropped.
    FullSuite,
    /// A shard, a selection, or an unknown part.
    Partial,
}

/// Format 1, which had one measurement of one content for all units.
#[derive(Deserialize)]
struct CoverageV1 {
    commit: Option<String>,
    time: i64,
    units: Vec<(String, u64)>,
    files: BTreeMap<String, ByteBuf>,
    mentions: BTreeMap<u32, ByteBuf>,
}

impl From<CoverageV1> for Coverage {
    fn from(CoverageV1 { commit, time, units, files, mentions }: CoverageV1) -> Self {
        let to_unit = |(name, line_count)| CoverageUnit { name, line_count, clock: time };
        let to_versions = |(path, bytes)| (path, vec![EncodedVersion { clock: time, bytes }]);
        let units = units.into_iter().map(to_unit).collect();
        let files = files.into_iter().map(to_versions).collect();
        Self { commit, time, units, files, mentions, ..Self::default() }
    }
}

impl Coverage {
    /// The path of the coverage file for `suite_key` in `store_directory`.
    pub fn get_path(store_directory: &Path, suite_key: &SuiteKey) -> PathBuf {
        if *suite_key == SuiteKey::default() {
            return store_directory.join("coverage.bin");
        }
        let hash = xxh3_64(format!("{}\0{}", suite_key.suite, suite_key.variant).as_bytes());
        store_directory.join(format!("coverage-{hash:016x}.bin"))
    }

    /// The paths of the coverage files of all suites in `store_directory`.
    pub fn list_paths(store_directory: &Path) -> Result<Vec<PathBuf>, CoverageFileError> {
        let entries = store_directory.read_dir();
        let paths = entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<_> = paths.map_err(|cause| CoverageFileError::Io {
            action: "list",
            path: store_directory.into(),
            cause,
        })?;
        let is_coverage_name = |name: &str| {
            name == "coverage.bin" || (name.starts_with("coverage-") && name.ends_with(".bin"))
        };
        paths.retain(|path| {
            path.file_name().and_then(|name| name.to_str()).is_some_and(is_coverage_name)
        });
        paths.sort();
        Ok(paths)
    }

    /// Reads the coverage at `path`, if that file exists.
    pub fn load(path: &Path) -> Result<Option<Self>, CoverageFileError> {
        use io::ErrorKind::{NotADirectory, NotFound};
        match fs::read(path) {
            Ok(bytes) => Self::decode(&bytes, path).map(Some),
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
            Err(cause) => Err(CoverageFileError::Io { action: "read", path: path.into(), cause }),
        }
    }

    /// Marks `self` as one new measurement, made at `time` (microseconds since 1970). It supersedes
    /// `previous` even if that has a later time, because machines' clocks may disagree.
    pub fn stamp_measurement(&mut self, time: i64, scope: MeasuredScope, previous: Option<&Self>) {
        let clock = previous
            .map_or(time, |previous| time.max(previous.get_latest_clock().saturating_add(1)));
        self.time = time;
        self.full_suite_clock = (scope == MeasuredScope::FullSuite).then_some(clock);
        self.set_clock(clock);
    }

    /// Merges `self` into the file at `path`, atomically, and returns whether that changed it.
    /// A file that cannot be read is an error, and is not modified.
    pub fn merge_into_file(&self, path: &Path) -> Result<bool, CoverageFileError> {
        let to_error = |cause| CoverageFileError::Io { action: "write", path: path.into(), cause };
        let _lock = lock_directory_of(path).map_err(to_error)?;
        let stored = Self::load(path)?;
        let merged = stored.as_ref().map(|stored| stored.merged_with(self));
        if stored.is_some() && merged == stored {
            return Ok(false);
        }
        let bytes = merged.as_ref().unwrap_or(self).encode().map_err(to_error)?;
        write_atomically(path, &bytes).map_err(to_error)?;
        Ok(true)
    }

    /// The content of a coverage file.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let serialized = postcard::to_vec(self).map_err(io::Error::other)?;
        let body = zstd::encode_all(&serialized[..], 0)?;
        Ok([MAGIC, &FORMAT_VERSION.to_le_bytes(), &xxh3_128(&body).to_le_bytes(), &body].concat())
    }

    /// Parses the content of a coverage file. `path` is used in error messages only.
    pub fn decode(bytes: &[u8], path: &Path) -> Result<Self, CoverageFileError> {
        let to_error = |cause| CoverageFileError::Corrupt { path: path.into(), cause };
        let rest =
            bytes.strip_prefix(MAGIC).ok_or_else(|| to_error("it is not a coverage file"))?;
        let (version, rest) =
            rest.split_first_chunk().ok_or_else(|| to_error("it is truncated"))?;
        let version = u32::from_le_bytes(*version);
        if version > FORMAT_VERSION {
            return Err(CoverageFileError::NewerFormat { path: path.into(), version });
        }
        let (checksum, body) =
            rest.split_first_chunk().ok_or_else(|| to_error("it is truncated"))?;
        if u128::from_le_bytes(*checksum) != xxh3_128(body) {
            return Err(to_error("its checksum does not match"));
        }
        let decoded = zstd::decode_all(body).ok().and_then(|serialized| match version {
            1 => postcard::from_bytes::<CoverageV1>(&serialized).ok().map(Self::from),
            FORMAT_VERSION => postcard::from_bytes(&serialized).ok(),
            _ => None,
        });
        decoded.ok_or_else(|| to_error("its content cannot be decoded"))
    }
}

/// Serializes the merges of concurrent jobs until the returned file is dropped.
fn lock_directory_of(path: &Path) -> io::Result<File> {
    let lock_path = path.with_file_name(LOCK_FILE);
    lock_path.parent().map(fs::create_dir_all).transpose()?;
    let file = File::create(lock_path)?;
    file.lock()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::coverage::align::compute_fingerprints;

    /// Written by the first release from `tests/fixtures/cart.lcov`. Never regenerate it.
    const FORMAT_1_FILE: &[u8] = include_bytes!("../../tests/fixtures/format-1.bin");

    #[test]
    fn decode_reads_format_1_completely() {
        let coverage = Coverage::decode(FORMAT_1_FILE, Path::new("")).unwrap();
        let units: Vec<_> =
            coverage.units.iter().map(|unit| (&*unit.name, unit.line_count)).collect();
        assert_eq!(units, [("adds", 3), ("removes", 2)]);
        let list_mentioning_units = |&hash| Vec::from_iter(coverage.get_mentioning_units(hash));
        assert_eq!(Vec::from_iter(coverage.mentions.keys().map(list_mentioning_units)), [[0]]);
        let cart = coverage.get_file("src/cart.js").unwrap();
        let list_units =
            |line| cart.find_block(line).map_or_default(|block| Vec::from_iter(&block.units));
        assert_eq!([1, 2, 3, 4].map(list_units), [vec![0, 1], vec![0], vec![1], vec![]]);
        assert_eq!(cart.fingerprints, compute_fingerprints(b"a\nb\nc\nd\n"));
        assert_eq!(Coverage::decode(&coverage.encode().unwrap(), Path::new("")).unwrap(), coverage);
    }

    #[test]
    fn decode_rejects_any_flipped_bit_and_any_truncation() {
        let current_file =
            Coverage::decode(FORMAT_1_FILE, Path::new("")).unwrap().encode().unwrap();
        for file in [FORMAT_1_FILE, &current_file] {
            for offset in 0..file.len() {
                assert!(Coverage::decode(&file[..offset], Path::new("")).is_err());
                for bit in 0..8 {
                    let mut bytes = file.to_vec();
                    bytes[offset] ^= 1 << bit;
                    assert!(Coverage::decode(&bytes, Path::new("")).is_err());
                }
            }
        }
    }

    #[test]
    fn stamp_measurement_supersedes_a_previous_one_from_the_future() {
        let mut previous = Coverage::decode(FORMAT_1_FILE, Path::new("")).unwrap();
        previous.stamp_measurement(1_000, MeasuredScope::FullSuite, None);
        let mut current = Coverage { units: previous.units[..1].to_vec(), ..Coverage::default() };
        current.stamp_measurement(5, MeasuredScope::FullSuite, Some(&previous));
        assert_eq!(previous.merged_with(&current).units, current.units);
    }
}

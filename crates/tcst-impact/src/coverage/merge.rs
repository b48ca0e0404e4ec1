//! Merges two coverages unit by unit. The merge is commutative and idempotent, so shards, partial
//! runs and other machines can be merged in any order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use roaring::RoaringBitmap;
use serde_bytes::ByteBuf;

use super::bitmap;
use super::file::FileCoverage;
use super::map::{Coverage, CoverageUnit, EncodedVersion};

/// One operand of a merge.
struct MergeInput<'a> {
    coverage: &'a Coverage,
    /// For each of its units, the index in the result, or `None` if a newer measurement replaces it.
    new_indices: Vec<Option<u32>>,
}

impl MergeInput<'_> {
    fn remap_units(&self, units: &RoaringBitmap) -> RoaringBitmap {
        units.iter().filter_map(|unit| self.new_indices[unit as usize]).collect()
    }
}

impl Coverage {
    /// The newer measurement of each unit of `self` and `other`, with the content that it was
    /// measured on. Measurements with equal logical times are united.
    #[must_use]
    pub fn merged_with(&self, other: &Self) -> Self {
        let full_suite_clock = self.full_suite_clock.max(other.full_suite_clock);
        let units = select_newest_units([self, other], full_suite_clock);
        let latest =
            std::cmp::max_by_key(self, other, |coverage| (coverage.time, &coverage.commit));
        let (commit, time) = (latest.commit.clone(), latest.time);
        let mut merged = Self { commit, time, units, full_suite_clock, ..Self::default() };
        let inputs = [self, other].map(|coverage| {
            let find_new_index = |unit: &CoverageUnit| {
                let index = merged.get_unit_index(&unit.name)?;
                (merged.units[index as usize].clock == unit.clock).then_some(index)
            };
            MergeInput {
                coverage,
                new_indices: coverage.units.iter().map(find_new_index).collect(),
            }
        });
        let paths: BTreeSet<_> = self.paths().chain(other.paths()).collect();
        merged.files = (paths.into_par_iter())
            .map(|path| (path.to_owned(), merge_versions(&inputs, path, full_suite_clock)))
            .filter(|(_, versions)| !versions.is_empty())
            .collect();
        merged.mentions = merge_unit_sets(&inputs, |coverage| &coverage.mentions);
        merged.readers = merge_unit_sets(&inputs, |coverage| &coverage.readers);
        // Shared files have no logical time of their own, so only a full suite's measurement resets them.
        let is_current = |coverage: &&Self| Some(coverage.get_latest_clock()) >= full_suite_clock;
        let current = [self, other].into_iter().filter(is_current);
        merged.shared_files = current.flat_map(|coverage| coverage.shared_files.clone()).collect();
        merged
    }

    /// The greatest logical time of any measurement.
    pub(crate) fn get_latest_clock(&self) -> i64 {
        self.units.iter().map(|unit| unit.clock).max().unwrap_or(i64::MIN)
    }
}

fn select_newest_units(inputs: [&Coverage; 2], min_clock: Option<i64>) -> Vec<CoverageUnit> {
    let units = inputs.into_iter().flat_map(|coverage| &coverage.units);
    let mut units: Vec<_> = units.filter(|unit| Some(unit.clock) >= min_clock).collect();
    units.sort_by_key(|&unit| (&unit.name, Reverse((unit.clock, unit.line_count))));
    units.dedup_by_key(|&mut unit| &unit.name);
    units.into_iter().cloned().collect()
}

/// The contents of `path` that a remaining unit was measured on, and the newest one in any case.
fn merge_versions(
    inputs: &[MergeInput; 2],
    path: &str,
    min_clock: Option<i64>,
) -> Vec<EncodedVersion> {
    let mut versions = Vec::<(i64, FileCoverage)>::new();
    for input in inputs {
        let decoded = input.coverage.decode_versions(path);
        for (clock, mut file) in decoded.filter(|(clock, _)| Some(*clock) >= min_clock) {
            file.blocks.iter_mut().for_each(|block| block.units = input.remap_units(&block.units));
            match versions.iter_mut().find(|(_, other)| other.fingerprints == file.fingerprints) {
                Some((other_clock, other)) => {
                    other.add_aligned(&file);
                    *other_clock = clock.max(*other_clock);
                }
                None => versions.push((clock, file)),
            }
        }
    }
    versions.iter_mut().for_each(|(_, file)| file.regroup_blocks());
    versions.sort_by(|a, b| (b.0, &b.1.fingerprints).cmp(&(a.0, &a.1.fingerprints)));
    (versions.iter().enumerate())
        .filter(|(index, (_, file))| *index == 0 || !file.blocks.is_empty())
        .map(|(_, (clock, file))| EncodedVersion::new(*clock, file))
        .collect()
}

fn merge_unit_sets<K: Ord + Clone>(
    inputs: &[MergeInput; 2],
    get_sets: impl Fn(&Coverage) -> &BTreeMap<K, ByteBuf>,
) -> BTreeMap<K, ByteBuf> {
    let mut merged = BTreeMap::<_, RoaringBitmap>::new();
    for input in inputs {
        for (key, bytes) in get_sets(input.coverage) {
            *merged.entry(key).or_default() |=
                input.remap_units(&input.coverage.decode_units(bytes));
        }
    }
    merged.retain(|_, units| !units.is_empty());
    merged.values_mut().for_each(|units| _ = units.optimize());
    merged.into_iter().map(|(key, units)| (key.clone(), bitmap::encode(&units))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::coverage::CoverageBuilder;
    use crate::coverage::formats::{CoverageReport, FileHits};

    /// The coverage of `a.c` with `content`, in which each of `units` executes one line.
    fn measure(clock: i64, content: &str, units: &[(&str, u32)]) -> Coverage {
        let mut builder = CoverageBuilder::default();
        for &(unit, line) in units {
            let missed = (1..=content.lines().count() as u32).collect();
            let hits = vec![
                FileHits { executed: [line].into(), missed, ..FileHits::new("a.c") },
                FileHits { is_read: true, ..FileHits::new(&format!("{line}.sql")) },
            ];
            builder.add_report(unit, CoverageReport { hits, roots: Vec::new() });
        }
        let mut coverage = builder.finish(None, |_| Some(content.into())).0;
        coverage.set_clock(clock);
        coverage
    }

    fn list_names(coverage: &Coverage, units: &RoaringBitmap) -> String {
        units.iter().map(|unit| coverage.units[unit as usize].name.as_str()).collect()
    }

    fn list_units_by_line(coverage: &Coverage) -> Vec<String> {
        let file = coverage.get_file("a.c").unwrap();
        (1..=file.fingerprints.len() as u32)
            .map(|line| {
                file.find_block(line).map_or_default(|block| list_names(coverage, &block.units))
            })
            .collect()
    }

    #[test]
    fn merge_unites_shards_in_either_order_and_is_idempotent() {
        let first = measure(1, "x\ny\n", &[("a", 1), ("c", 2)]);
        let second = measure(2, "x\ny\n", &[("b", 2)]);
        let merged = first.merged_with(&second);
        assert_eq!(list_units_by_line(&merged), ["a", "bc"]);
        assert_eq!(list_names(&merged, &merged.get_reading_units("2.sql")), "bc");
        assert_eq!(merged, second.merged_with(&first));
        assert_eq!(merged, merged.merged_with(&first).merged_with(&merged));
    }

    #[test]
    fn merge_keeps_the_content_that_each_unit_was_measured_on() {
        let old = measure(1, "x\ny\nz\n", &[("a", 1), ("b", 2), ("c", 3)]);
        let merged = old.merged_with(&measure(2, "new\nother\nx\ny\nZ\n", &[("a", 1)]));
        assert_eq!(list_units_by_line(&merged), ["a", "", "", "b", "c"]);
        assert_eq!(list_names(&merged, &merged.get_reading_units("1.sql")), "a");
        assert_eq!(merged.files["a.c"].len(), 2);
        let refreshed = merged.merged_with(&measure(3, "w\n", &[("a", 1), ("b", 1), ("c", 1)]));
        assert_eq!(refreshed.files["a.c"].len(), 1);
        assert!(refreshed.get_reading_units("2.sql").is_empty());
    }

    #[test]
    fn merge_drops_units_that_predate_a_full_suite_measurement() {
        let old = measure(1, "x\n", &[("deleted", 1)]);
        let full = Coverage { full_suite_clock: Some(2), ..measure(2, "x\n", &[("a", 1)]) };
        let merged = old.merged_with(&full).merged_with(&measure(3, "x\n", &[("b", 1)]));
        assert_eq!(list_units_by_line(&merged.merged_with(&old)), ["ab"]);
    }
}

//! Builds one [`Coverage`] from many reports.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::align::compute_fingerprints;
use super::bitmap;
use super::file::{FileCoverage, group_into_blocks};
use super::formats::{CoverageReport, HitContext};
use super::map::{Coverage, CoverageUnit, EncodedVersion};

#[derive(Default)]
struct FileLines {
    executable: RoaringBitmap,
    at_import: RoaringBitmap,
    lines_by_unit: HashMap<u32, RoaringBitmap>,
}

/// Accumulates reports whose paths are relative to the repository's root.
#[derive(Default)]
pub struct CoverageBuilder {
    /// Units are numbered in order of appearance until [`Self::finish`] sorts them.
    number_by_unit: BTreeMap<String, u32>,
    files: BTreeMap<String, FileLines>,
    readers: BTreeMap<String, RoaringBitmap>,
    shared_files: BTreeSet<String>,
}

impl CoverageBuilder {
    /// Adds `report`. Hits that name no test are attributed to `default_unit`.
    pub fn add_report(&mut self, default_unit: &str, report: CoverageReport) {
        for mut hits in report.hits {
            let unit = match hits.context {
                HitContext::Import => None,
                HitContext::Unnamed => Some(self.intern_unit(default_unit.to_owned())),
                HitContext::Test(name) => Some(self.intern_unit(name)),
            };
            if hits.is_read {
                match unit {
                    Some(unit) => self.readers.entry(hits.path).or_default().insert(unit),
                    None => self.shared_files.insert(hits.path),
                };
                continue;
            }
            let file = self.files.entry(hits.path).or_default();
            file.executable |= hits.missed | &hits.executed;
            hits.executed.optimize();
            match unit {
                Some(unit) => *file.lines_by_unit.entry(unit).or_default() |= hits.executed,
                None => file.at_import |= hits.executed,
            }
        }
    }

    fn intern_unit(&mut self, name: String) -> u32 {
        let next_number = self.number_by_unit.len() as u32;
        *self.number_by_unit.entry(name).or_insert(next_number)
    }

    /// Returns the coverage, and the paths that it omits because the content from `read_file` is
    /// missing or shorter than the reports say.
    pub fn finish(
        self,
        commit: Option<String>,
        read_file: impl Fn(&str) -> Option<Vec<u8>>,
    ) -> (Coverage, Vec<String>) {
        let mut index_by_number = vec![0; self.number_by_unit.len()];
        for (&number, index) in self.number_by_unit.values().zip(0..) {
            index_by_number[number as usize] = index;
        }
        let to_unit = |name| CoverageUnit { name, ..CoverageUnit::default() };
        let units = self.number_by_unit.into_keys().map(to_unit).collect();
        let mut coverage =
            Coverage { commit, units, shared_files: self.shared_files, ..Coverage::default() };
        for (path, numbers) in self.readers {
            let units = numbers.iter().map(|number| index_by_number[number as usize]).collect();
            coverage.readers.insert(path, bitmap::encode(&units));
        }
        let mut mismatched_paths = Vec::new();
        for (path, FileLines { executable, at_import, lines_by_unit }) in self.files {
            let file = read_file(&path).map(|content| {
                let fingerprints = compute_fingerprints(&content);
                FileCoverage { fingerprints, executable, at_import, blocks: Vec::new() }
            });
            let has_all_lines = |file: &FileCoverage| {
                file.executable.max() < Some(file.get_line_table_length() as u32)
            };
            let Some(mut file) = file.filter(has_all_lines) else {
                mismatched_paths.push(path);
                continue;
            };
            let lines_by_unit: BTreeMap<_, _> = (lines_by_unit.into_iter())
                .map(|(number, lines)| (index_by_number[number as usize], lines))
                .collect();
            let mut units_by_line = vec![Vec::new(); file.get_line_table_length()];
            for (unit, lines) in lines_by_unit {
                coverage.units[unit as usize].line_count += lines.len();
                lines.iter().for_each(|line| units_by_line[line as usize].push(unit));
            }
            file.blocks = group_into_blocks(&units_by_line);
            coverage.files.insert(path, vec![EncodedVersion::new(0, &file)]);
        }
        (coverage, mismatched_paths)
    }
}

//! An index of the words that each unit's code mentions. It is built when coverage is collected,
//! so that a prediction need not read the tests' code.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use roaring::RoaringBitmap;
use tcst_core::TestIdParts;
use tcst_features::FileKind;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::code::{Code, split_words};
use crate::coverage::{Coverage, FileCoverage};

/// Where a test mentions a word. The discriminants seed stored hashes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MentionKind {
    /// In test code that it executes: its own, and that of its fixtures.
    InTestCode = 0,
    /// In other code that it executes. Only names that are defined at import are indexed.
    InSourceCode = 1,
}

impl MentionKind {
    fn hash_word(self, word: &str) -> u32 {
        xxh3_64_with_seed(word.to_ascii_lowercase().as_bytes(), self as u64) as u32
    }

    pub fn find_units(self, coverage: &Coverage, word: &str) -> RoaringBitmap {
        coverage.get_mentioning_units(self.hash_word(word))
    }
}

/// The mentions in one file.
struct FileMentions {
    kind: MentionKind,
    units_by_word: HashMap<u32, RoaringBitmap>,
    defined_names: Vec<u32>,
}

impl FileMentions {
    fn from_covered_lines(code: &Code, file: &FileCoverage, kind: MentionKind) -> Self {
        let mut mentions =
            Self { kind, units_by_word: HashMap::default(), defined_names: Vec::new() };
        let (block_by_line, mut statement, mut visited) =
            (file.index_blocks_by_line(), 0, HashSet::default());
        for line in &code.0 {
            // A line that is not a statement continues the previous one.
            statement = if file.executable.contains(line.number) { line.number } else { statement };
            if let Some(block) = block_by_line.get(statement as usize).copied().flatten() {
                for hash in split_words(&line.text).map(|word| kind.hash_word(word)) {
                    if visited.insert((hash, block)) {
                        *mentions.units_by_word.entry(hash).or_default() |=
                            &file.blocks[block].units;
                    }
                }
            }
            if file.at_import.contains(statement) {
                let name = line.find_defined_name();
                mentions
                    .defined_names
                    .extend(name.map(|name| MentionKind::InSourceCode.hash_word(name)));
            }
        }
        mentions
    }

    /// For a test file that is one unit, and whose own lines are not measured.
    fn from_whole_file(code: &Code, unit: u32) -> Self {
        let kind = MentionKind::InTestCode;
        let words = code.iter_texts().flat_map(split_words);
        let units_by_word = words.map(|word| (kind.hash_word(word), [unit].into())).collect();
        Self { kind, units_by_word, defined_names: Vec::new() }
    }

    fn from_file(coverage: &Coverage, path: &str, content: &[u8]) -> Self {
        let code = Code::parse(path, &String::from_utf8_lossy(content));
        if let Some(unit) = coverage.get_unit_index(path) {
            return Self::from_whole_file(&code, unit);
        }
        let is_test = FileKind::from_path(path) == FileKind::Test;
        let kind = if is_test { MentionKind::InTestCode } else { MentionKind::InSourceCode };
        Self::from_covered_lines(&code, &coverage.get_file(path).unwrap_or_default(), kind)
    }
}

/// Adds the index to a newly built `coverage`. `read_file` returns a file as it was measured.
pub fn index_mentions(coverage: &mut Coverage, read_file: impl Fn(&str) -> Option<Vec<u8>>) {
    let unit_names = coverage.units.iter().map(|unit| &*unit.name);
    let file_units = unit_names.filter(|name| TestIdParts::parse(name).name.is_none());
    let paths: HashSet<_> = coverage.paths().chain(file_units).collect();
    let contents: Vec<_> =
        paths.into_iter().filter_map(|path| Some((path, read_file(path)?))).collect();
    let files: Vec<_> = contents
        .par_iter()
        .map(|(path, content)| FileMentions::from_file(coverage, path, content))
        .collect();
    let defined_names: HashSet<_> =
        files.iter().flat_map(|file| file.defined_names.iter().copied()).collect();
    let mut units_by_word = HashMap::<_, RoaringBitmap>::default();
    for file in files {
        for (hash, units) in file.units_by_word {
            if file.kind == MentionKind::InTestCode || defined_names.contains(&hash) {
                *units_by_word.entry(hash).or_default() |= units;
            }
        }
    }
    units_by_word.into_iter().for_each(|(hash, units)| coverage.set_mentioning_units(hash, units));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hash_word_matches_stored_coverage() {
        let hashes = [
            MentionKind::InTestCode.hash_word("Total"),
            MentionKind::InSourceCode.hash_word("total"),
        ];
        assert_eq!(hashes, [2242602912, 294717079]);
    }
}

//! The words that test ids share with the changed paths.

use foldhash::HashMap;
use tcst_core::Change;

use crate::paths::{FileKind, PathParts};
use crate::table::{FILE_LEVEL, TestTable};
use crate::words::{for_each_word, hash_subject};

/// A word that is rarer than this among the tests can be named in a reason.
const MIN_REPORTED_RARITY: f32 = 0.1;

/// A word of a changed path.
#[derive(Default)]
struct ChangeWord<'a> {
    /// By [`FileKind`], its largest share of a changed file's name.
    file_name_shares: [f32; 3],
    is_in_directory: bool,
    /// A changed file whose name contains it. Empty if only directories do.
    path: &'a str,
    test_count: u32,
    /// Its inverse document frequency among the tests, from 0 to 1.
    rarity: f32,
}

/// The summed rarity of the words that a name shares with each kind of changed path.
#[derive(Clone, Copy, Default)]
pub(crate) struct WordOverlap {
    pub(crate) sources: f32,
    pub(crate) tests: f32,
    pub(crate) documents: f32,
    pub(crate) directories: f32,
}

impl WordOverlap {
    fn add_word(&mut self, word: &ChangeWord) {
        let [source_share, test_share, document_share] = word.file_name_shares;
        self.sources += source_share * word.rarity;
        self.tests += test_share * word.rarity;
        self.documents += document_share * word.rarity;
        self.directories += f32::from(word.is_in_directory) * word.rarity;
    }
}

/// How one test file's name relates to the change.
pub(crate) struct FileSimilarity<'a> {
    /// The changed source file that the test file is named after.
    pub(crate) subject_path: Option<&'a str>,
    pub(crate) stem_overlap: WordOverlap,
    pub(crate) package_overlap: WordOverlap,
}

pub(crate) struct NameSimilarity<'a> {
    words: HashMap<u64, ChangeWord<'a>>,
    /// By file group.
    pub(crate) files: Vec<FileSimilarity<'a>>,
    /// By row.
    pub(crate) function_overlaps: Vec<WordOverlap>,
}

/// The words of the changed paths, and the changed source files by the hash of their subject.
#[derive(Default)]
struct ChangeIndex<'a> {
    words: HashMap<u64, ChangeWord<'a>>,
    subject_paths: HashMap<u64, &'a str>,
}

impl<'a> ChangeIndex<'a> {
    fn add_path(&mut self, path: &'a str) {
        let parts = PathParts::parse(path);
        let (kind, mut name_words) = (parts.kind(), Vec::new());
        for_each_word(parts.module_name(), |word| name_words.push(word));
        for key in &name_words {
            let word = self.words.entry(*key).or_default();
            let share = &mut word.file_name_shares[kind as usize];
            *share = share.max(1.0 / (name_words.len() as f32).sqrt());
            if word.path.is_empty() || kind == FileKind::Source {
                word.path = path;
            }
        }
        if kind != FileKind::Document {
            for_each_word(parts.directory, |key| {
                self.words.entry(key).or_default().is_in_directory = true
            });
        }
        if kind == FileKind::Source && !name_words.is_empty() {
            self.subject_paths.insert(hash_subject(parts.module_name()), path);
        }
    }

    /// Sets each word's rarity. Returns the (row, word) pairs found in function names.
    fn compute_rarities(&mut self, table: &TestTable) -> Vec<(usize, u64)> {
        let mut function_matches = Vec::new();
        if self.words.is_empty() {
            return function_matches;
        }
        for (row, function_name) in table.function_names.iter().enumerate() {
            for_each_word(function_name, |key| {
                if let Some(word) = self.words.get_mut(&key) {
                    word.test_count += 1;
                    function_matches.push((row, key));
                }
            });
        }
        for (scope, &test_count) in table.scopes.iter().zip(&table.group_sizes[FILE_LEVEL]) {
            for_each_word(scope.file, |key| {
                if let Some(word) = self.words.get_mut(&key) {
                    word.test_count += test_count;
                }
            });
        }
        let total = table.rows.len() as f32 + 1.0;
        for word in self.words.values_mut() {
            word.rarity = ((total / word.test_count.max(1) as f32).ln() / total.ln()).max(0.0);
        }
        function_matches
    }

    fn compute_overlap(&self, text: &str) -> WordOverlap {
        let mut overlap = WordOverlap::default();
        for_each_word(text, |key| {
            if let Some(word) = self.words.get(&key) {
                overlap.add_word(word);
            }
        });
        overlap
    }
}

impl<'a> NameSimilarity<'a> {
    pub(crate) fn new(table: &TestTable, change: Option<&'a Change>) -> Self {
        let mut index = ChangeIndex::default();
        change.into_iter().flat_map(Change::paths).for_each(|path| index.add_path(path));
        let mut function_overlaps = vec![WordOverlap::default(); table.rows.len()];
        for (row, key) in index.compute_rarities(table) {
            function_overlaps[row].add_word(&index.words[&key]);
        }
        let files = table.scopes.iter().map(|scope| FileSimilarity {
            subject_path: index.subject_paths.get(&hash_subject(scope.stem)).copied(),
            stem_overlap: index.compute_overlap(scope.stem),
            package_overlap: index.compute_overlap(scope.package),
        });
        Self { files: files.collect(), words: index.words, function_overlaps }
    }

    /// Returns the changed file whose name shares the rarest word with `test_id`.
    pub(crate) fn find_closest_path(&self, test_id: &str) -> Option<&'a str> {
        let mut rarest: Option<&ChangeWord> = None;
        for_each_word(test_id, |key| {
            let threshold = rarest.map_or(MIN_REPORTED_RARITY, |word| word.rarity);
            let is_rarer = |word: &&ChangeWord| !word.path.is_empty() && word.rarity > threshold;
            rarest = self.words.get(&key).filter(is_rarer).or(rarest);
        });
        rarest.map(|word| word.path)
    }
}

//! POM's data set: one bit vector of changed files and one of failed tests per build, held sparse.

use std::collections::BTreeSet;

use crate::build::Build;
use crate::change::Change;
use crate::interner::TestIdInterner;

/// The set bits of one build's two vectors, in ascending order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BitRow {
    /// Indices into [`BitVectors::files`].
    pub files: Vec<u32>,
    /// Indices into [`BitVectors::tests`].
    pub failed: Vec<u32>,
}

/// The failing builds of a history, label-encoded.
#[derive(Clone, Debug, Default)]
pub struct BitVectors {
    /// Every path that a failing build changed, sorted.
    pub files: Vec<String>,
    /// Every test that ran, sorted.
    pub tests: Vec<String>,
    /// One row per failing build, oldest first. A passing build has no label to learn from.
    pub rows: Vec<BitRow>,
}

/// The indices in the sorted `vocabulary` of those `words` that it has.
pub fn encode_labels<'a>(vocabulary: &[String], words: impl Iterator<Item = &'a str>) -> Vec<u32> {
    let found =
        words.filter_map(|word| vocabulary.binary_search_by(|known| known.as_str().cmp(word)).ok());
    found.map(|index| index as u32).collect::<BTreeSet<_>>().into_iter().collect()
}

fn get_changed_paths(build: &Build) -> impl Iterator<Item = &str> {
    build.change.iter().flat_map(Change::paths)
}

impl BitVectors {
    /// Encodes `builds`.
    pub fn new(test_ids: &TestIdInterner, builds: &[Build]) -> Self {
        let failing: Vec<_> =
            builds.iter().filter(|build| build.failures().next().is_some()).collect();
        let files: BTreeSet<_> =
            failing.iter().flat_map(|build| get_changed_paths(build)).collect();
        let files: Vec<_> = files.into_iter().map(str::to_owned).collect();
        let mut was_executed = vec![false; test_ids.len()];
        builds
            .iter()
            .flat_map(Build::executed_results)
            .for_each(|result| was_executed[result.test.index()] = true);
        let mut tests: Vec<_> = test_ids
            .indices()
            .filter(|id| was_executed[id.index()])
            .map(|id| test_ids.get(id).to_owned())
            .collect();
        tests.sort_unstable();
        let row = |build: &&Build| BitRow {
            files: encode_labels(&files, get_changed_paths(build)),
            failed: encode_labels(&tests, build.failures().map(|test| test_ids.get(test))),
        };
        let rows = failing.iter().map(row).collect();
        Self { files, tests, rows }
    }
}

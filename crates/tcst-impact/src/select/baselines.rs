//! The two selectors that need no coverage.

use foldhash::HashMap;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use tcst_core::{TestIdInterner, TestIndex};
use tcst_predict::{Item, Selector};

use super::fill::fill_capacity;
use crate::diff::FileDiff;
use crate::imports::{Checkout, ImportDistance, ImportGraph};

/// Tests sampled at random until no more fit.
pub struct RandomSelector<'a> {
    /// The tests' ids.
    pub test_ids: &'a TestIdInterner,
    /// The same seed and tests give the same sample.
    pub seed: u64,
}

impl RandomSelector<'_> {
    /// The indices of `items`, in an order that is independent of the ranker's.
    pub(super) fn shuffle_indices(&self, items: &[Item]) -> Vec<usize> {
        let mut indices: Vec<_> = (0..items.len()).collect();
        indices.sort_by_key(|&index| self.test_ids.get(items[index].test));
        indices.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(self.seed));
        indices
    }
}

impl Selector for RandomSelector<'_> {
    fn select(&self, items: &[Item], capacity: u64) -> Vec<bool> {
        let mut is_selected = vec![false; items.len()];
        fill_capacity(items, self.shuffle_indices(items), capacity, &mut is_selected);
        is_selected
    }
}

/// The tests that import a changed file, nearest first; then the others, at random.
pub struct ImportSelector<'a> {
    tie_breaker: RandomSelector<'a>,
    import_counts: HashMap<TestIndex, u32>,
}

impl<'a> ImportSelector<'a> {
    /// Computes the import distance of each of `tests` from `diffs`.
    pub fn new(
        tie_breaker: RandomSelector<'a>,
        checkout: Checkout,
        diffs: &[FileDiff],
        tests: &[TestIndex],
    ) -> Self {
        let ids: Vec<_> = tests.iter().map(|&test| tie_breaker.test_ids.get(test)).collect();
        let distances = ImportGraph::build(checkout, diffs, &ids).compute_distances(0..diffs.len());
        let to_rank = |distance| match distance {
            ImportDistance::Reaches { import_count, .. } => import_count,
            ImportDistance::Unknown => u32::MAX - 1,
            ImportDistance::Unreachable => u32::MAX,
        };
        let imports = tests.iter().copied().zip(distances.into_iter().map(to_rank)).collect();
        Self { tie_breaker, import_counts: imports }
    }
}

impl Selector for ImportSelector<'_> {
    fn select(&self, items: &[Item], capacity: u64) -> Vec<bool> {
        let (mut indices, mut is_selected) =
            (self.tie_breaker.shuffle_indices(items), vec![false; items.len()]);
        indices.sort_by_key(|&index| self.import_counts.get(&items[index].test));
        fill_capacity(items, indices, capacity, &mut is_selected);
        is_selected
    }
}

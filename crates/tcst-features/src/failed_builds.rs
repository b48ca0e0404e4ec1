//! Past failing builds, and their weights for the build that is being ranked.
//!
//! Each feature derived from them is a weighted rate of a test's past failures. The weightings differ in
//! how they use a build's age, its number of failures, and the similarity of its change to the query's.

use std::collections::VecDeque;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use tcst_core::{TestIdInterner, TestIndex};

use crate::files::{QueryFile, WeightedFile};
use crate::words::hash_text;

const MAX_FAILED_BUILDS: usize = 1_000;
const MAX_FAILURES_PER_BUILD: usize = 5_000;
const MAX_TOTAL_FAILURES: usize = 300_000;

/// The index of each weighting in [`WeightedRates`].
pub(crate) mod weighting {
    pub(crate) const RECENT_SHARE: usize = 0;
    pub(crate) const FIRST_FAILURES: usize = 1;
    pub(crate) const SAME_FILES: usize = 2;
    pub(crate) const SAME_FILES_SHARE: usize = 3;
    pub(crate) const SAME_FILES_FIRST_FAILURES: usize = 4;
    pub(crate) const SIMILAR_CHANGE: usize = 5;
    pub(crate) const SAME_DIRECTORIES: usize = 6;
    pub(crate) const SAME_FILES_RECENT: usize = 7;
    pub(crate) const COUNT: usize = 8;
}

/// One value per weighting.
pub(crate) type WeightedRates = [f32; weighting::COUNT];
/// Added to the denominator of each rate, so that a single failure is weak evidence.
pub(crate) const SMOOTHING_PSEUDOCOUNTS: WeightedRates = [2.0, 3.0, 0.1, 0.1, 0.3, 0.5, 0.5, 0.5];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) test: TestIndex,
    /// Whether the test did not fail in its previous run.
    pub(crate) is_first: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FailedBuild {
    pub(crate) build_number: u32,
    /// Sorted by key.
    pub(crate) change: Vec<WeightedFile>,
    /// A sample, if there were more than [`MAX_FAILURES_PER_BUILD`].
    pub(crate) failures: Vec<Failure>,
    failure_count: u32,
    first_failure_count: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FailedBuilds {
    /// The newest ones, oldest first.
    pub(crate) retained: VecDeque<FailedBuild>,
    total_count: u32,
}

/// The similarity of a past failing build's change to the query's, each measure from 0 to 1.
#[derive(Clone, Copy, Default)]
struct ChangeSimilarity {
    /// The build's share of the failing builds that changed the query's files.
    failing_build_share: f32,
    /// Its share of all builds that changed them.
    all_build_share: f32,
    files: f32,
    directories: f32,
}

/// The weights of one past failing build.
pub(crate) struct FailedBuildWeights {
    /// What a repeated failure adds to a test's numerators.
    pub(crate) repeat: WeightedRates,
    /// What a first failure adds to them.
    pub(crate) first_failure: WeightedRates,
    /// What the build adds to the denominators.
    pub(crate) exposure: WeightedRates,
    /// The probability that its cause is still present, and that it recurs.
    pub(crate) cause: [f32; 2],
}

impl FailedBuildWeights {
    /// `age` is the number of newer failing builds, among the `retained_count` that are stored.
    fn new(
        build: &FailedBuild,
        similarity: ChangeSimilarity,
        age: f32,
        retained_count: usize,
    ) -> Self {
        let decay = |half_life: f32| (-(age / half_life).min(40.0)).exp2();
        let slow_decay = 1.0 / (1.0 + age / 100.0);
        let share = 1.0 / build.failure_count as f32;
        let root_share = 1.0 / (build.failure_count as f32).sqrt();
        let first_share = 1.0 / (build.first_failure_count.max(1) as f32).sqrt();
        // In the order of `weighting`: the build's weight, and the factors of a repeat and a first failure.
        let weightings: [(f32, f32, f32); weighting::COUNT] = [
            (decay(10.0), share, share),
            (slow_decay, 0.0, first_share),
            (similarity.failing_build_share * slow_decay, 1.0, 1.0),
            (similarity.failing_build_share * slow_decay, share, share),
            (similarity.all_build_share, 0.0, first_share),
            (similarity.files.powi(3) * decay(50.0), root_share, root_share),
            (similarity.directories * slow_decay, 0.0, first_share),
            (similarity.files.powi(2) * decay(4.0), 1.0, 1.0),
        ];
        let base_recurrence = 0.3 / (retained_count as f32).min(150.0);
        Self {
            repeat: weightings.map(|(weight, repeat, _)| weight * repeat),
            first_failure: weightings.map(|(weight, _, first_failure)| weight * first_failure),
            exposure: weightings.map(|(weight, ..)| weight),
            cause: [
                1.0 / (1.0 + age).powf(1.5),
                (similarity.failing_build_share + base_recurrence) * slow_decay,
            ],
        }
    }
}

impl FailedBuilds {
    /// The number of failing builds ever observed.
    pub(crate) fn total_count(&self) -> u32 {
        self.total_count
    }

    /// Adds a build, unless `failures` is empty.
    pub(crate) fn add_build(
        &mut self,
        build_number: u32,
        change: &[WeightedFile],
        mut failures: Vec<Failure>,
        test_ids: &TestIdInterner,
    ) {
        if failures.is_empty() {
            return;
        }
        let failure_count = failures.len() as u32;
        let first_failure_count = failures.iter().filter(|failure| failure.is_first).count() as u32;
        if failures.len() > MAX_FAILURES_PER_BUILD {
            failures.sort_by_cached_key(|failure| hash_text(test_ids.get(failure.test)));
            failures.truncate(MAX_FAILURES_PER_BUILD);
        }
        self.total_count += 1;
        self.retained.push_back(FailedBuild {
            build_number,
            change: change.to_vec(),
            failures,
            failure_count,
            first_failure_count,
        });
        while self.retained.len() > MAX_FAILED_BUILDS || self.count_failures() > MAX_TOTAL_FAILURES
        {
            self.retained.pop_front();
        }
    }

    fn count_failures(&self) -> usize {
        self.retained.iter().map(|build| build.failures.len()).sum()
    }

    /// Copies the failures of each key of `renamed_tests` to its value.
    pub(crate) fn copy_failures(&mut self, renamed_tests: &HashMap<TestIndex, TestIndex>) {
        if renamed_tests.is_empty() {
            return;
        }
        let copy_failure = |failure: &Failure| {
            Some(Failure { test: *renamed_tests.get(&failure.test)?, ..*failure })
        };
        for build in &mut self.retained {
            let copies: Vec<_> = build.failures.iter().filter_map(copy_failure).collect();
            build.failures.extend(copies);
        }
    }

    /// Replaces each test index by its entry in `new_indices`, and drops the tests that have none.
    pub(crate) fn remove_failures(&mut self, test: TestIndex) {
        for build in &mut self.retained {
            build.failures.retain(|failure| failure.test != test);
        }
        self.retained.retain(|build| !build.failures.is_empty());
    }

    pub(crate) fn reindex_tests(&mut self, new_indices: &[Option<TestIndex>]) {
        for build in &mut self.retained {
            build.failures.retain_mut(|Failure { test, .. }| {
                new_indices[test.index()].map(|new_index| *test = new_index).is_some()
            });
        }
    }

    fn compute_similarities(&self, changed_files: &[QueryFile]) -> Vec<ChangeSimilarity> {
        let mut index_by_key = HashMap::default();
        let mut directory_weights = HashMap::<_, f32>::default();
        for (index, QueryFile { weighted, .. }) in changed_files.iter().enumerate() {
            index_by_key.insert(weighted.key, index);
            *directory_weights.entry(weighted.directory_hash).or_default() += weighted.weight;
        }
        let mut past_weight_sums = vec![0.0; changed_files.len()];
        for past in self.retained.iter().flat_map(|build| &build.change) {
            if let Some(&index) = index_by_key.get(&past.key) {
                past_weight_sums[index] += past.weight;
            }
        }
        let compute_similarity = |build: &FailedBuild| {
            let mut similarity = ChangeSimilarity::default();
            for past in &build.change {
                similarity.directories +=
                    past.weight * directory_weights.get(&past.directory_hash).unwrap_or(&0.0);
                if let Some(&index) = index_by_key.get(&past.key) {
                    let file = &changed_files[index];
                    let weight = file.weighted.weight;
                    similarity.failing_build_share +=
                        weight * past.weight / (past_weight_sums[index] + 0.5);
                    similarity.all_build_share += weight.sqrt() / (file.change_count as f32 + 1.0);
                    similarity.files += (weight * past.weight).sqrt();
                }
            }
            similarity
        };
        self.retained.iter().map(compute_similarity).collect()
    }

    /// Returns the weights of each retained build, oldest first, for a query with `changed_files`.
    pub(crate) fn compute_weights(&self, changed_files: &[QueryFile]) -> Vec<FailedBuildWeights> {
        let count = self.retained.len();
        let builds = self.retained.iter().zip(self.compute_similarities(changed_files));
        builds
            .zip((0..count).rev())
            .map(|((build, similarity), age)| {
                FailedBuildWeights::new(build, similarity, age as f32, count)
            })
            .collect()
    }
}

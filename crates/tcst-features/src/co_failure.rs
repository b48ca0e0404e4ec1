//! How the passes of earlier tests in a run discount the value of later ones.
//!
//! Failures are correlated, so each pass lowers the failure probability of the tests in the same name
//! groups, and of those that shared its past failures. The network learns the weight of each term.

use std::hash::Hash;

use foldhash::HashMap;

use crate::failed_builds::{FailedBuildWeights, FailedBuilds};
use crate::table::{FILE_LEVEL, FUNCTION_LEVEL, NAME_LEVEL_COUNT, TestTable};

/// The name levels, and one more for tests that have always failed together.
const GROUP_LEVEL_COUNT: usize = NAME_LEVEL_COUNT + 1;
/// A past failing build's cause can still be present, or can recur after a fix.
const CAUSE_KIND_COUNT: usize = 2;
/// One term per group level, one per kind of cause, and one for the number of tests run.
pub const DISCOUNT_TERM_COUNT: usize = GROUP_LEVEL_COUNT + CAUSE_KIND_COUNT + 1;
/// Each bit of a mask is one past failing build, as a possible cause of a failure now.
const MAX_CAUSES: usize = u128::BITS as usize;
/// The factor on a cause's probability when a test that it once broke passes.
const CAUSE_DECAY_PER_PASS: f32 = 0.4;
/// By kind of cause, the residual probability of a cause that was never observed.
const UNSEEN_CAUSE_PROBABILITIES: CauseProbabilities = [0.002, 0.004];
/// Once a cluster has taken this share of the suite's time, its next member has half its value.
const CLUSTER_HALF_VALUE_SHARE: f32 = 0.02;

type CauseProbabilities = [f32; CAUSE_KIND_COUNT];

/// A cluster is a set of tests that have always failed together, and that either are parameter sets of
/// one function or fail in nearly every failing build. Cluster 0 holds the tests that never failed.
#[derive(Clone, Copy, Default)]
struct ClusterMembership {
    cluster: u32,
    /// The test's expected share of the suite's time.
    time_share: f32,
}

/// The groups of tests whose failures are correlated, among the rows of a [`TestTable`].
#[derive(Clone)]
pub struct CoFailureGroups {
    groups: Vec<[u32; GROUP_LEVEL_COUNT]>,
    group_counts: [usize; GROUP_LEVEL_COUNT],
    /// By row, the causes that broke it.
    cause_masks: Vec<u128>,
    clusters: Vec<ClusterMembership>,
    cluster_count: usize,
    cause_probabilities: Vec<CauseProbabilities>,
}

/// Assigns consecutive indices to keys, in the order of their first occurrence.
fn intern_key<K: Eq + Hash>(indices: &mut HashMap<K, u32>, key: K) -> u32 {
    let next_index = indices.len() as u32;
    *indices.entry(key).or_insert(next_index)
}

/// Returns each row's cluster, and the number of clusters.
fn assign_clusters(
    table: &TestTable,
    cause_masks: &[u128],
    cause_count: usize,
) -> (Vec<ClusterMembership>, usize) {
    let suite_seconds: f64 = table.rows.iter().map(|row| row.seconds).sum();
    let mut indices = HashMap::default();
    let mut clusters = vec![ClusterMembership::default(); table.rows.len()];
    for (row, &mask) in cause_masks.iter().enumerate().filter(|(_, mask)| **mask != 0) {
        let nearly_always_fails = 4 * mask.count_ones() as usize >= 3 * cause_count.max(10);
        let function = (!nearly_always_fails).then_some(table.name_groups[row][FUNCTION_LEVEL]);
        clusters[row] = ClusterMembership {
            cluster: 1 + intern_key(&mut indices, (mask, function)),
            time_share: (table.rows[row].seconds / suite_seconds) as f32,
        };
    }
    (clusters, 1 + indices.len())
}

impl CoFailureGroups {
    pub(crate) fn new(
        table: &TestTable,
        failed_builds: &FailedBuilds,
        weights: &[FailedBuildWeights],
        row_by_test: &[u32],
    ) -> Self {
        let sum_probabilities = |build: usize| weights[build].cause.iter().sum::<f32>();
        let mut causes: Vec<_> = (0..weights.len()).collect();
        causes.sort_by(|&a, &b| sum_probabilities(b).total_cmp(&sum_probabilities(a)));
        causes.truncate(MAX_CAUSES);
        let mut cause_masks = vec![0u128; table.rows.len()];
        for (bit, &build) in causes.iter().enumerate() {
            for failure in &failed_builds.retained[build].failures {
                if let Some(mask) = cause_masks.get_mut(row_by_test[failure.test.index()] as usize)
                {
                    *mask |= 1 << bit;
                }
            }
        }
        // At the last level, tests that never failed are grouped by file.
        let file_count = table.group_sizes[FILE_LEVEL].len();
        let mut mask_indices = HashMap::default();
        let groups = table.name_groups.iter().zip(&cause_masks).map(|(name_groups, &mask)| {
            let history_group = match mask {
                0 => name_groups[FILE_LEVEL],
                _ => file_count as u32 + intern_key(&mut mask_indices, mask),
            };
            std::array::from_fn(|level| name_groups.get(level).copied().unwrap_or(history_group))
        });
        let (clusters, cluster_count) = assign_clusters(table, &cause_masks, causes.len());
        Self {
            groups: groups.collect(),
            group_counts: std::array::from_fn(|level| {
                table.group_sizes.get(level).map_or(file_count + mask_indices.len(), Vec::len)
            }),
            cause_masks,
            clusters,
            cluster_count,
            cause_probabilities: causes.iter().map(|&build| weights[build].cause).collect(),
        }
    }

    /// Returns the groups among `rows` alone, in that order.
    pub fn select_rows(&self, rows: &[usize]) -> Self {
        let mut indices: [HashMap<u32, u32>; GROUP_LEVEL_COUNT] = Default::default();
        let reindex_groups = |&row: &usize| {
            std::array::from_fn(|level| intern_key(&mut indices[level], self.groups[row][level]))
        };
        Self {
            groups: rows.iter().map(reindex_groups).collect(),
            group_counts: indices.map(|indices| indices.len()),
            cause_masks: rows.iter().map(|&row| self.cause_masks[row]).collect(),
            clusters: rows.iter().map(|&row| self.clusters[row]).collect(),
            cluster_count: self.cluster_count,
            cause_probabilities: self.cause_probabilities.clone(),
        }
    }
}

fn iter_set_bits(mut mask: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

#[derive(Clone, Copy, Default)]
struct GroupPasses {
    count: f32,
    /// `ln(count + 1)`, cached because it is read far more often than it changes.
    term: f32,
}

/// The state of a run in which every test so far has passed. No term ever decreases.
pub struct DiscountState<'a> {
    groups: &'a CoFailureGroups,
    /// By level and group.
    passes: [Vec<GroupPasses>; GROUP_LEVEL_COUNT],
    cause_probabilities: Vec<CauseProbabilities>,
    cluster_time_shares: Vec<f32>,
    pass_count: u32,
}

impl<'a> DiscountState<'a> {
    /// Creates the state before the first test.
    pub fn new(groups: &'a CoFailureGroups) -> Self {
        Self {
            groups,
            passes: groups.group_counts.map(|count| vec![GroupPasses::default(); count]),
            cause_probabilities: groups.cause_probabilities.clone(),
            cluster_time_shares: vec![0.0; groups.cluster_count],
            pass_count: 0,
        }
    }

    /// Records that the test in `row` has passed.
    pub fn record_pass(&mut self, row: usize) {
        self.pass_count += 1;
        let ClusterMembership { cluster, time_share } = self.groups.clusters[row];
        self.cluster_time_shares[cluster as usize] += time_share;
        for (level_passes, group) in self.passes.iter_mut().zip(self.groups.groups[row]) {
            let passes = &mut level_passes[group as usize];
            passes.count += 1.0;
            passes.term = (passes.count + 1.0).ln();
        }
        for cause in iter_set_bits(self.groups.cause_masks[row]) {
            for probability in &mut self.cause_probabilities[cause] {
                *probability =
                    if *probability > 1e-9 { *probability * CAUSE_DECAY_PER_PASS } else { 0.0 };
            }
        }
    }

    /// Returns a factor that keeps the cluster of `row` from filling a budget, however likely it is to
    /// fail. It is a fixed rule, because the loss does not penalise redundant failures.
    pub fn compute_redundancy_factor(&self, row: usize) -> f32 {
        let time_share = self.cluster_time_shares[self.groups.clusters[row].cluster as usize];
        1.0 / (1.0 + (time_share / CLUSTER_HALF_VALUE_SHARE).powi(3))
    }

    /// Returns the discount terms of `row`. All are zero before the first pass.
    pub fn compute_terms(&self, row: usize) -> [f32; DISCOUNT_TERM_COUNT] {
        let mut terms = [0.0; DISCOUNT_TERM_COUNT];
        for (level, group) in self.groups.groups[row].into_iter().enumerate() {
            terms[level] = self.passes[level][group as usize].term;
        }
        if self.groups.cause_masks[row] != 0 {
            let (mut initial, mut current) =
                (UNSEEN_CAUSE_PROBABILITIES, UNSEEN_CAUSE_PROBABILITIES);
            for cause in iter_set_bits(self.groups.cause_masks[row]) {
                for kind in 0..CAUSE_KIND_COUNT {
                    initial[kind] += self.groups.cause_probabilities[cause][kind];
                    current[kind] += self.cause_probabilities[cause][kind];
                }
            }
            for kind in 0..CAUSE_KIND_COUNT {
                terms[GROUP_LEVEL_COUNT + kind] = (initial[kind] / current[kind]).ln();
            }
        }
        // An integer logarithm, so that most passes leave most tests' terms unchanged.
        terms[DISCOUNT_TERM_COUNT - 1] = (self.pass_count + 1).ilog2() as f32 * 0.5;
        terms
    }
}

//! The heuristic orders that a model is compared with.

use tcst_core::{Build, Query, RankedTest, Scorer, TestIdInterner, sort_by_key_then_hash};

use crate::replay::LatestResults;

/// The baselines' names. `docs/evaluation.md` defines each.
pub const BASELINE_NAMES: [&str; 5] = ["default", "random", "frequency", "recent", "quickest"];

#[derive(Clone, Copy, Default)]
struct BaselineStats {
    failure_count: u32,
    /// 0 for a new test, 1 after a failure, and one more after each pass.
    age: u32,
    position: Option<u32>,
}

/// Computes a sort key from a test's statistics and its last duration.
type KeyFunction = fn(BaselineStats, f64) -> f64;

const RECENT_KEY: KeyFunction = |stats, seconds| f64::from(stats.age) * seconds;

/// An order by ascending key.
pub(crate) struct Baseline {
    name: &'static str,
    compute_key: KeyFunction,
    stats: Vec<BaselineStats>,
    latest_results: LatestResults,
}

impl Baseline {
    fn new(name: &'static str, compute_key: KeyFunction) -> Self {
        Self { name, compute_key, stats: Vec::new(), latest_results: LatestResults::default() }
    }

    /// Creates the strongest baseline on most histories.
    pub(crate) fn create_recent() -> Self {
        Self::new("recent", RECENT_KEY)
    }

    pub(crate) fn create_all() -> impl Iterator<Item = Self> {
        let keys: [KeyFunction; BASELINE_NAMES.len()] = [
            |stats, _| stats.position.map_or(f64::INFINITY, f64::from),
            |_, _| 0.0,
            |stats, _| 0.0 - f64::from(stats.failure_count),
            RECENT_KEY,
            |_, seconds| seconds,
        ];
        BASELINE_NAMES.into_iter().zip(keys).map(|(name, key)| Self::new(name, key))
    }
}

impl Scorer for Baseline {
    fn name(&self) -> &str {
        self.name
    }

    fn rank(&mut self, query: &Query) -> Vec<RankedTest> {
        self.stats.resize(query.test_ids.len(), BaselineStats::default());
        let mut order: Vec<_> = (query.tests.iter())
            .map(|&test| RankedTest::unscored(test, self.latest_results.get_seconds(test)))
            .collect();
        sort_by_key_then_hash(query, &mut order, |entry| {
            (self.compute_key)(self.stats[entry.test.index()], entry.seconds)
        });
        order
    }

    fn observe(&mut self, test_ids: &TestIdInterner, build: &Build) {
        self.stats.resize(test_ids.len(), BaselineStats::default());
        self.latest_results.update(build);
        for (row, result) in (0..).zip(build.executed_results()) {
            let stats = &mut self.stats[result.test.index()];
            stats.failure_count += u32::from(result.is_failure());
            stats.age = if result.is_failure() { 1 } else { stats.age + 1 };
            if !build.is_partial {
                stats.position = result.position().or(Some(row));
            }
        }
    }
}

//! Steps through a history, and lets each scorer order a build before it observes that build's results.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rayon::prelude::*;
use tcst_core::{
    Build, DEFAULT_SECONDS, History, MIN_SECONDS, Query, RankedTest, Scorer, TestIndex,
};
use tcst_features::FeatureState;

/// Returns the index before which lie `share` (rounded down) of the `builds` in which a test ran.
pub fn find_split_index(builds: &[Build], share: f64) -> usize {
    let executed: Vec<_> = (0..builds.len())
        .filter(|&index| builds[index].executed_results().next().is_some())
        .collect();
    executed.get((share * executed.len() as f64) as usize).copied().unwrap_or(builds.len())
}

/// Whether most results of `builds` have a duration, and not all of those are zero.
pub fn has_durations(builds: &[Build]) -> bool {
    let results = || builds.iter().flat_map(Build::executed_results);
    let durations = || results().filter_map(|result| result.seconds());
    durations().any(|seconds| seconds > 0.0) && 2 * durations().count() >= results().count()
}

/// Returns the tests that have ever run and are in any suite at the end of `history`. The newest build
/// alone does not tell, since it could have been aborted.
pub fn list_final_tests(history: &History) -> BTreeSet<TestIndex> {
    let mut states = BTreeMap::<_, FeatureState>::new();
    let mut has_run = vec![false; history.test_ids.len()];
    for build in &history.builds {
        states.entry(&build.info.suite_key).or_default().observe_build(&history.test_ids, build);
        build.executed_results().for_each(|result| has_run[result.test.index()] = true);
    }
    states
        .values()
        .flat_map(FeatureState::list_current_tests)
        .filter(|test| has_run[test.index()])
        .collect()
}

#[derive(Clone, Copy, Default)]
struct LatestResult {
    has_failed: bool,
    failed_previously: bool,
    seconds: f64,
}

/// Each test's last two outcomes and its last duration.
#[derive(Clone, Default)]
pub struct LatestResults(Vec<LatestResult>);

impl LatestResults {
    /// Adds a build. A missing duration is the test's last known one.
    pub fn update(&mut self, build: &Build) {
        let unknown = LatestResult { seconds: DEFAULT_SECONDS, ..LatestResult::default() };
        for result in build.executed_results() {
            self.0.resize(self.0.len().max(result.test.index() + 1), unknown);
            let latest = &mut self.0[result.test.index()];
            *latest = LatestResult {
                has_failed: result.is_failure(),
                failed_previously: latest.has_failed,
                seconds: result.seconds().unwrap_or(latest.seconds).max(MIN_SECONDS),
            };
        }
    }

    fn get(&self, test: TestIndex) -> LatestResult {
        self.0.get(test.index()).copied().unwrap_or_default()
    }

    /// Whether `test` failed in its last run.
    pub fn has_failed(&self, test: TestIndex) -> bool {
        self.get(test).has_failed
    }

    /// Whether `test` failed in the run before its last one.
    pub(crate) fn failed_previously(&self, test: TestIndex) -> bool {
        self.get(test).failed_previously
    }

    /// Returns the duration of the last run of `test`, or zero if it has never run.
    pub fn get_seconds(&self, test: TestIndex) -> f64 {
        self.get(test).seconds
    }
}

/// One replayed build.
pub struct ReplayedBuild<'a> {
    /// The build.
    pub build: &'a Build,
    /// Each scorer's order. For a build that is not scorable, only the first scorer's.
    pub orders: &'a [Vec<RankedTest>],
    /// The results up to and including this build.
    pub results: &'a LatestResults,
}

/// Lets `scorers` observe every build up to the end of `replayed`, and first order each one within it.
pub(crate) fn replay_history(
    history: &History,
    replayed: Range<usize>,
    scorers: &mut [Box<dyn Scorer + '_>],
    mut on_build: impl FnMut(&ReplayedBuild),
) {
    let test_ids = &history.test_ids;
    // The order of a build's rows could leak its failures, so queries list the tests by id.
    let mut sorted_tests: Vec<_> = test_ids.indices().collect();
    sorted_tests.par_sort_by_key(|&test| test_ids.get(test));
    let mut last_build_by_test = vec![usize::MAX; test_ids.len()];
    let mut results = LatestResults::default();
    for (index, build) in history.builds[..replayed.end].iter().enumerate() {
        if build.executed_results().next().is_none() {
            continue;
        }
        let (mut tests, mut ranking_count) = (Vec::new(), 0);
        if replayed.contains(&index) {
            build
                .executed_results()
                .for_each(|result| last_build_by_test[result.test.index()] = index);
            tests.extend(
                sorted_tests.iter().filter(|test| last_build_by_test[test.index()] == index),
            );
            ranking_count = if build.is_scorable() { scorers.len() } else { 1 };
        }
        let query =
            Query { test_ids, build: &build.info, change: build.change.as_ref(), tests: &tests };
        let rank_and_observe = |(scorer_index, scorer): (usize, &mut Box<dyn Scorer + '_>)| {
            let order = (scorer_index < ranking_count).then(|| scorer.rank(&query));
            scorer.observe(test_ids, build);
            order
        };
        let orders: Vec<_> =
            scorers.par_iter_mut().enumerate().filter_map(rank_and_observe).collect();
        results.update(build);
        if replayed.contains(&index) {
            on_build(&ReplayedBuild { build, orders: &orders, results: &results });
        }
    }
}

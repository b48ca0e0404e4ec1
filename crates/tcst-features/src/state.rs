//! The state that is carried from build to build. Every part has a size limit.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use tcst_core::{Build, Change, TestIdInterner, TestIndex};

use crate::failed_builds::{FailedBuilds, Failure};
use crate::files::{FileChangeCounts, WeightedFile};
use crate::flaky::{Flake, FlakeStats, FlakeTracker};
use crate::paths::{PathParts, TestScope};
use crate::renames::RenamedFiles;
use crate::suite_membership::{Shortfall, SuiteMembership};
use crate::test_stats::{TestStats, update_moving_average};

/// Changes with the layout or meaning of [`FeatureState`], which invalidates stored checkpoints.
pub const STATE_VERSION: u32 = 4;
/// A test is evicted once this many builds, a full one among them, have not listed it.
const RETENTION_BUILD_COUNT: u32 = 500;
const EVICTION_INTERVAL: u32 = 50;
/// The maximum number of branches whose unresolved failures are stored.
const MAX_BRANCHES: usize = 1_000;

/// Statistics of the whole suite. The rates are exponential moving averages.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct ProjectRates {
    pub(crate) failure_rate: f32,
    /// Among builds that follow a failure, the share in which a failure repeats.
    pub(crate) repeat_rate: f32,
    /// Among failing builds, the share in which no failing test had ever failed before.
    pub(crate) novel_failure_rate: f32,
    pub(crate) last_failure_count: u32,
    pub(crate) passing_streak: u32,
}

/// The accumulated history of one suite and variant. Test indices refer to the [`TestIdInterner`]
/// that each call is given.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FeatureState {
    build_count: u32,
    pub(crate) partial_build_count: u32,
    last_full_build: u32,
    last_full_commit: Option<String>,
    membership: SuiteMembership,
    #[serde(with = "crate::test_stats")]
    tests: Vec<TestStats>,
    pub(crate) failed_builds: FailedBuilds,
    pub(crate) files: FileChangeCounts,
    pub(crate) last_change: Vec<WeightedFile>,
    pub(crate) project_rates: ProjectRates,
    /// For each branch, most recently built last, the tests that failed when they last ran there.
    branch_failures: VecDeque<(String, Vec<TestIndex>)>,
    last_branch: Option<String>,
    /// The last build whose branch differed from its predecessor's.
    last_branch_switch: u32,
    flakes: FlakeTracker,
}

impl FeatureState {
    pub(crate) fn get_stats(&self, test: TestIndex) -> &TestStats {
        static EMPTY_STATS: LazyLock<TestStats> = LazyLock::new(TestStats::default);
        self.tests.get(test.index()).unwrap_or(&EMPTY_STATS)
    }

    /// The number of observed builds.
    pub fn build_count(&self) -> u32 {
        self.build_count
    }

    /// The commit of the newest build that ran the whole suite.
    pub fn last_full_commit(&self) -> Option<&str> {
        self.last_full_commit.as_deref()
    }

    /// Returns each flaky test, with its flakes and the number of its runs.
    pub fn list_flaky_tests(&self) -> impl Iterator<Item = (TestIndex, &FlakeStats, u32)> {
        let flaky_tests = self.flakes.flaky_tests.iter();
        flaky_tests.map(|(&test, flakes)| (test, flakes, self.get_stats(test).run_count))
    }

    /// Set while the newest full builds have far fewer tests than the suite.
    pub fn shortfall(&self) -> Option<Shortfall> {
        self.membership.shortfall
    }

    /// Returns the expected duration of `test`, if one was ever measured.
    pub fn get_expected_seconds(&self, test: TestIndex) -> Option<f64> {
        self.get_stats(test).seconds()
    }

    /// Whether any build changed `path`.
    pub fn contains_path(&self, path: &str) -> bool {
        self.files.contains_path(path)
    }

    /// Whether any build has listed `test`.
    pub fn contains_test(&self, test: TestIndex) -> bool {
        self.get_stats(test).last_listed > 0
    }

    /// Returns whether `test` has failed in any observed build.
    pub fn has_failed(&self, test: TestIndex) -> bool {
        self.get_stats(test).failure_count > 0
    }

    /// Returns the tests of the newest build that ran the whole suite, and of every later build.
    pub fn list_current_tests(&self) -> Vec<TestIndex> {
        let tests = (0..).map(TestIndex).zip(&self.tests);
        tests
            .filter(|(_, stats)| self.membership.contains(stats.last_listed))
            .map(|(test, _)| test)
            .collect()
    }

    /// Returns the tests that failed when they last ran on `branch`.
    pub fn get_branch_failures(&self, branch: Option<&str>) -> &[TestIndex] {
        self.branch_failures
            .iter()
            .find(|(name, _)| Some(name.as_str()) == branch)
            .map_or(&[], |(_, tests)| tests)
    }

    /// Whether builds of several branches alternate, so that a test's last run may not be on `branch`.
    pub(crate) fn has_interleaved_branches(&self, branch: Option<&str>) -> bool {
        self.last_branch.as_deref() != branch
            || (self.last_branch_switch > 1 && self.build_count - self.last_branch_switch < 20)
    }

    /// Adds a finished build. A build in which no test ran is ignored.
    pub fn observe_build(&mut self, test_ids: &TestIdInterner, build: &Build) {
        if build.executed_results().next().is_none() {
            return;
        }
        self.build_count += 1;
        self.partial_build_count += u32::from(build.is_partial);
        let required_length = build.results.iter().map(|result| result.test.index() + 1).max();
        self.tests.resize(self.tests.len().max(required_length.unwrap_or(0)), TestStats::default());
        self.follow_renames(test_ids, build);
        // A flaky test that failed still has to pass on its branch.
        self.update_branch_failures(build);
        let build = &*self.discount_flakes(build);
        self.update_project_rates(build);
        self.update_failed_builds(test_ids, build);
        self.update_test_stats(build);
        if let Some(change) = &build.change {
            self.files.observe_change(change, self.build_count);
        }
        if !build.is_partial {
            self.update_membership(test_ids, build);
        }
        if self.build_count.is_multiple_of(EVICTION_INTERVAL) {
            self.evict_old_tests();
        }
    }

    /// Forgets the past failures that `build` shows to be flakes, and returns it without its own.
    fn discount_flakes<'a>(&mut self, build: &'a Build) -> Cow<'a, Build> {
        let flakes = self.flakes.observe_build(build);
        for &Flake { test, past_failure_count } in &flakes {
            let stats = &mut self.tests[test.index()];
            let is_explained =
                past_failure_count >= stats.failure_count || self.flakes.is_discounted(test);
            if stats.failure_count > 0 && is_explained {
                stats.clear_failures();
                self.failed_builds.remove_failures(test);
            }
        }
        self.flakes.discount_failures(build, &flakes)
    }

    fn follow_renames(&mut self, test_ids: &TestIdInterner, build: &Build) {
        let renamed_files = RenamedFiles::from_change(build.change.as_ref());
        let has_history = |test| self.contains_test(test);
        let renamed_tests: Vec<_> = (build.results.iter().map(|result| result.test))
            .filter_map(|test| {
                Some((renamed_files.find_previous_test(test_ids, test, has_history)?, test))
            })
            .collect();
        // The previous id keeps its history too, because other branches still use it.
        for &(previous, test) in &renamed_tests {
            self.tests[test.index()] = self.tests[previous.index()];
        }
        self.failed_builds.copy_failures(&renamed_tests.into_iter().collect());
    }

    fn update_project_rates(&mut self, build: &Build) {
        let mut failure_count = 0;
        let (mut follows_failure, mut has_repeat, mut is_novel) = (false, false, true);
        for result in build.executed_results() {
            let stats = &self.tests[result.test.index()];
            follows_failure |= stats.failed_last();
            if result.is_failure() {
                failure_count += 1;
                has_repeat |= stats.failed_last();
                is_novel &= stats.failure_count == 0;
            }
        }
        let [build_factor, failed_build_factor] =
            [self.build_count, self.failed_builds.total_count()]
                .map(|count| (1.0 / (count + 1) as f32).max(0.04));
        let rates = &mut self.project_rates;
        update_moving_average(&mut rates.failure_rate, failure_count > 0, build_factor);
        if follows_failure {
            update_moving_average(&mut rates.repeat_rate, has_repeat, failed_build_factor);
        }
        if failure_count > 0 {
            update_moving_average(&mut rates.novel_failure_rate, is_novel, failed_build_factor);
        }
        rates.passing_streak = if failure_count == 0 { rates.passing_streak + 1 } else { 0 };
        rates.last_failure_count = failure_count;
    }

    fn update_branch_failures(&mut self, build: &Build) {
        if self.last_branch != build.info.branch {
            self.last_branch = build.info.branch.clone();
            self.last_branch_switch = self.build_count;
        }
        let Some(branch) = &build.info.branch else { return };
        let index = self.branch_failures.iter().position(|(name, _)| name == branch);
        let (_, mut unresolved) =
            index.and_then(|index| self.branch_failures.remove(index)).unwrap_or_default();
        if !unresolved.is_empty() {
            let listed: HashSet<_> = build.results.iter().map(|result| result.test).collect();
            unresolved.retain(|test| !listed.contains(test));
        }
        unresolved.extend(build.failures());
        if !unresolved.is_empty() {
            self.branch_failures.push_back((branch.clone(), unresolved));
        }
        if self.branch_failures.len() > MAX_BRANCHES {
            self.branch_failures.pop_front();
        }
    }

    fn update_failed_builds(&mut self, test_ids: &TestIdInterner, build: &Build) {
        let changed_files = self.files.weigh_files(build.change.as_ref());
        self.last_change = changed_files.iter().map(|file| file.weighted).collect();
        let failures = build
            .failures()
            .map(|test| Failure { test, is_first: !self.tests[test.index()].failed_last() })
            .collect();
        self.failed_builds.add_build(self.build_count, &self.last_change, failures, test_ids);
    }

    fn update_test_stats(&mut self, build: &Build) {
        for result in &build.results {
            let stats = &mut self.tests[result.test.index()];
            stats.last_listed = self.build_count;
            stats.partial_build_count = self.partial_build_count;
            if result.was_executed() {
                stats.add_run(result, self.build_count);
            }
            if result.is_failure() {
                stats.last_failed_build = self.failed_builds.total_count();
                stats.last_failed_build_size = self.project_rates.last_failure_count;
            }
        }
    }

    fn update_membership(&mut self, test_ids: &TestIdInterner, build: &Build) {
        self.last_full_build = self.build_count;
        let test_count = build.results.len();
        let deleted_count = match &build.change {
            Some(change)
                if self.membership.is_short(test_count) && build.failures().count() == 0 =>
            {
                self.count_deleted_tests(test_ids, change)
            }
            _ => 0,
        };
        if self.membership.observe_full_build(self.build_count, test_count, deleted_count) {
            self.last_full_commit = build.info.commit.clone();
        }
    }

    /// Counts the suite's tests whose file is in `change` and has no test in the newest build.
    fn count_deleted_tests(&self, test_ids: &TestIdInterner, change: &Change) -> usize {
        let changed_stems: HashSet<_> =
            change.paths().map(|path| PathParts::parse(path).stem).collect();
        let mut tests_by_file = HashMap::<_, (TestScope, Vec<_>)>::default();
        for test in self.list_current_tests() {
            let scope = TestScope::from_test_id(test_ids.get(test));
            if changed_stems.contains(scope.stem) {
                tests_by_file.entry(scope.file).or_insert((scope, Vec::new())).1.push(test);
            }
        }
        let is_missing = |test: &TestIndex| self.get_stats(*test).last_listed < self.build_count;
        tests_by_file
            .into_values()
            .filter(|(_, tests)| tests.iter().all(is_missing))
            .filter(|(scope, _)| change.paths().any(|path| scope.matches_path(path)))
            .map(|(_, tests)| tests.len())
            .sum()
    }

    fn evict_old_tests(&mut self) {
        let cutoff =
            self.build_count.saturating_sub(RETENTION_BUILD_COUNT).min(self.last_full_build);
        for stats in self.tests.iter_mut().filter(|stats| stats.last_listed < cutoff) {
            *stats = TestStats::default();
        }
        let retained: Vec<_> = (0..)
            .zip(&self.tests)
            .map(|(index, stats)| (stats.last_listed > 0).then_some(TestIndex(index)))
            .collect();
        self.reindex_tests(&retained);
    }

    fn reindex_tests(&mut self, new_indices: &[Option<TestIndex>]) {
        self.failed_builds.reindex_tests(new_indices);
        self.flakes.reindex_tests(new_indices);
        for (_, tests) in &mut self.branch_failures {
            *tests = tests.iter().filter_map(|test| new_indices[test.index()]).collect();
        }
    }

    /// Returns the same state over a smaller interner, if over a tenth of `test_ids` is unused.
    pub fn compact_test_ids(&self, test_ids: &TestIdInterner) -> Option<(TestIdInterner, Self)> {
        let used_count = test_ids.indices().filter(|&test| self.contains_test(test)).count();
        if used_count * 10 >= test_ids.len() * 9 {
            return None;
        }
        let (mut used_ids, mut state) = (TestIdInterner::default(), self.clone());
        let new_indices: Vec<_> = test_ids
            .indices()
            .map(|test| self.contains_test(test).then(|| used_ids.intern(test_ids.get(test))))
            .collect();
        state.tests.retain(|stats| stats.last_listed > 0);
        state.reindex_tests(&new_indices);
        Some((used_ids, state))
    }
}

#[cfg(test)]
mod tests {
    use tcst_core::{Outcome, TestResult};

    use super::*;

    /// Observes full builds of (test count, changed path), and returns the suite's size after each.
    /// The tests are in files of five: `test_a.py`, `test_b.py` and so on.
    fn get_suite_sizes(builds: &[(usize, &str)]) -> Vec<usize> {
        let (mut test_ids, mut state) = (TestIdInterner::default(), FeatureState::default());
        let observe = |&(test_count, path): &(usize, &str)| {
            let create_result = |index: usize| {
                let id = format!("test_{}.py::test_{index}", char::from(b'a' + index as u8 / 5));
                TestResult::new(test_ids.intern(&id), Outcome::Pass, None)
            };
            let results = (0..test_count).map(create_result).collect();
            let change = Some(Change::from_paths([path]));
            state.observe_build(&test_ids, &Build { results, change, ..Build::default() });
            state.list_current_tests().len()
        };
        builds.iter().map(observe).collect()
    }

    fn get_suite_sizes_for_counts<const N: usize>(test_counts: [usize; N]) -> Vec<usize> {
        get_suite_sizes(&test_counts.map(|test_count| (test_count, "main.c")))
    }

    #[test]
    fn list_current_tests_keeps_suite_through_aborted_builds() {
        assert_eq!(get_suite_sizes_for_counts([20, 2, 2, 15, 7, 12, 2, 20, 2]), [20; 9]);
    }

    #[test]
    fn list_current_tests_drops_a_few_deleted_tests_at_once() {
        assert_eq!(get_suite_sizes_for_counts([100, 91]), [100, 91]);
        assert_eq!(get_suite_sizes_for_counts([3, 1]), [3, 1]);
    }

    #[test]
    fn list_current_tests_drops_many_tests_once_later_builds_confirm() {
        assert_eq!(get_suite_sizes_for_counts([20, 12, 12, 12]), [20, 20, 20, 12]);
        assert_eq!(get_suite_sizes_for_counts([20, 4, 4, 5, 5, 5]), [20, 20, 20, 20, 20, 5]);
    }

    #[test]
    fn list_current_tests_drops_tests_of_deleted_file_at_once() {
        assert_eq!(get_suite_sizes(&[(10, "main.c"), (5, "test_b.py")]), [10, 5]);
    }

    #[test]
    fn list_current_tests_keeps_suite_when_change_does_not_explain_shortfall() {
        assert_eq!(get_suite_sizes(&[(20, "main.c"), (5, "test_b.py")]), [20, 20]);
        assert_eq!(get_suite_sizes(&[(5, "main.c"), (1, "test_a.py")]), [5, 5]);
    }
}

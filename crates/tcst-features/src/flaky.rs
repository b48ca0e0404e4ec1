//! Finds flaky tests: those that both passed and failed on the same content.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use tcst_core::{Build, Outcome, TestIndex, TestResult};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// The most contents whose outcomes are remembered, and the most failures of each.
const MAX_CONTENTS: usize = 32;
const MAX_FAILURES_PER_CONTENT: usize = 1_000;
/// A test that has not flaked in this many of its runs is no longer flaky.
const RETENTION_RUN_COUNT: u32 = 200;
/// More failures in one build have a common cause, such as an outage, and say nothing about one test.
const MAX_INDEPENDENT_FAILURES: usize = 10;
/// After this many independent flakes, a test's failures stop raising its rank.
const MIN_FLAKES_TO_DISCOUNT: u32 = 2;
/// This many failures in a row count as real, even for a flaky test.
const PERSISTENT_FAILURE_COUNT: u32 = 3;

/// What is known of one flaky test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FlakeStats {
    /// The number of its failures that a pass on the same content contradicts.
    pub flake_count: u32,
    /// The test time that had to be repeated: its own where a retry passed, else its share of the
    /// builds that it failed.
    pub cost_seconds: f64,
    /// The flakes that a content digest proves and that were not part of a mass failure.
    independent_flake_count: u32,
    runs_since_flake: u32,
    consecutive_failure_count: u32,
}

/// A failure that may yet turn out to be a flake.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Failure {
    test: TestIndex,
    cost_seconds: f64,
    is_independent: bool,
    /// Whether it belongs to an earlier build than the one being observed.
    is_past: bool,
}

/// The results of `build` that have `outcome`: a failure, or a failure whose retry passed.
fn list_failures(build: &Build, outcome: Outcome) -> Vec<Failure> {
    let results: Vec<_> =
        build.results.iter().filter(|result| result.outcome() == outcome).collect();
    if results.is_empty() {
        return Vec::new();
    }
    let build_seconds: f64 = build.results.iter().filter_map(TestResult::seconds).sum();
    let create_failure = |result: &&TestResult| Failure {
        test: result.test,
        cost_seconds: match outcome {
            Outcome::Flaky => result.seconds().unwrap_or_default(),
            _ => build_seconds / results.len() as f64,
        },
        is_independent: build.info.content_digest.is_some()
            && results.len() <= MAX_INDEPENDENT_FAILURES,
        is_past: false,
    };
    results.iter().map(create_failure).collect()
}

/// A test that a build proved to have flaked.
pub(crate) struct Flake {
    pub(crate) test: TestIndex,
    /// The number of its failures in earlier builds that this build contradicts.
    pub(crate) past_failure_count: u32,
}

/// The outcomes of the builds of one content.
#[derive(Clone, Default, Serialize, Deserialize)]
struct ContentOutcomes {
    key: u64,
    /// One bit per test, set once it has passed.
    passed: Vec<u64>,
    failures: Vec<Failure>,
}

impl ContentOutcomes {
    /// Adds `build`, and removes and returns the failures that a pass contradicts.
    fn observe_build(&mut self, build: &Build) -> Vec<Failure> {
        let passes = build.executed_results().filter(|result| !result.is_failure());
        passes.for_each(|result| self.set_passed(result.test));
        let mut failures = std::mem::take(&mut self.failures);
        failures.extend(list_failures(build, Outcome::Fail));
        let false_failures =
            failures.extract_if(.., |failure| self.has_passed(failure.test)).collect();
        failures.truncate(MAX_FAILURES_PER_CONTENT);
        self.failures =
            failures.into_iter().map(|failure| Failure { is_past: true, ..failure }).collect();
        false_failures
    }

    fn has_passed(&self, test: TestIndex) -> bool {
        self.passed.get(test.index() / 64).is_some_and(|word| word >> (test.index() % 64) & 1 == 1)
    }

    fn set_passed(&mut self, test: TestIndex) {
        let word_index = test.index() / 64;
        self.passed.resize(self.passed.len().max(word_index + 1), 0);
        self.passed[word_index] |= 1 << (test.index() % 64);
    }
}

/// Without a digest, the commit and the change stand for the content. That fails on a laptop, where
/// files are edited between builds.
fn compute_content_key(build: &Build) -> Option<u64> {
    if let Some(digest) = &build.info.content_digest {
        return Some(xxh3_64(digest.as_bytes()));
    }
    let commit = build.info.commit.as_deref().filter(|_| !build.info.id.starts_with("local-"))?;
    let mut hasher = Xxh3::new();
    let paths = build.change.iter().flat_map(|change| change.paths());
    paths.chain([commit]).for_each(|text| hasher.update(text.as_bytes()));
    Some(hasher.digest())
}

/// The flaky tests of one suite key, and the recent outcomes that may reveal more.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FlakeTracker {
    /// The most recently built content is last.
    contents: VecDeque<ContentOutcomes>,
    pub(crate) flaky_tests: BTreeMap<TestIndex, FlakeStats>,
}

impl FlakeTracker {
    /// Adds `build`, and returns the flakes that it proves. Only a content digest is proof, so a build
    /// without one is counted but returns none and never affects a ranking.
    pub(crate) fn observe_build(&mut self, build: &Build) -> Vec<Flake> {
        self.update_run_counts(build);
        let mut false_failures = list_failures(build, Outcome::Flaky);
        if let Some(key) = compute_content_key(build) {
            false_failures.extend(self.get_content(key).observe_build(build));
        }
        false_failures.sort_by_key(|failure| failure.test);
        let mut flakes = Vec::new();
        for failures in false_failures.chunk_by(|a, b| a.test == b.test) {
            let test = failures[0].test;
            let stats = self.flaky_tests.entry(test).or_default();
            stats.flake_count += failures.len() as u32;
            stats.cost_seconds += failures.iter().map(|failure| failure.cost_seconds).sum::<f64>();
            // Repeated failures before one pass are one event: something outside the content was repaired.
            stats.independent_flake_count +=
                u32::from(failures.iter().any(|failure| failure.is_independent));
            stats.runs_since_flake = 0;
            let past_failure_count =
                failures.iter().filter(|failure| failure.is_past).count() as u32;
            flakes.push(Flake { test, past_failure_count });
        }
        flakes.retain(|_| build.info.content_digest.is_some());
        flakes
    }

    fn update_run_counts(&mut self, build: &Build) {
        if self.flaky_tests.is_empty() {
            return;
        }
        for result in build.executed_results() {
            if let Some(stats) = self.flaky_tests.get_mut(&result.test) {
                stats.runs_since_flake += 1;
                stats.consecutive_failure_count =
                    if result.is_failure() { stats.consecutive_failure_count + 1 } else { 0 };
            }
        }
        self.flaky_tests.retain(|_, stats| stats.runs_since_flake < RETENTION_RUN_COUNT);
    }

    /// The outcomes of the content `key`, which becomes the most recent.
    fn get_content(&mut self, key: u64) -> &mut ContentOutcomes {
        let index = self.contents.iter().rposition(|content| content.key == key);
        let content = index.and_then(|index| self.contents.remove(index));
        if self.contents.len() >= MAX_CONTENTS {
            self.contents.pop_front();
        }
        self.contents
            .push_back_mut(content.unwrap_or(ContentOutcomes { key, ..Default::default() }))
    }

    fn is_failing_persistently(&self, test: TestIndex) -> bool {
        let stats = self.flaky_tests.get(&test);
        stats.is_some_and(|stats| stats.consecutive_failure_count >= PERSISTENT_FAILURE_COUNT)
    }

    /// Whether `test` has flaked so often that its failures are assumed to be flakes.
    pub(crate) fn is_discounted(&self, test: TestIndex) -> bool {
        let stats = self.flaky_tests.get(&test);
        stats.is_some_and(|stats| stats.independent_flake_count >= MIN_FLAKES_TO_DISCOUNT)
            && !self.is_failing_persistently(test)
    }

    /// `build` with [`Outcome::Flaky`] for each failure that is probably a flake: one of `flakes`, which
    /// [`Self::observe_build`] returned, or one of a discounted test.
    pub(crate) fn discount_failures<'a>(
        &self,
        build: &'a Build,
        flakes: &[Flake],
    ) -> Cow<'a, Build> {
        let is_flake = |test| {
            let is_proven = flakes.binary_search_by_key(&test, |flake| flake.test).is_ok();
            (is_proven && !self.is_failing_persistently(test)) || self.is_discounted(test)
        };
        let mut discounted = Cow::Borrowed(build);
        for (index, result) in build.results.iter().enumerate() {
            if result.is_failure() && is_flake(result.test) {
                discounted.to_mut().results[index] = result.with_outcome(Outcome::Flaky);
            }
        }
        discounted
    }

    /// Renumbers the tests, and drops those whose entry in `new_indices` is `None`.
    pub(crate) fn reindex_tests(&mut self, new_indices: &[Option<TestIndex>]) {
        let reindex = |test: TestIndex| *new_indices.get(test.index())?;
        let flaky_tests = std::mem::take(&mut self.flaky_tests).into_iter();
        self.flaky_tests =
            flaky_tests.filter_map(|(test, stats)| Some((reindex(test)?, stats))).collect();
        for content in &mut self.contents {
            let old = std::mem::replace(
                content,
                ContentOutcomes { key: content.key, ..Default::default() },
            );
            let passes = (0..)
                .map(TestIndex)
                .take(old.passed.len() * 64)
                .filter(|&test| old.has_passed(test));
            passes.filter_map(reindex).for_each(|test| content.set_passed(test));
            let failures = old.failures.iter();
            content.failures = failures
                .filter_map(|&failure| Some(Failure { test: reindex(failure.test)?, ..failure }))
                .collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use tcst_core::Outcome::{Fail, Flaky, Pass};

    use super::*;

    const TEST: TestIndex = TestIndex(1);

    /// A build in which [`TEST`] takes 3 s and has `outcome`, and another test passes in 1 s.
    fn create_build(digest: Option<&str>, outcome: Outcome) -> Build {
        let results = vec![
            TestResult::new(TestIndex(0), Pass, Some(1.0)),
            TestResult::new(TEST, outcome, Some(3.0)),
        ];
        let mut build = Build { results, ..Build::default() };
        build.info.content_digest = digest.map(str::to_owned);
        build
    }

    /// Observes `build`, and returns whether its failure remains one for the features.
    fn keeps_failure(tracker: &mut FlakeTracker, build: &Build) -> bool {
        let flakes = tracker.observe_build(build);
        tracker.discount_failures(build, &flakes).failures().next().is_some()
    }

    fn observe_runs(runs: &[(&str, Outcome)]) -> FlakeTracker {
        let mut tracker = FlakeTracker::default();
        for &(digest, outcome) in runs {
            tracker.observe_build(&create_build(Some(digest), outcome));
        }
        tracker
    }

    #[test]
    fn observe_build_finds_pass_and_failure_on_same_content() {
        for (runs, expected) in [
            (&[("a", Fail), ("b", Pass)][..], None),
            (&[("a", Fail), ("a", Fail)], None),
            (&[("a", Fail), ("b", Pass), ("a", Pass), ("a", Pass)], Some((1, 4.0))),
            (&[("a", Pass), ("b", Pass), ("a", Fail), ("a", Fail)], Some((2, 8.0))),
            (&[("a", Flaky)], Some((1, 3.0))),
        ] {
            let tracker = observe_runs(runs);
            let actual =
                tracker.flaky_tests.get(&TEST).map(|stats| (stats.flake_count, stats.cost_seconds));
            assert_eq!(actual, expected, "{runs:?}");
            assert!(!tracker.flaky_tests.contains_key(&TestIndex(0)));
        }
    }

    #[test]
    fn discount_failures_needs_two_flakes_and_ends_at_persistent_failure() {
        let new_failure = |digest| create_build(Some(digest), Fail);
        assert!(keeps_failure(&mut observe_runs(&[("a", Flaky)]), &new_failure("x")));
        let mut tracker = observe_runs(&[("a", Flaky), ("b", Fail), ("b", Pass)]);
        let kept = ["x", "y", "z"].map(|digest| keeps_failure(&mut tracker, &new_failure(digest)));
        assert_eq!(kept, [false, false, true]);
    }

    #[test]
    fn builds_without_digest_are_counted_but_not_discounted() {
        let mut tracker = FlakeTracker::default();
        for outcome in [Pass, Fail, Flaky, Fail] {
            let mut build = create_build(None, outcome);
            build.info.commit = Some("commit".to_owned());
            assert_eq!(keeps_failure(&mut tracker, &build), outcome == Fail);
        }
        assert_eq!(tracker.flaky_tests[&TEST].flake_count, 3);
    }

    #[test]
    fn observe_build_forgets_test_that_stopped_flaking() {
        let mut tracker = observe_runs(&[("a", Flaky)]);
        for _ in 0..RETENTION_RUN_COUNT {
            assert!(tracker.flaky_tests.contains_key(&TEST));
            tracker.observe_build(&create_build(None, Pass));
        }
        assert!(tracker.flaky_tests.is_empty());
    }

    #[test]
    fn reindex_tests_keeps_passes_and_open_failures() {
        let mut tracker = observe_runs(&[("a", Fail), ("b", Pass)]);
        tracker.reindex_tests(&[Some(TEST), Some(TestIndex(0))]);
        // The test that failed on `a` now has the index 0, and the other passed on `b`.
        for (digest, outcome, expected) in [("a", Pass, (TestIndex(0), 1)), ("b", Fail, (TEST, 0))]
        {
            let flakes = tracker.observe_build(&create_build(Some(digest), outcome));
            let actual: Vec<_> =
                flakes.iter().map(|flake| (flake.test, flake.past_failure_count)).collect();
            assert_eq!(actual, [expected]);
        }
    }
}

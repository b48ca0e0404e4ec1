//! What happened to one test in one build.

use std::fmt;

use foldhash::{HashMap, HashMapExt};
use serde::{Deserialize, Serialize};

use crate::interner::TestIndex;

/// No test costs less than this: reports round quick tests down to zero.
pub const MIN_SECONDS: f64 = 1e-5;
/// The cost of a test when nothing is known about durations.
pub const DEFAULT_SECONDS: f64 = 1.0;

/// A test's outcome. When a test occurs twice in one build, the greater outcome applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It did not run, so it has not passed.
    Skip,
    /// It passed on the first attempt.
    Pass,
    /// It failed, and then passed a retry.
    Flaky,
    /// It failed.
    Fail,
}

impl Outcome {
    /// Every outcome, indexed by `outcome as usize`.
    pub const ALL: [Self; 4] = [Self::Skip, Self::Pass, Self::Flaky, Self::Fail];

    /// The word that the tables use.
    pub fn as_str(self) -> &'static str {
        ["skip", "pass", "flaky", "fail"][self as usize]
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// One test's result, packed into 16 bytes because a large history holds a hundred million.
#[derive(Clone, Copy)]
pub struct TestResult {
    /// The test.
    pub test: TestIndex,
    /// The position plus one (zero when unknown), above two bits of outcome.
    position_and_outcome: u32,
    /// NaN when unknown.
    seconds: f64,
}

impl TestResult {
    /// The greatest position that a result can hold.
    pub const MAX_POSITION: u32 = (1 << 30) - 2;

    /// A result without a position. A negative or infinite duration counts as unknown.
    #[inline]
    pub fn new(test: TestIndex, outcome: Outcome, seconds: Option<f64>) -> Self {
        let seconds = seconds.filter(|seconds| seconds.is_finite() && *seconds >= 0.0);
        Self { test, position_and_outcome: outcome as u32, seconds: seconds.unwrap_or(f64::NAN) }
    }

    /// The same result, at `position` in the runner's order.
    #[inline]
    pub fn with_position(mut self, position: Option<u32>) -> Self {
        let stored = position.map_or(0, |position| position.min(Self::MAX_POSITION) + 1);
        self.position_and_outcome = stored << 2 | self.outcome() as u32;
        self
    }

    /// The same result with another outcome.
    pub fn with_outcome(self, outcome: Outcome) -> Self {
        Self::new(self.test, outcome, self.seconds()).with_position(self.position())
    }

    /// The outcome.
    #[inline]
    pub fn outcome(&self) -> Outcome {
        Outcome::ALL[self.position_and_outcome as usize & 3]
    }

    /// How long it took.
    #[inline]
    pub fn seconds(&self) -> Option<f64> {
        (!self.seconds.is_nan()).then_some(self.seconds)
    }

    /// Its position in the runner's order.
    #[inline]
    pub fn position(&self) -> Option<u32> {
        (self.position_and_outcome >> 2).checked_sub(1)
    }

    /// Whether it ran.
    #[inline]
    pub fn was_executed(&self) -> bool {
        self.outcome() != Outcome::Skip
    }

    /// Whether it failed on its last attempt. A flaky test passed.
    #[inline]
    pub fn is_failure(&self) -> bool {
        self.outcome() == Outcome::Fail
    }

    /// The one result of a test that was seen as both `self` and `other`.
    pub fn merged_with(self, other: Self) -> Self {
        let seconds = [self, other].iter().filter_map(Self::seconds).reduce(|a, b| a + b);
        let position = [self, other].iter().filter_map(Self::position).min();
        Self::new(self.test, self.outcome().max(other.outcome()), seconds).with_position(position)
    }
}

impl PartialEq for TestResult {
    fn eq(&self, other: &Self) -> bool {
        self.test == other.test
            && self.position_and_outcome == other.position_and_outcome
            && self.seconds() == other.seconds()
    }
}

impl fmt::Debug for TestResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.test, self.outcome(), self.seconds(), self.position()).fmt(f)
    }
}

/// Leaves one result per test, where the test was first seen.
pub fn merge_repeats(results: &mut Vec<TestResult>) {
    if results.is_sorted_by(|a, b| a.test < b.test) {
        return;
    }
    let mut first_seen = HashMap::with_capacity(results.len());
    let mut unique_count = 0;
    for row in 0..results.len() {
        let result = results[row];
        let slot = *first_seen.entry(result.test).or_insert(unique_count);
        if slot == unique_count {
            results[unique_count] = result;
            unique_count += 1;
        } else {
            results[slot] = results[slot].merged_with(result);
        }
    }
    results.truncate(unique_count);
}

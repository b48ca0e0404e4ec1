//! The one interface behind every ordering, model or baseline.

use sha2::{Digest, Sha256};

use crate::build::{Build, BuildInfo};
use crate::change::Change;
use crate::interner::{TestIdInterner, TestIndex};

/// All that a scorer may know of the build that it orders.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// The ids of `tests`. A scorer must be given the same table, grown or not, each time.
    pub test_ids: &'a TestIdInterner,
    /// The build.
    pub build: &'a BuildInfo,
    /// Its change, when known.
    pub change: Option<&'a Change>,
    /// The tests to order, each once.
    pub tests: &'a [TestIndex],
}

/// A test's entry in an order, with what a selector needs to know about it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankedTest {
    /// The test.
    pub test: TestIndex,
    /// The probability that it fails.
    pub probability: f64,
    /// What running it is worth, after the tests before it. A selector maximises the sum.
    pub value: f64,
    /// Its expected duration.
    pub seconds: f64,
    /// Its selection priority, which precedes its value.
    pub priority: SelectionPriority,
    /// How many partial builds in a row have omitted it.
    pub omission_count: u32,
}

impl RankedTest {
    /// An entry with no probability and no value.
    pub fn unscored(test: TestIndex, seconds: f64) -> Self {
        Self {
            test,
            probability: 0.0,
            value: 0.0,
            seconds,
            priority: SelectionPriority::None,
            omission_count: 0,
        }
    }
}

/// Why a test is selected ahead of others, highest priority first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SelectionPriority {
    /// The user's rules demand it, even past the budget.
    Always,
    /// It failed when it last ran on this branch.
    Retry,
    /// The change adds it or edits its file.
    Edited,
    /// A `map` rule of `tcst.toml` ties it to a changed path.
    Mapped,
    /// It competes on its value.
    None,
}

/// An ordering of tests that learns from each build after ordering it.
pub trait Scorer: Send {
    /// The name in tables and plots.
    fn name(&self) -> &str;

    /// Every test of `query`, in running order.
    fn rank(&mut self, query: &Query) -> Vec<RankedTest>;

    /// Adds a finished build to what the scorer knows.
    fn observe(&mut self, test_ids: &TestIdInterner, build: &Build);
}

/// Sorts by ascending `key`. Ties go by the SHA-256 of the build id, a zero byte and the test id,
/// so that neither the order of a report nor the alphabet favours a test.
pub fn sort_by_key_then_hash(
    query: &Query,
    ranked: &mut [RankedTest],
    key: impl Fn(&RankedTest) -> f64,
) {
    ranked.sort_unstable_by(|a, b| key(a).total_cmp(&key(b)));
    let prefix = Sha256::new().chain_update(&query.build.id).chain_update([0]);
    for tied in ranked.chunk_by_mut(|a, b| key(a) == key(b)) {
        tied.sort_by_cached_key(|entry| {
            let digest = prefix.clone().chain_update(query.test_ids.get(entry.test)).finalize();
            digest[..16].iter().fold(0u128, |high, &byte| high << 8 | u128::from(byte))
        });
    }
}

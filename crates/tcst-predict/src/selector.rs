//! The interface of every algorithm that fills a budget.

use tcst_core::{RankedTest, TestIndex};

/// The input of a selector for one test.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    /// The test.
    pub test: TestIndex,
    /// The value of running it.
    pub value: f64,
    /// Its duration in whole nanoseconds, so that sums are exact.
    pub nanos: u64,
}

impl From<&RankedTest> for Item {
    fn from(test: &RankedTest) -> Self {
        Self { test: test.test, value: test.value, nanos: seconds_to_nanos(test.seconds) }
    }
}

/// Rounds up, so that rounding never exceeds a budget. The cap of eleven days prevents overflow.
pub(crate) fn seconds_to_nanos(seconds: f64) -> u64 {
    (seconds.min(1e6) * 1e9 - 1e-4).ceil() as u64
}

/// Selects tests whose total duration is at most a capacity.
pub trait Selector {
    /// For each of `items`, which are in running order, whether it is selected.
    fn select(&self, items: &[Item], capacity: u64) -> Vec<bool>;
}

/// The thesis's naive method: the longest prefix of the order that fits.
pub struct Prefix;

impl Selector for Prefix {
    fn select(&self, items: &[Item], capacity: u64) -> Vec<bool> {
        let mut total_nanos = 0u64;
        let fits = |item: &Item| {
            total_nanos = total_nanos.saturating_add(item.nanos);
            total_nanos <= capacity
        };
        items.iter().map(fits).collect()
    }
}

//! Dividing tests among jobs.

use std::fmt;
use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64;

use crate::selector::Item;
use crate::setup::{RunningCost, SetupCosts};

/// One of several jobs, written `2/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// The only job.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// The shard with the zero-based `index`, if that is less than `count`.
    pub fn new(index: usize, count: usize) -> Option<Self> {
        (index < count).then_some(Self { index, count })
    }

    /// The zero-based index.
    pub fn index(self) -> usize {
        self.index
    }

    /// The number of shards.
    pub fn count(self) -> usize {
        self.count
    }

    /// Whether the test `id` is in this shard when there is no plan. Every job gets the same
    /// result, whatever its history.
    pub fn contains(self, id: &str) -> bool {
        xxh3_64(id.as_bytes()) % self.count as u64 == self.index as u64
    }
}

/// The shard index of each of `items`. Items that `get_pin` assigns come first. The others follow,
/// longest first, each to the shard that is then shortest.
pub(crate) fn assign_by_duration(
    items: &[Item],
    shard_count: usize,
    setup_costs: &SetupCosts,
    get_pin: impl Fn(usize) -> Option<usize>,
) -> Vec<usize> {
    let pins: Vec<_> = (0..items.len()).map(|index| Some(get_pin(index)? % shard_count)).collect();
    let mut indices: Vec<_> = (0..items.len()).collect();
    indices.sort_by_key(|&index| (pins[index].is_none(), std::cmp::Reverse(items[index].nanos)));
    let mut loads = vec![RunningCost::new(setup_costs); shard_count.min(items.len())];
    let mut shards = vec![0; items.len()];
    for index in indices {
        let item = &items[index];
        let find_shortest =
            || (0..loads.len()).min_by_key(|&shard| loads[shard].compute_nanos_with(item));
        shards[index] = pins[index].or_else(find_shortest).unwrap_or(0);
        if let Some(load) = loads.get_mut(shards[index]) {
            load.add_item(item);
        }
    }
    shards
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse_shard = || {
            let (number, count) = text.split_once('/')?;
            let index = number.trim().parse::<usize>().ok()?.checked_sub(1)?;
            Self::new(index, count.trim().parse().ok()?)
        };
        parse_shard().ok_or("write I/N with I from 1 to N, such as 2/8")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.count)
    }
}

#[cfg(test)]
mod tests {
    use tcst_core::TestIndex;

    use super::*;

    proptest::proptest! {
        #[test]
        fn assign_by_duration_balances_to_within_longest_test(
            durations in proptest::collection::vec(1..10_000u64, 0..60),
            shard_count in 1..12usize,
        ) {
            let items: Vec<_> = durations.iter().map(|&nanos| Item { test: TestIndex(0), value: 0.0, nanos }).collect();
            let mut loads = vec![0; shard_count];
            for (shard, nanos) in assign_by_duration(&items, shard_count, &SetupCosts::default(), |_| None).into_iter().zip(&durations) {
                loads[shard] += nanos;
            }
            assert_eq!(loads.iter().sum::<u64>(), durations.iter().sum::<u64>());
            assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= durations.iter().copied().max().unwrap_or(0));
        }
    }
}

//! The 0/1 knapsack, by dynamic programming over an expanding core.
//!
//! A table indexed by time would have to round durations that run from microseconds to hours.
//! Instead this starts from the greedy solution, tries adding and dropping the items on either side
//! of the break item, and keeps only the (time, value) pairs that no other dominates and that could
//! still improve on the best.

use crate::{Item, Selector};

/// After this many states in total, the best so far is returned. Suites of a few dozen never get there.
const MAX_STATE_COUNT: usize = 400_000;

/// Selects the tests of greatest total value.
pub struct Knapsack;

#[derive(Clone, Copy)]
struct State {
    nanos: i128,
    value: f64,
    /// The last entry in the linked list of items that differ from the greedy solution.
    last_flip: Option<u32>,
}

/// The items that fit, as (value per nanosecond, index), best first.
fn sort_by_density(items: &[Item], capacity: u64) -> Vec<(f64, usize)> {
    let fitting = items.iter().enumerate().filter(|(_, item)| item.nanos <= capacity);
    let mut order: Vec<_> =
        fitting.map(|(index, item)| (item.value / item.nanos.max(1) as f64, index)).collect();
    // Stable, so ties keep the running order; and quick when that order is by density already.
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    order
}

impl Selector for Knapsack {
    fn select(&self, items: &[Item], capacity: u64) -> Vec<bool> {
        let order = sort_by_density(items, capacity);
        let mut is_selected = vec![false; items.len()];
        let mut greedy = State { nanos: 0, value: 0.0, last_flip: None };
        let mut greedy_count = 0;
        for &(_, index) in &order {
            if greedy.nanos + i128::from(items[index].nanos) > capacity.into() {
                break;
            }
            greedy = State {
                nanos: greedy.nanos + i128::from(items[index].nanos),
                value: greedy.value + items[index].value,
                last_flip: None,
            };
            is_selected[index] = true;
            greedy_count += 1;
        }
        for index in improve_greedy_solution(items, &order, greedy_count, greedy, capacity.into()) {
            is_selected[index] = !is_selected[index];
        }
        // Tests whose value is lost in rounding still get any remaining time.
        let mut remaining_nanos = capacity
            - items
                .iter()
                .zip(&is_selected)
                .filter(|(_, is_selected)| **is_selected)
                .map(|(item, _)| item.nanos)
                .sum::<u64>();
        for &(_, index) in &order {
            if !is_selected[index] && items[index].nanos <= remaining_nanos {
                (is_selected[index], remaining_nanos) =
                    (true, remaining_nanos - items[index].nanos);
            }
        }
        is_selected
    }
}

/// The items to add to or drop from `greedy`, which holds the first `greedy_count` of `order`.
fn improve_greedy_solution(
    items: &[Item],
    order: &[(f64, usize)],
    greedy_count: usize,
    greedy: State,
    capacity: i128,
) -> Vec<usize> {
    let (mut states, mut next, mut best) = (vec![greedy], Vec::new(), greedy);
    let mut flips: Vec<(usize, Option<u32>)> = Vec::new();
    let (mut low, mut high, mut state_count) = (greedy_count, greedy_count, 0);
    while !states.is_empty() && state_count < MAX_STATE_COUNT && (low > 0 || high < order.len()) {
        let is_addition =
            high < order.len() && (low == 0 || high - greedy_count <= greedy_count - low);
        (low, high) = if is_addition { (low, high + 1) } else { (low - 1, high) };
        let (index, sign) = if is_addition { (order[high - 1].1, 1) } else { (order[low].1, -1) };
        // Slack gains at most the next item's density; excess loses at least the previous one's.
        let add_density = order.get(high).map_or(0.0, |item| item.0);
        let drop_density = low.checked_sub(1).map_or(f64::INFINITY, |low| order[low].0);
        let flip = |state: &State| State {
            nanos: state.nanos + sign * i128::from(items[index].nanos),
            value: state.value + sign as f64 * items[index].value,
            last_flip: state.last_flip,
        };
        let (mut kept, mut flipped) =
            (states.iter().copied().peekable(), states.iter().map(flip).peekable());
        let mut highest = f64::NEG_INFINITY;
        loop {
            let is_flipped = kept
                .peek()
                .is_none_or(|kept| flipped.peek().is_some_and(|other| other.nanos < kept.nanos));
            let Some(mut state) = (if is_flipped { flipped.next() } else { kept.next() }) else {
                break;
            };
            let slack = (capacity - state.nanos) as f64;
            let bound = state.value + slack * if slack >= 0.0 { add_density } else { drop_density };
            if state.value <= highest || bound <= best.value * (1.0 + 1e-12) {
                continue;
            }
            highest = state.value;
            if is_flipped {
                flips.push((index, state.last_flip));
                state.last_flip = Some(flips.len() as u32 - 1);
            }
            if slack >= 0.0 && state.value > best.value {
                best = state;
            }
            next.push(state);
        }
        state_count += states.len();
        std::mem::swap(&mut states, &mut next);
        next.clear();
    }
    std::iter::successors(best.last_flip, |&step| flips[step as usize].1)
        .map(|step| flips[step as usize].0)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tcst_core::TestIndex;

    use super::*;

    fn sum_selection(items: &[Item], is_selected: impl Fn(usize) -> bool) -> (u64, f64) {
        let selected = items.iter().enumerate().filter(|(index, _)| is_selected(*index));
        selected
            .fold((0, 0.0), |(nanos, value), (_, item)| (nanos + item.nanos, value + item.value))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn select_matches_brute_force_optimum(
            samples in prop::collection::vec((0.0..1.0f64, 0.0..1.0f64), 0..13),
            // Durations of one size, or from a microsecond to hours; values free, or tied to them.
            spread in prop::sample::select(vec![1.0, 10.0]),
            is_correlated in any::<bool>(),
            share in 0.0..1.0f64,
        ) {
            let item = |&(value, size): &(f64, f64)| {
                let nanos = 10f64.powf(3.0 + size * spread) as u64;
                Item { test: TestIndex(0), value: if is_correlated { nanos as f64 * (1.0 + value / 100.0) } else { value }, nanos }
            };
            let items: Vec<_> = samples.iter().map(item).collect();
            let capacity = (sum_selection(&items, |_| true).0 as f64 * share) as u64;
            let subsets = (0..1u32 << items.len()).map(|subset| sum_selection(&items, |index| subset >> index & 1 == 1));
            let best = subsets.filter(|(nanos, _)| *nanos <= capacity).map(|(_, value)| value).fold(0.0, f64::max);
            let is_selected = Knapsack.select(&items, capacity);
            let (nanos, value) = sum_selection(&items, |index| is_selected[index]);
            prop_assert!(nanos <= capacity);
            prop_assert!(value >= best * (1.0 - 1e-10), "{value} against {best}");
        }
    }
}

//! Lazy greedy selection, for any gain that never increases as more items are selected.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

/// The marginal gains of some items, given those selected so far.
pub trait Objective {
    /// What `item` adds per unit of its cost. It is never negative, and never increases.
    fn compute_rate(&self, item: usize) -> f32;

    /// Records that `item` was selected.
    fn select_item(&mut self, item: usize);
}

/// A rate that was computed earlier is an upper bound. So an item whose recomputed rate is still the
/// highest bound is the best one, and most rates are never recomputed.
pub struct LazyGreedy<O> {
    /// The state after the items selected so far.
    pub objective: O,
    /// The bits of non-negative floats sort as the floats do. The lower item wins a tie.
    upper_bounds: BinaryHeap<(u32, Reverse<usize>)>,
    /// How many outdated bounds have been lowered, as a measure of the work done.
    pub update_count: usize,
}

impl<O: Objective> LazyGreedy<O> {
    /// Starts with none of `items` selected.
    pub fn new(objective: O, items: impl IntoIterator<Item = usize>) -> Self {
        let compute_bound = |item| (objective.compute_rate(item).abs().to_bits(), Reverse(item));
        Self {
            upper_bounds: items.into_iter().map(compute_bound).collect(),
            objective,
            update_count: 0,
        }
    }

    /// Selects the best item for which `is_eligible` holds, and returns it with its rate. Ineligible
    /// items are discarded. A `tolerance` above 1 accepts a rate within that factor of the best,
    /// which saves work when all rates decrease together.
    pub fn select_next(
        &mut self,
        tolerance: f32,
        is_eligible: impl Fn(usize) -> bool,
    ) -> Option<(usize, f32)> {
        loop {
            let mut highest = self.upper_bounds.peek_mut()?;
            let (bound, Reverse(item)) = *highest;
            if !is_eligible(item) {
                PeekMut::pop(highest);
                continue;
            }
            let rate = self.objective.compute_rate(item).abs();
            if rate * tolerance < f32::from_bits(bound) {
                highest.0 = rate.to_bits();
                self.update_count += 1;
            } else {
                PeekMut::pop(highest);
                self.objective.select_item(item);
                return Some((item, rate));
            }
        }
    }

    /// The objective, and the unselected items in no particular order.
    pub fn into_remaining(self) -> (O, Vec<usize>) {
        (self.objective, self.upper_bounds.into_iter().map(|(_, Reverse(item))| item).collect())
    }
}

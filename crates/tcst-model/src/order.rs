//! Turns the network's outputs into an order in which each test is the best one to run next, given
//! that all earlier tests have passed.

use std::cmp::Reverse;

use rayon::prelude::*;
use tcst_core::greedy::{LazyGreedy, Objective};
use tcst_features::{CoFailureGroups, DISCOUNT_TERM_COUNT, DiscountState};

/// The network's assessment of one test.
#[derive(Clone, Copy, Debug)]
pub struct CandidateScore {
    /// The logarithm of its probability, per second, of being the test that finds a failure.
    pub log_first_failure_rate: f32,
    /// The non-negative weight with which each discount term lowers that.
    pub gates: [f32; DISCOUNT_TERM_COUNT],
    /// Its value per second for finding further failures, which is not discounted.
    pub further_failure_value: f32,
}

impl CandidateScore {
    /// Returns [`Self::log_first_failure_rate`] less the gated `terms`.
    pub fn apply_discounts(&self, terms: &[f32; DISCOUNT_TERM_COUNT]) -> f32 {
        self.log_first_failure_rate
            - self.gates.iter().zip(terms).map(|(gate, term)| gate * term).sum::<f32>()
    }

    /// Returns the test's value per second at the discounted `log_rate`.
    fn compute_gain(&self, log_rate: f32) -> f32 {
        log_rate.exp() + self.further_failure_value
    }
}

/// The discounted gain of each row, given that the selected rows have passed.
struct DiscountedGains<'a> {
    scores: &'a [CandidateScore],
    discounts: DiscountState<'a>,
}

impl Objective for DiscountedGains<'_> {
    fn compute_rate(&self, row: usize) -> f32 {
        let score = &self.scores[row];
        score.compute_gain(score.apply_discounts(&self.discounts.compute_terms(row)))
            * self.discounts.compute_redundancy_factor(row)
    }

    fn select_item(&mut self, row: usize) {
        self.discounts.record_pass(row);
    }
}

/// Yields each row with its discounted value per second, best first.
pub struct GreedyOrder<'a>(LazyGreedy<DiscountedGains<'a>>);

/// After this many updates of the queue, the rest of a large suite is ordered in one pass.
const MAX_UPDATES: usize = 60_000;

impl<'a> GreedyOrder<'a> {
    /// Starts with no test selected.
    pub fn new(scores: &'a [CandidateScore], groups: &'a CoFailureGroups) -> Self {
        let gains = DiscountedGains { scores, discounts: DiscountState::new(groups) };
        Self(LazyGreedy::new(gains, 0..scores.len()))
    }

    /// The state after the tests selected so far.
    pub fn discounts(&self) -> &DiscountState<'a> {
        &self.0.objective.discounts
    }

    /// Every row with its discounted value per second, best first.
    pub fn into_order(mut self) -> Vec<(usize, f32)> {
        let mut order = Vec::new();
        while self.0.update_count < MAX_UPDATES {
            let Some(next) = self.next() else { return order };
            order.push(next);
        }
        let (mut gains, rows) = self.0.into_remaining();
        // No gain is negative, so its bits sort as it does. The earlier row wins a tie.
        let get_sort_key = |&(row, gain): &(usize, f32)| (Reverse(gain.to_bits()), row);
        let mut rest: Vec<_> =
            rows.into_par_iter().map(|row| (row, gains.compute_rate(row))).collect();
        rest.par_sort_unstable_by_key(get_sort_key);
        for (row, gain) in &mut rest {
            *gain = gains.compute_rate(*row);
            gains.select_item(*row);
        }
        rest.par_sort_unstable_by_key(get_sort_key);
        order.extend(rest);
        order
    }
}

impl Iterator for GreedyOrder<'_> {
    type Item = (usize, f32);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.select_next(1.0, |_| true)
    }
}

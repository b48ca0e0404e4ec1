//! The ranker's loss, and its gradient with respect to the network's outputs.
//!
//! Each build has the same weight, however many tests it broke. The gradient is written by hand because
//! the loss follows the greedy order, which is not a tensor operation. `loss_tests.rs` checks it
//! against automatic differentiation.

use tcst_features::DISCOUNT_TERM_COUNT;
use tcst_model::order::{CandidateScore, GreedyOrder};
use tcst_model::ranker::{
    FAILURE_SHARE_OUTPUT, FIRST_FAILURE_OUTPUT, FIRST_GATE_OUTPUT, LOG_ODDS_OUTPUT, OUTPUT_COUNT,
    RankerOutput, activate_gate, compute_candidate_scores,
};

use super::examples::{ExampleRow, TrainingExample};

/// The weights of the terms, relative to 1 for the first search step and 1 for the failure shares.
const LATER_STEP_WEIGHT: f32 = 0.5;
pub(super) const DELAY_WEIGHT: f32 = 15.0;
pub(super) const PROBABILITY_WEIGHT: f32 = 2.0;
/// The delay term is averaged over at most this many of a build's failures.
const MAX_DELAY_FAILURES: usize = 24;

/// The loss on one example.
pub(super) struct LossAndGradient {
    /// The terms that measure the order. Only these decide between the prior and its fine-tuned version.
    pub(super) ranking_loss: f32,
    /// The term that measures the failure probabilities.
    probability_loss: f32,
    /// The gradient of [`Self::total`], by row.
    pub(super) gradient: Vec<RankerOutput>,
}

/// A point in the greedy order at which the choice of the next test is scored.
pub(super) struct SearchStep {
    /// The rows that have not run yet.
    pub(super) rows: Vec<usize>,
    /// Their discount terms.
    pub(super) terms: Vec<[f32; DISCOUNT_TERM_COUNT]>,
    pub(super) weight: f32,
}

/// Follows the greedy order to its first failure, and returns steps 0, 1, 2, 4, 8 and so on.
pub(super) fn list_search_steps(
    example: &TrainingExample,
    scores: &[CandidateScore],
) -> Vec<SearchStep> {
    let mut order = GreedyOrder::new(scores, &example.co_failure_groups);
    let (mut has_run, mut steps) = (vec![false; scores.len()], Vec::new());
    for position in 0usize.. {
        if position == 0 || position.is_power_of_two() {
            let rows: Vec<_> = (0..scores.len()).filter(|&row| !has_run[row]).collect();
            let terms = rows.iter().map(|&row| order.discounts().compute_terms(row)).collect();
            let weight = if position == 0 { 1.0 } else { LATER_STEP_WEIGHT };
            steps.push(SearchStep { rows, terms, weight });
        }
        match order.next() {
            Some((row, _)) if !example.rows[row].is_failure => has_run[row] = true,
            _ => break,
        }
    }
    steps
}

/// Returns the softmax of `logits` under `weights`, and the logarithm of its denominator.
fn compute_weighted_softmax(logits: &[f32], weights: impl Iterator<Item = f32>) -> (Vec<f32>, f32) {
    let weighted: Vec<_> = logits.iter().copied().zip(weights).collect();
    let max_logit = weighted
        .iter()
        .filter(|(_, weight)| *weight > 0.0)
        .map(|(logit, _)| *logit)
        .fold(f32::MIN, f32::max);
    let exponentiate = |&(logit, weight): &(f32, f32)| {
        if weight > 0.0 { (logit - max_logit).max(-30.0).exp() * weight } else { 0.0 }
    };
    let mut probabilities: Vec<_> = weighted.iter().map(exponentiate).collect();
    let sum: f32 = probabilities.iter().sum();
    probabilities.iter_mut().for_each(|probability| *probability /= sum);
    (probabilities, max_logit + sum.ln())
}

pub(super) fn get_failure_weight(row: &ExampleRow) -> f32 {
    if row.is_failure { row.weight } else { 0.0 }
}

/// Computes the loss of `outputs`, which are the network's for the rows of `example`.
pub(super) fn compute_loss(example: &TrainingExample, outputs: &[RankerOutput]) -> LossAndGradient {
    let gradient = vec![[0.0; OUTPUT_COUNT]; outputs.len()];
    let mut loss = LossAndGradient { ranking_loss: 0.0, probability_loss: 0.0, gradient };
    loss.add_probability_term(&example.rows, outputs);
    if example.is_scorable {
        loss.add_failure_share_term(&example.rows, outputs);
        loss.add_delay_term(&example.rows, outputs);
        loss.add_search_term(example, outputs);
    }
    loss
}

impl LossAndGradient {
    pub(super) fn total(&self) -> f32 {
        self.ranking_loss + self.probability_loss
    }

    /// Binary cross-entropy of each test's outcome.
    fn add_probability_term(&mut self, rows: &[ExampleRow], outputs: &[RankerOutput]) {
        let test_count: f32 = rows.iter().map(|row| row.weight).sum();
        for ((row, output), gradient) in rows.iter().zip(outputs).zip(&mut self.gradient) {
            let log_odds = output[LOG_ODDS_OUTPUT].clamp(-20.0, 20.0);
            let (target, inverse_odds) = (f32::from(row.is_failure), (-log_odds).exp());
            let cross_entropy = inverse_odds.ln_1p() + (1.0 - target) * log_odds;
            let probability = 1.0 / (1.0 + inverse_odds);
            self.probability_loss += PROBABILITY_WEIGHT * cross_entropy * row.weight / test_count;
            gradient[LOG_ODDS_OUTPUT] =
                PROBABILITY_WEIGHT * (probability - target) * row.weight / test_count;
        }
    }

    /// POM's loss: cross-entropy against a uniform distribution over the failed tests.
    fn add_failure_share_term(&mut self, rows: &[ExampleRow], outputs: &[RankerOutput]) {
        let logits: Vec<_> = outputs.iter().map(|output| output[FAILURE_SHARE_OUTPUT]).collect();
        let (probabilities, log_normalizer) =
            compute_weighted_softmax(&logits, rows.iter().map(|row| row.weight));
        let failure_count: f32 = rows.iter().map(get_failure_weight).sum();
        for (index, row) in rows.iter().enumerate() {
            let target = get_failure_weight(row) / failure_count;
            self.ranking_loss += target * (log_normalizer - logits[index]);
            self.gradient[index][FAILURE_SHARE_OUTPUT] = probabilities[index] - target;
        }
    }

    /// A smooth 1 - APFDc: the expected time before each failure, if the odds that one test precedes
    /// another are the squared ratio of their failure shares per second.
    fn add_delay_term(&mut self, rows: &[ExampleRow], outputs: &[RankerOutput]) {
        let log_gains: Vec<_> = (outputs.iter().zip(rows))
            .map(|(output, row)| output[FAILURE_SHARE_OUTPUT] - (row.expected_seconds as f32).ln())
            .collect();
        let max_log_gain = log_gains.iter().copied().fold(f32::MIN, f32::max);
        let squared_gains: Vec<_> =
            log_gains.iter().map(|gain| (2.0 * (gain - max_log_gain)).max(-60.0).exp()).collect();
        let failures: Vec<_> = (0..rows.len()).filter(|&index| rows[index].is_failure).collect();
        let sample = failures.iter().step_by(failures.len().div_ceil(MAX_DELAY_FAILURES));
        let weight = DELAY_WEIGHT / sample.len() as f32;
        let mut derivatives = vec![0.0; rows.len()];
        for &failure in sample {
            let mut derivative_sum = 0.0;
            for ((row, gain), derivative) in rows.iter().zip(&squared_gains).zip(&mut derivatives) {
                let precedence = gain / (gain + squared_gains[failure]);
                let pair_derivative =
                    2.0 * weight * row.time_share * precedence * (1.0 - precedence);
                self.ranking_loss += weight * row.time_share * precedence;
                *derivative += pair_derivative;
                derivative_sum += pair_derivative;
            }
            derivatives[failure] -= derivative_sum;
        }
        for (gradient, derivative) in self.gradient.iter_mut().zip(derivatives) {
            gradient[FAILURE_SHARE_OUTPUT] += derivative;
        }
    }

    /// Scores the remaining tests at each [`SearchStep`] under that step's discounts, so that the
    /// network learns what to run next given that all earlier tests have passed.
    fn add_search_term(&mut self, example: &TrainingExample, outputs: &[RankerOutput]) {
        let durations = example.rows.iter().map(|row| row.expected_seconds);
        let scores = compute_candidate_scores(outputs, durations, 0.0);
        for step in list_search_steps(example, &scores) {
            self.add_search_step(&example.rows, &scores, &step);
        }
        for (gradient, output) in self.gradient.iter_mut().zip(outputs) {
            for gate in FIRST_GATE_OUTPUT..OUTPUT_COUNT {
                gradient[gate] *= activate_gate(output[gate]).1;
            }
        }
    }

    /// The negative logarithm of the softmax's mass on the failed tests. Any one of them suffices, so
    /// tests that fail together need not all score highly.
    fn add_search_step(
        &mut self,
        rows: &[ExampleRow],
        scores: &[CandidateScore],
        step: &SearchStep,
    ) {
        let compute_logit = |(&row, terms): (&usize, _)| {
            scores[row].apply_discounts(terms) + (rows[row].expected_seconds as f32).ln()
        };
        let logits: Vec<_> = step.rows.iter().zip(&step.terms).map(compute_logit).collect();
        let remaining = step.rows.iter().map(|&row| &rows[row]);
        let (probabilities, log_total_mass) =
            compute_weighted_softmax(&logits, remaining.clone().map(|row| row.weight));
        let (targets, log_failed_mass) =
            compute_weighted_softmax(&logits, remaining.map(get_failure_weight));
        self.ranking_loss += step.weight * (log_total_mass - log_failed_mass);
        for (index, &row) in step.rows.iter().enumerate() {
            let derivative = step.weight * (probabilities[index] - targets[index]);
            let gradient = &mut self.gradient[row];
            gradient[FIRST_FAILURE_OUTPUT] += derivative;
            for (gate_gradient, term) in
                gradient[FIRST_GATE_OUTPUT..].iter_mut().zip(step.terms[index])
            {
                *gate_gradient -= derivative * term;
            }
        }
    }
}

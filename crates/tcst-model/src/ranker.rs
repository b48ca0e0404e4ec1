//! The ranker: one small network that scores any (change, test) pair from its features.

use burn::tensor::Device;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tcst_core::RankedTest;
use tcst_features::{DISCOUNT_TERM_COUNT, FEATURE_COUNT, QueryFeatures};

use crate::activation::Activation;
use crate::network::{Layer, Network, to_matrix, to_values};
use crate::order::{CandidateScore, GreedyOrder};

/// The logit, in a softmax over the build, of being the test that finds a failure.
pub const FIRST_FAILURE_OUTPUT: usize = 0;
/// The logit, in another softmax, of the test's share of all the build's failures.
pub const FAILURE_SHARE_OUTPUT: usize = 1;
/// The test's log odds of failing.
pub const LOG_ODDS_OUTPUT: usize = 2;
/// The first of the outputs that gate the discount terms.
pub const FIRST_GATE_OUTPUT: usize = 3;
/// The number of outputs.
pub const OUTPUT_COUNT: usize = FIRST_GATE_OUTPUT + DISCOUNT_TERM_COUNT;
/// One test's outputs.
pub type RankerOutput = [f32; OUTPUT_COUNT];

/// The value of finding further failures, relative to the first. At zero, a test that is certain to
/// fail together with an earlier one would be ranked last.
const FURTHER_FAILURE_WEIGHT: f32 = 0.3;
/// The rows per forward pass, few enough to fit in the processor's cache.
const CHUNK_ROW_COUNT: usize = 512;
/// Added to the logits of a test that failed on the change's own branch, a factor of about seven. It is
/// fixed, because the prior's histories have no branches to learn it from.
const OWN_BRANCH_BONUS: f32 = 2.0;

/// Platt scaling of the network's log odds for one project.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The factor on the log odds.
    pub slope: f64,
    /// Added to the scaled log odds.
    pub intercept: f64,
}

impl Default for Calibration {
    fn default() -> Self {
        Self { slope: 1.0, intercept: 0.0 }
    }
}

impl Calibration {
    /// Converts the network's `log_odds` to a calibrated probability.
    pub fn to_probability(self, log_odds: f64) -> f64 {
        1.0 / (1.0 + (-(self.slope * log_odds + self.intercept)).exp())
    }
}

/// The parameters of a ranker.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranker {
    /// From [`FEATURE_COUNT`] inputs to [`OUTPUT_COUNT`] outputs.
    pub layers: Vec<Layer>,
    /// Applied between the layers.
    pub activation: Activation,
    /// From [`LOG_ODDS_OUTPUT`] to a probability.
    pub calibration: Calibration,
}

/// Maps a gate's raw output smoothly to a positive weight. Returns the weight and its derivative.
pub fn activate_gate(output: f32) -> (f32, f32) {
    let root = (output * output + 1.0).sqrt();
    ((output + root) * 0.25, (1.0 + output / root) * 0.25)
}

/// Converts the `outputs` of a build's tests, with their expected `durations`, to per-second scores.
pub fn compute_candidate_scores(
    outputs: &[RankerOutput],
    durations: impl Iterator<Item = f64>,
    further_failure_weight: f32,
) -> Vec<CandidateScore> {
    let compute_log_sum_exp = |column: usize| {
        let max = outputs.iter().map(|output| output[column]).fold(f32::MIN, f32::max);
        max + outputs.iter().map(|output| (output[column] - max).exp()).sum::<f32>().ln()
    };
    let first_failure_normalizer = compute_log_sum_exp(FIRST_FAILURE_OUTPUT);
    let share_normalizer = compute_log_sum_exp(FAILURE_SHARE_OUTPUT);
    let to_score = |(output, seconds): (&RankerOutput, f64)| {
        let log_seconds = (seconds as f32).ln();
        CandidateScore {
            log_first_failure_rate: output[FIRST_FAILURE_OUTPUT]
                - first_failure_normalizer
                - log_seconds,
            gates: std::array::from_fn(|term| activate_gate(output[FIRST_GATE_OUTPUT + term]).0),
            further_failure_value: further_failure_weight
                * (output[FAILURE_SHARE_OUTPUT] - share_normalizer - log_seconds).exp(),
        }
    };
    outputs.iter().zip(durations).map(to_score).collect()
}

/// Runs `network` on `row_count` rows, whose features `get_row` returns.
pub fn compute_outputs(
    network: &Network,
    row_count: usize,
    get_row: impl Fn(usize) -> [f32; FEATURE_COUNT] + Sync,
) -> Vec<RankerOutput> {
    let mut outputs = vec![[0.0; OUTPUT_COUNT]; row_count];
    outputs.par_chunks_mut(CHUNK_ROW_COUNT).enumerate().for_each(|(chunk, outputs)| {
        let first_row = chunk * CHUNK_ROW_COUNT;
        let rows: Vec<_> = (first_row..first_row + outputs.len()).map(&get_row).collect();
        let input = to_matrix(rows.into_flattened(), FEATURE_COUNT, &Device::flex());
        outputs.as_flattened_mut().copy_from_slice(&to_values(network.forward(input)));
    });
    outputs
}

impl Ranker {
    /// Creates the network for inference.
    pub fn to_network(&self) -> Network {
        Network::new(&self.layers, self.activation, &Device::flex())
    }

    /// Sorts by descending discounted value per second.
    pub(crate) fn rank_tests(&self, features: &QueryFeatures) -> Vec<RankedTest> {
        let rows = &features.table.rows;
        let mut outputs =
            compute_outputs(&self.to_network(), rows.len(), |row| features.compute_row(row));
        for (row, output) in outputs.iter_mut().enumerate() {
            if features.fails_on_own_branch(row) {
                output[..FIRST_GATE_OUTPUT].iter_mut().for_each(|logit| *logit += OWN_BRANCH_BONUS);
            }
        }
        let durations = rows.iter().map(|row| row.seconds);
        let scores = compute_candidate_scores(&outputs, durations, FURTHER_FAILURE_WEIGHT);
        let to_ranked_test = |(row, gain): (usize, f32)| {
            // A test that is skipped again neither fails nor takes time.
            let run_probability = 1.0 / f64::from(1 + features.count_skipped_builds(row));
            let seconds = run_probability * rows[row].seconds;
            let log_odds = outputs[row][LOG_ODDS_OUTPUT].into();
            let probability = run_probability * self.calibration.to_probability(log_odds);
            RankedTest { probability, value: f64::from(gain) * seconds, seconds, ..rows[row] }
        };
        let order = GreedyOrder::new(&scores, &features.co_failure_groups).into_order();
        order.into_iter().map(to_ranked_test).collect()
    }
}

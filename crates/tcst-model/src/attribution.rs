//! Measures which features raise the ranker's score of given tests.

use tcst_features::{FEATURE_COUNT, QueryFeatures};

use crate::ranker::{FIRST_FAILURE_OUTPUT, Ranker, compute_outputs};

/// The means over a build's tests are taken from at most this many of them.
const MAX_MEAN_ROWS: usize = 1_000;
/// At most this many tests of a build are attributed.
const MAX_ATTRIBUTED_ROWS: usize = 8;

fn compute_feature_means(features: &QueryFeatures) -> [f32; FEATURE_COUNT] {
    let row_count = features.table.rows.len();
    let rows = (0..row_count).step_by(row_count.div_ceil(MAX_MEAN_ROWS));
    let (sample_size, mut sums) = (rows.len() as f64, [0.0; FEATURE_COUNT]);
    for values in rows.map(|row| features.compute_row(row)) {
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += f64::from(value));
    }
    sums.map(|sum| (sum / sample_size) as f32)
}

impl Ranker {
    /// Returns, for each feature, how much the first-failure logit of `rows` falls on average when the
    /// feature is replaced by its mean over the build. `rows` must not be empty.
    pub fn attribute_features(
        &self,
        features: &QueryFeatures,
        rows: &[usize],
    ) -> [f32; FEATURE_COUNT] {
        let (network, means) = (self.to_network(), compute_feature_means(features));
        let sample = rows.iter().step_by(rows.len().div_ceil(MAX_ATTRIBUTED_ROWS));
        let (sample_size, mut attributions) = (sample.len() as f32, [0.0; FEATURE_COUNT]);
        for values in sample.map(|&row| features.compute_row(row)) {
            // Input `i` has feature `i` replaced, and the last input is unmodified.
            let outputs = compute_outputs(&network, FEATURE_COUNT + 1, |replaced| {
                std::array::from_fn(
                    |index| if index == replaced { means[index] } else { values[index] },
                )
            });
            let logit = outputs[FEATURE_COUNT][FIRST_FAILURE_OUTPUT];
            for (attribution, output) in attributions.iter_mut().zip(&outputs) {
                *attribution += (logit - output[FIRST_FAILURE_OUTPUT]) / sample_size;
            }
        }
        attributions
    }
}

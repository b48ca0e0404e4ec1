//! Predicted failure probabilities against observed failure rates.

use serde::Serialize;

const BIN_EDGES: [f64; 9] = [0.0, 0.001, 0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 1.0];

/// The predictions in one range of probabilities.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ReliabilityBin {
    /// The lower and upper probability.
    pub range: [f64; 2],
    /// The number of predictions.
    #[serde(rename = "tests")]
    pub test_count: usize,
    /// The sum of their probabilities.
    #[serde(rename = "expected")]
    pub expected_failure_count: f64,
    /// The number of those tests that failed.
    #[serde(rename = "failed")]
    pub failure_count: usize,
}

/// A reliability table.
#[derive(Clone, Debug, Serialize)]
pub struct Reliability(pub Vec<ReliabilityBin>);

impl Default for Reliability {
    fn default() -> Self {
        let create_bin = |&range| ReliabilityBin { range, ..ReliabilityBin::default() };
        Self(BIN_EDGES.array_windows().map(create_bin).collect())
    }
}

impl Reliability {
    pub(crate) fn add_prediction(&mut self, probability: f64, has_failed: bool) {
        let inner_edges = &BIN_EDGES[1..BIN_EDGES.len() - 1];
        let bin = &mut self.0[inner_edges.partition_point(|edge| *edge <= probability)];
        bin.test_count += 1;
        bin.expected_failure_count += probability;
        bin.failure_count += usize::from(has_failed);
    }
}

//! Accumulates risk by test.

use crate::stage::{Evidence, StageWeights, normalize_shares};

pub struct RiskLedger {
    /// By row.
    risks: Vec<f64>,
    /// By row: the test's part of a risk that is spread over tests with equal evidence.
    priors: Vec<f64>,
}

impl RiskLedger {
    /// The prior is the mean of three distributions: by the static features, uniform, and by
    /// duration. The last keeps a slow test from being omitted only because it is slow.
    pub fn new(evidence: &Evidence, weights: &StageWeights) -> Self {
        let test_count = evidence.tests.len();
        let time_shares =
            normalize_shares(evidence.tests.iter().map(|test| test.seconds.into()).collect());
        let priors = (evidence.compute_static_shares(weights).into_iter().zip(time_shares))
            .map(|(static_share, time_share)| {
                (static_share + time_share + 1.0 / test_count as f64) / 3.0
            })
            .collect();
        Self { risks: vec![0.0; test_count], priors }
    }

    pub fn add_risk(&mut self, row: usize, risk: f64) {
        self.risks[row] += risk;
    }

    pub fn sum_priors(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|&row| self.priors[row]).sum()
    }

    /// Divides `risk` among `rows`, in proportion to their priors.
    pub fn spread_risk(&mut self, risk: f64, rows: &[usize]) {
        let scale = risk / self.sum_priors(rows);
        rows.iter().for_each(|&row| self.risks[row] += scale * self.priors[row]);
    }

    /// The risks as probabilities. A change that weighs less than one covered line is not scaled
    /// up: it accounts for proportionally fewer of the changes that break a test.
    pub fn into_probabilities(mut self) -> Vec<f64> {
        let total = self.risks.iter().sum::<f64>().max(1.0);
        self.risks.iter_mut().for_each(|risk| *risk /= total);
        self.risks
    }
}

//! How much of the predicted risk a plan covers, and the likely failures that it omits.

use tcst_core::RankedTest;

/// A test is a likely failure if it has this probability, or this share of the suite's risk.
const LIKELY_FAILURE_THRESHOLD: f64 = 0.1;
/// Below this probability no test is a likely failure, however low the suite's risk is.
const MIN_LIKELY_PROBABILITY: f64 = 0.01;

/// The risk of a selection. A set's risk is its expected number of failures: the sum of its tests'
/// failure probabilities.
#[derive(Clone, Debug, PartialEq)]
pub struct RiskSummary {
    /// The selected tests' share of the risk, from 0 to 1.
    pub covered_share: f64,
    /// The omitted tests that are likely to fail, likeliest first.
    pub omitted_likely_failures: Vec<RankedTest>,
}

/// Summarizes the risk of running `selected` and omitting `omitted`.
pub fn summarize_risk(selected: &[RankedTest], omitted: &[RankedTest]) -> RiskSummary {
    let [selected_risk, omitted_risk] = [selected, omitted]
        .map(|tests| tests.iter().fold(0.0, |risk, test| risk + test.probability));
    let total_risk = selected_risk + omitted_risk;
    let threshold = (LIKELY_FAILURE_THRESHOLD * total_risk.min(1.0)).max(MIN_LIKELY_PROBABILITY);
    let mut omitted_likely_failures: Vec<_> =
        omitted.iter().filter(|test| test.probability >= threshold).copied().collect();
    omitted_likely_failures.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let covered_share = if omitted_risk > 0.0 { selected_risk / total_risk } else { 1.0 };
    RiskSummary { covered_share, omitted_likely_failures }
}

#[cfg(test)]
mod tests {
    use tcst_core::TestIndex;

    use super::*;

    fn create_tests(probabilities: &[f64]) -> Vec<RankedTest> {
        let create_test =
            |&probability| RankedTest { probability, ..RankedTest::unscored(TestIndex(0), 1.0) };
        probabilities.iter().map(create_test).collect()
    }

    #[test]
    fn summarize_risk_lists_likely_omitted_tests_likeliest_first() {
        let summary =
            summarize_risk(&create_tests(&[0.5, 0.5]), &create_tests(&[0.25, 0.0625, 0.6875]));
        assert_eq!(summary.covered_share, 0.5);
        assert_eq!(summary.omitted_likely_failures, create_tests(&[0.6875, 0.25]));
    }

    #[test]
    fn summarize_risk_lowers_threshold_when_total_risk_is_low() {
        let summary = summarize_risk(&create_tests(&[0.001]), &create_tests(&[0.009, 0.05]));
        assert_eq!(summary.omitted_likely_failures, create_tests(&[0.05]));
        assert_eq!(summarize_risk(&create_tests(&[0.0]), &[]).covered_share, 1.0);
    }
}

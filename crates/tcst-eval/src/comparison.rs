//! Paired comparisons of the methods' waits, with intervals over both builds and seeds.
//!
//! Each bootstrap resample draws one set of builds, which all methods share. It also draws seeds for
//! each method separately, since one model's seeds are unrelated to another's.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

use crate::bootstrap::{Estimate, compute_mean, iter_resamples};

/// With fewer builds, a bootstrap interval is too unreliable to decide a comparison.
pub const MIN_COMPARED_BUILDS: usize = 10;
/// Added to both waits of a speedup, so that two near-zero waits compare as equal.
const WAIT_OFFSET: f64 = 0.001;

/// Whether one method finds failures sooner than another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ComparisonOutcome {
    /// The interval of the speedup is above 1.
    Better,
    /// It is below 1.
    Worse,
    /// It contains 1.
    Inconclusive,
    /// There are too few builds for an interval to be trusted.
    TooFewBuilds,
}

/// One method against another, on the same builds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Comparison {
    /// The other method's mean wait over this one's.
    pub speedup: Estimate,
    /// The other method's mean wait less this one's.
    pub wait_difference: Estimate,
    /// The conclusion.
    pub outcome: ComparisonOutcome,
}

/// The bootstrap distribution of each method's mean wait.
pub struct WaitDistribution {
    build_count: usize,
    /// By method.
    means: Vec<f64>,
    /// By resample and method.
    resampled_means: Vec<Vec<f64>>,
}

impl WaitDistribution {
    /// `waits` is indexed by method, seed and build.
    pub(crate) fn new(waits: &[Vec<Vec<f64>>]) -> Self {
        let build_count = waits.first().map_or(0, |seeds| seeds[0].len());
        let mut seed_rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut resample_method = |seeds: &[Vec<f64>], builds: &[usize]| {
            // Drawing n - 1 of n seeds removes the bootstrap's underestimate of their variance.
            let draws =
                (0..seeds.len().max(2) - 1).map(|_| &seeds[seed_rng.random_range(0..seeds.len())]);
            compute_mean(draws.flat_map(|waits| builds.iter().map(|&build| waits[build])))
        };
        let resampled_means = iter_resamples(build_count)
            .map(|builds| waits.iter().map(|seeds| resample_method(seeds, &builds)).collect())
            .collect();
        let means =
            waits.iter().map(|seeds| compute_mean(seeds.iter().flatten().copied())).collect();
        Self { build_count, means, resampled_means }
    }

    fn estimate(&self, compute_statistic: impl Fn(&[f64]) -> f64) -> Estimate {
        let resampled = self.resampled_means.iter().map(|means| compute_statistic(means));
        Estimate::from_resamples(compute_statistic(&self.means), resampled)
    }

    /// Returns the mean wait of the method at index `method`.
    pub fn estimate_wait(&self, method: usize) -> Estimate {
        self.estimate(|means| means[method])
    }

    /// Compares the method at index `method` with the one at index `other`.
    pub fn compare_methods(&self, method: usize, other: usize) -> Comparison {
        let speedup =
            self.estimate(|means| (means[other] + WAIT_OFFSET) / (means[method] + WAIT_OFFSET));
        let outcome = match speedup.interval {
            _ if self.build_count < MIN_COMPARED_BUILDS => ComparisonOutcome::TooFewBuilds,
            [low, _] if low > 1.0 => ComparisonOutcome::Better,
            [_, high] if high < 1.0 => ComparisonOutcome::Worse,
            _ => ComparisonOutcome::Inconclusive,
        };
        let wait_difference = self.estimate(|means| means[other] - means[method]);
        Comparison { speedup, wait_difference, outcome }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares a method with one seed per offset with a baseline. The waits vary widely over the
    /// builds, and each seed's differ from the baseline's by its offset.
    fn compare_with_offsets(build_count: usize, offsets: &[f64]) -> Comparison {
        let create_waits = |offset: f64| {
            (0..build_count).map(|build| 0.2 + (build % 7) as f64 / 10.0 + offset).collect()
        };
        let seeds = offsets.iter().copied().map(create_waits).collect();
        WaitDistribution::new(&[seeds, vec![create_waits(0.0)]]).compare_methods(0, 1)
    }

    #[test]
    fn compare_methods_detects_small_consistent_difference_by_pairing_builds() {
        assert_eq!(compare_with_offsets(30, &[-0.01]).outcome, ComparisonOutcome::Better);
        assert_eq!(compare_with_offsets(30, &[0.01]).outcome, ComparisonOutcome::Worse);
    }

    #[test]
    fn compare_methods_widens_interval_by_standard_error_of_seeds() {
        // The offsets have mean -0.01 and standard error 0.035.
        let comparison = compare_with_offsets(30, &[-0.11, -0.06, -0.01, 0.04, 0.09]);
        let Estimate { value, interval: [low, high] } = comparison.wait_difference;
        assert_eq!(comparison.outcome, ComparisonOutcome::Inconclusive);
        assert!((value - 0.01).abs() < 1e-9);
        assert!((high - low - 2.0 * 1.96 * 0.035).abs() < 0.02, "{low}..{high}");
    }

    #[test]
    fn compare_methods_draws_no_conclusion_from_few_builds() {
        assert_eq!(compare_with_offsets(9, &[-0.1]).outcome, ComparisonOutcome::TooFewBuilds);
    }
}

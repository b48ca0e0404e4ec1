//! Percentile-bootstrap confidence intervals.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

pub(crate) const RESAMPLE_COUNT: usize = 1_000;

/// A statistic with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The statistic on the observed data.
    pub value: f64,
    /// The lower and upper bound.
    pub interval: [f64; 2],
}

impl Estimate {
    /// `resampled` is the statistic on each of [`RESAMPLE_COUNT`] resamples.
    pub(crate) fn from_resamples(value: f64, resampled: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<_> = resampled.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let tail_length = sorted.len() / 40;
        Self { value, interval: [sorted[tail_length], sorted[sorted.len() - 1 - tail_length]] }
    }

    /// Estimates the mean of `values`.
    pub(crate) fn from_mean(values: &[f64]) -> Self {
        let resampled = iter_resamples(values.len())
            .map(|indices| compute_mean(indices.into_iter().map(|index| values[index])));
        Self::from_resamples(compute_mean(values.iter().copied()), resampled)
    }
}

/// Returns NaN if `values` is empty.
pub(crate) fn compute_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Returns resamples of the indices below `count`. The seed is fixed, so intervals are reproducible.
pub(crate) fn iter_resamples(count: usize) -> impl Iterator<Item = Vec<usize>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    (0..RESAMPLE_COUNT).map(move |_| (0..count).map(|_| rng.random_range(0..count)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_mean_matches_normal_approximation_for_fair_coin() {
        let [low, high] = Estimate::from_mean(&[0.0, 1.0].repeat(200)).interval;
        assert!((low - 0.451).abs() < 0.01 && (high - 0.549).abs() < 0.01, "{low}..{high}");
    }
}

//! Platt scaling, which turns the network's log odds into one project's probabilities.

use tcst_model::Calibration;

/// The strength of the regularisation towards the identity, in observed failures.
const PRIOR_WEIGHT: f64 = 3.0;
const MAX_ITERATIONS: usize = 50;
const TOLERANCE: f64 = 1e-4;
const MIN_SLOPE: f64 = 0.05;

/// One prediction and its outcome.
pub(super) struct CalibrationSample {
    pub(super) log_odds: f64,
    pub(super) is_failure: bool,
    /// The number of tests that it represents.
    pub(super) weight: f64,
}

/// Returns the Newton step for the slope and for the intercept, from `current`.
fn compute_newton_step(samples: &[CalibrationSample], current: Calibration) -> [f64; 2] {
    let mut slope_gradient = PRIOR_WEIGHT * (current.slope - 1.0);
    let mut intercept_gradient = PRIOR_WEIGHT * current.intercept / 4.0;
    let (mut slope_hessian, mut cross_hessian, mut intercept_hessian) =
        (PRIOR_WEIGHT, 0.0, PRIOR_WEIGHT / 4.0);
    for &CalibrationSample { log_odds, is_failure, weight } in samples {
        let probability = current.to_probability(log_odds);
        let residual = weight * (probability - f64::from(is_failure));
        let variance = weight * probability * (1.0 - probability);
        slope_gradient += residual * log_odds;
        intercept_gradient += residual;
        slope_hessian += variance * log_odds * log_odds;
        cross_hessian += variance * log_odds;
        intercept_hessian += variance;
    }
    let determinant = slope_hessian * intercept_hessian - cross_hessian * cross_hessian;
    [
        (intercept_hessian * slope_gradient - cross_hessian * intercept_gradient) / determinant,
        (slope_hessian * intercept_gradient - cross_hessian * slope_gradient) / determinant,
    ]
}

/// Fits a logistic regression by Newton's method.
pub(super) fn fit_calibration(samples: &[CalibrationSample]) -> Calibration {
    let mut calibration = Calibration::default();
    for _ in 0..MAX_ITERATIONS {
        let [slope_step, intercept_step] = compute_newton_step(samples, calibration);
        // The step is clipped, because far from the optimum a full one overshoots.
        let step_length = (4.0 * slope_step.abs()).max(intercept_step.abs());
        calibration.slope -= slope_step / step_length.max(1.0);
        calibration.intercept -= intercept_step / step_length.max(1.0);
        if step_length < TOLERANCE {
            break;
        }
    }
    Calibration { slope: calibration.slope.max(MIN_SLOPE), ..calibration }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fit_calibration_recovers_known_slope_and_intercept() {
        let expected = Calibration { slope: 0.6, intercept: -1.5 };
        let create_samples = |log_odds: f64| {
            let probability = expected.to_probability(log_odds);
            [(true, probability), (false, 1.0 - probability)].map(|(is_failure, share)| {
                CalibrationSample { log_odds, is_failure, weight: 1e5 * share }
            })
        };
        let samples: Vec<_> = (-9..3).map(f64::from).flat_map(create_samples).collect();
        let actual = fit_calibration(&samples);
        assert!((actual.slope - expected.slope).abs() < 0.01, "{actual:?}");
        assert!((actual.intercept - expected.intercept).abs() < 0.01, "{actual:?}");
    }
}

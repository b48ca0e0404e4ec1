//! Fits the weights: softmax over a change's tests and cross-entropy, as for the ranker.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;

use super::evidence::{PROXIMITY_COUNT, TrainingExample};
use super::gradient::{add_scaled, add_site_gradient};
use super::weights::{StageWeights, WeightKind};

const STEP_COUNT: usize = 800;
const EXAMPLES_PER_STEP: usize = 8;
const INITIAL_LEARNING_RATE: f32 = 0.04;

/// The L2 penalty of a weight. Those that distinguish a site's tests must generalize to other projects.
fn get_weight_decay(kind: WeightKind) -> f32 {
    match kind {
        WeightKind::Static => 0.002,
        WeightKind::TestSite | WeightKind::TestCount => 0.6,
        WeightKind::Proximity | WeightKind::PassDiscount => 0.02,
    }
}

impl TrainingExample {
    fn add_static_gradient(&self, weights: &StageWeights, gradient: &mut StageWeights) {
        let failure_count = self.failed.iter().filter(|&&failed| failed).count().max(1) as f32;
        let shares = self.evidence.compute_static_shares(weights);
        for ((test, share), &failed) in self.evidence.tests.iter().zip(shares).zip(&self.failed) {
            add_scaled(
                &mut gradient.static_features,
                &test.static_features,
                f32::from(failed) / failure_count - share as f32,
            );
        }
    }
}

/// The weights that best explain `examples`, by Adam. The same examples give the same weights.
pub fn fit_weights<'a>(examples: impl IntoIterator<Item = &'a TrainingExample>) -> StageWeights {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut weights = StageWeights::default();
    // Modes with equal initial weights would stay equal.
    for (mode, log_odds) in weights.modes.iter_mut().zip([1.0, -1.0, -3.0]) {
        mode.detection[..PROXIMITY_COUNT].fill(log_odds);
        mode.prior[1..PROXIMITY_COUNT].fill(-1.0);
    }
    let mut moments = vec![(0.0, 0.0); weights.iter_named().count()];
    let (with_sites, without_sites): (Vec<_>, Vec<_>) =
        examples.into_iter().partition(|example| !example.evidence.sites.is_empty());
    for step in 1..=STEP_COUNT {
        let mut gradient = StageWeights::default();
        for example in with_sites.sample(&mut random, EXAMPLES_PER_STEP) {
            add_site_gradient(example, &weights, &mut gradient);
        }
        for example in
            with_sites.choose(&mut random).into_iter().chain(without_sites.choose(&mut random))
        {
            example.add_static_gradient(&weights, &mut gradient);
        }
        let learning_rate = INITIAL_LEARNING_RATE * (1.0 - step as f32 / STEP_COUNT as f32);
        for ((weight, gradient), (mean, square)) in
            weights.iter_named().zip(gradient.iter_named()).zip(&mut moments)
        {
            let gradient = *gradient.value - get_weight_decay(weight.kind) * *weight.value;
            *mean = 0.9 * *mean + 0.1 * gradient;
            *square = 0.99 * *square + 0.01 * gradient * gradient;
            let deviation = (*square / (1.0 - 0.99f32.powi(step as i32))).sqrt() + 1e-6;
            let (min_weight, max_weight) = weight.kind.get_bounds().into_inner();
            *weight.value =
                (*weight.value + learning_rate * *mean / deviation).clamp(min_weight, max_weight);
        }
    }
    weights
}

#[cfg(test)]
mod tests {
    use tcst_core::{RankedTest, TestIndex};

    use super::*;
    use crate::regions::Proximity;
    use crate::stage::evidence::{Evidence, Site, TestFeatures, TestSiteFeatures};

    /// Eight tests run one changed line and one runs another. Only `failing_row` fails.
    fn create_example(failing_row: usize) -> TrainingExample {
        let test = |scope_index| TestFeatures {
            seconds: 1.0,
            ranker_share: 0.1,
            scope_index,
            is_measured: true,
            ..TestFeatures::default()
        };
        let site = |rows: std::ops::Range<u32>| Site {
            file_index: 0,
            proximity: Proximity::Line,
            weight: 1.0,
            tests: rows
                .map(|row| TestSiteFeatures {
                    row,
                    groups: [row, 0, 0],
                    features: std::array::from_fn(
                        |index| if index == 1 && row == 5 { 3.0 } else { 0.0 },
                    ),
                })
                .collect(),
        };
        let evidence = Evidence {
            tests: (0..10).map(test).collect(),
            sites: vec![site(1..9), site(9..10)],
            unexplained_share: 0.0,
        };
        TrainingExample { evidence, failed: (0..10).map(|row| row == failing_row).collect() }
    }

    #[test]
    fn fit_weights_learns_the_features_of_failing_tests() {
        let weights = fit_weights(&[
            create_example(5),
            create_example(9),
            create_example(5),
            create_example(9),
            create_example(2),
        ]);
        let order: Vec<_> = (0..10).map(|id| RankedTest::unscored(TestIndex(id), 1.0)).collect();
        let order = create_example(0).evidence.reorder_tests(&order, &weights);
        let mut ends = [order[0], order[1], order[9]].map(|test| test.test.0);
        ends[..2].sort();
        assert_eq!(ends, [5, 9, 0]);
        assert!(order[9].value > 0.0);
        assert!(StageWeights::from_json(&weights.to_json()).is_ok());
    }
}

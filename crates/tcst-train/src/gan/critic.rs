//! The critic's loss, with its gradient penalty.
//!
//! burn has no second derivatives: the result of `x.grad()` is a constant, so a penalty computed from
//! it would add nothing to the weights' gradients. The critic's input gradient is therefore written out
//! by the chain rule, as tensor operations that burn can differentiate.

use burn::tensor::Tensor;
use tcst_model::network::Network;

pub(super) struct CriticBatch {
    pub(super) real: Tensor<2>,
    pub(super) fake: Tensor<2>,
    /// For each row, where the penalty is evaluated between the fake (0) and the real row (1).
    pub(super) mixture: Tensor<2>,
    /// The number of leading columns that the generator is given. The penalty excludes them.
    pub(super) condition_width: usize,
}

/// Returns the mean of `(|∇score| - 1)²` at `rows`.
fn compute_gradient_penalty(
    critic: &Network,
    rows: Tensor<2>,
    condition_width: usize,
) -> Tensor<1> {
    let (output_layer, hidden_layers) = critic.layers.split_last().expect("the critic has layers");
    let (mut hidden, mut derivatives) = (rows, Vec::new());
    for layer in hidden_layers {
        let pre_activation = layer.forward(hidden);
        derivatives.push(critic.activation.compute_derivative(pre_activation.clone()));
        hidden = critic.activation.apply(pre_activation);
    }
    let mut weights: Vec<_> = hidden_layers.iter().map(|layer| layer.weight.val()).collect();
    weights[0] = weights[0].clone().slice_dim(0, condition_width..);
    let mut gradient = output_layer.weight.val().transpose();
    for (weight, derivative) in weights.into_iter().zip(derivatives).rev() {
        gradient = (gradient * derivative).matmul(weight.transpose());
    }
    ((gradient.square().sum_dim(1) + 1e-12).sqrt() - 1.0).square().mean()
}

/// Returns the loss of `critic`, which must have a hidden layer.
pub(super) fn compute_loss(critic: &Network, batch: CriticBatch, penalty_weight: f32) -> Tensor<1> {
    let CriticBatch { real, fake, mixture, condition_width } = batch;
    let interpolated = fake.clone() + (real.clone() - fake.clone()) * mixture;
    critic.forward(fake).mean() - critic.forward(real).mean()
        + compute_gradient_penalty(critic, interpolated, condition_width) * penalty_weight
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};
    use tcst_model::Activation;
    use tcst_model::network::{Layer, create_random_layers, to_matrix, to_values};

    use super::*;

    const ROW_WIDTH: usize = 4;
    const ROW_COUNT: usize = 8;
    const CONDITION_WIDTH: usize = 1;
    const PENALTY_WEIGHT: f32 = 10.0;

    /// A critic without biases, in f64.
    struct ReferenceCritic {
        weights: Vec<Vec<f64>>,
        activate: fn(f64) -> f64,
    }

    impl ReferenceCritic {
        fn compute_score(&self, row: &[f64]) -> f64 {
            let mut values = row.to_vec();
            for (depth, weights) in self.weights.iter().enumerate() {
                if depth > 0 {
                    values = values.into_iter().map(self.activate).collect();
                }
                let output_count = weights.len() / values.len();
                let sum_inputs = |output: usize| {
                    let column = weights[output..].iter().step_by(output_count);
                    column.zip(&values).map(|(weight, value)| weight * value).sum()
                };
                values = (0..output_count).map(sum_inputs).collect();
            }
            values[0]
        }

        /// The input gradient is taken by finite differences.
        fn compute_penalty(&self, rows: &[f32]) -> f64 {
            let compute_row_penalty = |row: &[f32]| {
                let compute_shifted_score = |column: usize, shift: f64| {
                    let mut shifted: Vec<_> = row.iter().copied().map(f64::from).collect();
                    shifted[column] += shift;
                    self.compute_score(&shifted)
                };
                let gradient = (CONDITION_WIDTH..ROW_WIDTH).map(|column| {
                    (compute_shifted_score(column, 1e-5) - compute_shifted_score(column, -1e-5))
                        / 2e-5
                });
                (gradient.map(|value| value * value).sum::<f64>().sqrt() - 1.0).powi(2)
            };
            let sum: f64 = rows.chunks(ROW_WIDTH).map(compute_row_penalty).sum();
            f64::from(PENALTY_WEIGHT) * sum / ROW_COUNT as f64
        }
    }

    /// With equal real and fake rows, the loss is the penalty alone.
    fn assert_penalty_gradient(activation: Activation, activate: fn(f64) -> f64) {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let layers = create_random_layers(ROW_WIDTH, &[6, 5], 1, &mut rng);
        let rows: Vec<f32> =
            (0..ROW_WIDTH * ROW_COUNT).map(|_| rng.random_range(-1.0..1.0)).collect();
        let device = Device::flex().autodiff();
        let critic = Network::new(&layers, activation, &device);
        let real = to_matrix(rows.clone(), ROW_WIDTH, &device);
        let mixture = to_matrix(vec![0.5; ROW_COUNT], 1, &device);
        let batch =
            CriticBatch { fake: real.clone(), real, mixture, condition_width: CONDITION_WIDTH };
        let gradients = compute_loss(&critic, batch, PENALTY_WEIGHT).backward();
        for (depth, layer) in critic.layers.iter().enumerate() {
            let gradient = to_values(layer.weight.val().grad(&gradients).unwrap());
            assert!(
                gradient.iter().any(|value| value.abs() > 0.1),
                "layer {depth} has no gradient"
            );
            for (index, actual) in gradient.into_iter().enumerate() {
                let compute_shifted_penalty = |shift: f64| {
                    let to_f64 =
                        |layer: &Layer| layer.weight.iter().copied().map(f64::from).collect();
                    let mut weights: Vec<Vec<f64>> = layers.iter().map(to_f64).collect();
                    weights[depth][index] += shift;
                    ReferenceCritic { weights, activate }.compute_penalty(&rows)
                };
                let expected =
                    (compute_shifted_penalty(1e-4) - compute_shifted_penalty(-1e-4)) / 2e-4;
                assert!(
                    (f64::from(actual) - expected).abs() < 1e-5,
                    "layer {depth}, weight {index}: {actual}, expected {expected}"
                );
            }
        }
    }

    #[test]
    fn compute_loss_penalty_gradient_matches_finite_differences_for_leaky_relu() {
        assert_penalty_gradient(Activation::LeakyRelu, |x| x.max(0.2 * x));
    }

    #[test]
    fn compute_loss_penalty_gradient_matches_finite_differences_for_tanh() {
        assert_penalty_gradient(Activation::Tanh, f64::tanh);
    }
}

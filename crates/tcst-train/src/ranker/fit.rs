//! Gradient descent on the ranker's loss.

use burn::module::Module;
use burn::optim::{AdamWConfig, GradientsParams};
use burn::tensor::Device;
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use rayon::prelude::*;
use tcst_features::FEATURE_COUNT;
use tcst_model::Ranker;
use tcst_model::network::{Layer, Network, to_matrix};
use tcst_model::ranker::{FIRST_GATE_OUTPUT, OUTPUT_COUNT, RankerOutput, compute_outputs};

use super::examples::TrainingExample;
use super::loss::{LossAndGradient, compute_loss};
use crate::config::FitConfig;

/// The expected number of rows per build in the backward pass.
const BACKWARD_ROW_COUNT: f32 = 96.0;
/// The maximum weight of an unscorable example, relative to a scorable one.
const MAX_UNSCORABLE_WEIGHT: f32 = 10.0;

/// One project's examples.
pub(super) struct ProjectExamples<'a> {
    scorable: Vec<&'a TrainingExample>,
    /// These train only the probabilities.
    unscorable: Vec<&'a TrainingExample>,
}

impl<'a> ProjectExamples<'a> {
    pub(super) fn new(examples: &'a [TrainingExample]) -> Self {
        let (scorable, unscorable) = examples.iter().partition(|example| example.is_scorable);
        Self { scorable, unscorable }
    }
}

pub(super) struct TrainingLoop<'a> {
    /// Each is sampled equally often, however long its history is.
    pub(super) projects: &'a [ProjectExamples<'a>],
    pub(super) config: &'a FitConfig,
    /// The other features are always zero.
    pub(super) enabled_features: [bool; FEATURE_COUNT],
}

struct BatchItem<'a> {
    example: &'a TrainingExample,
    weight: f32,
    /// A factor per feature. All rows share it, so that dropout adds no noise to their order.
    dropout_mask: [f32; FEATURE_COUNT],
}

impl BatchItem<'_> {
    fn get_masked_row(&self, row: usize) -> [f32; FEATURE_COUNT] {
        let features = &self.example.features[row];
        std::array::from_fn(|index| features[index] * self.dropout_mask[index])
    }

    fn compute_loss(&self, network: &Network) -> LossAndGradient {
        let outputs =
            compute_outputs(network, self.example.rows.len(), |row| self.get_masked_row(row));
        compute_loss(self.example, &outputs)
    }
}

/// Most rows have almost no gradient, so the backward pass takes an importance sample. Returns the
/// sampled rows, each with the weight that keeps the estimate unbiased.
fn sample_backward_rows(gradient: &[RankerOutput], rng: &mut impl Rng) -> Vec<(usize, f32)> {
    let norms: Vec<f32> = gradient
        .iter()
        .map(|row| row[..FIRST_GATE_OUTPUT].iter().map(|value| value.abs()).sum())
        .collect();
    let scale = BACKWARD_ROW_COUNT / norms.iter().sum::<f32>().max(1e-6);
    let sample_row = |(row, norm): (usize, &f32)| {
        (rng.random::<f32>() < norm * scale).then(|| (row, 1.0 / (norm * scale).min(1.0)))
    };
    norms.iter().enumerate().filter_map(sample_row).collect()
}

impl<'a> TrainingLoop<'a> {
    /// Samples scorable examples and equally many others, which are weighted to their real share.
    fn sample_batch(&self, rng: &mut impl Rng) -> Vec<BatchItem<'a>> {
        let (batch_size, dropout) = (self.config.batch_size, self.config.dropout as f32);
        let mut batch = Vec::new();
        for _ in 0..batch_size {
            let ProjectExamples { scorable, unscorable } =
                self.projects.choose(rng).expect("there is a project");
            let unscorable_weight =
                (unscorable.len() as f32 / scorable.len().max(1) as f32).min(MAX_UNSCORABLE_WEIGHT);
            for (examples, weight) in [(scorable, 1.0), (unscorable, unscorable_weight)] {
                let dropout_mask = self.enabled_features.map(|is_enabled| {
                    f32::from(is_enabled && rng.random::<f32>() >= dropout) / (1.0 - dropout)
                });
                let weight = weight / batch_size as f32;
                batch.extend(examples.choose(rng).map(|example| BatchItem {
                    example,
                    weight,
                    dropout_mask,
                }));
            }
        }
        batch
    }

    /// Returns a batch's loss, and its gradients unless they are all zero.
    fn compute_gradients(
        &self,
        network: &Network,
        rng: &mut impl Rng,
    ) -> (f32, Option<GradientsParams>) {
        let (batch, frozen) = (self.sample_batch(rng), network.valid());
        let losses: Vec<_> = batch.par_iter().map(|item| item.compute_loss(&frozen)).collect();
        let (mut batch_loss, mut inputs, mut output_gradients) = (0.0, Vec::new(), Vec::new());
        for (item, loss) in batch.iter().zip(losses) {
            batch_loss += loss.total() * item.weight;
            for (row, weight) in sample_backward_rows(&loss.gradient, rng) {
                inputs.extend(item.get_masked_row(row));
                output_gradients
                    .extend(loss.gradient[row].map(|value| value * weight * item.weight));
            }
        }
        let gradients = (!inputs.is_empty()).then(|| {
            let device = Device::flex().autodiff();
            let outputs = network.forward(to_matrix(inputs, FEATURE_COUNT, &device));
            let surrogate_loss =
                (outputs * to_matrix(output_gradients, OUTPUT_COUNT, &device)).sum();
            GradientsParams::from_grads(surrogate_loss.backward(), network)
        });
        (batch_loss, gradients)
    }

    /// Trains from the weights of `initial`, and passes each epoch's weights and mean loss to `on_epoch`.
    pub(super) fn fit_layers(
        &self,
        initial: &Ranker,
        rng: &mut impl Rng,
        mut on_epoch: impl FnMut(&[Layer], f32),
    ) -> Vec<Layer> {
        let &FitConfig { epoch_count, steps_per_epoch, learning_rate, weight_decay, .. } =
            self.config;
        let mut network =
            Network::new(&initial.layers, initial.activation, &Device::flex().autodiff());
        let mut optimizer = AdamWConfig::new().with_weight_decay(weight_decay as f32).init();
        let (step_count, mut epoch_loss) = (epoch_count * steps_per_epoch, 0.0);
        for step in 1..=step_count {
            let (loss, gradients) = self.compute_gradients(&network, rng);
            epoch_loss += loss / steps_per_epoch as f32;
            if let Some(gradients) = gradients {
                // A linear warm-up over 5% of the steps, and a linear decay.
                let progress = step as f64 / step_count as f64;
                let rate = learning_rate * (progress * 20.0).min(1.0) * (1.02 - progress);
                network = optimizer.step(rate, network, gradients);
            }
            if step.is_multiple_of(steps_per_epoch) {
                on_epoch(&network.to_layers(), std::mem::take(&mut epoch_loss));
            }
        }
        network.to_layers()
    }
}

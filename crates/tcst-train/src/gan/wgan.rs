//! Adversarial training of the generator and the critic, for any encoding of rows.

use std::collections::BTreeSet;

use burn::module::Module;
use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::{Device, Tensor};
use rand::RngExt;
use rand_distr::StandardNormal;
use tcst_core::dataset::BitRow;
use tcst_model::network::{Layer, Network, create_random_layers, to_matrix};

use super::config::{NetworkConfig, WganConfig};
use super::critic::{self, CriticBatch};
use crate::error::TrainError;
use crate::progress::{Progress, ProgressCallback, Stage};

pub(super) type GanRng = rand::rngs::Xoshiro256PlusPlus;

/// Builds, encoded as rows. A row has the generator's condition first, and then the columns to generate.
pub(super) trait TrainingTable {
    /// The number of rows in one epoch.
    fn row_count(&self) -> usize;

    fn condition_width(&self) -> usize;

    fn output_width(&self) -> usize;

    /// Appends one random real row to `values`.
    fn sample_row(&self, rng: &mut GanRng, values: &mut Vec<f32>);

    /// Converts the generator's `output` to the columns that the critic sees.
    fn activate_output(&self, output: Tensor<2>, rng: &mut GanRng) -> Tensor<2>;

    /// Decodes `count` builds from the output of the trained `generator`.
    fn generate_builds(&self, generator: &Generator, count: usize, rng: &mut GanRng)
    -> Vec<BitRow>;
}

pub(super) fn to_sorted_set(labels: impl IntoIterator<Item = u32>) -> Vec<u32> {
    labels.into_iter().collect::<BTreeSet<_>>().into_iter().collect()
}

pub(super) struct Generator {
    network: Network,
    noise_width: usize,
}

impl Generator {
    /// Returns the last layer's output for `row_count` rows of noise, with `condition` if the table has one.
    pub(super) fn forward(
        &self,
        condition: Option<Tensor<2>>,
        row_count: usize,
        rng: &mut GanRng,
    ) -> Tensor<2> {
        let device = self.network.layers[0].weight.device();
        let noise = (0..row_count * self.noise_width).map(|_| rng.sample(StandardNormal)).collect();
        let noise = to_matrix(noise, self.noise_width, &device);
        self.network.forward(concatenate_columns(condition, noise))
    }
}

fn concatenate_columns(condition: Option<Tensor<2>>, columns: Tensor<2>) -> Tensor<2> {
    Tensor::cat(condition.into_iter().chain([columns]).collect(), 1)
}

fn create_network(
    config: &NetworkConfig,
    input_count: usize,
    output_count: usize,
    rng: &mut GanRng,
) -> Network {
    let layers = create_random_layers(input_count, &config.hidden_widths, output_count, rng);
    Network::new(&layers, config.activation, &Device::flex().autodiff())
}

fn apply_step(optimizer: &mut ModuleOptimizer, network: &mut Network, loss: Tensor<1>, rate: f64) {
    let gradients = GradientsParams::from_grads(loss.backward(), network);
    *network = optimizer.step(rate, network.clone(), gradients);
}

/// Trains both networks in alternating steps.
pub(super) fn train_generator(
    table: &dyn TrainingTable,
    config: &WganConfig,
    rng: &mut GanRng,
    on_progress: ProgressCallback,
) -> Result<Generator, TrainError> {
    let &WganConfig { step_count, batch_size, noise_width, betas, .. } = config;
    let (condition_width, output_width) = (table.condition_width(), table.output_width());
    let network =
        create_network(&config.generator, condition_width + noise_width, output_width, rng);
    let mut generator = Generator { network, noise_width };
    let mut critic = create_network(&config.critic, condition_width + output_width, 1, rng);
    let adam = AdamConfig::new().with_beta_1(betas[0] as f32).with_beta_2(betas[1] as f32);
    let (mut generator_optimizer, mut critic_optimizer) = (adam.init(), adam.init());
    let device = Device::flex().autodiff();
    for step in 0..step_count {
        let decay = if config.anneal { 1.0 - step as f64 / step_count as f64 } else { 1.0 };
        let mut values = Vec::new();
        (0..batch_size).for_each(|_| table.sample_row(rng, &mut values));
        let real = to_matrix(values, condition_width + output_width, &device);
        let condition = (condition_width > 0).then(|| real.clone().slice_dim(1, ..condition_width));
        let output = generator.forward(condition.clone(), batch_size, rng);
        let fake = concatenate_columns(condition, table.activate_output(output, rng));
        let mixture = to_matrix((0..batch_size).map(|_| rng.random()).collect(), 1, &device);

        let batch = CriticBatch { real, fake: fake.clone().detach(), mixture, condition_width };
        let loss = critic::compute_loss(&critic, batch, config.penalty_weight as f32);
        apply_step(&mut critic_optimizer, &mut critic, loss, config.critic.learning_rate * decay);

        let loss = -critic.clone().no_grad().forward(fake).mean();
        let rate = config.generator.learning_rate * decay;
        apply_step(&mut generator_optimizer, &mut generator.network, loss, rate);
        on_progress(Progress::new(Stage::Generating, step + 1, step_count));
    }
    if !generator.network.to_layers().iter().all(Layer::is_finite) {
        return Err(TrainError::Diverged {
            option: "--gan-learning-rate or --critic-learning-rate",
        });
    }
    Ok(Generator { network: generator.network.valid(), noise_width })
}

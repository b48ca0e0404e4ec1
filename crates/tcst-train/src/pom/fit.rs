//! POM's training loop, with early stopping.

use burn::module::Module;
use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::{Device, Tensor};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use tcst_core::dataset::{BitRow, BitVectors};
use tcst_core::{Build, TestIdInterner};
use tcst_model::network::{Layer, Network, create_random_layers};
use tcst_model::{EpochLoss, Model, ModelKind, Pom, TrainingRecord, forward_pom};

use super::output::OutputLayer;
use crate::config::PomConfig;
use crate::error::{TrainError, ensure_failures};
use crate::gan::generate_sample;
use crate::progress::{Progress, ProgressCallback};
use crate::result::{TrainingResult, ValidationFold};

struct PomTrainer<'a> {
    config: &'a PomConfig,
    hidden_layers: Network,
    optimizer: ModuleOptimizer,
    output_layer: OutputLayer,
}

/// Returns the input of the output layer.
fn compute_hidden(hidden_layers: &Network, batch: &[&BitRow]) -> Tensor<2> {
    let changes: Vec<_> = batch.iter().map(|row| row.files.as_slice()).collect();
    hidden_layers.activation.apply(forward_pom(hidden_layers, &changes))
}

impl<'a> PomTrainer<'a> {
    fn new(config: &'a PomConfig, layers: &[Layer]) -> Self {
        let (output_layer, hidden_layers) = layers.split_last().expect("POM has layers");
        let device = Device::flex().autodiff();
        Self {
            config,
            hidden_layers: Network::new(hidden_layers, config.architecture.activation, &device),
            optimizer: AdamConfig::new().init(),
            output_layer: OutputLayer::new(output_layer),
        }
    }

    /// Returns the mean training loss.
    fn run_epoch(&mut self, rows: &[&BitRow]) -> f32 {
        let (rate, mut loss_sum) = (self.config.learning_rate, 0.0);
        for batch in rows.chunks(self.config.batch_size) {
            let hidden = compute_hidden(&self.hidden_layers, batch);
            let (loss, gradient) =
                self.output_layer.apply_step(&hidden.clone().inner(), batch, rate);
            let gradients = (hidden * gradient.autodiff()).sum().backward();
            let gradients = GradientsParams::from_grads(gradients, &self.hidden_layers);
            self.hidden_layers = self.optimizer.step(rate, self.hidden_layers.clone(), gradients);
            loss_sum += loss;
        }
        loss_sum / rows.len() as f32
    }

    fn compute_mean_loss(&mut self, rows: &[&BitRow]) -> Option<f32> {
        let hidden_layers = self.hidden_layers.valid();
        let loss_sum: f32 = rows
            .chunks(self.config.batch_size)
            .map(|batch| {
                self.output_layer.compute_loss(&compute_hidden(&hidden_layers, batch), batch)
            })
            .sum();
        (!rows.is_empty()).then(|| loss_sum / rows.len() as f32)
    }

    fn to_layers(&self) -> Vec<Layer> {
        [self.hidden_layers.to_layers(), vec![self.output_layer.to_layer()]].concat()
    }
}

struct FittedPom {
    /// The weights after the epoch with the lowest validation loss.
    layers: Vec<Layer>,
    best_epoch: usize,
    epochs: Vec<EpochLoss>,
}

fn fit_layers(
    data: &BitVectors,
    synthetic: &[BitRow],
    held_out: &[BitRow],
    config: &PomConfig,
    seed: u64,
    on_progress: ProgressCallback,
) -> FittedPom {
    let mut rows: Vec<_> = data.rows.iter().chain(synthetic).collect();
    let held_out: Vec<_> = held_out.iter().collect();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let widths = &config.architecture.hidden_widths;
    let mut layers =
        create_random_layers(data.files.len().max(1), widths, data.tests.len(), &mut rng);
    let mut trainer = PomTrainer::new(config, &layers);
    let (mut epochs, mut best_epoch, mut best_loss) = (Vec::new(), 0, f32::INFINITY);
    while epochs.len() < config.max_epoch_count.min(best_epoch + config.early_stopping_epochs) {
        rows.shuffle(&mut rng);
        let training = trainer.run_epoch(&rows);
        let epoch = EpochLoss { training, validation: trainer.compute_mean_loss(&held_out) };
        epochs.push(epoch);
        on_progress(Progress::from_epoch(epoch, epochs.len(), config.max_epoch_count));
        let loss = epoch.validation.unwrap_or(epoch.training);
        if loss < best_loss {
            (best_epoch, best_loss, layers) = (epochs.len(), loss, trainer.to_layers());
        }
    }
    FittedPom { layers, best_epoch, epochs }
}

/// Trains POM on `builds`, and keeps the weights that did best on the newest failing ones.
pub(crate) fn train_pom(
    test_ids: &TestIdInterner,
    builds: &[Build],
    config: &PomConfig,
    seed: u64,
    on_progress: ProgressCallback,
) -> Result<TrainingResult, TrainError> {
    ensure_failures(builds)?;
    let mut data = BitVectors::new(test_ids, builds);
    let fitted_count = match data.rows.len() {
        count if count < config.min_builds_for_validation => count,
        count => ((count as f64 * (1.0 - config.validation_share)) as usize).max(1),
    };
    let held_out = data.rows.split_off(fitted_count);
    let synthetic_sample = (config.augmentation.as_ref())
        .map(|options| generate_sample(data.clone(), options, seed, on_progress))
        .transpose()?;
    let synthetic = synthetic_sample.as_ref().map_or(&[][..], |sample| &sample.generated);
    let FittedPom { layers, best_epoch, epochs } =
        fit_layers(&data, synthetic, &held_out, config, seed, on_progress);

    let augmentation = match synthetic.len() {
        0 => String::new(),
        count => format!(" and {count} synthetic ones"),
    };
    let summary = format!(
        "POM fitted on {fitted_count} failing builds{augmentation}; epoch {best_epoch} of {} was best",
        epochs.len()
    );
    let activation = config.architecture.activation;
    let model = Model {
        kind: ModelKind::Pom(Pom { files: data.files, tests: data.tests, layers, activation }),
        training: TrainingRecord {
            summary,
            build_count: builds.len(),
            seed,
            epochs,
            ..TrainingRecord::default()
        },
    };
    let mut failing = (0..builds.len()).filter(|&index| builds[index].failures().next().is_some());
    let last_fitted = failing.nth(fitted_count - 1).expect("each row is a failing build");
    let fold = ValidationFold { model: model.clone(), held_out: last_fitted + 1..builds.len() };
    Ok(TrainingResult { model, validation_folds: vec![fold], synthetic_sample })
}

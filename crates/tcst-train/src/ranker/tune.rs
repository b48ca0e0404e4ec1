//! Fits the ranker to one project.
//!
//! There are two validation folds: the first is fitted on half of the builds and holds out the third
//! quarter, and the second is fitted on three quarters and holds out the last. A prior is fine-tuned on
//! the whole history only if that lowered the held-out loss. The folds also give the calibration.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rayon::prelude::*;
use tcst_core::{Build, TestIdInterner};
use tcst_eval::find_split_index;
use tcst_model::network::{Layer, Network};
use tcst_model::ranker::{LOG_ODDS_OUTPUT, RankerOutput, compute_outputs};
use tcst_model::{EpochLoss, Model, ModelKind, Ranker, TrainingRecord};

use super::calibrate::{CalibrationSample, fit_calibration};
use super::examples::{TrainingExample, build_examples};
use super::fit::{ProjectExamples, TrainingLoop};
use super::loss::{LossAndGradient, compute_loss};
use super::prior::create_random_ranker;
use crate::config::{FitConfig, InitialWeights, RankerConfig};
use crate::error::{TrainError, ensure_failures};
use crate::progress::{Progress, ProgressCallback};
use crate::result::{TrainingResult, ValidationFold};

/// Only this many of the newest builds become examples. Older ones still update the features.
const MAX_BUILDS: usize = 2_000;
/// With fewer failing builds in either half, an improvement cannot be distinguished from noise.
const MIN_FAILING_BUILDS: usize = 5;
/// The weights are interpolated this far from the prior to the fitted ones, which beats either end.
const FINE_TUNED_SHARE: f32 = 0.7;
const FOLD_COUNT: usize = 2;
/// The shares of the builds at which the folds' held-out ranges start and end.
const FOLD_BOUNDARIES: [f64; FOLD_COUNT + 1] = [0.5, 0.75, 1.0];

/// Loads the prior that `initial_weights` names, or else the built-in one.
pub(crate) fn load_prior(initial_weights: &InitialWeights) -> Result<Ranker, TrainError> {
    let prior = match initial_weights {
        InitialWeights::PriorFile(path) => Model::load(path)?,
        _ => Model::load_prior(),
    };
    match prior.kind {
        ModelKind::Ranker(ranker) => Ok(ranker),
        ModelKind::Pom(_) => Err(TrainError::PriorIsPom),
    }
}

fn forward_example(network: &Network, example: &TrainingExample) -> Vec<RankerOutput> {
    compute_outputs(network, example.rows.len(), |row| example.features[row])
}

/// Sums `get_loss` over the scorable `examples`.
fn sum_loss(
    ranker: &Ranker,
    examples: &[TrainingExample],
    get_loss: fn(&LossAndGradient) -> f32,
) -> f32 {
    let network = ranker.to_network();
    // Collected first, because a parallel sum of floats depends on the scheduling.
    let losses: Vec<_> = (examples.par_iter().filter(|example| example.is_scorable))
        .map(|example| get_loss(&compute_loss(example, &forward_example(&network, example))))
        .collect();
    losses.iter().sum()
}

fn collect_calibration_samples(
    ranker: &Ranker,
    examples: &[TrainingExample],
) -> Vec<CalibrationSample> {
    let network = ranker.to_network();
    let samples = examples.par_iter().flat_map_iter(|example| {
        let rows = example.rows.iter().zip(forward_example(&network, example));
        rows.map(|(row, output)| CalibrationSample {
            log_odds: output[LOG_ODDS_OUTPUT].into(),
            is_failure: row.is_failure,
            weight: row.weight.into(),
        })
    });
    samples.collect()
}

fn count_scorable(examples: &[TrainingExample]) -> usize {
    examples.iter().filter(|example| example.is_scorable).count()
}

/// A history's examples, with the indices of the [`FOLD_BOUNDARIES`] among them.
struct FoldedExamples {
    examples: Vec<TrainingExample>,
    boundaries: [usize; FOLD_COUNT + 1],
}

impl FoldedExamples {
    fn get_fitted(&self, fold: usize) -> &[TrainingExample] {
        &self.examples[..self.boundaries[fold]]
    }

    fn get_held_out(&self, fold: usize) -> &[TrainingExample] {
        &self.examples[self.boundaries[fold]..self.boundaries[fold + 1]]
    }

    /// Returns the number of scorable examples in the older half and in the newer half.
    fn count_scorable_by_half(&self) -> (usize, usize) {
        let (older, newer) = self.examples.split_at(self.boundaries[0]);
        (count_scorable(older), count_scorable(newer))
    }

    /// Returns the mean ranking loss of each fold's ranker on that fold's held-out examples.
    fn compute_held_out_loss(&self, rankers: [&Ranker; FOLD_COUNT]) -> f32 {
        let losses = (0..FOLD_COUNT)
            .map(|fold| sum_loss(rankers[fold], self.get_held_out(fold), |loss| loss.ranking_loss));
        losses.sum::<f32>() / self.count_scorable_by_half().1 as f32
    }
}

/// The weights that training chose.
struct Selection {
    ranker: Ranker,
    fold_rankers: [Ranker; FOLD_COUNT],
    epochs: Vec<EpochLoss>,
    summary: String,
}

impl Selection {
    fn keep_prior(prior: &Ranker, epochs: Vec<EpochLoss>, summary: String) -> Self {
        Self {
            ranker: prior.clone(),
            fold_rankers: [prior.clone(), prior.clone()],
            epochs,
            summary,
        }
    }
}

struct Fitter<'a> {
    initial: &'a Ranker,
    /// Whether `initial` is a prior, and not random.
    is_fine_tuning: bool,
    config: &'a FitConfig,
    rng: Xoshiro256PlusPlus,
    completed_epochs: usize,
    on_progress: ProgressCallback<'a>,
}

/// Returns `initial` with the `fitted` layers, interpolated if `initial` is a prior.
fn apply_layers(initial: &Ranker, fitted: &[Layer], is_fine_tuning: bool) -> Ranker {
    let share = if is_fine_tuning { FINE_TUNED_SHARE } else { 1.0 };
    let interpolate = |from: &[f32], to: &[f32]| {
        from.iter().zip(to).map(|(from, to)| from + share * (to - from)).collect()
    };
    let layers = initial.layers.iter().zip(fitted).map(|(from, to)| Layer {
        weight: interpolate(&from.weight, &to.weight),
        bias: interpolate(&from.bias, &to.bias),
    });
    Ranker { layers: layers.collect(), ..*initial }
}

impl Fitter<'_> {
    /// Fits on `examples`, and reports each epoch's loss on `held_out`.
    fn fit_ranker(
        &mut self,
        examples: &[TrainingExample],
        held_out: &[TrainingExample],
    ) -> (Ranker, Vec<EpochLoss>) {
        let (initial, is_fine_tuning) = (self.initial, self.is_fine_tuning);
        let Layer { weight, bias } = &initial.layers[0];
        // A feature that the prior excludes has only zero weights, and stays excluded.
        let enabled_features = std::array::from_fn(|feature| {
            weight[feature * bias.len()..][..bias.len()].iter().any(|weight| *weight != 0.0)
        });
        let projects = [ProjectExamples::new(examples)];
        let training_loop =
            TrainingLoop { projects: &projects, config: self.config, enabled_features };
        let (held_out_count, mut epochs) = (count_scorable(held_out), Vec::new());
        let layers = training_loop.fit_layers(initial, &mut self.rng, |layers, training| {
            let validation = (held_out_count > 0).then(|| {
                let ranker = apply_layers(initial, layers, is_fine_tuning);
                sum_loss(&ranker, held_out, LossAndGradient::total) / held_out_count as f32
            });
            let epoch = EpochLoss { training, validation };
            epochs.push(epoch);
            self.completed_epochs += 1;
            let total = (FOLD_COUNT + 1) * self.config.epoch_count;
            (self.on_progress)(Progress::from_epoch(epoch, self.completed_epochs, total));
        });
        (apply_layers(initial, &layers, is_fine_tuning), epochs)
    }

    fn select_weights(mut self, data: &FoldedExamples) -> Selection {
        let (first, _) = self.fit_ranker(data.get_fitted(0), &[]);
        let (second, epochs) = self.fit_ranker(data.get_fitted(1), data.get_held_out(1));
        let initial_loss = data.compute_held_out_loss([self.initial; FOLD_COUNT]);
        let fitted_loss = data.compute_held_out_loss([&first, &second]);
        let has_improved = fitted_loss < initial_loss;
        let action = match (self.is_fine_tuning, has_improved) {
            (false, _) => "fitted from random weights",
            (true, true) => "fine-tuned the prior",
            (true, false) => "kept the prior",
        };
        let (_, held_out_count) = data.count_scorable_by_half();
        let summary = format!(
            "{action}: on the newest {held_out_count} failing builds, its loss is {initial_loss:.2}, and {fitted_loss:.2} after tuning on older ones"
        );
        if self.is_fine_tuning && !has_improved {
            return Selection::keep_prior(self.initial, epochs, summary);
        }
        let (ranker, _) = self.fit_ranker(&data.examples, &[]);
        Selection { ranker, fold_rankers: [first, second], epochs, summary }
    }
}

fn select_weights(
    data: &FoldedExamples,
    config: &RankerConfig,
    mut rng: Xoshiro256PlusPlus,
    on_progress: ProgressCallback,
) -> Result<Selection, TrainError> {
    let initial = match &config.initial_weights {
        InitialWeights::Random(architecture) => create_random_ranker(architecture, &mut rng),
        initial_weights => load_prior(initial_weights)?,
    };
    let is_fine_tuning = !matches!(config.initial_weights, InitialWeights::Random(_));
    let (older, newer) = data.count_scorable_by_half();
    let summary = match &config.fit {
        Some(config) if older.min(newer) >= MIN_FAILING_BUILDS => {
            let fitter = Fitter {
                initial: &initial,
                is_fine_tuning,
                config,
                rng,
                completed_epochs: 0,
                on_progress,
            };
            return Ok(fitter.select_weights(data));
        }
        Some(_) if config.requires_fitting => {
            return Err(TrainError::TooFewFailingBuilds {
                required: MIN_FAILING_BUILDS,
                older,
                newer,
            });
        }
        Some(_) => format!(
            "kept the prior: fine-tuning takes {MIN_FAILING_BUILDS} failing builds in each half of the history, and there are {older} and {newer}"
        ),
        None => "kept the prior, as asked".to_owned(),
    };
    Ok(Selection::keep_prior(&initial, Vec::new(), summary))
}

/// Chooses the ranker's weights for `builds`, and calibrates them.
pub(crate) fn train_ranker(
    test_ids: &TestIdInterner,
    builds: &[Build],
    config: &RankerConfig,
    seed: u64,
    on_progress: ProgressCallback,
) -> Result<TrainingResult, TrainError> {
    ensure_failures(builds)?;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let start = builds.len().saturating_sub(MAX_BUILDS);
    let examples = build_examples(test_ids, builds, start, &mut rng);
    let build_boundaries =
        FOLD_BOUNDARIES.map(|share| start + find_split_index(&builds[start..], share));
    let boundaries = build_boundaries
        .map(|index| examples.partition_point(|example| example.build_index < index));
    let data = FoldedExamples { examples, boundaries };
    let Selection { ranker, fold_rankers, epochs, summary } =
        select_weights(&data, config, rng, on_progress)?;

    let samples: Vec<_> = (0..FOLD_COUNT)
        .flat_map(|fold| collect_calibration_samples(&fold_rankers[fold], data.get_held_out(fold)))
        .collect();
    let calibration = fit_calibration(&samples);
    let to_model = |ranker, training| Model {
        kind: ModelKind::Ranker(Ranker { calibration, ..ranker }),
        training,
    };
    let validation_folds = fold_rankers.into_iter().zip(build_boundaries.array_windows()).map(
        |(ranker, &[start, end])| ValidationFold {
            model: to_model(ranker, TrainingRecord::default()),
            held_out: start..end,
        },
    );
    let training = TrainingRecord {
        summary,
        build_count: builds.len(),
        seed,
        epochs,
        ..TrainingRecord::default()
    };
    Ok(TrainingResult {
        model: to_model(ranker, training),
        validation_folds: validation_folds.collect(),
        synthetic_sample: None,
    })
}

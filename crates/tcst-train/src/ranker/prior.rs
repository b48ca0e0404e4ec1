//! The prior: a ranker that is fitted on many projects at once.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt, SeedableRng};
use tcst_core::{Build, History, TestResult};
use tcst_features::{FEATURE_COUNT, FEATURE_GROUPS};
use tcst_model::network::create_random_layers;
use tcst_model::ranker::{FIRST_GATE_OUTPUT, OUTPUT_COUNT};
use tcst_model::{Calibration, EpochLoss, Model, ModelKind, Ranker, TrainingRecord};

use super::examples::{TrainingExample, build_examples};
use super::fit::{ProjectExamples, TrainingLoop};
use crate::config::{Architecture, PretrainingConfig};
use crate::error::{TrainError, ensure_failures};
use crate::progress::{Progress, ProgressCallback};

/// The number of perturbed copies of each history.
const PERTURBATION_COUNT: usize = 3;
const DISCOUNTS_ABLATION: &str = "discounts";
const PERTURBATIONS_ABLATION: &str = "variations";

/// Returns the parts that a prior can exclude, to measure their contribution.
pub fn list_ablations() -> impl Iterator<Item = &'static str> {
    FEATURE_GROUPS
        .iter()
        .map(|group| group.name)
        .chain([DISCOUNTS_ABLATION, PERTURBATIONS_ABLATION])
}

/// Returns a copy of `history` that may be shorter, or lack half of the tests, durations or changes.
fn perturb_history(History { test_ids, builds }: &History, rng: &mut impl Rng) -> Vec<Build> {
    let start = if rng.random_bool(0.5) { rng.random_range(0..=builds.len() / 2) } else { 0 };
    let test_share = if rng.random_bool(0.7) { 0.5 } else { 1.0 };
    let is_retained: Vec<_> = test_ids.indices().map(|_| rng.random_bool(test_share)).collect();
    let (has_durations, has_changes) = (rng.random_bool(0.9), rng.random_bool(0.9));
    let perturb_result = |result: &TestResult| {
        TestResult::new(result.test, result.outcome(), result.seconds().filter(|_| has_durations))
    };
    let perturb_build = |build: &Build| Build {
        info: build.info.clone(),
        is_partial: build.is_partial,
        change: build.change.clone().filter(|_| has_changes),
        results: (build.results.iter())
            .filter(|result| is_retained[result.test.index()])
            .map(perturb_result)
            .collect(),
    };
    builds[start..].iter().map(perturb_build).collect()
}

fn build_perturbed_examples(
    history: &History,
    perturbation_count: usize,
    rng: &mut impl Rng,
) -> Vec<TrainingExample> {
    let History { test_ids, builds } = history;
    let mut examples = build_examples(test_ids, builds, 0, rng);
    for _ in 0..perturbation_count {
        examples.extend(build_examples(test_ids, &perturb_history(history, rng), 0, rng));
        // A build without a history trains the cold start, when only names are known.
        for build in builds.sample(rng, builds.len() / 20).collect::<Vec<_>>() {
            examples.extend(build_examples(test_ids, std::slice::from_ref(build), 0, rng));
        }
    }
    examples
}

pub(super) fn create_random_ranker(architecture: &Architecture, rng: &mut impl Rng) -> Ranker {
    Ranker {
        layers: create_random_layers(FEATURE_COUNT, &architecture.hidden_widths, OUTPUT_COUNT, rng),
        activation: architecture.activation,
        calibration: Calibration::default(),
    }
}

pub(crate) fn pretrain_ranker(
    histories: &[History],
    config: &PretrainingConfig,
    seed: u64,
    on_progress: ProgressCallback,
) -> Result<Model, TrainError> {
    histories.iter().try_for_each(|history| ensure_failures(&history.builds))?;
    let is_enabled = |part: &str| !config.ablations.iter().any(|ablation| ablation == part);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let perturbation_count =
        if is_enabled(PERTURBATIONS_ABLATION) { PERTURBATION_COUNT } else { 0 };
    let examples: Vec<_> = (histories.iter())
        .map(|history| build_perturbed_examples(history, perturbation_count, &mut rng))
        .collect();
    let projects: Vec<_> = examples.iter().map(|examples| ProjectExamples::new(examples)).collect();

    let enabled_features: Vec<_> = (FEATURE_GROUPS.iter())
        .flat_map(|group| vec![is_enabled(group.name); group.features.len()])
        .collect();
    let mut ranker = create_random_ranker(&config.architecture, &mut rng);
    // A disabled feature's weights get no gradient, so they stay at zero.
    let width = ranker.layers[0].bias.len();
    for (weights, is_enabled) in ranker.layers[0].weight.chunks_mut(width).zip(&enabled_features) {
        if !is_enabled {
            weights.fill(0.0);
        }
    }
    // With this bias, a gate and its derivative are both zero.
    if !is_enabled(DISCOUNTS_ABLATION) {
        let output_layer = ranker.layers.last_mut().expect("the ranker has layers");
        output_layer.bias[FIRST_GATE_OUTPUT..].fill(-1e4);
    }

    let enabled_features = enabled_features.try_into().expect("the groups cover every feature");
    let training_loop = TrainingLoop { projects: &projects, config: &config.fit, enabled_features };
    let mut epochs = Vec::new();
    ranker.layers = training_loop.fit_layers(&ranker, &mut rng, |_, training| {
        let epoch = EpochLoss { training, validation: None };
        epochs.push(epoch);
        on_progress(Progress::from_epoch(epoch, epochs.len(), config.fit.epoch_count));
    });
    let build_count = histories.iter().map(|history| history.builds.len()).sum();
    let summary =
        format!("a prior fitted on {build_count} builds of {} histories", histories.len());
    let training =
        TrainingRecord { summary, build_count, seed, epochs, ..TrainingRecord::default() };
    Ok(Model { kind: ModelKind::Ranker(ranker), training })
}

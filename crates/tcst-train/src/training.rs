//! Trains a model of either kind, and records its provenance.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::json;
use tcst_core::{Build, History, SuiteKey, TestIdInterner};
use tcst_eval::{Evaluation, Method};
use tcst_model::{Model, ModelKind, Provenance};

use crate::config::{PretrainingConfig, TrainingConfig};
use crate::error::TrainError;
use crate::pom::train_pom;
use crate::progress::ProgressCallback;
use crate::ranker::{pretrain_ranker, train_ranker};
use crate::result::{TrainingResult, ValidationFold};

/// Returns microseconds since the Unix epoch. `SOURCE_DATE_EPOCH` makes a model file reproducible.
fn get_training_time() -> i64 {
    let fixed_seconds = std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|text| text.parse().ok());
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    fixed_seconds.map_or_else(now, Duration::from_secs).as_micros() as i64
}

fn ensure_finite(model: &Model) -> Result<(), TrainError> {
    let layers = match &model.kind {
        ModelKind::Ranker(ranker) => &ranker.layers,
        ModelKind::Pom(pom) => &pom.layers,
    };
    let epochs = model.training.epochs.iter();
    let mut losses = epochs.flat_map(|epoch| [Some(epoch.training), epoch.validation]).flatten();
    if layers.iter().all(|layer| layer.is_finite()) && losses.all(f32::is_finite) {
        Ok(())
    } else {
        Err(TrainError::Diverged { option: "--learning-rate" })
    }
}

/// Trains on `builds`, without the replay that fills in the model's `needed_budgets`.
pub(crate) fn fit_model(
    test_ids: &TestIdInterner,
    builds: &[Build],
    config: &TrainingConfig,
    seed: u64,
    on_progress: ProgressCallback,
) -> Result<TrainingResult, TrainError> {
    let mut result = match config {
        TrainingConfig::Ranker(config) => {
            train_ranker(test_ids, builds, config, seed, on_progress)?
        }
        TrainingConfig::Pom(config) => train_pom(test_ids, builds, config, seed, on_progress)?,
    };
    ensure_finite(&result.model)?;
    let mut settings = json!(config);
    if let Some(sample) = &result.synthetic_sample {
        settings["gan"] = sample.settings.clone();
    }
    result.model.training.provenance =
        Some(Provenance::new(get_training_time(), settings, &[builds]));
    Ok(result)
}

/// Replays `folds` on `history`, and returns the budget that each held-out failing build needed.
pub(crate) fn measure_needed_budgets(
    history: &History,
    folds: &[ValidationFold],
) -> Vec<(SuiteKey, Vec<f64>)> {
    let mut budgets_by_suite = BTreeMap::<_, Vec<_>>::new();
    for ValidationFold { model, held_out } in folds {
        let methods = vec![Method::from_models(model.name(), std::slice::from_ref(model))];
        let evaluation =
            Evaluation::from_replay(history, held_out.clone(), methods, &[], &mut |_| {});
        for build in evaluation.builds {
            budgets_by_suite.entry(build.info.suite_key).or_default().push(build.needed_budget);
        }
    }
    budgets_by_suite.into_iter().collect()
}

/// Trains a model on all of `history`.
pub fn train_model(
    history: &History,
    config: &TrainingConfig,
    seed: u64,
    on_progress: ProgressCallback,
) -> Result<TrainingResult, TrainError> {
    let mut result = fit_model(&history.test_ids, &history.builds, config, seed, on_progress)?;
    result.model.training.needed_budgets =
        measure_needed_budgets(history, &result.validation_folds);
    Ok(result)
}

/// Trains a prior on the `histories` of many projects.
pub fn pretrain_model(
    histories: &[History],
    config: &PretrainingConfig,
    seed: u64,
    on_progress: ProgressCallback,
) -> Result<Model, TrainError> {
    let mut model = pretrain_ranker(histories, config, seed, on_progress)?;
    ensure_finite(&model)?;
    let builds: Vec<_> = histories.iter().map(|history| history.builds.as_slice()).collect();
    model.training.provenance = Some(Provenance::new(get_training_time(), json!(config), &builds));
    Ok(model)
}

//! Retraining the shared model in an ordinary job.

use std::error::Error;

use tcst_core::History;
use tcst_model::{Model, ModelKind};
use tcst_store::remote::Session;
use tcst_store::{BuildEntry, RecordOrder, StoreError};
use tcst_train::{TrainError, TrainingConfig, train_model};

use crate::project::{MODEL_FILE, Project};
use crate::sync::files::find_shared_model;
use crate::text::format_count;

/// Retraining is due after new builds that make up a tenth of the history, within these bounds.
const MIN_NEW_BUILDS: usize = 10;
const MAX_NEW_BUILDS: usize = 100;
/// Bounds the time and memory of training on an agent that keeps a long history.
const MAX_TRAINING_RESULTS: usize = 5_000_000;
const MIN_TRAINING_BUILDS: usize = 200;

/// Trains and saves a ranker if enough builds are newer than the remote's model.
pub(crate) fn retrain_if_due(project: &Project, session: &Session) {
    // A model that the user chose or has just trained is not replaced.
    if project.is_model_explicit || session.is_file_modified(MODEL_FILE) {
        return;
    }
    let model_order = find_shared_model(session).map(|version| version.order);
    if let Err(error) = retrain_after(project, model_order) {
        log::warn!("cannot retrain the model: {error}");
    }
}

fn retrain_after(
    project: &Project,
    model_order: Option<RecordOrder>,
) -> Result<(), Box<dyn Error>> {
    let snapshot = project.store.read_snapshot()?;
    let builds = snapshot.list_builds();
    if !is_retraining_due(&builds, model_order) {
        return Ok(());
    }
    let model = Model::load_if_present(&project.model_path)?;
    if model.is_some_and(|model| !matches!(model.kind, ModelKind::Ranker(_))) {
        return Ok(());
    }
    let mut history = History::default();
    snapshot.for_each_build(
        select_training_builds(&builds),
        &mut history.test_ids,
        |_, build| {
            history.builds.push(build);
            Ok::<_, StoreError>(())
        },
    )?;
    match train_model(&history, &TrainingConfig::default(), 0, &mut |_| {}) {
        Err(TrainError::NoBuilds | TrainError::NoFailures) => {}
        result => {
            result?.model.save(&project.model_path)?;
            log::info!("retrained the model on {}", format_count(history.builds.len(), "build"));
        }
    }
    Ok(())
}

fn is_retraining_due(builds: &[BuildEntry], model_order: Option<RecordOrder>) -> bool {
    let new_count = builds.iter().filter(|build| Some(build.order()) >= model_order).count();
    new_count >= (builds.len() / 10).clamp(MIN_NEW_BUILDS, MAX_NEW_BUILDS)
        && builds.iter().flat_map(BuildEntry::headers).any(|header| header.failure_count > 0)
}

fn select_training_builds<'a>(builds: &'a [BuildEntry<'a>]) -> &'a [BuildEntry<'a>] {
    let mut result_count = 0;
    let is_within_limit = |build: &&BuildEntry| {
        result_count += build.headers().map(|header| header.result_count).sum::<usize>();
        result_count <= MAX_TRAINING_RESULTS
    };
    let build_count = builds.iter().rev().take_while(is_within_limit).count();
    &builds[builds.len().saturating_sub(build_count.max(MIN_TRAINING_BUILDS))..]
}

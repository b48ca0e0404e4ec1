//! Trains several models with several seeds on the older builds, and replays the newer ones.

use std::ops::Range;
use std::path::{Path, PathBuf};

use tcst_core::{History, TestIdInterner};
use tcst_eval::{
    BASELINE_NAMES, Evaluation, Method, ReplayedBuild, find_split_index, has_durations,
};
use tcst_model::{Model, ModelKind, TrainingRecord};
use tcst_predict::Budget;

use crate::config::TrainingConfig;
use crate::error::{TrainError, reject_options};
use crate::gan::{GanOptions, SyntheticSample};
use crate::options::TrainingOptions;
use crate::progress::{Progress, ProgressCallback, Stage};
use crate::ranker::load_prior;
use crate::synthetic;
use crate::training::{fit_model, measure_needed_budgets};

/// One model of an experiment, as the user specified it.
#[derive(Clone, Debug, Default)]
pub struct ModelOptions {
    /// Its name in the output. The default is its method's.
    pub name: Option<String>,
    /// A model file to evaluate, instead of training.
    pub saved_path: Option<PathBuf>,
    /// How to train it.
    pub training: TrainingOptions,
}

/// The settings of an experiment.
#[derive(Clone, Debug)]
pub struct ExperimentOptions {
    /// At least one. The first is the primary model, which the others are compared with.
    pub models: Vec<ModelOptions>,
    /// `--seed`.
    pub first_seed: Option<u64>,
    /// `--seeds`.
    pub seed_count: Option<usize>,
    /// The share of the builds that precedes the replay.
    pub training_share: f64,
    /// The budgets at which selections are measured.
    pub budgets: Vec<Budget>,
    /// Replace the history by builds from the primary model's generator settings.
    pub use_synthetic_builds: bool,
    /// Allow a saved model to be scored on its training builds.
    pub allow_in_sample: bool,
}

enum ModelSource {
    Trained(Box<TrainingConfig>),
    Saved(PathBuf, Box<Model>),
}

/// Validated [`ExperimentOptions`], with the saved models loaded.
pub struct Experiment {
    options: ExperimentOptions,
    sources: Vec<(String, ModelSource)>,
    generator: Option<GanOptions>,
    seeds: Vec<u64>,
}

/// One model of a finished experiment.
pub struct EvaluatedModel {
    /// Unique among the experiment's methods.
    pub name: String,
    /// The file that it was loaded from, if it was not trained.
    pub saved_path: Option<PathBuf>,
    /// One per seed, or only the saved model.
    pub instances: Vec<Model>,
}

/// A finished experiment.
pub struct ExperimentResult {
    /// The builds that were trained on and replayed.
    pub history: History,
    /// Whether those were generated.
    pub is_synthetic: bool,
    /// Whether a saved model may have been trained on replayed builds.
    pub is_in_sample: bool,
    /// The indices of the replayed builds.
    pub replayed: Range<usize>,
    /// The seeds of each trained model. Empty if no model was trained.
    pub seeds: Vec<u64>,
    /// The primary model is first.
    pub models: Vec<EvaluatedModel>,
    /// The output of the first generator that was trained, if any was.
    pub synthetic_sample: Option<SyntheticSample>,
    /// The replay of the models and the baselines.
    pub evaluation: Evaluation,
}

impl ExperimentResult {
    /// The primary model with the first seed.
    pub fn primary_model(&self) -> &Model {
        &self.models[0].instances[0]
    }
}

fn resolve_source(options: &ModelOptions) -> Result<(String, ModelSource), TrainError> {
    let (method_name, source) = match &options.saved_path {
        Some(path) => {
            options.training.reject_all("a saved model is not trained")?;
            let model = Model::load(path)?;
            (model.name(), ModelSource::Saved(path.clone(), Box::new(model)))
        }
        None => {
            let config = options.training.resolve()?;
            (config.method_name(), ModelSource::Trained(Box::new(config)))
        }
    };
    Ok((options.name.clone().unwrap_or_else(|| method_name.to_owned()), source))
}

fn make_names_unique(sources: &mut [(String, ModelSource)]) {
    let mut used_names = BASELINE_NAMES.map(str::to_owned).to_vec();
    for (name, _) in sources {
        let base_name = name.clone();
        let mut suffix = 1;
        while used_names.contains(name) {
            suffix += 1;
            *name = format!("{base_name} ({suffix})");
        }
        used_names.push(name.clone());
    }
}

/// Returns the index after the last build of `history` that the saved `model` was trained on.
fn count_seen_builds(path: &Path, model: &Model, history: &History) -> Result<usize, TrainError> {
    let provenance = (model.training.provenance.as_ref())
        .ok_or_else(|| TrainError::UnknownTrainingBuilds { path: path.to_owned() })?;
    Ok(provenance.count_seen_builds(history.builds.iter().map(|build| &build.info)))
}

impl Experiment {
    /// Validates `options`. One that would have no effect is an error.
    pub fn new(mut options: ExperimentOptions) -> Result<Self, TrainError> {
        let primary = &mut options.models[0].training;
        let generator = options.use_synthetic_builds.then(|| primary.gan.clone());
        if let Some(generator) = &generator {
            generator.validate()?;
            if !primary.augment {
                primary.gan = GanOptions::default();
            }
        }
        let mut sources =
            options.models.iter().map(resolve_source).collect::<Result<Vec<_>, _>>()?;
        make_names_unique(&mut sources);

        let saved_count = options.models.iter().filter(|model| model.saved_path.is_some()).count();
        if saved_count == 0 {
            reject_options([("--in-sample", options.allow_in_sample)], "no model is a saved one")?;
        }
        let trains_model = saved_count < sources.len();
        if !trains_model {
            let uses = [
                ("--seeds", options.seed_count.is_some()),
                ("--seed", options.first_seed.is_some() && generator.is_none()),
            ];
            reject_options(uses, "a saved model is not trained")?;
        }
        let seeds = (0..options.seed_count.unwrap_or(1) as u64)
            .map(|offset| options.first_seed.unwrap_or(0).wrapping_add(offset))
            .filter(|_| trains_model)
            .collect();
        Ok(Self { options, sources, generator, seeds })
    }

    /// Returns the index of the first replayed build, and whether a saved model may have seen later ones.
    fn find_replay_start(&self, history: &History) -> Result<(usize, bool), TrainError> {
        let has_scorable_build_from =
            |start: usize| history.builds[start..].iter().any(|build| build.is_scorable());
        let mut start = find_split_index(&history.builds, self.options.training_share);
        if !has_scorable_build_from(start) {
            return Err(TrainError::NothingToScore { build_count: history.builds.len() - start });
        }
        let mut is_in_sample = false;
        for (_, source) in &self.sources {
            let ModelSource::Saved(path, model) = source else { continue };
            let seen_count = count_seen_builds(path, model, history);
            if self.options.allow_in_sample {
                is_in_sample |= !seen_count.is_ok_and(|count| count <= start);
                continue;
            }
            start = start.max(seen_count?);
            if !has_scorable_build_from(start) {
                return Err(TrainError::NoUnseenBuilds { path: path.clone() });
            }
        }
        Ok((start, is_in_sample))
    }

    /// Trains every model on the builds before `start`. Also returns the first synthetic sample.
    fn train_models(
        &self,
        history: &History,
        start: usize,
        on_progress: ProgressCallback,
    ) -> Result<(Vec<EvaluatedModel>, Option<SyntheticSample>), TrainError> {
        let (mut models, mut synthetic_sample) = (Vec::new(), None);
        for (name, source) in &self.sources {
            let (mut saved_path, mut instances) = (None, Vec::new());
            match source {
                ModelSource::Saved(path, model) => {
                    saved_path = Some(path.clone());
                    instances.push(Model::clone(model));
                }
                ModelSource::Trained(config) => {
                    for &seed in &self.seeds {
                        let is_primary = models.is_empty() && instances.is_empty();
                        let (model, sample) =
                            train_instance(history, start, config, seed, is_primary, on_progress)?;
                        instances.push(model);
                        synthetic_sample = synthetic_sample.or(sample);
                    }
                }
            }
            models.push(EvaluatedModel { name: name.clone(), saved_path, instances });
        }
        Ok((models, synthetic_sample))
    }

    /// Runs the experiment on `history`, and passes each replayed build to `on_build`.
    pub fn run(
        &self,
        mut history: History,
        on_progress: ProgressCallback,
        on_build: &mut dyn FnMut(&TestIdInterner, &ReplayedBuild),
    ) -> Result<ExperimentResult, TrainError> {
        let mut history_sample = None;
        if let Some(generator) = &self.generator {
            let seed = self.options.first_seed.unwrap_or(0);
            let (generated, sample) =
                synthetic::generate_history(&history, generator, seed, on_progress)?;
            (history, history_sample) = (generated, Some(sample));
        }
        let (start, is_in_sample) = self.find_replay_start(&history)?;
        let (replayed, budgets) = (start..history.builds.len(), &self.options.budgets);
        let has_absolute_budget = budgets.iter().any(|budget| matches!(budget, Budget::Seconds(_)));
        if has_absolute_budget && !has_durations(&history.builds[start..]) {
            return Err(TrainError::NoDurations);
        }

        let (models, training_sample) = self.train_models(&history, start, on_progress)?;
        let methods = models.iter().map(|model| Method::from_models(&model.name, &model.instances));
        let methods = methods.chain(Method::create_baselines()).collect();
        let mut completed = 0;
        let evaluation =
            Evaluation::from_replay(&history, replayed.clone(), methods, budgets, &mut |build| {
                completed += 1;
                on_progress(Progress::new(Stage::Replaying, completed, replayed.len()));
                on_build(&history.test_ids, build);
            });
        Ok(ExperimentResult {
            is_synthetic: synthetic::is_synthetic(&history),
            history,
            is_in_sample,
            replayed,
            seeds: self.seeds.clone(),
            models,
            synthetic_sample: history_sample.or(training_sample),
            evaluation,
        })
    }
}

/// Trains on the builds before `start`. Only the primary instance's budgets are reported, so only it
/// gets the extra replay that measures them.
fn train_instance(
    history: &History,
    start: usize,
    config: &TrainingConfig,
    seed: u64,
    is_primary: bool,
    on_progress: ProgressCallback,
) -> Result<(Model, Option<SyntheticSample>), TrainError> {
    match (
        fit_model(&history.test_ids, &history.builds[..start], config, seed, on_progress),
        config,
    ) {
        (Ok(mut result), _) => {
            if is_primary {
                result.model.training.needed_budgets =
                    measure_needed_budgets(history, &result.validation_folds);
            }
            Ok((result.model, result.synthetic_sample))
        }
        // With nothing to learn from, prediction would use the prior too.
        (Err(TrainError::NoBuilds | TrainError::NoFailures), TrainingConfig::Ranker(config))
            if !config.requires_fitting =>
        {
            let summary = "kept the prior: no test failed in the training builds".to_owned();
            let training = TrainingRecord { summary, ..TrainingRecord::default() };
            Ok((
                Model { kind: ModelKind::Ranker(load_prior(&config.initial_weights)?), training },
                None,
            ))
        }
        (Err(error), _) => Err(error),
    }
}

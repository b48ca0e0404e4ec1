//! The settings that a user gave, and their resolution to a configuration.
//!
//! Each field is `None` or `false` unless it was given, so that one with no effect can be rejected.

use std::path::PathBuf;

use tcst_model::Activation;

use crate::config::{
    Architecture, FitConfig, InitialWeights, PomConfig, PretrainingConfig, RankerConfig,
    TrainingConfig,
};
use crate::error::{OptionUse, TrainError, reject_options};
use crate::gan::GanOptions;

/// The model to train.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ModelMethod {
    /// The ranker.
    #[default]
    Ranker,
    /// POM.
    Pom,
}

impl ModelMethod {
    /// Every method, with its name in options.
    pub const NAMES: [(&str, Self); 2] = [("ranker", Self::Ranker), ("pom", Self::Pom)];
}

/// The settings of a network and its optimiser.
#[derive(Clone, Debug, Default)]
pub struct NetworkOptions {
    /// `--layers`.
    pub hidden_widths: Option<Vec<usize>>,
    /// `--activation`.
    pub activation: Option<Activation>,
    /// `--epochs`.
    pub epoch_count: Option<usize>,
    /// `--batch-size`.
    pub batch_size: Option<usize>,
    /// `--learning-rate`.
    pub learning_rate: Option<f64>,
    /// `--weight-decay`, for the ranker.
    pub weight_decay: Option<f64>,
    /// `--dropout`, for the ranker.
    pub dropout: Option<f64>,
}

impl NetworkOptions {
    fn list_architecture_uses(&self) -> [OptionUse; 2] {
        [("--layers", self.hidden_widths.is_some()), ("--activation", self.activation.is_some())]
    }

    fn list_regularization_uses(&self) -> [OptionUse; 2] {
        [("--weight-decay", self.weight_decay.is_some()), ("--dropout", self.dropout.is_some())]
    }

    fn list_uses(&self) -> impl Iterator<Item = OptionUse> {
        let optimizer_uses = [
            ("--epochs", self.epoch_count.is_some()),
            ("--batch-size", self.batch_size.is_some()),
            ("--learning-rate", self.learning_rate.is_some()),
        ];
        (self.list_architecture_uses().into_iter())
            .chain(optimizer_uses)
            .chain(self.list_regularization_uses())
    }

    fn resolve_architecture(&self, defaults: Architecture) -> Architecture {
        Architecture {
            hidden_widths: self.hidden_widths.clone().unwrap_or(defaults.hidden_widths),
            activation: self.activation.unwrap_or(defaults.activation),
        }
    }

    fn resolve_fit(&self, defaults: FitConfig) -> FitConfig {
        FitConfig {
            epoch_count: self.epoch_count.unwrap_or(defaults.epoch_count),
            batch_size: self.batch_size.unwrap_or(defaults.batch_size),
            learning_rate: self.learning_rate.unwrap_or(defaults.learning_rate),
            weight_decay: self.weight_decay.unwrap_or(defaults.weight_decay),
            dropout: self.dropout.unwrap_or(defaults.dropout),
            ..defaults
        }
    }

    /// Fills in the defaults of a prior that excludes `ablations`.
    pub fn resolve_pretraining(&self, ablations: Vec<String>) -> PretrainingConfig {
        PretrainingConfig {
            architecture: self.resolve_architecture(Architecture::for_ranker()),
            fit: self.resolve_fit(FitConfig::FROM_RANDOM_WEIGHTS),
            ablations,
        }
    }
}

/// The settings of one model.
#[derive(Clone, Debug, Default)]
pub struct TrainingOptions {
    /// `--method`.
    pub method: Option<ModelMethod>,
    /// The network and its optimiser.
    pub network: NetworkOptions,
    /// `--prior`, for the ranker.
    pub prior_path: Option<PathBuf>,
    /// `--no-tuning`, for the ranker.
    pub no_tuning: bool,
    /// `--early-stopping`, for POM.
    pub early_stopping_epochs: Option<usize>,
    /// `--validation`, for POM.
    pub validation_share: Option<f64>,
    /// `--augment`, for POM.
    pub augment: bool,
    /// The generator behind `augment`.
    pub gan: GanOptions,
}

impl TrainingOptions {
    fn list_prior_uses(&self) -> [OptionUse; 2] {
        [("--prior", self.prior_path.is_some()), ("--no-tuning", self.no_tuning)]
    }

    fn list_pom_uses(&self) -> [OptionUse; 3] {
        [
            ("--augment", self.augment),
            ("--early-stopping", self.early_stopping_epochs.is_some()),
            ("--validation", self.validation_share.is_some()),
        ]
    }

    /// Fails if any option was given, which has no effect because of `reason`.
    pub(crate) fn reject_all(&self, reason: &'static str) -> Result<(), TrainError> {
        let uses = [("--method", self.method.is_some())]
            .into_iter()
            .chain(self.list_prior_uses())
            .chain(self.list_pom_uses())
            .chain(self.network.list_uses())
            .chain(self.gan.list_uses());
        reject_options(uses, reason)
    }

    /// Fills in the defaults. An option that would have no effect is an error.
    pub fn resolve(&self) -> Result<TrainingConfig, TrainError> {
        let config = match self.method.unwrap_or_default() {
            ModelMethod::Ranker => TrainingConfig::Ranker(self.resolve_ranker()?),
            ModelMethod::Pom => TrainingConfig::Pom(self.resolve_pom()?),
        };
        if !self.augment {
            reject_options(self.gan.list_uses(), "WGAN-GP is not trained without --augment")?;
        }
        self.gan.validate()?;
        Ok(config)
    }

    fn resolve_ranker(&self) -> Result<RankerConfig, TrainError> {
        reject_options(self.list_pom_uses(), "it applies only to --method pom")?;
        let network = &self.network;
        if self.no_tuning {
            reject_options(network.list_uses(), "--no-tuning keeps the prior's weights")?;
        }
        if self.prior_path.is_some() {
            reject_options(
                network.list_architecture_uses(),
                "--prior determines the architecture",
            )?;
        }
        let has_architecture = network.hidden_widths.is_some() || network.activation.is_some();
        let (initial_weights, defaults) = match &self.prior_path {
            Some(path) => (InitialWeights::PriorFile(path.clone()), FitConfig::FINE_TUNING),
            None if has_architecture => (
                InitialWeights::Random(network.resolve_architecture(Architecture::for_ranker())),
                FitConfig::FROM_RANDOM_WEIGHTS,
            ),
            None => (InitialWeights::BuiltInPrior, FitConfig::FINE_TUNING),
        };
        Ok(RankerConfig {
            initial_weights,
            fit: (!self.no_tuning).then(|| network.resolve_fit(defaults)),
            requires_fitting: network.list_uses().any(|(_, is_given)| is_given),
        })
    }

    fn resolve_pom(&self) -> Result<PomConfig, TrainError> {
        let network = &self.network;
        let ranker_uses =
            self.list_prior_uses().into_iter().chain(network.list_regularization_uses());
        reject_options(ranker_uses, "it applies only to --method ranker")?;
        Ok(PomConfig {
            architecture: network.resolve_architecture(Architecture::for_pom()),
            max_epoch_count: network.epoch_count.unwrap_or(200),
            // With an explicit epoch count, stopping earlier by default could make it ineffective.
            early_stopping_epochs: self.early_stopping_epochs.or(network.epoch_count).unwrap_or(15),
            batch_size: network.batch_size.unwrap_or(32),
            learning_rate: network.learning_rate.unwrap_or(0.01),
            validation_share: self.validation_share.unwrap_or(0.2),
            min_builds_for_validation: if self.validation_share.is_some() { 2 } else { 20 },
            augmentation: self.augment.then(|| self.gan.clone()),
        })
    }
}

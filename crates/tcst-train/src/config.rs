//! Resolved hyperparameters. Their serialized form is stored in the model's provenance.

use std::path::PathBuf;

use serde::Serialize;
use tcst_model::Activation;

use crate::gan::GanOptions;

/// The hidden layers of a network.
#[derive(Clone, Debug, Serialize)]
pub struct Architecture {
    #[serde(rename = "layers")]
    pub(crate) hidden_widths: Vec<usize>,
    pub(crate) activation: Activation,
}

impl Architecture {
    pub(crate) fn for_ranker() -> Self {
        Self { hidden_widths: vec![64, 32], activation: Activation::Mish }
    }

    /// Table 3.2 of Brink and Risne.
    pub(crate) fn for_pom() -> Self {
        Self { hidden_widths: vec![10, 20, 20], activation: Activation::Mish }
    }
}

/// The hyperparameters of gradient descent on the ranker's loss.
#[derive(Clone, Debug, Serialize)]
pub struct FitConfig {
    #[serde(rename = "epochs")]
    pub(crate) epoch_count: usize,
    pub(crate) steps_per_epoch: usize,
    /// The number of failing builds per step.
    pub(crate) batch_size: usize,
    /// The peak of the schedule.
    pub(crate) learning_rate: f64,
    pub(crate) weight_decay: f64,
    pub(crate) dropout: f64,
}

impl FitConfig {
    /// Regularisation is strong because the prior has few projects, and could memorise them.
    pub(crate) const FROM_RANDOM_WEIGHTS: Self = Self {
        epoch_count: 10,
        steps_per_epoch: 70,
        batch_size: 16,
        learning_rate: 0.005,
        weight_decay: 1.0,
        dropout: 0.1,
    };
    pub(crate) const FINE_TUNING: Self =
        Self { epoch_count: 5, steps_per_epoch: 20, ..Self::FROM_RANDOM_WEIGHTS };
}

/// Where a ranker's weights start.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InitialWeights {
    BuiltInPrior,
    PriorFile(PathBuf),
    Random(Architecture),
}

#[derive(Clone, Debug, Serialize)]
pub struct RankerConfig {
    pub(crate) initial_weights: InitialWeights,
    /// `None` keeps the initial weights, and only calibrates them.
    #[serde(flatten)]
    pub(crate) fit: Option<FitConfig>,
    /// Whether too few failing builds to fit on is an error, instead of a reason to keep the prior.
    #[serde(skip)]
    pub(crate) requires_fitting: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct PomConfig {
    #[serde(flatten)]
    pub(crate) architecture: Architecture,
    #[serde(rename = "epochs")]
    pub(crate) max_epoch_count: usize,
    /// Training stops once this many epochs have not improved the validation loss.
    #[serde(rename = "early_stopping")]
    pub(crate) early_stopping_epochs: usize,
    pub(crate) batch_size: usize,
    pub(crate) learning_rate: f64,
    /// The share of the failing builds that is held out.
    pub(crate) validation_share: f64,
    /// With fewer failing builds, none is held out.
    #[serde(skip)]
    pub(crate) min_builds_for_validation: usize,
    /// Its defaults depend on the data, so the provenance takes them from the trained generator.
    #[serde(skip)]
    pub(crate) augmentation: Option<GanOptions>,
}

/// The method and hyperparameters of one model. [`crate::TrainingOptions::resolve`] creates it.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "method", rename_all = "lowercase")]
pub enum TrainingConfig {
    /// The ranker.
    Ranker(RankerConfig),
    /// POM.
    Pom(PomConfig),
}

impl Default for TrainingConfig {
    /// Fine-tunes the built-in prior.
    fn default() -> Self {
        Self::Ranker(RankerConfig {
            initial_weights: InitialWeights::BuiltInPrior,
            fit: Some(FitConfig::FINE_TUNING),
            requires_fitting: false,
        })
    }
}

impl TrainingConfig {
    /// `ranker` or `pom`.
    pub fn method_name(&self) -> &'static str {
        match self {
            Self::Ranker(_) => "ranker",
            Self::Pom(_) => "pom",
        }
    }
}

/// The hyperparameters of a prior. [`crate::NetworkOptions::resolve_pretraining`] creates it.
#[derive(Clone, Debug, Serialize)]
pub struct PretrainingConfig {
    #[serde(flatten)]
    pub(crate) architecture: Architecture,
    #[serde(flatten)]
    pub(crate) fit: FitConfig,
    /// Values of [`crate::list_ablations`].
    #[serde(rename = "without")]
    pub(crate) ablations: Vec<String>,
}

//! WGAN-GP's settings.

use serde::Serialize;
use tcst_model::Activation;

use crate::error::{OptionUse, TrainError, reject_options};

/// Above this many rows, the thesis scheme uses Table 3.1 (b) instead of (a).
const LARGE_TABLE_ROW_COUNT: usize = 3_200;

/// How builds are encoded as rows for the networks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EncodingScheme {
    /// A failing test is generated for a given change, with files and tests one-hot encoded.
    #[default]
    Categorical,
    /// Section 3.2.1 of Brink and Risne: rows of three label numbers, grouped by the first.
    Thesis,
}

impl EncodingScheme {
    /// Every scheme, with its name in options.
    pub const NAMES: [(&str, Self); 2] =
        [("categorical", Self::Categorical), ("thesis", Self::Thesis)];
}

/// The settings that a user gave. The scheme determines the defaults of the others.
#[derive(Clone, Debug, Default)]
pub struct GanOptions {
    /// `--scheme`.
    pub scheme: Option<EncodingScheme>,
    /// `--builds`. The default is twice the number of real failing builds.
    pub build_count: Option<usize>,
    /// `--gan-layers`.
    pub generator_widths: Option<Vec<usize>>,
    /// `--gan-activation`.
    pub generator_activation: Option<Activation>,
    /// `--gan-learning-rate`.
    pub generator_learning_rate: Option<f64>,
    /// `--critic-layers`.
    pub critic_widths: Option<Vec<usize>>,
    /// `--critic-activation`.
    pub critic_activation: Option<Activation>,
    /// `--critic-learning-rate`.
    pub critic_learning_rate: Option<f64>,
    /// `--gan-epochs`.
    pub epoch_count: Option<usize>,
    /// `--gan-batch-size`.
    pub batch_size: Option<usize>,
    /// `--gan-noise`.
    pub noise_width: Option<usize>,
    /// `--gan-beta1`.
    pub beta_1: Option<f64>,
    /// `--gan-beta2`.
    pub beta_2: Option<f64>,
    /// `--gan-penalty`.
    pub penalty_weight: Option<f64>,
}

/// The settings of the generator or of the critic.
#[derive(Serialize)]
pub(super) struct NetworkConfig {
    #[serde(rename = "layers")]
    pub(super) hidden_widths: Vec<usize>,
    pub(super) activation: Activation,
    pub(super) learning_rate: f64,
}

#[derive(Serialize)]
pub(super) struct WganConfig {
    pub(super) scheme: EncodingScheme,
    pub(super) generator: NetworkConfig,
    pub(super) critic: NetworkConfig,
    #[serde(rename = "steps")]
    pub(super) step_count: usize,
    pub(super) batch_size: usize,
    #[serde(rename = "noise")]
    pub(super) noise_width: usize,
    /// Adam's coefficients.
    pub(super) betas: [f64; 2],
    #[serde(rename = "penalty")]
    pub(super) penalty_weight: f64,
    /// Whether the learning rates decay to zero, which damps the two networks' oscillation.
    pub(super) anneal: bool,
}

/// The settings that differ between the schemes.
struct SchemeDefaults {
    generator_widths: &'static [usize],
    generator_learning_rate: f64,
    critic_widths: &'static [usize],
    critic_learning_rate: f64,
    /// `None` for a fixed number of steps.
    epoch_count: Option<usize>,
    batch_size: usize,
    noise_width: usize,
    betas: [f64; 2],
}

const FIXED_STEP_COUNT: usize = 1_500;
/// The critic learns much faster than the generator, which otherwise collapses to the commonest test.
const CATEGORICAL_DEFAULTS: SchemeDefaults = SchemeDefaults {
    generator_widths: &[],
    generator_learning_rate: 0.003,
    critic_widths: &[64],
    critic_learning_rate: 0.03,
    epoch_count: None,
    batch_size: 128,
    noise_width: 4,
    betas: [0.5, 0.9],
};
/// Table 3.1 (a) of Brink and Risne.
const THESIS_DEFAULTS: SchemeDefaults = SchemeDefaults {
    generator_widths: &[128; 3],
    generator_learning_rate: 0.01,
    critic_widths: &[128; 3],
    critic_learning_rate: 0.01,
    epoch_count: Some(20),
    batch_size: 32,
    noise_width: 128,
    betas: [0.6, 0.8],
};

impl GanOptions {
    pub(crate) fn list_uses(&self) -> [OptionUse; 14] {
        [
            ("--scheme", self.scheme.is_some()),
            ("--builds", self.build_count.is_some()),
            ("--gan-layers", self.generator_widths.is_some()),
            ("--gan-activation", self.generator_activation.is_some()),
            ("--gan-learning-rate", self.generator_learning_rate.is_some()),
            ("--critic-layers", self.critic_widths.is_some()),
            ("--critic-activation", self.critic_activation.is_some()),
            ("--critic-learning-rate", self.critic_learning_rate.is_some()),
            ("--gan-epochs", self.epoch_count.is_some()),
            ("--gan-batch-size", self.batch_size.is_some()),
            ("--gan-noise", self.noise_width.is_some()),
            ("--gan-beta1", self.beta_1.is_some()),
            ("--gan-beta2", self.beta_2.is_some()),
            ("--gan-penalty", self.penalty_weight.is_some()),
        ]
    }

    /// Fails if an option would have no effect.
    pub fn validate(&self) -> Result<(), TrainError> {
        let is_linear = self.resolve(1).generator.hidden_widths.is_empty();
        reject_options(
            [("--gan-activation", is_linear && self.generator_activation.is_some())],
            "the categorical generator has no hidden layer without --gan-layers",
        )
    }

    /// Fills in the scheme's defaults for a training table of `row_count` rows.
    pub(super) fn resolve(&self, row_count: usize) -> WganConfig {
        let scheme = self.scheme.unwrap_or_default();
        let defaults = match scheme {
            EncodingScheme::Categorical => CATEGORICAL_DEFAULTS,
            EncodingScheme::Thesis if row_count <= LARGE_TABLE_ROW_COUNT => THESIS_DEFAULTS,
            EncodingScheme::Thesis => {
                SchemeDefaults { batch_size: 256, noise_width: 200, ..THESIS_DEFAULTS }
            }
        };
        let batch_size = self.batch_size.unwrap_or(defaults.batch_size);
        let epoch_count = self.epoch_count.or(defaults.epoch_count);
        WganConfig {
            scheme,
            generator: NetworkConfig {
                hidden_widths: self
                    .generator_widths
                    .as_deref()
                    .unwrap_or(defaults.generator_widths)
                    .into(),
                activation: self.generator_activation.unwrap_or(Activation::Mish),
                learning_rate: self
                    .generator_learning_rate
                    .unwrap_or(defaults.generator_learning_rate),
            },
            critic: NetworkConfig {
                hidden_widths: self
                    .critic_widths
                    .as_deref()
                    .unwrap_or(defaults.critic_widths)
                    .into(),
                activation: self.critic_activation.unwrap_or(Activation::LeakyRelu),
                learning_rate: self.critic_learning_rate.unwrap_or(defaults.critic_learning_rate),
            },
            step_count: epoch_count
                .map_or(FIXED_STEP_COUNT, |count| count * row_count.div_ceil(batch_size)),
            batch_size,
            noise_width: self.noise_width.unwrap_or(defaults.noise_width),
            betas: [
                self.beta_1.unwrap_or(defaults.betas[0]),
                self.beta_2.unwrap_or(defaults.betas[1]),
            ],
            // The default is that of Gulrajani et al.
            penalty_weight: self.penalty_weight.unwrap_or(10.0),
            anneal: scheme == EncodingScheme::Categorical,
        }
    }
}

//! How to train a model and generate synthetic builds.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use tcst_model::Activation;
use tcst_predict::parse_percent;
use tcst_train::gan::{EncodingScheme, GanOptions};
use tcst_train::{ModelMethod, NetworkOptions, TrainingOptions};

pub fn create_count_parser() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1_000_000)
}

fn create_width_parser() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=4_096)
}

/// Accepts each name of `values`.
fn create_name_parser<T: Copy + Send + Sync + 'static, const N: usize>(
    values: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.map(|(name, _)| name)).map(move |text| {
        values.iter().find(|(name, _)| *name == text).expect("clap has checked the name").1
    })
}

fn parse_number(text: &str, is_valid: fn(f64) -> bool, expected: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && is_valid(*number));
    number.ok_or_else(|| format!("write a number {expected}"))
}

fn parse_positive(text: &str) -> Result<f64, String> {
    parse_number(text, |number| number > 0.0, "above 0")
}

fn parse_non_negative(text: &str) -> Result<f64, String> {
    parse_number(text, |number| number >= 0.0, "of at least 0")
}

fn parse_fraction(text: &str) -> Result<f64, String> {
    parse_number(text, |number| (0.0..1.0).contains(&number), "of at least 0 and below 1")
}

pub fn parse_partial_share(text: &str) -> Result<f64, &'static str> {
    let share = parse_percent(text).ok().filter(|share| *share < 1.0);
    share.ok_or("write a percentage above 0% and below 100%, such as 70%")
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "The network")]
pub struct NetworkArgs {
    /// The widths of the hidden layers [default: ranker 64,32; POM 10,20,20]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = create_width_parser())]
    layers: Option<Vec<usize>>,
    /// The activation between the layers [default: mish]
    #[arg(long, value_name = "NAME", value_parser = create_name_parser(Activation::NAMES))]
    activation: Option<Activation>,
    /// The number of epochs [default: ranker 5, or 10 from random weights; POM up to 200]
    #[arg(long, value_name = "N", value_parser = create_count_parser())]
    epochs: Option<usize>,
    /// The failing builds per step [default: ranker 16; POM 32]
    #[arg(long, value_name = "N", value_parser = create_width_parser())]
    batch_size: Option<usize>,
    /// The learning rate [default: ranker 0.005; POM 0.01]
    #[arg(long, value_name = "X", value_parser = parse_positive)]
    learning_rate: Option<f64>,
    /// The ranker's weight decay [default: 1]
    #[arg(long, value_name = "X", value_parser = parse_non_negative)]
    weight_decay: Option<f64>,
    /// The share of the ranker's features that each training example drops [default: 0.1]
    #[arg(long, value_name = "X", value_parser = parse_fraction)]
    dropout: Option<f64>,
}

impl NetworkArgs {
    pub fn into_options(self) -> NetworkOptions {
        NetworkOptions {
            hidden_widths: self.layers,
            activation: self.activation,
            epoch_count: self.epochs,
            batch_size: self.batch_size,
            learning_rate: self.learning_rate,
            weight_decay: self.weight_decay,
            dropout: self.dropout,
        }
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "WGAN-GP (defaults are categorical; thesis)")]
pub struct GanArgs {
    /// How builds are encoded: one-hot, or as the thesis's label numbers [default: categorical]
    #[arg(long, value_name = "NAME", value_parser = create_name_parser(EncodingScheme::NAMES))]
    scheme: Option<EncodingScheme>,
    /// The number of synthetic builds [default: twice the real failing ones]
    #[arg(long, value_name = "N", value_parser = create_count_parser())]
    builds: Option<usize>,
    /// The generator's hidden layers [default: none; 128,128,128]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = create_width_parser())]
    gan_layers: Option<Vec<usize>>,
    /// The generator's activation [default: mish]
    #[arg(long, value_name = "NAME", value_parser = create_name_parser(Activation::NAMES))]
    gan_activation: Option<Activation>,
    /// The generator's learning rate [default: 0.003; 0.01]
    #[arg(long, value_name = "X", value_parser = parse_positive)]
    gan_learning_rate: Option<f64>,
    /// The critic's hidden layers [default: 64; 128,128,128]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = create_width_parser())]
    critic_layers: Option<Vec<usize>>,
    /// The critic's activation [default: leaky-relu]
    #[arg(long, value_name = "NAME", value_parser = create_name_parser(Activation::NAMES))]
    critic_activation: Option<Activation>,
    /// The critic's learning rate [default: 0.03; 0.01]
    #[arg(long, value_name = "X", value_parser = parse_positive)]
    critic_learning_rate: Option<f64>,
    /// The number of epochs [default: 1,500 steps; 20]
    #[arg(long, value_name = "N", value_parser = create_count_parser())]
    gan_epochs: Option<usize>,
    /// The rows per step [default: 128; 32, or 256 above 3,200 rows]
    #[arg(long, value_name = "N", value_parser = create_width_parser())]
    gan_batch_size: Option<usize>,
    /// The dimension of the noise [default: 4; 128, or 200 above 3,200 rows]
    #[arg(long, value_name = "N", value_parser = create_width_parser())]
    gan_noise: Option<usize>,
    /// Adam's first coefficient [default: 0.5; 0.6]
    #[arg(long, value_name = "X", value_parser = parse_fraction)]
    gan_beta1: Option<f64>,
    /// Adam's second coefficient [default: 0.9; 0.8]
    #[arg(long, value_name = "X", value_parser = parse_fraction)]
    gan_beta2: Option<f64>,
    /// The weight of the gradient penalty [default: 10]
    #[arg(long, value_name = "X", value_parser = parse_non_negative)]
    gan_penalty: Option<f64>,
}

impl GanArgs {
    pub fn into_options(self) -> GanOptions {
        GanOptions {
            scheme: self.scheme,
            build_count: self.builds,
            generator_widths: self.gan_layers,
            generator_activation: self.gan_activation,
            generator_learning_rate: self.gan_learning_rate,
            critic_widths: self.critic_layers,
            critic_activation: self.critic_activation,
            critic_learning_rate: self.critic_learning_rate,
            epoch_count: self.gan_epochs,
            batch_size: self.gan_batch_size,
            noise_width: self.gan_noise,
            beta_1: self.gan_beta1,
            beta_2: self.gan_beta2,
            penalty_weight: self.gan_penalty,
        }
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Training")]
pub struct TrainingArgs {
    /// The model: the ranker uses each test's history and name, and POM the changed files alone [default: ranker]
    #[arg(long, value_name = "NAME", value_parser = create_name_parser(ModelMethod::NAMES))]
    method: Option<ModelMethod>,
    /// Fine-tune this ranker instead of the built-in prior
    #[arg(long, value_name = "FILE")]
    prior: Option<PathBuf>,
    /// Keep the prior's weights, and only calibrate them
    #[arg(long)]
    no_tuning: bool,
    /// Stop POM after this many epochs without improvement [default: 15, or never with --epochs]
    #[arg(long, value_name = "N", value_parser = create_count_parser())]
    early_stopping: Option<usize>,
    /// The share of the failing builds that POM holds out to choose its best epoch [default: 20%]
    #[arg(long, value_name = "PERCENT", value_parser = parse_partial_share)]
    validation: Option<f64>,
    /// Add synthetic builds from WGAN-GP to those that POM is fitted on
    #[arg(long)]
    augment: bool,
    #[command(flatten)]
    network: NetworkArgs,
    #[command(flatten)]
    gan: GanArgs,
}

impl TrainingArgs {
    pub fn into_options(self) -> TrainingOptions {
        TrainingOptions {
            method: self.method,
            network: self.network.into_options(),
            prior_path: self.prior,
            no_tuning: self.no_tuning,
            early_stopping_epochs: self.early_stopping,
            validation_share: self.validation,
            augment: self.augment,
            gan: self.gan.into_options(),
        }
    }
}

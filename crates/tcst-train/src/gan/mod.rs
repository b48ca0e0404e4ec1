//! WGAN-GP (Gulrajani et al., 2017), which generates synthetic builds for POM to learn from.

mod categorical;
mod config;
mod critic;
mod exploded;
mod sample;
mod wgan;

pub use config::{EncodingScheme, GanOptions};
pub use sample::SyntheticSample;
pub(crate) use sample::generate_sample;

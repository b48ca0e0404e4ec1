//! Trains a generator, and samples builds from it.

use rand::SeedableRng;
use serde_json::{Value, json};
use tcst_core::dataset::{BitRow, BitVectors};

use super::categorical::CategoricalTable;
use super::config::{EncodingScheme, GanOptions};
use super::exploded::ExplodedTable;
use super::wgan::{GanRng, TrainingTable, train_generator};
use crate::error::TrainError;
use crate::progress::ProgressCallback;

/// Real failing builds, and builds that were generated from them.
pub struct SyntheticSample {
    /// The real builds, with the vocabularies of files and tests.
    pub real: BitVectors,
    /// The generated builds, in those vocabularies.
    pub generated: Vec<BitRow>,
    /// The generator's resolved hyperparameters.
    pub(crate) settings: Value,
}

pub(crate) fn generate_sample(
    real: BitVectors,
    options: &GanOptions,
    seed: u64,
    on_progress: ProgressCallback,
) -> Result<SyntheticSample, TrainError> {
    let builds: Vec<_> = real.rows.iter().filter(|row| !row.files.is_empty()).collect();
    if builds.is_empty() {
        return Err(TrainError::NoChanges);
    }
    let table: Box<dyn TrainingTable> = match options.scheme.unwrap_or_default() {
        EncodingScheme::Categorical => Box::new(CategoricalTable::new(&builds)),
        EncodingScheme::Thesis => Box::new(ExplodedTable::new(&builds)),
    };
    let config = options.resolve(table.row_count());
    let mut rng = GanRng::seed_from_u64(seed);
    let generator = train_generator(&*table, &config, &mut rng, on_progress)?;
    let build_count = options.build_count.unwrap_or(2 * builds.len());
    let generated = table.generate_builds(&generator, build_count, &mut rng);
    drop(table);
    let mut settings = json!(config);
    settings["builds"] = build_count.into();
    Ok(SyntheticSample { real, generated, settings })
}

//! Fits the ranker, POM and WGAN-GP to a history, and runs experiments that compare them.
//!
//! Each trainer holds out the newest builds for validation. The same seed, settings and history give
//! the same weights.
//!
//! ```
//! use tcst_core::{Build, History, Outcome, TestResult};
//! use tcst_train::{TrainingConfig, train_model};
//!
//! let mut history = History::default();
//! let test = history.test_ids.intern("cart::total");
//! history.builds.push(Build { results: vec![TestResult::new(test, Outcome::Fail, None)], ..Build::default() });
//! let result = train_model(&history, &TrainingConfig::default(), 0, &mut |_| {})?;
//! assert_eq!(result.model.training.build_count, 1);
//! # Ok::<(), tcst_train::TrainError>(())
//! ```

mod config;
mod error;
pub mod experiment;
pub mod gan;
mod options;
mod pom;
mod progress;
mod ranker;
mod result;
pub mod synthetic;
mod training;

pub use config::{PretrainingConfig, TrainingConfig};
pub use error::TrainError;
pub use options::{ModelMethod, NetworkOptions, TrainingOptions};
pub use progress::{Progress, ProgressCallback, Stage};
pub use ranker::list_ablations;
pub use result::{TrainingResult, ValidationFold};
pub use training::{pretrain_model, train_model};

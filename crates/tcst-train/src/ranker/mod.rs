//! Training the ranker: a prior from many histories, and its fine-tuning to one.

mod calibrate;
mod examples;
mod fit;
mod loss;
#[cfg(test)]
mod loss_tests;
mod prior;
mod tune;

pub use prior::list_ablations;
pub(crate) use prior::pretrain_ranker;
pub(crate) use tune::{load_prior, train_ranker};

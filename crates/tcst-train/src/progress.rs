//! Progress reports of long computations.

use tcst_model::EpochLoss;

/// A kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// WGAN-GP's steps.
    Generating,
    /// A model's epochs.
    Training,
    /// Replayed builds.
    Replaying,
}

/// Reported after each unit of work.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The kind of work.
    pub stage: Stage,
    /// The number of finished units.
    pub completed: usize,
    /// An upper bound on the number of units.
    pub total: usize,
    /// The last epoch's loss, in [`Stage::Training`].
    pub loss: Option<f32>,
}

impl Progress {
    pub(crate) fn new(stage: Stage, completed: usize, total: usize) -> Self {
        Self { stage, completed, total, loss: None }
    }

    pub(crate) fn from_epoch(loss: EpochLoss, completed: usize, total: usize) -> Self {
        let loss = Some(loss.validation.unwrap_or(loss.training));
        Self { stage: Stage::Training, completed, total, loss }
    }
}

/// Receives each [`Progress`].
pub type ProgressCallback<'a> = &'a mut dyn FnMut(Progress);

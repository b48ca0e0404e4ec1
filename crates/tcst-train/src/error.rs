//! Why a model cannot be trained or evaluated.

use std::path::PathBuf;

use tcst_core::Build;
use tcst_model::ModelError;

/// Why a model cannot be trained or evaluated.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum TrainError {
    #[error("{option} has no effect: {reason}")]
    IneffectiveOption { option: &'static str, reason: &'static str },
    #[error("the history has no builds to train on; add some with `tcst record` or `tcst import`")]
    NoBuilds,
    #[error(
        "no test failed in the builds to train on, so there is nothing to learn; record failing builds too (until then tcst-predict uses its built-in prior)"
    )]
    NoFailures,
    #[error("no failing build has a known change, so WGAN-GP has no (file, test) pairs to learn")]
    NoChanges,
    #[error(
        "the ranker's settings cannot be applied: fitting takes {required} failing builds in each half of the training builds, and there are {older} and {newer}"
    )]
    TooFewFailingBuilds { required: usize, older: usize, newer: usize },
    #[error("training diverged to values that are not finite; lower {option}")]
    Diverged { option: &'static str },
    #[error("the prior is a POM model, which fits only its own project; give --prior a ranker")]
    PriorIsPom,
    #[error(
        "none of the {build_count} replayed builds is a full one with both failing and passing tests, so there is nothing to score; record failing builds too"
    )]
    NothingToScore { build_count: usize },
    #[error(
        "{} was trained on every build that could be scored; record newer builds, or pass --in-sample to score it on its training builds",
        path.display()
    )]
    NoUnseenBuilds { path: PathBuf },
    #[error(
        "{} does not record its training builds, so they cannot be excluded from the replay; train it again, or pass --in-sample",
        path.display()
    )]
    UnknownTrainingBuilds { path: PathBuf },
    #[error("--budgets has an absolute time, but the history has no durations; use percentages")]
    NoDurations,
    #[error(transparent)]
    Model(#[from] ModelError),
}

pub(crate) fn ensure_failures(builds: &[Build]) -> Result<(), TrainError> {
    match builds.iter().flat_map(Build::failures).next() {
        Some(_) => Ok(()),
        None if builds.is_empty() => Err(TrainError::NoBuilds),
        None => Err(TrainError::NoFailures),
    }
}

/// An option's command-line name, and whether it was given.
pub(crate) type OptionUse = (&'static str, bool);

/// Fails for the first of `options` that was given, which has no effect because of `reason`.
pub(crate) fn reject_options(
    options: impl IntoIterator<Item = OptionUse>,
    reason: &'static str,
) -> Result<(), TrainError> {
    match options.into_iter().find(|(_, is_given)| *is_given) {
        Some((option, _)) => Err(TrainError::IneffectiveOption { option, reason }),
        None => Ok(()),
    }
}

//! The mapping from typed errors to exit codes. An error that is not listed exits with
//! [`Exit::ERROR`].

use std::io;
use std::process::ExitCode;

use tcst_project::budget::SelectionError;
use tcst_project::collect::CollectError;
use tcst_project::multi_suite::SuitesError;
use tcst_project::plans::ShardError;
use tcst_project::prediction::PredictionError;
use tcst_project::run::RunSetupError;
use tcst_project::suites::UnknownSuiteError;
use tcst_train::TrainError;

use crate::exit::Exit;

/// Logs the error in `result`, if any, and returns the process's exit code.
pub fn report_result(result: anyhow::Result<Exit>) -> ExitCode {
    let exit = result.unwrap_or_else(|error| {
        // The reader of a closed pipe needs no more output.
        if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
            return Exit::SUCCESS;
        }
        log::error!("{error:#}");
        get_exit_code(&error)
    });
    ExitCode::from(exit.0)
}

/// `#[error(transparent)]` hides the inner error from `downcast_ref`, so the function for a wrapper
/// must call the one for the error that it wraps.
fn get_exit_code(error: &anyhow::Error) -> Exit {
    let codes = [
        error.downcast_ref().map(|_: &ShardError| Exit::USAGE),
        error.downcast_ref().map(|_: &UnknownSuiteError| Exit::USAGE),
        error.downcast_ref().map(classify_prediction_error),
        error.downcast_ref().map(classify_run_error),
        error.downcast_ref().map(classify_suites_error),
        error.downcast_ref().map(classify_collect_error),
        error.downcast_ref().map(classify_selection_error),
        error.downcast_ref().map(classify_training_error),
    ];
    codes.into_iter().flatten().next().unwrap_or(Exit::ERROR)
}

fn classify_prediction_error(error: &PredictionError) -> Exit {
    match error {
        PredictionError::StandardInputUsedTwice
        | PredictionError::UnknownSuite(_)
        | PredictionError::Shard(_) => Exit::USAGE,
        PredictionError::EmptyShard(_) => Exit::NOTHING_SELECTED,
        PredictionError::Selection(error) => classify_selection_error(error),
        _ => Exit::ERROR,
    }
}

fn classify_collect_error(error: &CollectError) -> Exit {
    match error {
        CollectError::MissingCommand
        | CollectError::CommitOutsideRepository
        | CollectError::Unmeasurable(_) => Exit::USAGE,
        CollectError::Run(error) => classify_run_error(error),
        _ => Exit::ERROR,
    }
}

fn classify_suites_error(error: &SuitesError) -> Exit {
    match error {
        SuitesError::MissingCommand(_) => Exit::USAGE,
        SuitesError::NothingSelected(_) => Exit::NOTHING_SELECTED,
        SuitesError::Run(error) => classify_run_error(error),
        _ => Exit::ERROR,
    }
}

fn classify_run_error(error: &RunSetupError) -> Exit {
    match error {
        RunSetupError::MissingCommand
        | RunSetupError::ShardsWithoutDryRun
        | RunSetupError::UnknownSuite(_)
        | RunSetupError::Shard(_) => Exit::USAGE,
        RunSetupError::Selection(error) => classify_selection_error(error),
        _ => Exit::ERROR,
    }
}

fn classify_selection_error(error: &SelectionError) -> Exit {
    match error {
        SelectionError::NothingSelected { .. } => Exit::NOTHING_SELECTED,
        _ => Exit::INSUFFICIENT_DATA,
    }
}

fn classify_training_error(error: &TrainError) -> Exit {
    match error {
        TrainError::IneffectiveOption { .. } => Exit::USAGE,
        _ => Exit::ERROR,
    }
}

//! Connects `tcst-train` to a project's options and progress bars.

use tcst_train::{Stage, TrainError};

use crate::progress::{Progress, ProgressCallback, StartProgress};
use crate::project::Project;

/// Returns a callback for `tcst-train` that reports each of its stages as a task.
pub fn forward_progress(start_progress: StartProgress) -> impl FnMut(tcst_train::Progress) {
    let mut task: Option<(Stage, ProgressCallback)> = None;
    move |tcst_train::Progress { stage, completed, total, loss }| {
        task.take_if(|(previous, _)| *previous != stage);
        let label = match stage {
            Stage::Generating => "generating",
            Stage::Training => "training",
            Stage::Replaying => "replaying",
        };
        let (_, report_progress) = task.get_or_insert_with(|| (stage, start_progress(label)));
        let detail = loss.map(|loss| format!("loss {loss:.3}")).unwrap_or_default();
        report_progress(Progress { completed, total, detail });
    }
}

/// Fails if `--model` was given, for a command that writes only to `--out`.
pub fn reject_model_option(project: &Project) -> Result<(), TrainError> {
    if project.is_model_explicit {
        let reason = "this command reads no model, and writes to --out";
        return Err(TrainError::IneffectiveOption { option: "--model", reason });
    }
    Ok(())
}

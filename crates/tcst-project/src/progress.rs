//! Progress callbacks for long operations.

/// The state of one task.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// The number of completed steps.
    pub completed: usize,
    /// The total number of steps, or an upper bound.
    pub total: usize,
    /// Text to show beside the counts, such as the current loss.
    pub detail: String,
}

impl Progress {
    /// `completed` of `total` steps, with no detail.
    pub fn new(completed: usize, total: usize) -> Self {
        Self { completed, total, detail: String::new() }
    }
}

/// Receives the updates of one task. Dropping it ends the task.
pub type ProgressCallback = Box<dyn Fn(Progress) + Send + Sync>;

/// Starts a task with the given label, such as `training`.
pub type StartProgress<'a> = &'a (dyn Fn(&'static str) -> ProgressCallback + Sync);

/// A [`StartProgress`] that discards every update.
pub fn ignore_progress(_label: &'static str) -> ProgressCallback {
    Box::new(|_| {})
}

//! Progress bars.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tcst_project::progress::ProgressCallback;

/// Starts a progress bar that is visible only on a terminal, and is cleared when it is dropped.
pub fn start_progress(label: &'static str) -> ProgressCallback {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {msg}")
        .expect("the template is valid");
    let bar = ProgressBar::new(0)
        .with_style(style)
        .with_prefix(label)
        .with_finish(ProgressFinish::AndClear);
    Box::new(move |progress| {
        bar.update(|state| state.set_len(progress.total as u64));
        bar.set_position(progress.completed as u64);
        if !progress.detail.is_empty() {
            bar.set_message(progress.detail);
        }
    })
}

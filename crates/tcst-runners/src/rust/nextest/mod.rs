//! cargo-nextest: filtersets select, a tool configuration orders, and its libtest output streams.

mod adapter;
mod config;
mod events;
mod filterset;
mod format;
mod listing;

use crate::command::get_program_name;
use crate::runner::{Control, Runner};

/// `cargo nextest run`.
pub static RUNNER: Runner = Runner {
    name: adapter::NAME,
    min_version: adapter::MIN_VERSION,
    detect: detect_program,
    control: Control::Process(adapter::create_adapter),
    format: &format::NextestFormat,
    coverage: None,
};

fn detect_program(words: &[String]) -> Option<usize> {
    let is_run = matches!(words.get(1)?.as_str(), "run" | "r");
    (is_run && get_program_name(&words[0]) == "nextest").then_some(1)
}

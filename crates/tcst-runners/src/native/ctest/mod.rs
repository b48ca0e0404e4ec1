//! CTest: a file of names selects, costs order, and its progress lines stream.

mod adapter;
mod events;
mod format;
mod listing;
mod logs;
mod preset;
mod settings;

use crate::command::get_program_name;
use crate::runner::{Control, Runner};

/// CTest.
pub static RUNNER: Runner = Runner {
    name: adapter::NAME,
    min_version: adapter::MIN_VERSION,
    detect: |words| matches!(get_program_name(&words[0]), "ctest" | "ctest3").then_some(1),
    control: Control::Process(adapter::create_adapter),
    format: &format::CtestFormat,
    coverage: None,
};

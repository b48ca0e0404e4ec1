//! `go test`: `go list` lists the top-level tests, `-run` selects them, and `-json` streams.

mod adapter;
mod arguments;
mod cover_profile;
mod coverage;
mod events;
mod format;
mod packages;
mod pattern;

use crate::command::get_program_name;
use crate::runner::{Control, Runner};

/// `go test`.
pub static RUNNER: Runner = Runner {
    name: adapter::NAME,
    min_version: adapter::MIN_VERSION,
    detect: detect_program,
    control: Control::Process(adapter::create_adapter),
    format: &format::GoFormat,
    coverage: Some(coverage::collect_coverage),
};

fn detect_program(words: &[String]) -> Option<usize> {
    let word_count = match words.get(1)?.as_str() {
        "-C" => 4,
        option if option.starts_with("-C=") => 3,
        _ => 2,
    };
    (get_program_name(&words[0]) == "go" && words.get(word_count - 1)? == "test")
        .then_some(word_count)
}

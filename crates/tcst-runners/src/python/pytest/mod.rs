//! pytest, with or without xdist.

mod coverage;
mod format;
mod hooks;
mod ids;

use crate::command::get_program_name;
use crate::runner::{Control, Runner};

pub static RUNNER: Runner = Runner {
    name: "pytest",
    min_version: "7.0",
    detect: detect_pytest,
    control: Control::Plugin(&hooks::PytestPlugin),
    format: &format::NodeIdFormat,
    coverage: Some(coverage::collect_coverage),
};

fn detect_pytest(words: &[String]) -> Option<usize> {
    let is_pytest = matches!(get_program_name(&words[0]), "pytest" | "pytest-3" | "-mpytest");
    (is_pytest || words[0].ends_with("py.test")).then_some(1)
}

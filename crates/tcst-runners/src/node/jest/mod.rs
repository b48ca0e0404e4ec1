//! Jest. Its units are files.

use crate::node::coverage::collect_file_coverage;
use crate::node::file_format::FileFormat;
use crate::node::plugin::{NodePlugin, detect_program, embed_files};
use crate::runner::{Control, Runner};

/// Jest.
pub static RUNNER: Runner = Runner {
    name: "jest",
    min_version: "27.0",
    detect: |words| detect_program(words, &["jest"]),
    control: Control::Plugin(&NodePlugin {
        directory: "jest",
        files: embed_files![
            "coverage.cjs",
            "filters.cjs",
            "hook.cjs",
            "reporter.cjs",
            "run.cjs",
            "sequencer.cjs",
        ],
    }),
    format: &FileFormat::RelativeToWorkingDirectory,
    coverage: Some(collect_file_coverage),
};

//! Mocha. Its units are single tests, or files under `--parallel`.

use crate::node::file_format::FileFormat;
use crate::node::line_coverage::collect_line_coverage;
use crate::node::plugin::{NodePlugin, detect_program, embed_files};
use crate::runner::{Control, Runner};

/// Mocha.
pub static RUNNER: Runner = Runner {
    name: "mocha",
    min_version: "9.0",
    detect: |words| detect_program(words, &["mocha", "_mocha"]),
    control: Control::Plugin(&NodePlugin {
        directory: "mocha",
        files: embed_files![
            "coverage.cjs",
            "filters.cjs",
            "hook.cjs",
            "listing.cjs",
            "parallel.cjs",
            "reporter.cjs",
            "run.cjs",
            "serial.cjs",
            "worker-reporter.cjs",
        ],
    }),
    format: &FileFormat::RelativeToCheckout,
    coverage: Some(collect_line_coverage),
};

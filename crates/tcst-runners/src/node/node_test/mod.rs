//! Node's built-in runner, `node --test`. Its units are files.

use crate::node::file_format::FileFormat;
use crate::node::line_coverage::collect_line_coverage;
use crate::node::plugin::{NodePlugin, detect_program, embed_files};
use crate::runner::{Control, Runner};

/// `node --test`.
pub static RUNNER: Runner = Runner {
    name: "node",
    // The plugin leaves a version that it cannot control alone, so that the command still works.
    min_version: "0",
    detect: |words| {
        detect_program(words, &["node"]).filter(|_| words.iter().any(|word| word == "--test"))
    },
    control: Control::Plugin(&NodePlugin {
        directory: "node_test",
        files: embed_files!["coverage.cjs", "hook.cjs", "reporter.cjs", "run.cjs"],
    }),
    format: &FileFormat::RelativeToCheckout,
    coverage: Some(collect_line_coverage),
};

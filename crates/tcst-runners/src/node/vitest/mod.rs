//! Vitest. Its units are files.

use crate::command::CommandLine;
use crate::error::RunnerError;
use crate::node::coverage::collect_file_coverage;
use crate::node::file_format::FileFormat;
use crate::node::plugin::{NodePlugin, detect_program, embed_files};
use crate::runner::{Control, CoverageHost, Runner};

/// Vitest.
pub static RUNNER: Runner = Runner {
    name: "vitest",
    min_version: "3.0",
    detect: |words| detect_program(words, &["vitest"]),
    control: Control::Plugin(&NodePlugin {
        directory: "vitest",
        files: embed_files!["coverage.cjs", "hook.cjs", "listing.cjs", "reporter.cjs", "run.cjs"],
    }),
    format: &FileFormat::RelativeToWorkingDirectory,
    coverage: Some(collect_coverage),
};

fn collect_coverage(command: &CommandLine, host: &mut dyn CoverageHost) -> Result<(), RunnerError> {
    collect_file_coverage(command, host).map_err(|error| match error {
        RunnerError::Coverage(cause) => RunnerError::Coverage(format!(
            "{cause}; Vitest needs a coverage provider (`npm install --save-dev @vitest/coverage-v8`)"
        )),
        other => other,
    })
}

//! `cargo nextest list`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::command::CommandLine;
use crate::error::RunnerError;
use crate::runner::Capture;

/// The options of `nextest run` that `nextest list` does not take, or that would change its output.
const RUN_OPTIONS: &[&str] = &[
    "-j",
    "--jobs",
    "--test-threads",
    "--retries",
    "--flaky-result",
    "--max-fail",
    "--no-tests",
    "--failure-output",
    "--success-output",
    "--status-level",
    "--final-status-level",
    "--show-progress",
    "--max-progress-running",
    "--message-format",
    "--message-format-version",
    "--cargo-message-format",
];
const RUN_FLAGS: &[&str] = &["--no-output-indent", "--hide-progress-bar", "--no-input-handler"];
pub(super) const FAIL_FAST_FLAGS: &[&str] = &["--fail-fast", "--ff", "--no-fail-fast", "--nff"];

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Summary {
    rust_build_meta: BuildMetadata,
    rust_suites: BTreeMap<String, Suite>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct BuildMetadata {
    target_directory: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Suite {
    package_name: String,
    binary_name: String,
    status: String,
    #[serde(default)]
    testcases: BTreeMap<String, TestCase>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct TestCase {
    filter_match: FilterMatch,
}

#[derive(Deserialize)]
struct FilterMatch {
    /// Why the test does not run; absent if it does.
    reason: Option<String>,
}

/// A test that the command runs.
#[derive(Debug)]
pub(super) struct Test {
    pub(super) binary_id: String,
    pub(super) binary_index: usize,
    pub(super) name: String,
    /// What the libtest output calls it. A library and a binary of one name share these.
    pub(super) event_name: String,
}

pub(super) struct TestList {
    /// Sorted by binary and name, which is how nextest runs tests of equal priority.
    pub(super) tests: Vec<Test>,
    /// Whether the command, rather than `#[ignore]` or the project's default filter, omits a test.
    pub(super) is_filtered: bool,
    pub(super) target_directory: PathBuf,
}

/// Makes `command` extract its archive to a temporary directory, and write no timing report.
pub(super) fn remove_file_outputs(command: &mut CommandLine) {
    command.remove_option(&["--extract-to"]);
    command.remove_flag(&["--extract-overwrite", "--persist-extract-tempdir", "--timings"]);
}

/// The tests that `nextest run` would run with the arguments of `command`; `None` if they do not build.
pub(super) fn list_tests(
    mut command: CommandLine,
    capture: Capture,
) -> Result<Option<TestList>, RunnerError> {
    command.remove_option(RUN_OPTIONS);
    command.remove_flag(&[RUN_FLAGS, FAIL_FAST_FLAGS].concat());
    command.args.retain(|arg| arg != "--no-capture" && arg != "--nocapture");
    remove_file_outputs(&mut command);
    command.launcher.push("list".to_owned());
    let output = capture(command.build_with_options(&["--message-format=json"]))?;
    if output.exit_code != 0 {
        return Ok(None);
    }
    let json = output.stdout.lines().rfind(|line| line.starts_with('{')).unwrap_or_default();
    let summary: Summary = serde_json::from_str(json).map_err(RunnerError::unreadable)?;
    let target_directory = summary.rust_build_meta.target_directory;
    let mut list = TestList { tests: Vec::new(), is_filtered: false, target_directory };
    for (binary_index, (binary_id, suite)) in summary.rust_suites.into_iter().enumerate() {
        list.is_filtered |= suite.status == "skipped";
        for (name, case) in suite.testcases {
            if let Some(reason) = case.filter_match.reason {
                list.is_filtered |= reason != "ignored" && reason != "default-filter";
            } else {
                let event_name = format!("{}::{}${name}", suite.package_name, suite.binary_name);
                list.tests.push(Test {
                    binary_id: binary_id.clone(),
                    binary_index,
                    name,
                    event_name,
                });
            }
        }
    }
    Ok(Some(list))
}

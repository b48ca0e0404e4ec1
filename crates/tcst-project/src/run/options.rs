//! What the user asks of a run.

use std::path::PathBuf;

use tcst_runners::Runner;

use crate::budget::BudgetOptions;
use crate::changes::ChangeOptions;
use crate::plans::PlanOptions;
use crate::project::SuiteFilter;
use crate::recording::JobOptions;

/// The options of `tcst run`, before `tcst.toml` fills in its defaults.
#[derive(Clone, Default)]
pub struct RunRequest {
    /// The test command. It is empty if `tcst.toml` describes the runner.
    pub command: Vec<String>,
    /// The runner to which the command forwards its arguments.
    pub runner: Option<&'static Runner>,
    /// Whether a running batch may finish after the deadline.
    pub is_soft: bool,
    /// Whether to stop at the first failure.
    pub fail_fast: bool,
    /// Whether tests run in the runner's own order.
    pub keeps_order: bool,
    /// Whether to run everything, and report what the budget would have missed.
    pub observes: bool,
    /// Whether to run what the plan's earlier runs have not passed.
    pub runs_remaining: bool,
    /// Whether to run the suite backward afterwards, which shortens later order checks.
    pub checks_reverse_order: bool,
    /// Whether to plan only.
    pub is_dry_run: bool,
    /// How many times a failed unit is run again.
    pub retries: Option<u32>,
    /// Where to write a JUnit report.
    pub junit_path: Option<PathBuf>,
    /// Where to append a Markdown summary.
    pub summary_path: Option<PathBuf>,
    /// The files of an enclosing run of several suites, which are not part of the change.
    pub other_paths: Vec<PathBuf>,
    /// How many tests to select.
    pub budget: BudgetOptions,
    /// How jobs divide the suite.
    pub plan: PlanOptions,
    /// The job's identity.
    pub job: JobOptions,
    /// What is under test.
    pub change: ChangeOptions,
    /// The suite and variant.
    pub suite: SuiteFilter,
}

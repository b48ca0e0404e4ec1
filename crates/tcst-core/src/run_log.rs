//! The log of one `tcst run`, stored in its record.

use serde::{Deserialize, Serialize};

/// The log of one `tcst run`. The store writes it as JSON, so the keys are a stored format, and a
/// new field needs a default.
///
/// It counts and names *units*, the items that the runner selects: tests, or files of tests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunLog {
    /// The budget in seconds, if there was one.
    pub budget: Option<f64>,
    /// Wall-clock seconds from start to end.
    pub seconds: f64,
    /// The runner's name.
    pub runner: String,
    /// The batches of units that the runner was given.
    #[serde(rename = "rounds")]
    pub batches: Vec<BatchLog>,
    /// How many units the job could select from.
    #[serde(rename = "listed")]
    pub listed_count: usize,
    /// The expected wall-clock seconds of the units that it omitted.
    #[serde(rename = "seconds_left_out")]
    pub omitted_seconds: f64,
    /// Some of the units that exceed the budget even alone.
    pub too_long: Vec<String>,
    /// The units that may have results, but are still pending.
    pub unfinished: Vec<String>,
    /// The units that a later run on this branch has to finish.
    #[serde(rename = "owed")]
    pub required_reruns: Vec<String>,
    /// The id of the saved plan that it made or followed.
    #[serde(rename = "plan")]
    pub plan_id: Option<String>,
    /// Under `--observe`, what the budget would have done.
    pub observed: Option<Observation>,
    /// The exit code of the run.
    pub exit_code: Option<u8>,
    /// A digest of the files under test. A pass is valid only for the same digest.
    pub content_digest: Option<String>,
    /// The required reruns of earlier runs that this one satisfied.
    pub cleared_reruns: Vec<String>,
    /// Whether an error outside any test occurred, which only the whole suite can check again.
    pub requires_full_run: bool,
    /// Whether the command was stopped or failed outside any test, so that no pass is final.
    pub is_inconclusive: bool,
    /// The failed units that had their predecessors run before them, and which predecessors.
    pub failure_contexts: Vec<(String, OrderScope)>,
    /// The units that pass only after their predecessors in the runner's own order.
    pub order_dependencies: Vec<(String, OrderScope)>,
    /// If the suite was also run backward, the units that did not pass without their predecessors.
    pub reverse_order_failures: Option<Vec<String>>,
    /// The slow set-up that units share.
    pub fixtures: Vec<FixtureLog>,
    /// The seconds from the end of the last batch to the runner's exit.
    pub shutdown_seconds: Option<f64>,
    /// The name of the file with this run's part of the project's own coverage data.
    pub coverage_part: Option<String>,
}

/// Which of a unit's predecessors, in the runner's own order, run before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OrderScope {
    /// Not all of its file's.
    #[default]
    None,
    /// All of its file's or package's.
    Group,
    /// All of the suite's, and no other unit.
    Suite,
}

/// One batch of units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BatchLog {
    /// How many units were selected.
    #[serde(rename = "chosen")]
    pub selected_count: usize,
    /// How many finished.
    #[serde(rename = "finished")]
    pub finished_count: usize,
    /// The seconds that it was expected to take.
    #[serde(rename = "expected")]
    pub expected_seconds: f64,
    /// The seconds that it took.
    pub seconds: f64,
    /// The seconds before its first unit started, if one did.
    pub startup: Option<f64>,
    /// The seconds that the runner spent on each unit beyond what it reported.
    pub overhead: Option<f64>,
    /// Measured durations over recorded ones, if any unit had both.
    #[serde(rename = "slowness")]
    pub slowdown_factor: Option<f64>,
    /// How many units ran concurrently.
    #[serde(rename = "workers")]
    pub worker_count: usize,
}

/// Set-up that runs once for several tests, and is part of no test's duration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FixtureLog {
    /// The runner's name for it.
    pub name: String,
    /// The seconds of one set-up and teardown.
    pub seconds: f64,
    /// The scopes of the test ids that use it.
    pub scopes: Vec<String>,
}

/// What a budget would have done to a run that ran everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observation {
    /// How many units it would have run.
    pub selected: usize,
    /// How many failures it would have caught.
    pub caught: usize,
    /// How many it would have missed.
    pub missed: usize,
    /// The wall-clock seconds that it would have saved.
    pub seconds_saved: f64,
}

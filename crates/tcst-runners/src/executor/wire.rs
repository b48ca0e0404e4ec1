//! The JSON that plugins read and write.
//!
//! `$TCST_CHANNEL` names a directory with `config.json`. A plugin removes the variable, so that a
//! runner which a test starts is left alone. It then creates `sessions/NAME.events` there, with a
//! unique NAME, appends one [`Message`] a line to it, and polls `sessions/NAME.requests` for one
//! [`WireRequest`] a line. Files, unlike sockets and pipes, never block the runner and work in
//! sandboxed tests and on Windows. A *unit* here is a position in the plugin's own `units`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tcst_core::Outcome;
use tcst_engine::{RunError, SessionTraits};

/// The variable that names the channel's directory.
pub const CHANNEL_VARIABLE: &str = "TCST_CHANNEL";

/// `config.json`.
#[derive(Serialize)]
pub struct Config<'a> {
    /// tcst's process id. A plugin that waits for a request exits when that process is gone.
    pub pid: u32,
    /// tcst's working directory.
    pub directory: PathBuf,
    /// Whether the command is a wrapper, whose later steps depend on the runner's exit code.
    pub is_wrapper: bool,
    /// Whether this is not the main invocation, so the runner must write no report, log or cache.
    pub is_auxiliary: bool,
    /// Whether to stop at the first failure.
    pub fail_fast: bool,
    /// The directory in which a partial session saves its coverage data, under a unique name.
    pub coverage_part_directory: Option<&'a PathBuf>,
    /// The directories whose coverage data a session merges if it is not partial.
    pub earlier_coverage_parts: &'a [PathBuf],
}

/// A listed unit. Units whose selectors give one id are one unit to the engine.
#[derive(Deserialize)]
pub struct WireUnit {
    pub selector: String,
    /// By default, the scope of its id.
    pub group: Option<usize>,
    #[serde(default)]
    pub phase: usize,
    #[serde(default)]
    pub requires: Vec<usize>,
    #[serde(default)]
    pub fixtures: Vec<usize>,
}

/// The result of a test case.
#[derive(Deserialize)]
pub struct WireResult {
    /// Omitted for a case outside the listing, which gives `selector` instead.
    pub unit: Option<usize>,
    pub selector: Option<String>,
    /// With an empty `name`, the case has the id of its unit.
    #[serde(default)]
    pub class: String,
    #[serde(default)]
    pub name: String,
    pub outcome: Outcome,
    pub seconds: Option<f64>,
    #[serde(default)]
    pub message: String,
}

/// One line from a plugin, such as `{"unit_started":3}` or `"completed"`. See `SessionEvent`.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// The first line. At a cancellation, `pid` and its descendants get SIGINT, unless it is `null`.
    Started {
        runner: String,
        version: String,
        pid: Option<u32>,
    },
    Bypassed(String),
    ListingCompleted {
        units: Vec<WireUnit>,
        #[serde(default)]
        fixtures: Vec<String>,
        traits: SessionTraits,
    },
    /// The absolute path of a JUnit report, which tcst writes if a cancelled runner does not.
    JunitPath(PathBuf),
    BatchRequested,
    UnitStarted(usize),
    UnitPaused(usize),
    TestFinished(WireResult),
    UnitRetried(usize),
    SkippedAtRuntime(usize),
    UnitFinished(usize),
    FixtureStarted {
        unit: usize,
        fixture: usize,
    },
    FixtureFinished {
        unit: usize,
        fixture: usize,
        seconds: f64,
    },
    RunError(RunError),
    Completed,
    /// The last line, from an exit handler, with the exit code or `null`.
    Exited(Option<i32>),
}

/// One line to a plugin: `{"run_units":[2,0]}`, `{"finish":{"is_partial":true}}` or `"cancel"`.
///
/// `batch_requested` gets exactly one answer. `cancel` may come at any time, just before SIGINT. A
/// cancelled runner counts as partial; if it can, it tears down, writes its reports, reports
/// `completed`, and exits with 0 unless something failed before the cancellation.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WireRequest {
    RunUnits(Vec<usize>),
    Finish { is_partial: bool },
    Cancel,
}

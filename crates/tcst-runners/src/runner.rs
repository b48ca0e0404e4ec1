//! The interface that each runner implements.

use std::path::Path;
use std::process::Command;

use tcst_core::TestIdBuilder;
use tcst_engine::{CaseResult, Granularity, Listing, SessionEvent, UnitIndex};
use tcst_impact::coverage::formats::CoverageReport;

use crate::command::{CommandLine, Launch};
use crate::error::RunnerError;
use crate::workspace::Workspace;

/// A test runner. The registry has one for each directory.
pub struct Runner {
    /// The name that `--runner` and `--format` take.
    pub name: &'static str,
    /// The oldest version that works. An older one is refused.
    pub min_version: &'static str,
    /// How many of the leading `words` name this runner's program, if they do.
    pub detect: fn(words: &[String]) -> Option<usize>,
    /// How `tcst run` controls it.
    pub control: Control,
    /// How `tcst-predict` reads its listings and writes its selections.
    pub format: &'static dyn SelectionFormat,
    /// How `tcst collect` measures it.
    pub coverage: Option<CollectCoverage>,
}

/// How `tcst run` controls a runner.
pub enum Control {
    /// A plugin inside the runner reports events and obeys requests, as `docs/architecture.md` specifies.
    Plugin(&'static dyn Plugin),
    /// tcst starts a process to list, and one for each batch.
    Process(fn(CommandLine) -> Result<Box<dyn ProcessAdapter>, RunnerError>),
    /// It cannot; the runner has only a [`SelectionFormat`].
    None,
}

/// The Rust half of a plugin.
pub trait Plugin: Sync {
    /// Writes the plugin's files to the workspace, and makes `launch` load them. This must not break
    /// a wrapper that starts another runner, or none.
    fn install_hooks(&self, workspace: &Workspace, launch: &mut Launch) -> Result<(), RunnerError>;

    /// The id of the unit that the plugin lists as `selector`.
    fn build_unit_id(&self, ids: &TestIdBuilder, selector: &str) -> String;

    /// The id of a test case that has a `name` of its own inside the unit `selector`.
    fn build_case_id(&self, ids: &TestIdBuilder, selector: &str, class: &str, name: &str)
    -> String;
}

/// What a finished process wrote.
pub struct CapturedOutput {
    /// Its exit code, as a shell reports it.
    pub exit_code: i32,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

/// Runs a command to its end. Fails with [`RunnerError::Stopped`] at the deadline or a signal.
pub type Capture<'a> = &'a mut dyn FnMut(Command) -> Result<CapturedOutput, RunnerError>;

/// One process of a [`ProcessAdapter`].
pub struct Batch<'a> {
    /// The units to run, in order. Never empty.
    pub units: &'a [UnitIndex],
    /// How many processes ran before it in this invocation.
    pub index: usize,
    /// Whether it is the only process and has every listed unit.
    pub is_whole_suite: bool,
}

/// What a [`ProcessAdapter`] makes of its runner's output.
#[derive(Default)]
pub struct Decoded {
    /// The events. The executor adds `Started`, `BatchRequested`, `Completed` and `Exited`.
    pub events: Vec<SessionEvent>,
    /// The text that the plain command would print.
    pub output: String,
}

/// A runner without a plugin. One value serves one invocation.
pub trait ProcessAdapter {
    /// Lists the units. Put load errors in `decoded`. With `None`, the command runs as given.
    fn list_units(
        &mut self,
        workspace: &Workspace,
        capture: Capture,
        decoded: &mut Decoded,
    ) -> Result<Option<Listing>, RunnerError>;

    /// Those of `units` that the next process takes, in order and the first among them. The others
    /// go to later processes.
    fn select_process_units(&self, units: &[UnitIndex]) -> Vec<UnitIndex> {
        units.to_vec()
    }

    /// The command that runs `batch`.
    fn build_command(
        &mut self,
        workspace: &Workspace,
        batch: Batch,
    ) -> Result<Command, RunnerError>;

    /// Decodes one line of the process's standard output, without its line break.
    fn decode_line(&mut self, workspace: &Workspace, line: &str, decoded: &mut Decoded);

    /// Called when the process has ended. `exit_code` is `None` if tcst cancelled it.
    fn finish_batch(
        &mut self,
        _workspace: &Workspace,
        _exit_code: Option<i32>,
        _decoded: &mut Decoded,
    ) -> Result<(), RunnerError> {
        Ok(())
    }

    /// Whether a cancelled process has no run-level check left to make for its finished units.
    fn isolates_units(&self) -> bool {
        false
    }

    /// The JUnit reports that each process overwrites, known after listing. The executor merges them
    /// across processes, completes them after a cancellation, and restores them after a check.
    fn get_junit_paths(&self) -> Vec<std::path::PathBuf> {
        Vec::new()
    }
}

/// A unit's id, and the runner's own name for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedUnit {
    /// Its id in the history.
    pub id: String,
    /// What the runner calls it.
    pub selector: String,
}

/// A runner's own notation, for users who start it themselves.
pub trait SelectionFormat: Sync {
    /// Other names for it than its runner's.
    fn get_aliases(&self) -> &'static [&'static str] {
        &[]
    }

    /// What the notation selects.
    fn get_granularity(&self) -> Granularity {
        Granularity::Test
    }

    /// The id of the unit that contains the test `id`.
    fn get_unit_id<'a>(&self, id: &'a str) -> &'a str {
        id
    }

    /// The units in the runner's own listing; none if `lines` are not that.
    fn parse_listing(
        &self,
        _lines: &[&str],
        _ids: &TestIdBuilder,
    ) -> Result<Vec<NamedUnit>, RunnerError> {
        Ok(Vec::new())
    }

    /// The selector of each of `unit_ids` in the checkout at `root`; `None` if its file is missing.
    fn find_selectors(&self, unit_ids: &[&str], _root: &Path) -> Vec<Option<String>> {
        unit_ids.iter().map(|id| Some((*id).to_owned())).collect()
    }

    /// The text that makes the runner select the distinct `selectors`, without a final line break.
    fn format_selection(&self, selectors: &[&str]) -> String {
        selectors.join("\n")
    }
}

/// Measures which lines each unit of `command` executes, after a plain run has passed or failed.
pub type CollectCoverage =
    fn(command: &CommandLine, host: &mut dyn CoverageHost) -> Result<(), RunnerError>;

/// What `tcst collect` offers to a [`CollectCoverage`].
pub trait CoverageHost {
    /// A temporary directory.
    fn get_directory(&self) -> &Path;

    /// The rules for ids.
    fn get_id_builder(&self) -> &TestIdBuilder;

    /// The ids of the units that the plain run listed, in its order.
    fn get_unit_ids(&self) -> Vec<String>;

    /// Runs `unit_ids`, or all units, in the runner's own order, silently and without touching the
    /// user's reports. Fails unless the runner completes.
    fn run_units(
        &mut self,
        command: &CommandLine,
        environment: &[(&str, &str)],
        unit_ids: Option<&[String]>,
    ) -> Result<Vec<CaseResult>, RunnerError>;

    /// Adds a report file. Lines that it attributes to no test belong to `unit_id`.
    fn add_report_file(&mut self, path: &Path, unit_id: &str) -> Result<(), RunnerError>;

    /// Adds a report whose tests are named by their ids.
    fn add_report(&mut self, report: CoverageReport);
}

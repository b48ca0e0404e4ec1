//! Running a runner that has no plugin: one process to list, and one for each batch.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use foldhash::HashSet;
use tcst_core::Outcome;
use tcst_engine::{
    CaseResult, Event, Purpose, Request, RunError, RunErrorKind, SessionEvent, SessionIndex,
    UnitIndex,
};
use tcst_platform::process::ProcessTree;

use super::backend::{Backend, silence_check, spawn};
use super::line_reader::LineReader;
use crate::error::RunnerError;
use crate::junit::UserReport;
use crate::runner::{Batch, CapturedOutput, Decoded, ProcessAdapter};
use crate::workspace::Workspace;

enum State {
    Unlisted,
    /// It waits for a request, or has ended.
    Idle,
    /// The command runs as given.
    Bypassed(ProcessTree),
    Running(Box<RunningBatch>),
}

struct RunningBatch {
    process: ProcessTree,
    stdout: LineReader,
    unfinished_units: HashSet<UnitIndex>,
    running_units: HashSet<UnitIndex>,
    results: Vec<CaseResult>,
    has_failure: bool,
}

pub(super) struct ProcessBackend {
    state: State,
    adapter: Box<dyn ProcessAdapter>,
    workspace: Workspace,
    /// The user's command, unless the project describes its runner.
    plain_command: Option<Command>,
    events: Vec<SessionEvent>,
    unit_count: usize,
    /// The requested units that no process has taken.
    queue: Vec<UnitIndex>,
    process_count: usize,
    first_failure_code: Option<i32>,
    reports: Vec<UserReport>,
    /// The user's reports as they were before an auxiliary invocation.
    backups: Vec<(PathBuf, Option<Vec<u8>>)>,
    is_cancelled: bool,
    is_finished: bool,
}

/// A new empty file. An old one is unlinked, in case a daemon still writes to it.
fn create_output_file(path: &Path) -> Result<File, RunnerError> {
    let _ = fs::remove_file(path);
    File::options()
        .append(true)
        .create(true)
        .open(path)
        .map_err(RunnerError::for_file("create", path))
}

fn capture_output(
    mut command: Command,
    directory: &Path,
    must_stop: &dyn Fn() -> bool,
) -> Result<CapturedOutput, RunnerError> {
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| directory.join(name));
    command.stdout(create_output_file(&stdout)?).stderr(create_output_file(&stderr)?);
    let mut process = spawn(command)?;
    while !must_stop() {
        if let Some(exit_code) = process.get_exit_code()? {
            process.spare_daemons();
            let read_text = |path| fs::read(path).map(String::from_utf8_lossy_owned);
            return Ok(CapturedOutput {
                exit_code,
                stdout: read_text(&stdout)?,
                stderr: read_text(&stderr)?,
            });
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Err(RunnerError::Stopped)
}

impl ProcessBackend {
    pub(super) fn new(
        workspace: Workspace,
        adapter: Box<dyn ProcessAdapter>,
        plain_command: Option<Command>,
    ) -> Self {
        Self {
            state: State::Unlisted,
            adapter,
            workspace,
            plain_command,
            events: vec![SessionEvent::Started],
            unit_count: 0,
            queue: Vec::new(),
            process_count: 0,
            first_failure_code: None,
            reports: Vec::new(),
            backups: Vec::new(),
            is_cancelled: false,
            is_finished: false,
        }
    }

    fn print_output(&self, output: &str) {
        if self.workspace.purpose != Purpose::Check {
            // A closed pipe must not end the run.
            let _ = io::stdout().write_all(output.as_bytes());
        }
    }

    fn list_units(&mut self, must_stop: &dyn Fn() -> bool) -> Result<(), RunnerError> {
        let (workspace, mut decoded) = (&self.workspace, Decoded::default());
        let mut capture = |command| capture_output(command, workspace.directory(), must_stop);
        self.state = State::Idle;
        let listing = match self.adapter.list_units(workspace, &mut capture, &mut decoded) {
            Err(RunnerError::Stopped) => return Ok(()),
            listing => listing?,
        };
        self.print_output(&decoded.output);
        self.events.append(&mut decoded.events);
        // An empty suite ends as the plain command does.
        let Some(listing) = listing.filter(|listing| !listing.units.is_empty()) else {
            return self.run_plain_command();
        };
        self.unit_count = listing.units.len();
        let paths = self.adapter.get_junit_paths().into_iter();
        match self.workspace.purpose {
            Purpose::Main => self.reports = paths.map(UserReport::new).collect(),
            _ => {
                let files = paths.filter(|path| path.is_file() || !path.exists());
                self.backups = files.map(|path| (path.clone(), fs::read(path).ok())).collect();
            }
        }
        self.events.extend([SessionEvent::ListingCompleted(listing), SessionEvent::BatchRequested]);
        Ok(())
    }

    fn run_plain_command(&mut self) -> Result<(), RunnerError> {
        let reason = "the runner listed no test";
        let command =
            self.plain_command.take().filter(|_| self.workspace.purpose != Purpose::Check);
        let command = command.ok_or_else(|| RunnerError::Unsupported(reason.to_owned()))?;
        self.events.push(SessionEvent::Bypassed(reason.to_owned()));
        self.state = State::Bypassed(spawn(command)?);
        Ok(())
    }

    fn start_process(&mut self) -> Result<(), RunnerError> {
        let units = self.adapter.select_process_units(&self.queue);
        let unfinished_units = HashSet::from_iter(units.iter().copied());
        self.queue.retain(|unit| !unfinished_units.contains(unit));
        let is_whole_suite = self.process_count == 0 && units.len() == self.unit_count;
        let batch = Batch { units: &units, index: self.process_count, is_whole_suite };
        let mut command = self.adapter.build_command(&self.workspace, batch)?;
        command.envs(self.workspace.options.environment.iter().cloned());
        silence_check(&mut command, &self.workspace);
        let stdout_path = self.workspace.directory().join("stdout");
        command.stdout(create_output_file(&stdout_path)?);
        self.process_count += 1;
        self.state = State::Running(Box::new(RunningBatch {
            stdout: LineReader::open(&stdout_path)?,
            process: spawn(command)?,
            unfinished_units,
            running_units: HashSet::default(),
            results: Vec::new(),
            has_failure: false,
        }));
        Ok(())
    }

    /// Decodes the new lines of `batch`. `is_last_read` includes one that has no line break.
    fn read_output(
        &mut self,
        batch: &mut RunningBatch,
        is_last_read: bool,
    ) -> Result<(), RunnerError> {
        let mut decoded = Decoded::default();
        while let Some(line) =
            batch.stdout.read_line()?.or_else(|| is_last_read.then(|| batch.stdout.take_rest())?)
        {
            self.adapter.decode_line(&self.workspace, &line, &mut decoded);
        }
        if self.is_cancelled {
            // Runners report the tests that the signal killed as failures.
            decoded.events.clear();
        }
        self.accept_decoded(batch, decoded);
        Ok(())
    }

    fn accept_decoded(&mut self, batch: &mut RunningBatch, mut decoded: Decoded) {
        self.print_output(&decoded.output);
        for event in &decoded.events {
            match event {
                SessionEvent::TestFinished { result, .. } => {
                    batch.has_failure |= result.outcome == Outcome::Fail;
                    batch.results.extend((!self.reports.is_empty()).then(|| result.clone()));
                }
                SessionEvent::RunError(_) => batch.has_failure = true,
                SessionEvent::UnitStarted(unit) => drop(batch.running_units.insert(*unit)),
                SessionEvent::UnitPaused(unit) => drop(batch.running_units.remove(unit)),
                SessionEvent::UnitFinished(unit) => {
                    batch.unfinished_units.remove(unit);
                    batch.running_units.remove(unit);
                }
                _ => {}
            }
        }
        self.events.append(&mut decoded.events);
    }

    /// Reads what the process of `batch` left. `exit_code` is `None` if it was cancelled.
    fn finish_process(
        &mut self,
        mut batch: Box<RunningBatch>,
        exit_code: Option<i32>,
    ) -> Result<(), RunnerError> {
        self.read_output(&mut batch, true)?;
        let mut decoded = Decoded::default();
        let finished = self.adapter.finish_batch(&self.workspace, exit_code, &mut decoded);
        self.accept_decoded(&mut batch, decoded);
        // A runner may stop at a failure, but then it reports the units that it has started.
        let is_complete = batch.running_units.is_empty()
            && (batch.unfinished_units.is_empty() || batch.has_failure);
        let failure_code = exit_code.filter(|&code| code != 0);
        if let Some(code) = failure_code.filter(|_| is_complete && !batch.has_failure) {
            let message = format!("the runner exited with code {code}, although no test failed");
            self.events
                .push(SessionEvent::RunError(RunError { kind: RunErrorKind::Execution, message }));
        }
        if exit_code.map_or(self.adapter.isolates_units(), |_| is_complete) {
            self.events.push(SessionEvent::Completed);
        }
        if exit_code.is_some() && is_complete {
            batch.process.spare_daemons();
        }
        let is_reliable = exit_code.is_some() && is_complete;
        self.reports.iter_mut().for_each(|report| report.add_process(&batch.results, is_reliable));
        self.first_failure_code = self.first_failure_code.or(failure_code);
        let has_stopped = !is_complete || !batch.unfinished_units.is_empty();
        self.is_finished |= self.is_cancelled
            || has_stopped
            || (batch.has_failure && self.workspace.options.fail_fast);
        finished
    }

    fn poll_batch(&mut self, mut batch: Box<RunningBatch>) -> Result<(), RunnerError> {
        let Some(exit_code) = batch.process.get_exit_code()? else {
            self.read_output(&mut batch, false)?;
            self.state = State::Running(batch);
            return Ok(());
        };
        self.finish_process(batch, (!self.is_cancelled).then_some(exit_code))?;
        match (self.is_finished, self.queue.is_empty()) {
            (true, _) => {}
            (false, true) => self.events.push(SessionEvent::BatchRequested),
            (false, false) => {
                // Completion is of a whole batch.
                self.events.pop_if(|event| matches!(event, SessionEvent::Completed));
                self.start_process()?;
            }
        }
        Ok(())
    }
}

impl Backend for ProcessBackend {
    fn poll(
        &mut self,
        events: &mut VecDeque<Event>,
        must_stop: &dyn Fn() -> bool,
    ) -> Result<(), RunnerError> {
        let polled = match std::mem::replace(&mut self.state, State::Idle) {
            State::Unlisted => self.list_units(must_stop),
            State::Idle => Ok(()),
            State::Running(batch) => self.poll_batch(batch),
            State::Bypassed(mut process) => {
                match process.get_exit_code()? {
                    Some(code) => {
                        process.spare_daemons();
                        (self.first_failure_code, self.is_finished) = (Some(code), true);
                    }
                    None => self.state = State::Bypassed(process),
                }
                Ok(())
            }
        };
        events.extend(self.events.drain(..).map(|event| Event::Session(0, event)));
        if self.is_finished && polled.is_ok() {
            let exit_code = self.first_failure_code.unwrap_or(0);
            events.extend([
                Event::Session(0, SessionEvent::Exited(Some(exit_code))),
                Event::CommandExited(exit_code),
            ]);
        }
        polled
    }

    fn send_request(
        &mut self,
        _session: SessionIndex,
        request: Request,
    ) -> Result<(), RunnerError> {
        match request {
            Request::RunUnits(units) => {
                self.queue = units;
                self.start_process()?;
            }
            Request::Finish { .. } => {
                self.events.push(SessionEvent::Completed);
                self.is_finished = true;
            }
            Request::Cancel => self.interrupt(),
        }
        Ok(())
    }

    fn interrupt(&mut self) {
        self.is_cancelled = true;
        match &mut self.state {
            State::Running(batch) => batch.process.interrupt(),
            State::Bypassed(process) => process.interrupt(),
            State::Unlisted | State::Idle => (self.state, self.is_finished) = (State::Idle, true),
        }
    }

    fn close(mut self: Box<Self>, unreported_failures: &[CaseResult]) -> Result<(), RunnerError> {
        if let State::Running(batch) = std::mem::replace(&mut self.state, State::Idle) {
            self.is_cancelled = true;
            self.finish_process(batch, None)?;
        }
        for (path, backup) in &self.backups {
            match backup {
                Some(bytes) => {
                    fs::write(path, bytes).map_err(RunnerError::for_file("restore", path))?
                }
                None => drop(fs::remove_file(path)),
            }
        }
        self.reports.into_iter().try_for_each(|report| report.write(unreported_failures))
    }
}

//! Turning batches into the commands of a template.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use foldhash::{HashMap, HashSet};
use tcst_core::{OrderScope, Outcome, TestIdInterner, TestIdParts};
use tcst_engine::{
    BatchMode, CaseResult, Granularity, Listing, Purpose, RunError, RunErrorKind, SessionEvent,
    SessionTraits, Unit, UnitIndex,
};
use tcst_ingest::lists::split_items;
use tcst_ingest::report::{ReportSet, read_found_reports};

use super::reports::Snapshot;
use crate::command::MAX_ARGUMENT_BYTES;
use crate::error::RunnerError;
use crate::runner::{Batch, Capture, Decoded, ProcessAdapter};
use crate::workspace::Workspace;

/// A shell reports a death by a signal as this number plus the signal's.
const SIGNAL_EXIT_CODE_BASE: i32 = 128;

#[derive(Default)]
pub(super) struct TemplateAdapter {
    list: Vec<String>,
    run: Vec<String>,
    report: Option<PathBuf>,
    units_by_id: HashMap<String, UnitIndex>,
    /// By unit, what `run` calls it. There are several if reports cannot tell them apart.
    selectors: Vec<Vec<String>>,
    batch_units: Vec<UnitIndex>,
    snapshot: Snapshot,
    /// The user's reports that this invocation's processes wrote.
    own_reports: HashSet<PathBuf>,
}

fn build_command(words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

impl TemplateAdapter {
    pub(super) fn new(list: Vec<String>, run: Vec<String>, report: Option<PathBuf>) -> Self {
        Self { list, run, report, ..Self::default() }
    }

    fn get_report_pattern(&self, workspace: &Workspace) -> PathBuf {
        self.report.clone().unwrap_or_else(|| workspace.directory().join("report.xml"))
    }

    /// Whether the user's report is one file, which the executor merges across processes.
    fn has_single_report(&self) -> bool {
        let is_glob = |path: &PathBuf| path.to_string_lossy().contains(['*', '?', '[']);
        self.report.as_ref().is_some_and(|path| {
            path.extension().is_some_and(|extension| extension == "xml") && !is_glob(path)
        })
    }

    /// Leaves the user's reports as they were before a check, and keeps those of earlier processes.
    fn preserve_reports(
        &mut self,
        workspace: &Workspace,
        mut written: Vec<PathBuf>,
    ) -> Result<(), RunnerError> {
        if self.has_single_report() {
            return Ok(());
        }
        if workspace.purpose != Purpose::Main || self.report.is_none() {
            for path in written.drain(..) {
                fs::remove_file(&path).map_err(RunnerError::for_file("remove", &path))?;
            }
        }
        let restored = std::mem::take(&mut self.snapshot).restore(&written)?;
        self.own_reports.extend(written.into_iter().chain(restored));
        Ok(())
    }

    /// A report does not say whether a class has further tests, so only a process that has ended
    /// normally finishes its units.
    fn decode_reports(
        &self,
        reports: &ReportSet,
        names: &TestIdInterner,
        exit_code: Option<i32>,
    ) -> Vec<SessionEvent> {
        let has_failure = reports.results.iter().any(|result| result.outcome() == Outcome::Fail);
        let has_ended_normally = !reports.is_interrupted
            && reports.errors.is_empty()
            && exit_code
                .is_some_and(|code| code == 0 || (has_failure && code <= SIGNAL_EXIT_CODE_BASE));
        let (mut events, mut reported_units) = (Vec::new(), HashSet::default());
        for result in &reports.results {
            let id = names.get(result.test);
            let unit =
                TestIdParts::parse(id).ancestors().find_map(|id| self.units_by_id.get(id).copied());
            reported_units.extend(unit);
            let result = CaseResult {
                id: id.to_owned(),
                outcome: result.outcome(),
                seconds: result.seconds(),
                message: String::new(),
            };
            events.push(SessionEvent::TestFinished { unit, result });
        }
        let finished = self
            .batch_units
            .iter()
            .filter(|unit| has_ended_normally && reported_units.contains(unit));
        events.extend(finished.map(|&unit| SessionEvent::UnitFinished(unit)));
        events
    }
}

impl ProcessAdapter for TemplateAdapter {
    fn list_units(
        &mut self,
        workspace: &Workspace,
        capture: Capture,
        decoded: &mut Decoded,
    ) -> Result<Option<Listing>, RunnerError> {
        let output = capture(build_command(&self.list))?;
        let mut units = Vec::new();
        for line in split_items(&output.stdout).filter(|_| output.exit_code == 0) {
            let (id, selector) = line.split_once('\t').unwrap_or((line, line));
            let unit =
                *self.units_by_id.entry(workspace.build_id(id, "")).or_insert_with_key(|id| {
                    units.push(Unit { id: id.clone(), group: units.len(), ..Unit::default() });
                    self.selectors.push(Vec::new());
                    units.len() - 1
                });
            self.selectors[unit].push(selector.to_owned());
        }
        if output.exit_code != 0 {
            decoded.output.extend([output.stdout, output.stderr]);
            let message =
                format!("`list` under [runner] in tcst.toml exited with code {}", output.exit_code);
            decoded
                .events
                .push(SessionEvent::RunError(RunError { kind: RunErrorKind::Load, message }));
        } else if units.is_empty() {
            return Err(RunnerError::Unsupported(
                "`list` under [runner] in tcst.toml printed no test".to_owned(),
            ));
        }
        let traits = SessionTraits {
            granularity: Granularity::File,
            batch_mode: BatchMode::Restart,
            order_scope: OrderScope::Suite,
            is_filtered: output.exit_code != 0,
            reports_at_end: true,
            ..SessionTraits::default()
        };
        Ok(Some(Listing { runner: "template", units, fixtures: Vec::new(), traits }))
    }

    fn select_process_units(&self, units: &[UnitIndex]) -> Vec<UnitIndex> {
        let Some(word) =
            self.run.iter().find(|word| word.contains("{test}") || word.contains("{tests}"))
        else {
            return units.to_vec();
        };
        let mut byte_count = 0;
        let has_room = |unit: &UnitIndex| {
            let has_room = byte_count < MAX_ARGUMENT_BYTES;
            byte_count += self.selectors[*unit]
                .iter()
                .map(|selector| selector.len() + word.len())
                .sum::<usize>();
            has_room
        };
        units.iter().copied().take_while(has_room).collect()
    }

    fn build_command(
        &mut self,
        workspace: &Workspace,
        batch: Batch,
    ) -> Result<Command, RunnerError> {
        let pattern = self.get_report_pattern(workspace);
        self.batch_units = batch.units.to_vec();
        self.snapshot = Snapshot::take(&pattern, |path| {
            workspace.purpose != Purpose::Main || self.own_reports.contains(path)
        });
        let selectors: Vec<_> = batch
            .units
            .iter()
            .flat_map(|&unit| &self.selectors[unit])
            .map(String::as_str)
            .collect();
        let tests_file = workspace.write_file("tests", selectors.join("\n") + "\n")?;
        let expand = |word: &String| {
            // Tests go in last, so that nothing in a name is taken for a placeholder.
            let word = word
                .replace("{tests_file}", &tests_file)
                .replace("{report}", &pattern.to_string_lossy());
            if word.contains("{test}") {
                selectors.iter().map(|selector| word.replace("{test}", selector)).collect()
            } else {
                vec![word.replace("{tests}", &selectors.join(","))]
            }
        };
        Ok(build_command(&self.run.iter().flat_map(expand).collect::<Vec<_>>()))
    }

    fn decode_line(&mut self, _workspace: &Workspace, line: &str, decoded: &mut Decoded) {
        decoded.output.extend([line, "\n"]);
    }

    fn finish_batch(
        &mut self,
        workspace: &Workspace,
        exit_code: Option<i32>,
        decoded: &mut Decoded,
    ) -> Result<(), RunnerError> {
        let pattern = self.get_report_pattern(workspace);
        let written = self.snapshot.find_written(&pattern);
        let mut names = TestIdInterner::default();
        let reports = read_found_reports(&written, &workspace.ids, &mut names);
        self.preserve_reports(workspace, written)?;
        decoded.events.extend(self.decode_reports(&reports, &names, exit_code));
        // After any other exit code, the run has failed or its units are still pending.
        match (exit_code, reports.errors.first()) {
            (Some(0), Some(error)) => Err(RunnerError::unreadable(error)),
            (Some(0), None) if reports.files.is_empty() => Err(RunnerError::unreadable(format!(
                "`run` under [runner] in tcst.toml exited with code 0 and wrote no report to {}",
                pattern.display()
            ))),
            _ => Ok(()),
        }
    }

    fn get_junit_paths(&self) -> Vec<PathBuf> {
        self.report.iter().filter(|_| self.has_single_report()).cloned().collect()
    }
}

//! Decoding the output of `go test -json`.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Deserialize;
use tcst_core::Outcome;
use tcst_engine::{CaseResult, RunError, RunErrorKind, SessionEvent, UnitIndex};

use crate::runner::Decoded;
use crate::workspace::Workspace;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Line {
    action: String,
    package: String,
    test: String,
    output: String,
    elapsed: Option<f64>,
}

/// What the plain command prints.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum OutputMode {
    /// Each package's summary, and the output of failures.
    #[default]
    Summary,
    Verbose,
    Json,
}

/// A requested top-level test.
#[derive(Default)]
struct TestState {
    unit: UnitIndex,
    remaining_run_count: usize,
    is_running: bool,
    outcome: Option<Outcome>,
    /// Go excludes parallel subtests from their parent's time.
    longest_subtest_seconds: f64,
}

#[derive(Default)]
struct PackageState {
    tests: BTreeMap<String, TestState>,
    /// The output of each unfinished test. The empty name has the output outside any test.
    buffered_output: BTreeMap<String, String>,
    has_failed_test: bool,
    has_known_build_error: bool,
}

/// The state of one process.
#[derive(Default)]
pub(super) struct Decoder {
    output_mode: OutputMode,
    packages: HashMap<String, PackageState>,
}

impl Decoder {
    pub(super) fn new(output_mode: OutputMode) -> Self {
        Self { output_mode, packages: HashMap::default() }
    }

    /// Awaits `run_count` results of the test `name`.
    pub(super) fn expect_test(
        &mut self,
        package: &str,
        name: &str,
        unit: UnitIndex,
        run_count: usize,
    ) {
        let test = TestState { unit, remaining_run_count: run_count, ..TestState::default() };
        self.packages.entry(package.to_owned()).or_default().tests.insert(name.to_owned(), test);
    }

    /// Awaits a failure of `package` that the listing has already reported.
    pub(super) fn expect_build_error(&mut self, package: &str) {
        self.packages.entry(package.to_owned()).or_default().has_known_build_error = true;
    }

    pub(super) fn decode_line(&mut self, workspace: &Workspace, text: &str, decoded: &mut Decoded) {
        let Ok(line) = serde_json::from_str::<Line>(text) else {
            return decoded.output.extend([text, "\n"]);
        };
        let package = self.packages.entry(line.package.clone()).or_default();
        let mut summary = Decoded::default();
        match (line.action.as_str(), line.test.as_str()) {
            ("build-output", _) => summary.output.push_str(&line.output),
            ("output", _) => package.buffer_output(&line),
            ("run" | "cont" | "pause", _) => package.update_running(&line, &mut summary),
            ("pass" | "skip", "") => package.pass(workspace, &line.package, &mut summary),
            ("fail", "") => package.fail(workspace, &line.package, &mut summary),
            ("pass", _) => package.finish_test(workspace, &line, Outcome::Pass, &mut summary),
            ("skip", _) => package.finish_test(workspace, &line, Outcome::Skip, &mut summary),
            ("fail", _) => package.finish_test(workspace, &line, Outcome::Fail, &mut summary),
            _ => {}
        }
        decoded.events.append(&mut summary.events);
        match self.output_mode {
            OutputMode::Summary => decoded.output.push_str(&summary.output),
            OutputMode::Verbose => decoded.output.push_str(&line.output),
            OutputMode::Json => decoded.output.extend([text, "\n"]),
        }
    }
}

impl PackageState {
    fn buffer_output(&mut self, line: &Line) {
        if !line.output.starts_with("=== ") {
            self.buffered_output.entry(line.test.clone()).or_default().push_str(&line.output);
        }
    }

    fn update_running(&mut self, line: &Line, decoded: &mut Decoded) {
        let Some(test) = self.tests.get_mut(&line.test) else { return };
        test.is_running = line.action != "pause";
        let create_event =
            if test.is_running { SessionEvent::UnitStarted } else { SessionEvent::UnitPaused };
        decoded.events.push(create_event(test.unit));
    }

    fn finish_test(
        &mut self,
        workspace: &Workspace,
        line: &Line,
        outcome: Outcome,
        decoded: &mut Decoded,
    ) {
        let output = self.buffered_output.remove(&line.test);
        let message = output.filter(|_| outcome == Outcome::Fail).unwrap_or_default();
        decoded.output.push_str(&message);
        self.has_failed_test |= outcome == Outcome::Fail;
        let id = workspace.build_id(&line.package, &line.test);
        let mut result = CaseResult { id, outcome, seconds: line.elapsed, message };
        let top_level_name = line.test.split('/').next().unwrap_or_default();
        let Some(test) = self.tests.get_mut(top_level_name) else {
            return decoded.events.push(SessionEvent::TestFinished { unit: None, result });
        };
        let unit = test.unit;
        test.longest_subtest_seconds =
            test.longest_subtest_seconds.max(line.elapsed.unwrap_or(0.0));
        if top_level_name != line.test {
            return decoded.events.push(SessionEvent::TestFinished { unit: Some(unit), result });
        }
        result.seconds = Some(std::mem::take(&mut test.longest_subtest_seconds));
        test.is_running = false;
        test.outcome = test.outcome.max(Some(outcome));
        test.remaining_run_count = test.remaining_run_count.saturating_sub(1);
        decoded.events.push(SessionEvent::TestFinished { unit: Some(unit), result });
        decoded
            .events
            .extend((outcome == Outcome::Skip).then_some(SessionEvent::SkippedAtRuntime(unit)));
        decoded.events.push(match test.remaining_run_count {
            0 => SessionEvent::UnitFinished(unit),
            _ => SessionEvent::UnitPaused(unit),
        });
    }

    /// `TestMain` has the last word: it may have run no test, or have retried a failure.
    fn pass(&mut self, workspace: &Workspace, package: &str, decoded: &mut Decoded) {
        let output = self.buffered_output.remove("").unwrap_or_default();
        decoded.output.extend(output.split_inclusive('\n').next_back());
        for (name, test) in std::mem::take(&mut self.tests) {
            let corrected_outcome = match test.outcome {
                None => Some(Outcome::Skip),
                Some(Outcome::Fail) => Some(Outcome::Flaky),
                Some(_) if test.remaining_run_count > 0 => None,
                Some(_) => continue,
            };
            if let Some(outcome) = corrected_outcome {
                let id = workspace.build_id(package, &name);
                let result = CaseResult { id, outcome, seconds: None, message: String::new() };
                decoded.events.extend(test.outcome.map(|_| SessionEvent::UnitRetried(test.unit)));
                decoded.events.push(SessionEvent::TestFinished { unit: Some(test.unit), result });
            }
            decoded.events.push(SessionEvent::UnitFinished(test.unit));
        }
    }

    /// The tests that were running ended the program, by a timeout or a crash. Without any such
    /// test or an earlier failure, the cause is `TestMain`, `go vet` or the linker.
    fn fail(&mut self, workspace: &Workspace, package: &str, decoded: &mut Decoded) {
        let message: String =
            std::mem::take(&mut self.buffered_output).into_values().rev().collect();
        decoded.output.push_str(&message);
        for (name, test) in std::mem::take(&mut self.tests) {
            if test.is_running {
                self.has_failed_test = true;
                let id = workspace.build_id(package, &name);
                let result = CaseResult {
                    id,
                    outcome: Outcome::Fail,
                    seconds: None,
                    message: message.clone(),
                };
                decoded.events.push(SessionEvent::TestFinished { unit: Some(test.unit), result });
                decoded.events.push(SessionEvent::UnitFinished(test.unit));
            }
        }
        if !self.has_failed_test && !self.has_known_build_error {
            let message = format!("package {package} failed outside any test");
            decoded
                .events
                .push(SessionEvent::RunError(RunError { kind: RunErrorKind::Execution, message }));
        }
    }
}

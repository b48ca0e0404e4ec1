//! Decoding CTest's progress lines.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;
use tcst_core::Outcome;
use tcst_engine::{CaseResult, SessionEvent, UnitIndex};

use super::listing::TestList;

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

static COLOR_CODE: LazyLock<Regex> = LazyLock::new(|| compile(r"\x1b\[[0-9;]*m"));
static START: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^ +Start +(\d+): (.*?)(?: \(run \d+/\d+\))?$"));
static VERDICT_START: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^[ \d/]* (?:Test|MemCheck) +#(\d+): "));
/// A failure's reason quotes the test's regular expressions, each on a line of its own. The
/// status is on the first line, so that a later test's pass is never taken for this one's.
static VERDICT: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^.*(?:   (Passed)|\*\*\*((?s).*?)) *(\d+\.\d+) sec$"));

/// One of CTest's tests, which it may repeat.
struct Attempts {
    unit: UnitIndex,
    name: String,
    is_running: bool,
    has_failed: bool,
    last_result: Option<CaseResult>,
}

/// The state of one process.
#[derive(Default)]
pub(super) struct Decoder {
    units_by_name: HashMap<String, UnitIndex>,
    /// By CTest's number.
    tests: BTreeMap<usize, Attempts>,
    /// By unit, the numbers of its tests that have started.
    numbers: HashMap<UnitIndex, Vec<usize>>,
    /// The number and text of a verdict whose last line is still to come.
    partial_verdict: Option<(usize, String)>,
}

impl Decoder {
    /// CTest adds the tests of required fixtures itself, so any listed test may start.
    pub(super) fn new(list: &TestList) -> Self {
        let names = list.names.iter().enumerate();
        let units_by_name =
            names.flat_map(|(unit, names)| names.iter().map(move |name| (name.clone(), unit)));
        Self { units_by_name: units_by_name.collect(), ..Self::default() }
    }

    /// The lines of `LastTestsFailed.log`.
    pub(super) fn format_failures(&self) -> String {
        let has_failed = |test: &Attempts| {
            test.last_result.as_ref().is_some_and(|result| result.outcome == Outcome::Fail)
        };
        let failures = self.tests.iter().filter(|(_, test)| has_failed(test));
        failures.map(|(number, test)| format!("{number}:{}\n", test.name)).collect()
    }

    /// A test's own output may resemble these lines, so only listed and running tests count.
    pub(super) fn decode_line(
        &mut self,
        list: &TestList,
        line: &str,
        events: &mut Vec<SessionEvent>,
    ) -> Option<()> {
        let line = COLOR_CODE.replace_all(line.trim_end_matches('\r'), "");
        let (number, text) = if let Some((number, text)) = self.partial_verdict.take() {
            (number, format!("{text}\n{line}"))
        } else if let Some(start) = START.captures(&line) {
            return self.start_test(start[1].parse().ok()?, &start[2], events);
        } else {
            (VERDICT_START.captures(&line)?[1].parse().ok()?, line.into_owned())
        };
        let test = self.tests.get_mut(&number).filter(|test| test.is_running)?;
        let Some(verdict) = VERDICT.captures(&text) else {
            self.partial_verdict = Some((number, text));
            return None;
        };
        let status = verdict.get(2).map(|status| status.as_str().trim());
        let outcome = match status {
            None if test.has_failed => Outcome::Flaky,
            None => Outcome::Pass,
            Some("Skipped" | "Not Run (Disabled)") => Outcome::Skip,
            Some(_) => Outcome::Fail,
        };
        let unit = test.unit;
        let earlier_seconds = test.last_result.as_ref().and_then(|result| result.seconds);
        let result = CaseResult {
            id: list.units[unit].id.clone(),
            outcome,
            seconds: verdict[3]
                .parse()
                .ok()
                .map(|seconds: f64| seconds + earlier_seconds.unwrap_or(0.0)),
            message: status.filter(|_| outcome == Outcome::Fail).unwrap_or_default().to_owned(),
        };
        test.is_running = false;
        test.has_failed |= outcome == Outcome::Fail;
        test.last_result = Some(result);
        events.extend((status == Some("Skipped")).then_some(SessionEvent::SkippedAtRuntime(unit)));
        self.finish_unit(unit, list.names[unit].len(), events);
        Some(())
    }

    fn start_test(
        &mut self,
        number: usize,
        name: &str,
        events: &mut Vec<SessionEvent>,
    ) -> Option<()> {
        let unit = *self.units_by_name.get(name)?;
        let test = self.tests.entry(number).or_insert_with(|| {
            self.numbers.entry(unit).or_default().push(number);
            Attempts {
                unit,
                name: name.to_owned(),
                is_running: false,
                has_failed: false,
                last_result: None,
            }
        });
        test.is_running = true;
        events.extend(test.last_result.is_some().then_some(SessionEvent::UnitRetried(unit)));
        events.push(SessionEvent::UnitStarted(unit));
        Some(())
    }

    /// Reports the results of `unit` once all `test_count` tests of its name have one.
    fn finish_unit(&self, unit: UnitIndex, test_count: usize, events: &mut Vec<SessionEvent>) {
        let tests = self.numbers[&unit].iter().map(|number| &self.tests[number]);
        let results: Vec<_> = tests
            .filter(|test| !test.is_running)
            .flat_map(|test| test.last_result.clone())
            .collect();
        if results.len() < test_count {
            return events.push(SessionEvent::UnitPaused(unit));
        }
        events.extend(
            results
                .into_iter()
                .map(|result| SessionEvent::TestFinished { unit: Some(unit), result }),
        );
        events.push(SessionEvent::UnitFinished(unit));
    }
}

#[cfg(test)]
mod tests {
    use tcst_engine::Unit;

    use super::*;

    fn decode_outcomes(output: &str) -> Vec<(Outcome, Option<f64>)> {
        let list = TestList {
            units: vec![Unit::default()],
            names: vec![vec!["a".to_owned()]],
            has_fixtures: false,
        };
        let (mut decoder, mut events) = (Decoder::new(&list), Vec::new());
        for line in output.lines() {
            decoder.decode_line(&list, line, &mut events);
        }
        let get_outcome = |event| match event {
            SessionEvent::TestFinished { result, .. } => Some((result.outcome, result.seconds)),
            _ => None,
        };
        events.into_iter().filter_map(get_outcome).collect()
    }

    #[test]
    fn decode_line_joins_a_verdict_of_several_lines_and_marks_a_passing_repeat_flaky() {
        let output = "    Start 6: a (run 1/2)\n\
            1/7 Test #6: a ....***Failed  Required regular expression not found. Regex=[x\ny\n]  0.50 sec\n    \
            Start 6: a (run 2/2)\n    Test #6: a ....   Passed  100.25 sec";
        assert_eq!(
            decode_outcomes(output),
            [(Outcome::Fail, Some(0.5)), (Outcome::Flaky, Some(100.75))]
        );
    }

    #[test]
    fn decode_line_fails_a_crash_whose_cause_precedes_the_status() {
        let output = "    Start 1: a\n1/2 Test #1: a ....Subprocess killed***Exception:   0.03 sec\n    \
            Start 2: b\n2/2 Test #2: b ....   Passed    0.01 sec";
        assert_eq!(decode_outcomes(output), [(Outcome::Fail, Some(0.03))]);
    }

    #[test]
    fn decode_line_fails_a_missing_executable_and_ignores_lines_of_unlisted_tests() {
        let output = "    Start 1: b\n1/1 Test #1: b ....   Passed    0.00 sec\n    \
            Start 2: a\n1/1 MemCheck #2: a ....***Not Run   0.00 sec";
        assert_eq!(decode_outcomes(output), [(Outcome::Fail, Some(0.0))]);
    }
}

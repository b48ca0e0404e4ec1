//! Writing JUnit reports, and keeping the runner's own reports complete.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};
use quick_xml::events::Event;
use tcst_core::{Outcome, TestIdInterner, TestIdParts};
use tcst_engine::{CaseResult, to_test_results};
use tcst_platform::files::write_atomically;

use crate::error::RunnerError;

/// quick-junit removes tabs, so this private-use character stands in for them until it has written.
const TAB_PLACEHOLDER: &str = "\u{f8f0}";

fn build_status(outcome: Outcome, message: &str) -> TestCaseStatus {
    let mut status = match outcome {
        Outcome::Pass | Outcome::Flaky => TestCaseStatus::success(),
        Outcome::Skip => TestCaseStatus::skipped(),
        Outcome::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    match outcome {
        Outcome::Flaky => status.add_rerun(TestRerun::new(NonSuccessKind::Failure)),
        Outcome::Fail => status.set_description(message),
        Outcome::Pass | Outcome::Skip => &mut status,
    };
    status
}

/// The `classname` and `name` from which a reader builds `id` again.
fn split_id(id: &str) -> (&str, &str) {
    // Readers trim both attributes, and take two equal ones for one.
    let is_preserved = |part: &str| !part.is_empty() && part.trim() == part;
    match TestIdParts::parse(id) {
        TestIdParts { scope, name: Some(name), .. }
            if scope != name && is_preserved(scope) && is_preserved(name) =>
        {
            (scope, name)
        }
        _ => (id, id),
    }
}

/// A report of `results`, from which `tcst record` reads the same ids and outcomes.
pub fn format_junit_report(results: &[CaseResult]) -> String {
    let mut messages = HashMap::<&str, String>::default();
    for result in results.iter().filter(|result| !result.message.is_empty()) {
        messages.entry(&result.id).or_default().push_str(&result.message);
    }
    let (mut test_ids, mut suite) = (TestIdInterner::default(), TestSuite::new("tcst"));
    for result in to_test_results(results, &mut test_ids) {
        let id = test_ids.get(result.test);
        let (class, name) = split_id(id);
        let [class, name] = [class, name].map(|part| part.replace('\t', TAB_PLACEHOLDER));
        let mut case = TestCase::new(
            name,
            build_status(result.outcome(), messages.get(id).map_or("", String::as_str)),
        );
        case.set_classname(class).time =
            result.seconds().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        suite.add_test_case(case);
    }
    Report::new("tcst")
        .add_test_suite(suite)
        .to_string()
        .expect("writing to memory succeeds")
        .replace(TAB_PLACEHOLDER, "&#9;")
}

/// The outermost `testsuite` elements of `report`, verbatim; `None` unless it is well-formed.
fn extract_suites(report: &str) -> Option<String> {
    let (mut reader, mut suites) = (quick_xml::Reader::from_str(report), String::new());
    loop {
        let start = reader.buffer_position() as usize;
        match reader.read_event().ok()? {
            Event::Start(tag) if tag.name().0 == "testsuite" => {
                reader.read_to_end(tag.name()).ok()?;
                suites.push_str(&report[start..reader.buffer_position() as usize]);
                suites.push('\n');
            }
            Event::Eof => return (!report.is_empty()).then_some(suites),
            _ => {}
        }
    }
}

fn format_suites(results: &[CaseResult]) -> String {
    extract_suites(&format_junit_report(results)).unwrap_or_default()
}

/// A JUnit report that the user's command writes, across the processes of one invocation.
pub(crate) struct UserReport {
    path: PathBuf,
    /// When the file was last written before the current process.
    previous_write_time: Option<SystemTime>,
    suites: String,
    part_count: usize,
    is_patched: bool,
}

impl UserReport {
    pub(crate) fn new(path: PathBuf) -> Self {
        let mut report = Self {
            path,
            previous_write_time: None,
            suites: String::new(),
            part_count: 0,
            is_patched: false,
        };
        report.previous_write_time = report.get_write_time();
        report
    }

    fn get_write_time(&self) -> Option<SystemTime> {
        fs::metadata(&self.path).ok().filter(fs::Metadata::is_file)?.modified().ok()
    }

    /// Takes the report of a process that has ended. If it wrote none, or `is_reliable` is false,
    /// its `results` stand in.
    pub(crate) fn add_process(&mut self, results: &[CaseResult], is_reliable: bool) {
        let write_time = self.get_write_time();
        let is_new = write_time.is_some() && write_time != self.previous_write_time;
        let own = (is_reliable && is_new)
            .then(|| extract_suites(&fs::read_to_string(&self.path).ok()?))
            .flatten();
        self.is_patched |= own.is_none();
        self.suites += &own.unwrap_or_else(|| format_suites(results));
        (self.previous_write_time, self.part_count) = (write_time, self.part_count + 1);
    }

    /// Replaces the file with all processes' reports and `unreported_failures`, unless it is that already.
    pub(crate) fn write(mut self, unreported_failures: &[CaseResult]) -> Result<(), RunnerError> {
        if !unreported_failures.is_empty() {
            self.suites += &format_suites(unreported_failures);
            self.is_patched = true;
        }
        // A device, such as /dev/stdout, has had each process's report.
        let is_device = self.path.exists() && !self.path.is_file();
        if is_device || (self.part_count == 1 && !self.is_patched) {
            return Ok(());
        }
        let document = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n{}</testsuites>\n",
            self.suites
        );
        write_atomically(&self.path, document.as_bytes())
            .map_err(RunnerError::for_file("write", &self.path))
    }
}

#[cfg(test)]
mod tests {
    use tcst_core::TestIdBuilder;

    use super::*;

    #[test]
    fn a_merged_report_preserves_ids_and_outcomes() {
        let ids = ["a::b::<c> & \"d\"\té", "plain", "x::x", "a :: b"];
        let to_result = |(id, outcome): (&str, Outcome)| CaseResult {
            id: id.to_owned(),
            outcome,
            seconds: Some(0.5),
            message: "\x1b[31m]]></failure>\0".to_owned(),
        };
        let results: Vec<_> = ids.into_iter().zip(Outcome::ALL).map(to_result).collect();
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("report.xml");
        let mut report = UserReport::new(path.clone());
        fs::write(&path, format_junit_report(&results[..2])).unwrap();
        report.add_process(&[], true);
        report.add_process(&results[2..3], false);
        report.write(&results[3..]).unwrap();

        let mut test_ids = TestIdInterner::default();
        let read = tcst_ingest::report::read_reports(
            &[path],
            &TestIdBuilder::new("/r".as_ref()),
            &mut test_ids,
        )
        .results;
        assert_eq!(Vec::from_iter(read.iter().map(|result| test_ids.get(result.test))), ids);
        assert_eq!(Vec::from_iter(read.iter().map(|result| result.outcome())), Outcome::ALL);
    }
}

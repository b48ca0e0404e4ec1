//! Collects the test cases that a format's reader finds, and enforces the limits.

use tcst_core::{CaseName, Outcome, TestIdBuilder, TestIdInterner, TestResult};

use super::bazel::qualify_id;
use super::error::{MAX_ID_BYTES, MAX_TESTS, ReportErrorKind};
use super::model::Report;
use crate::time::parse_timestamp;

/// The id of a failure that names neither a test nor a suite.
const UNNAMED_ID: &str = "(unnamed)";
/// 2000-01-01. Machines without a clock, and hermetic builds, write earlier times.
const MIN_TIME: i64 = 946_684_800_000_000;

pub(super) struct ReportBuilder<'a> {
    pub(super) report: Report,
    /// The first id that contains U+FFFD.
    pub(super) id_with_replacement: Option<String>,
    id_builder: &'a TestIdBuilder,
    test_ids: &'a mut TestIdInterner,
    id_buffer: String,
}

impl<'a> ReportBuilder<'a> {
    pub(super) fn new(
        report: Report,
        id_builder: &'a TestIdBuilder,
        test_ids: &'a mut TestIdInterner,
    ) -> Self {
        Self { report, id_with_replacement: None, id_builder, test_ids, id_buffer: String::new() }
    }

    /// Adds the result of the test `name` in `class`.
    pub(super) fn add_test(
        &mut self,
        class: &str,
        name: &str,
        outcome: Outcome,
        seconds: Option<f64>,
    ) -> Result<(), ReportErrorKind> {
        self.add_case(CaseName { class, name, ..CaseName::default() }, outcome, seconds)
    }

    pub(super) fn add_case(
        &mut self,
        case: CaseName,
        outcome: Outcome,
        seconds: Option<f64>,
    ) -> Result<(), ReportErrorKind> {
        self.set_case_name(case);
        self.add_result(outcome, seconds)
    }

    /// Names the case that [`Self::add_result`] adds next.
    pub(super) fn set_case_name(&mut self, case: CaseName) {
        self.id_builder.write_id(case, &mut self.id_buffer);
        if let Some(target) = &self.report.target {
            self.id_buffer = qualify_id(target, &self.id_buffer);
        }
    }

    pub(super) fn add_result(
        &mut self,
        outcome: Outcome,
        seconds: Option<f64>,
    ) -> Result<(), ReportErrorKind> {
        let id = &self.id_buffer;
        let get_id_prefix = || id.chars().take(60).collect();
        if id.len() > MAX_ID_BYTES {
            return Err(ReportErrorKind::IdTooLong(get_id_prefix()));
        }
        if self.report.results.len() == MAX_TESTS {
            return Err(ReportErrorKind::TooManyTests);
        }
        if !id.is_ascii() && id.contains(char::REPLACEMENT_CHARACTER) {
            self.id_with_replacement.get_or_insert_with(get_id_prefix);
        }
        let test = self.test_ids.intern(if id.is_empty() { UNNAMED_ID } else { id });
        self.report.results.push(TestResult::new(test, outcome, seconds));
        Ok(())
    }

    pub(super) fn get_test_id(&self, result: &TestResult) -> &str {
        self.test_ids.get(result.test)
    }

    /// Sets the report's time from `text`, unless it has one or `text` is not a plausible time.
    pub(super) fn set_time(&mut self, text: &str) {
        if self.report.time.is_none() && !text.is_empty() {
            self.report.time = parse_timestamp(text, None).filter(|time| *time >= MIN_TIME);
        }
    }
}

//! NUnit's XML: version 3 (`<test-run>`), and version 2 (`<test-results>`), which Pester writes.

use tcst_core::Outcome;

use crate::number::parse_decimal;
use crate::report::builder::ReportBuilder;
use crate::report::document::{Document, Tag};
use crate::report::error::ReportErrorKind;
use crate::report::format::{ReportFormat, split_qualified_name};

pub(super) struct NUnit;

impl ReportFormat for NUnit {
    fn get_name(&self) -> &'static str {
        "NUnit"
    }

    fn matches(&self, document: &Document) -> bool {
        matches!(document.get_name(), "test-run" | "test-results")
    }

    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind> {
        while let Some(tag) = document.advance()? {
            match (tag, document.get_name()) {
                (Tag::Start, "test-run") => {
                    let [start_time, label] = document.get_attributes(["start-time", "label"])?;
                    builder.set_time(&start_time);
                    builder.report.is_interrupted |= label == "Cancelled";
                }
                (Tag::Start, "test-results") => {
                    builder.set_time(&document.get_attributes(["date", "time"])?.join(" "));
                }
                (Tag::Start, "test-suite") => read_suite_failure(document, builder)?,
                (Tag::Start, "test-case") => read_case(document, builder)?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// Adds a failure that no case shows: a fixture's teardown, or an assembly that does not load.
fn read_suite_failure(
    document: &Document,
    builder: &mut ReportBuilder,
) -> Result<(), ReportErrorKind> {
    let [kind, name, full_name, result, label, site] =
        document.get_attributes(["type", "name", "fullname", "result", "label", "site"])?;
    match (&*kind, &*result, &*label, &*site) {
        ("Assembly", "Failed", "Invalid", "" | "Test") => {
            builder.add_test("", &name, Outcome::Fail, None)
        }
        (_, "Failed", _, "TearDown") => builder.add_test("", &full_name, Outcome::Fail, None),
        _ => Ok(()),
    }
}

fn read_case(document: &Document, builder: &mut ReportBuilder) -> Result<(), ReportErrorKind> {
    let [name, full_name, result, label, success, duration, time] = document
        .get_attributes(["name", "fullname", "result", "label", "success", "duration", "time"])?;
    let is_cancelled = label == "Cancelled" || result == "Cancelled";
    builder.report.is_interrupted |= is_cancelled;
    let outcome = match (&*result, success.to_lowercase().as_str()) {
        _ if is_cancelled => Outcome::Skip,
        ("Passed" | "Success" | "Warning", _) | ("", "true") => Outcome::Pass,
        ("Failed" | "Failure" | "Error" | "NotRunnable", _) | ("", "false") => Outcome::Fail,
        ("Skipped" | "Ignored" | "Inconclusive" | "", _) => Outcome::Skip,
        (other, _) => return Err(ReportErrorKind::UnknownStatus(other.to_owned())),
    };
    // Unlike `classname`, the full name has the arguments of a parameterized fixture.
    let (class, name) = match full_name.strip_suffix(&*name).and_then(|rest| rest.strip_suffix('.'))
    {
        Some(class) => (class, &*name),
        None => split_qualified_name(if full_name.is_empty() { &name } else { &full_name }),
    };
    builder.add_test(class, name, outcome, parse_decimal(&duration).or(parse_decimal(&time)))
}

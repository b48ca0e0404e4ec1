//! TestNG's `testng-results.xml`. The invocations of one method are one test.

use tcst_core::Outcome;

use crate::number::parse_decimal;
use crate::report::builder::ReportBuilder;
use crate::report::document::{Document, Tag};
use crate::report::error::ReportErrorKind;
use crate::report::format::{ReportFormat, parse_status};

pub(super) struct TestNg;

impl ReportFormat for TestNg {
    fn get_name(&self) -> &'static str {
        "TestNG"
    }

    fn matches(&self, document: &Document) -> bool {
        document.get_name() == "testng-results"
    }

    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind> {
        let mut class = String::new();
        while let Some(tag) = document.advance()? {
            match (tag, document.get_name()) {
                (Tag::Start, "suite") => {
                    builder.set_time(&document.get_attributes(["started-at"])?[0]);
                }
                (Tag::Start, "class") => class = document.get_attributes(["name"])?[0].to_string(),
                (Tag::Start, "test-method") => read_method(document, &class, builder)?,
                _ => {}
            }
        }
        Ok(())
    }
}

fn read_method(
    document: &Document,
    class: &str,
    builder: &mut ReportBuilder,
) -> Result<(), ReportErrorKind> {
    let [name, status, milliseconds, is_config, is_retried] =
        document.get_attributes(["name", "status", "duration-ms", "is-config", "retried"])?;
    let outcome = match &*status {
        // A failed attempt that was retried is reported as skipped. If the last attempt fails too,
        // its outcome takes precedence.
        _ if is_retried == "true" => Outcome::Flaky,
        "SUCCESS_PERCENTAGE_FAILURE" => Outcome::Flaky,
        _ => parse_status(&status)?,
    };
    // A setup or teardown method is not a test, but its failure fails the run.
    if is_config == "true" && outcome != Outcome::Fail {
        return Ok(());
    }
    builder.add_test(class, &name, outcome, parse_decimal(&milliseconds).map(|value| value / 1e3))
}

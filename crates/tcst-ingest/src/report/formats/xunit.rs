//! xUnit.net's XML, versions 1 to 3.

use tcst_core::Outcome;

use crate::number::parse_decimal;
use crate::report::builder::ReportBuilder;
use crate::report::document::{Document, Tag};
use crate::report::error::ReportErrorKind;
use crate::report::format::{ReportFormat, parse_status, strip_class};

pub(super) struct XUnit;

impl ReportFormat for XUnit {
    fn get_name(&self) -> &'static str {
        "xUnit.net"
    }

    /// Maven's assembly descriptors and Windows manifests also have the root `<assembly>`.
    fn matches(&self, document: &Document) -> bool {
        match document.get_name() {
            "assemblies" => true,
            "assembly" => document.get_raw_attributes().contains("run-date="),
            _ => false,
        }
    }

    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind> {
        while let Some(tag) = document.advance()? {
            match (tag, document.get_name()) {
                (Tag::Start, "assembly") => {
                    let [start, date, time] =
                        document.get_attributes(["start-rtf", "run-date", "run-time"])?;
                    builder.set_time(&start);
                    builder.set_time(&format!("{date} {time}"));
                }
                (Tag::Start, "test") => {
                    let [name, class, result, time] =
                        document.get_attributes(["name", "type", "result", "time"])?;
                    let outcome = parse_status(&result)?;
                    let name = strip_class(&name, &class);
                    builder.add_test(&class, name, outcome, parse_decimal(&time))?;
                }
                // A failure outside any test, such as in the cleanup of a fixture.
                (Tag::Start, "error") if document.is_at("/errors/error") => {
                    let [name, kind] = document.get_attributes(["name", "type"])?;
                    builder.add_test(&name, &kind, Outcome::Fail, None)?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

//! Visual Studio's TRX, which `dotnet test --logger trx` writes.

use foldhash::HashMap;
use tcst_core::Outcome;

use crate::report::builder::ReportBuilder;
use crate::report::document::{Document, Tag};
use crate::report::error::ReportErrorKind;
use crate::report::format::{ReportFormat, split_qualified_name, strip_class};
use crate::time::parse_clock_duration;

pub(super) struct Trx;

struct TrxResult {
    definition_id: String,
    name: String,
    outcome: Outcome,
    seconds: Option<f64>,
}

impl ReportFormat for Trx {
    fn get_name(&self) -> &'static str {
        "TRX"
    }

    /// CppUnit's reports have the same root element, without attributes.
    fn matches(&self, document: &Document) -> bool {
        document.get_name() == "TestRun"
            && (document.get_raw_attributes().contains("VisualStudio")
                || document.head_matches(regex::bytes::regex!("<UnitTest")))
    }

    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind> {
        // Results and definitions come in either order, and only a definition names the class.
        let (mut results, mut classes) = (Vec::new(), HashMap::default());
        let mut definition_id = String::new();
        while let Some(tag) = document.advance()? {
            if tag == Tag::End {
                continue;
            }
            match (document.get_parent_name(), document.get_name()) {
                // The rows of a data-driven test are nested in its result, which sums them up.
                ("Results", _) if document.get_depth() == 3 => results.push(read_result(document)?),
                ("TestDefinitions", _) => {
                    let [id] = document.get_attributes(["id"])?;
                    definition_id = id.into_owned();
                }
                (_, "TestMethod") => {
                    // The class may be followed by its assembly.
                    let [class] = document.get_attributes(["className"])?;
                    let class = class.split(", ").next().unwrap_or_default().to_owned();
                    classes.insert(definition_id.clone(), class);
                }
                ("TestRun", "Times") => builder.set_time(&document.get_attributes(["start"])?[0]),
                ("TestRun", "ResultSummary") => {
                    let [outcome] = document.get_attributes(["outcome"])?;
                    builder.report.is_interrupted =
                        matches!(&*outcome, "Aborted" | "Timeout" | "Disconnected" | "InProgress");
                }
                _ => {}
            }
        }
        for result in results {
            let (class, name) = match classes.get(&result.definition_id) {
                Some(class) => (class.as_str(), strip_class(&result.name, class)),
                None => split_qualified_name(&result.name),
            };
            builder.add_test(class, name, result.outcome, result.seconds)?;
        }
        Ok(())
    }
}

fn read_result(document: &Document) -> Result<TrxResult, ReportErrorKind> {
    let [definition_id, name, outcome, duration] =
        document.get_attributes(["testId", "testName", "outcome", "duration"])?;
    let outcome = match &*outcome {
        "Passed" | "PassedButRunAborted" | "Completed" | "Warning" => Outcome::Pass,
        // `Error` is the attribute's default value.
        "Failed" | "Error" | "" | "Timeout" | "Aborted" => Outcome::Fail,
        "NotExecuted" | "NotRunnable" | "Inconclusive" | "Pending" | "InProgress"
        | "Disconnected" => Outcome::Skip,
        other => return Err(ReportErrorKind::UnknownStatus(other.to_owned())),
    };
    Ok(TrxResult {
        definition_id: definition_id.into_owned(),
        name: name.into_owned(),
        outcome,
        seconds: parse_clock_duration(&duration),
    })
}

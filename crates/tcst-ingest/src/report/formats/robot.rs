//! Robot Framework's `output.xml`.

use regex::regex;
use tcst_core::Outcome;

use crate::number::parse_decimal;
use crate::report::builder::ReportBuilder;
use crate::report::document::{Document, Tag};
use crate::report::error::ReportErrorKind;
use crate::report::format::{ReportFormat, parse_status};
use crate::time::parse_timestamp;

pub(super) struct Robot;

struct Suite {
    /// The length of the dotted name of its parent.
    parent_name_length: usize,
    first_result_index: usize,
}

impl ReportFormat for Robot {
    fn get_name(&self) -> &'static str {
        "Robot Framework"
    }

    /// A URDF robot description has the same root element.
    fn matches(&self, document: &Document) -> bool {
        document.get_name() == "robot"
            && document.head_matches(regex::bytes::regex!(r"<suite\b|\sgenerated="))
    }

    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind> {
        let (mut suites, mut suite_name) = (Vec::<Suite>::new(), String::new());
        let mut is_in_teardown = false;
        while let Some(tag) = document.advance()? {
            match (tag, document.get_parent_name(), document.get_name()) {
                (Tag::Start, "", "robot") => {
                    builder.set_time(&document.get_attributes(["generated"])?[0]);
                }
                (Tag::Start, "robot" | "suite", "suite") => {
                    let first_result_index = builder.report.results.len();
                    suites.push(Suite { parent_name_length: suite_name.len(), first_result_index });
                    suite_name.push_str(if suite_name.is_empty() { "" } else { "." });
                    suite_name.push_str(&document.get_attributes(["name"])?[0]);
                }
                (Tag::End, "robot" | "suite", "suite") => {
                    suite_name.truncate(suites.pop().map_or(0, |suite| suite.parent_name_length));
                }
                (Tag::Start, "suite", "test") => read_test(document, &suite_name, builder)?,
                (Tag::Start, "suite", "kw") => {
                    let [kind] = document.get_attributes(["type"])?;
                    is_in_teardown = kind.eq_ignore_ascii_case("teardown");
                }
                // A failed suite teardown fails the suite's tests, which were written before it ran.
                (Tag::Start, "kw", "status")
                    if is_in_teardown && document.is_at("/suite/kw/status") =>
                {
                    if let Some(suite) = suites.last()
                        && document.get_attributes(["status"])?[0] == "FAIL"
                    {
                        let results = &mut builder.report.results[suite.first_result_index..];
                        for result in results.iter_mut().filter(|result| result.was_executed()) {
                            *result = result.with_outcome(Outcome::Fail);
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Reads the `<test>` element at the cursor, up to its end.
fn read_test(
    document: &mut Document,
    suite_name: &str,
    builder: &mut ReportBuilder,
) -> Result<(), ReportErrorKind> {
    let name = document.get_attributes(["name"])?[0].to_string();
    let (mut outcome, mut seconds, mut is_unstarted) = (Outcome::Skip, None, false);
    let depth = document.get_depth();
    while let Some(tag) = document.advance()?
        && document.get_depth() > depth
    {
        if tag == Tag::End {
            continue;
        }
        if document.is_at("/test/status") {
            (outcome, seconds) = read_status(document)?;
        } else if document.is_at("/test/tag") || document.is_at("/test/tags/tag") {
            // When a run is stopped, the remaining tests get this tag and the status FAIL.
            is_unstarted |= document.read_text()? == "robot:exit";
        }
    }
    if is_unstarted {
        builder.report.is_interrupted = true;
        (outcome, seconds) = (Outcome::Skip, None);
    }
    builder.add_test(suite_name, &name, outcome, seconds)
}

fn read_status(document: &mut Document) -> Result<(Outcome, Option<f64>), ReportErrorKind> {
    let [status, elapsed, start, end] =
        document.get_attributes(["status", "elapsed", "starttime", "endtime"])?;
    let outcome = parse_status(&status)?;
    // Versions before 7 write two times instead of the duration.
    let subtract_times =
        || Some((parse_timestamp(&end, None)? - parse_timestamp(&start, None)?) as f64 / 1e6);
    let seconds = parse_decimal(&elapsed).or_else(subtract_times);
    // `rebot --merge` keeps the status of an earlier attempt only in the message.
    let is_flaky = outcome == Outcome::Pass
        && regex!(r"Old status:(<[^>]*>|\s)*FAIL").is_match(&document.read_text()?);
    Ok((if is_flaky { Outcome::Flaky } else { outcome }, seconds))
}

//! JUnit XML, as real runners write it.

use std::borrow::Cow;
use std::rc::Rc;

use foldhash::HashMap;
use regex::regex;
use tcst_core::{CaseName, Outcome};

use crate::number::parse_decimal;
use crate::outcome::parse_outcome;
use crate::report::builder::ReportBuilder;
use crate::report::document::{Document, Tag};
use crate::report::error::ReportErrorKind;
use crate::report::format::ReportFormat;

/// CTest fails a test that it could not start, but reports it as skipped with one of these messages.
const CTEST_START_FAILURES: [&str; 8] = [
    "Unable to find executable",
    "Required Files Missing",
    "Fixture dependency failed",
    "Missing Configuration",
    "Failed to start",
    "Failed to change working directory",
    "Insufficient resources",
    "Invalid resource spec file",
];

pub(super) struct JUnit;

impl ReportFormat for JUnit {
    fn get_name(&self) -> &'static str {
        "JUnit"
    }

    fn matches(&self, document: &Document) -> bool {
        matches!(document.get_name(), "testsuites" | "testsuite" | "testcase" | "testrun")
    }

    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind> {
        let is_gradle_report = is_written_by_gradle(document);
        // Nested suites share the name and the file that they inherit.
        let mut suites = Vec::<Suite>::new();
        while let Some(tag) = document.advance()? {
            match (tag, document.get_name()) {
                (Tag::Start, "testsuites") => {
                    // The root's attributes are optional information, so a malformed one is ignored.
                    let [timestamp] = document.get_attributes(["timestamp"]).unwrap_or_default();
                    builder.set_time(&timestamp);
                }
                (Tag::Start, "testsuite") => {
                    suites.push(read_suite(document, suites.last(), builder)?);
                }
                (Tag::End, "testsuite") => drop(suites.pop()),
                (Tag::Start, "testcase") => read_case(document, suites.last(), builder)?,
                // The suite itself failed, as when a class does not load.
                (Tag::Start, "failure" | "error") => {
                    if let Some(suite) =
                        suites.last().filter(|suite| suite.depth + 1 == document.get_depth())
                    {
                        let case = CaseName {
                            suite: &suite.name,
                            file: &suite.file,
                            ..CaseName::default()
                        };
                        builder.add_case(case, Outcome::Fail, None)?;
                    }
                }
                _ => {}
            }
        }
        if is_gradle_report {
            mark_passing_retries(builder);
        }
        Ok(())
    }
}

#[derive(Default)]
struct Suite {
    name: Rc<str>,
    file: Rc<str>,
    depth: usize,
}

fn read_suite(
    document: &Document,
    parent: Option<&Suite>,
    builder: &mut ReportBuilder,
) -> Result<Suite, ReportErrorKind> {
    let [name, file, timestamp] = document.get_attributes(["name", "file", "timestamp"])?;
    builder.set_time(&timestamp);
    let inherit = |value: Cow<str>, inherited: Option<&Rc<str>>| match inherited {
        Some(inherited) if value.is_empty() => Rc::clone(inherited),
        _ => value.into(),
    };
    Ok(Suite {
        name: inherit(name, parent.map(|suite| &suite.name)),
        file: inherit(file, parent.map(|suite| &suite.file)),
        depth: document.get_depth(),
    })
}

/// Reads the `<testcase>` element at the cursor, up to its end.
fn read_case(
    document: &mut Document,
    suite: Option<&Suite>,
    builder: &mut ReportBuilder,
) -> Result<(), ReportErrorKind> {
    let [name, classname, class, file, time, status, result] = document.get_attributes([
        "name",
        "classname",
        "class",
        "file",
        "time",
        "status",
        "result",
    ])?;
    let is_named = !(name.is_empty() && classname.is_empty() && class.is_empty());
    let is_not_run = status == "notrun";
    let seconds = parse_decimal(time.trim_end_matches('s'));
    // A passing status says nothing, because the other attribute or a child may say "skipped".
    let parse_status = |word| parse_outcome(word).filter(|outcome| *outcome != Outcome::Pass);
    let mut outcome = parse_status(&status).max(parse_status(&result));
    let (suite_name, suite_file) = suite.map_or(("", ""), |suite| (&suite.name, &suite.file));
    builder.set_case_name(CaseName {
        suite: suite_name,
        class: if classname.is_empty() { &class } else { &classname },
        name: &name,
        file: if file.is_empty() { suite_file } else { &file },
    });
    let depth = document.get_depth();
    while let Some(tag) = document.advance()?
        && document.get_depth() > depth
    {
        if tag == Tag::Start && document.get_depth() == depth + 1 {
            outcome = outcome.max(get_child_outcome(document, is_not_run)?);
        }
    }
    let outcome = outcome.unwrap_or(Outcome::Pass);
    if !is_named && outcome != Outcome::Fail {
        // pytest writes the test that Ctrl-C stopped without a name. It has not passed.
        builder.report.is_interrupted |= outcome == Outcome::Pass;
        return Ok(());
    }
    builder.add_result(outcome, seconds)
}

fn get_child_outcome(
    document: &Document,
    is_not_run: bool,
) -> Result<Option<Outcome>, ReportErrorKind> {
    Ok(match document.get_name() {
        "failure" | "error" => Some(Outcome::Fail),
        "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError" | "rerun" => {
            Some(Outcome::Flaky)
        }
        "skipped" if is_not_run => {
            let [message] = document.get_attributes(["message"])?;
            let has_failed = CTEST_START_FAILURES.iter().any(|known| message.starts_with(known));
            Some(if has_failed { Outcome::Fail } else { Outcome::Skip })
        }
        "skipped" => Some(Outcome::Skip),
        _ => None,
    })
}

/// Gradle does not name itself in a report, but the order of its attributes and its output
/// directory are its own.
fn is_written_by_gradle(document: &Document) -> bool {
    let attribute_order =
        regex!(r#"^\s*name=("[^"]*"|'[^']*')\s+tests=\S+\s+skipped=\S+\s+failures=\S+\s+errors="#);
    document.get_name() == "testsuite"
        && (attribute_order.is_match(document.get_raw_attributes())
            || regex!(r"(^|/)build/test-results/[^/]+/TEST-[^/]*$").is_match(document.path))
}

/// Gradle writes each attempt as a case of its own, so a failure that a later case passes is flaky.
/// Other writers repeat an id when two tests share a name, and Gradle does for the invocations of
/// parameterized tests (`[1] value`), so those stay failures.
fn mark_passing_retries(builder: &mut ReportBuilder) {
    let results = &builder.report.results;
    let last_outcomes: HashMap<_, _> =
        results.iter().map(|result| (result.test, result.outcome())).collect();
    let marked = results.iter().map(|result| {
        let is_flaky = result.is_failure()
            && last_outcomes[&result.test] == Outcome::Pass
            && !regex!(r"::(\[\d+\]|repetition \d+ of)").is_match(builder.get_test_id(result));
        if is_flaky { result.with_outcome(Outcome::Flaky) } else { *result }
    });
    builder.report.results = marked.collect();
}

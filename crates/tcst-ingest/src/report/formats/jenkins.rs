//! The files of a Jenkins build directory: `junitResult.xml` has the results, and `build.xml` the
//! commit, the branch and the time.

use regex::bytes::regex;
use tcst_core::{CaseName, Outcome};

use crate::number::parse_decimal;
use crate::report::builder::ReportBuilder;
use crate::report::document::{Document, Tag};
use crate::report::error::ReportErrorKind;
use crate::report::format::ReportFormat;
use crate::report::model::TestedRevision;

pub(super) struct JenkinsResults;

#[derive(Default)]
struct Case {
    class: String,
    name: String,
    seconds: Option<f64>,
    outcome: Option<Outcome>,
}

impl ReportFormat for JenkinsResults {
    fn get_name(&self) -> &'static str {
        "Jenkins"
    }

    fn matches(&self, document: &Document) -> bool {
        document.get_name() == "result"
            && (document.get_file_name() == "junitResult.xml"
                || document.head_matches(regex!(r"<cases>\s*<case>")))
    }

    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind> {
        let (mut suite, mut case) = (String::new(), Case::default());
        while let Some(tag) = document.advance()? {
            if tag == Tag::End {
                if document.is_at("/cases/case") {
                    let Case { class, name, seconds, outcome } = std::mem::take(&mut case);
                    let name = CaseName { suite: &suite, class: &class, name: &name, file: "" };
                    builder.add_case(name, outcome.unwrap_or(Outcome::Pass), seconds)?;
                }
            } else if document.is_at("/suite/name") {
                suite = document.read_text()?;
            } else if document.is_at("/suite/timestamp") {
                builder.set_time(&document.read_text()?);
            } else if document.is_at("/case/className") {
                case.class = document.read_text()?;
            } else if document.is_at("/case/testName") {
                case.name = document.read_text()?;
            } else if document.is_at("/case/duration") {
                case.seconds = parse_decimal(&document.read_text()?);
            } else {
                case.outcome = case.outcome.max(read_outcome(document)?);
            }
        }
        Ok(())
    }
}

/// The outcome that the element at the cursor implies for its case.
fn read_outcome(document: &mut Document) -> Result<Option<Outcome>, ReportErrorKind> {
    Ok(if document.is_at("/case/errorDetails") || document.is_at("/case/errorStackTrace") {
        Some(Outcome::Fail)
    } else if document.is_at("/case/skipped") {
        (document.read_text()? == "true").then_some(Outcome::Skip)
    } else {
        document.get_parent_name().eq("flakyFailures").then_some(Outcome::Flaky)
    })
}

pub(super) struct JenkinsBuild;

impl ReportFormat for JenkinsBuild {
    fn get_name(&self) -> &'static str {
        "Jenkins"
    }

    /// Each job type has its own root element. Ant's `build.xml` has `<project>`.
    fn matches(&self, document: &Document) -> bool {
        let root_name = document.get_name().to_lowercase();
        document.get_file_name() == "build.xml"
            && (root_name.ends_with("build") || root_name.ends_with("run"))
    }

    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind> {
        builder.report.is_build_metadata = true;
        while let Some(tag) = document.advance()? {
            match (tag, document.get_depth(), document.get_name()) {
                (Tag::Start, 2, "timestamp" | "startTime") => {
                    builder.set_time(&document.read_text()?);
                }
                (Tag::Start, 2, "result") => {
                    builder.report.is_interrupted = document.read_text()? == "ABORTED";
                }
                (Tag::Start, _, "hudson.plugins.git.util.BuildData") => {
                    builder.report.revisions.extend(read_checkout(document)?);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Reads the git plugin's data on one repository. It lists the last build of every branch, so the
/// entry with the highest build number describes this build.
fn read_checkout(document: &mut Document) -> Result<Option<TestedRevision>, ReportErrorKind> {
    let mut entries = Vec::<(u64, TestedRevision)>::new();
    let depth = document.get_depth();
    while let Some(tag) = document.advance()?
        && document.get_depth() > depth
    {
        if tag == Tag::End {
            continue;
        }
        if document.is_at("/buildsByBranchName/entry/string") {
            let name = document.read_text()?;
            let name = name.trim_prefix("refs/heads/").trim_prefix("refs/remotes/");
            let branch =
                Some(name.trim_prefix("origin/").to_owned()).filter(|name| !name.is_empty());
            entries.push((0, TestedRevision { commit: String::new(), branch }));
        } else if let Some((number, revision)) = entries.last_mut() {
            match document.get_name() {
                "sha1" if revision.commit.is_empty() => revision.commit = document.read_text()?,
                "hudsonBuildNumber" if *number == 0 => {
                    *number = document.read_text()?.parse().unwrap_or_default();
                }
                _ => {}
            }
        }
    }
    let newest = entries.into_iter().max_by_key(|(number, _)| *number);
    Ok(newest.map(|(_, revision)| revision).filter(|revision| !revision.commit.is_empty()))
}

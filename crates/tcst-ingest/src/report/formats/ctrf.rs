//! The Common Test Report Format (CTRF), in JSON.

use regex::bytes::regex;
use serde::Deserialize;
use serde_json::Value;
use tcst_core::{CaseName, Outcome};

use crate::outcome::parse_outcome;
use crate::report::builder::ReportBuilder;
use crate::report::document::Document;
use crate::report::error::ReportErrorKind;
use crate::report::format::ReportFormat;
use crate::report::model::TestedRevision;

pub(super) struct Ctrf;

#[derive(Deserialize)]
struct CtrfReport {
    results: Results,
}

#[derive(Deserialize)]
struct Results {
    tests: Vec<Test>,
    #[serde(default)]
    summary: Value,
    #[serde(default)]
    environment: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    name: String,
    status: String,
    #[serde(rename = "duration")]
    milliseconds: Option<f64>,
    suite: Option<Suite>,
    #[serde(alias = "file_path")]
    file_path: Option<String>,
    flaky: Option<bool>,
    retries: Option<f64>,
}

/// The specification has an array. Its earlier drafts, which many reporters follow, have one string.
#[derive(Deserialize)]
#[serde(untagged)]
enum Suite {
    Hierarchy(Vec<String>),
    Joined(String),
}

impl ReportFormat for Ctrf {
    fn get_name(&self) -> &'static str {
        "CTRF"
    }

    /// Reports from before version 1 have no `reportFormat`.
    fn matches(&self, document: &Document) -> bool {
        document.is_json()
            && (document.get_file_name() == "ctrf-report.json"
                || document.head_matches(regex!(r#""reportFormat"\s*:\s*"CTRF""#))
                || document.head_matches(regex!(r#"^\{\s*"results"\s*:\s*\{"#))
                    && document.head_matches(regex!(r#""tool"\s*:\s*\{|"tests"\s*:\s*\["#)))
    }

    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind> {
        let Results { tests, summary, environment } = document.read_json::<CtrfReport>()?.results;
        builder.set_time(&summary["start"].to_string());
        if let Some(commit) = environment["commit"].as_str().filter(|commit| !commit.is_empty()) {
            let branch = environment["branchName"].as_str().map(str::to_owned);
            builder.report.revisions.push(TestedRevision { commit: commit.to_owned(), branch });
        }
        for test in &tests {
            let file = test.file_path.as_deref().unwrap_or_default();
            let (suites, pytest_name) = (test.join_suites(file), test.split_pytest_node_id());
            let case = match &pytest_name {
                Some((class, name)) => CaseName { class, name, ..CaseName::default() },
                None => CaseName { suite: file, class: &suites, name: &test.name, file },
            };
            builder.add_case(
                case,
                test.get_outcome()?,
                test.milliseconds.map(|value| value / 1e3),
            )?;
        }
        Ok(())
    }
}

impl Test {
    /// pytest's reporter writes node ids. These are the class and the name that its JUnit reports have.
    fn split_pytest_node_id(&self) -> Option<(String, &str)> {
        let (module_path, qualified_name) = self.name.split_once(".py::")?;
        let parameters_start = qualified_name.find('[').unwrap_or(qualified_name.len());
        let name_start =
            qualified_name[..parameters_start].rfind("::").map_or(0, |index| index + 2);
        let (classes, name) = qualified_name.split_at(name_start);
        let class = format!("{}.{}", module_path.replace('/', "."), classes.replace("::", "."));
        Some((class.trim_end_matches('.').to_owned(), name))
    }

    /// The names of the enclosing suites, without the one that stands for `file`.
    fn join_suites(&self, file: &str) -> String {
        let mut names: Vec<&str> = match &self.suite {
            Some(Suite::Hierarchy(names)) => names.iter().map(String::as_str).collect(),
            Some(Suite::Joined(names)) => names.split(" > ").collect(),
            None => Vec::new(),
        };
        names.retain(|name| !(name.contains('.') && file.ends_with(name)));
        names.join(" ")
    }

    fn get_outcome(&self) -> Result<Outcome, ReportErrorKind> {
        let was_retried = self.flaky.unwrap_or(self.retries.is_some_and(|count| count > 0.0));
        match parse_outcome(&self.status) {
            Some(Outcome::Pass) if was_retried => Ok(Outcome::Flaky),
            Some(outcome) => Ok(outcome),
            None if self.status == "other" => Ok(Outcome::Skip),
            None => Err(ReportErrorKind::UnknownStatus(self.status.clone())),
        }
    }
}

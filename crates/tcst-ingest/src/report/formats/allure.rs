//! Allure's results: one JSON file per attempt at a test, in `allure-results` or in the
//! `data/test-cases` directory of a generated report.

use regex::regex;
use serde::Deserialize;
use tcst_core::{CaseName, Outcome};

use crate::report::builder::ReportBuilder;
use crate::report::document::Document;
use crate::report::error::ReportErrorKind;
use crate::report::format::{ReportFormat, parse_status, split_qualified_name};
use crate::report::model::Attempt;

pub(super) struct Allure;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AllureResult {
    name: Option<String>,
    full_name: Option<String>,
    /// Equal for the attempts at one test with the same parameters.
    history_id: Option<String>,
    status: Option<String>,
    start: Option<f64>,
    stop: Option<f64>,
    /// Where a generated report has `start` and `stop`.
    time: Option<Interval>,
    labels: Option<Vec<Property>>,
    parameters: Option<Vec<Property>>,
}

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Deserialize)]
struct Interval {
    start: Option<f64>,
    stop: Option<f64>,
}

#[derive(Deserialize)]
struct Property {
    name: Option<String>,
    #[serde(default)]
    value: serde_json::Value,
    excluded: Option<bool>,
    mode: Option<String>,
}

impl ReportFormat for Allure {
    fn get_name(&self) -> &'static str {
        "Allure"
    }

    fn matches(&self, document: &Document) -> bool {
        use regex::bytes::regex as bytes_regex;
        let has_result_keys = document.head_matches(bytes_regex!(r#""(historyId|fullName)"\s*:"#))
            && document.head_matches(bytes_regex!(r#""(uuid|historyId)"\s*:"#));
        let has_result_name = document.path.ends_with("-result.json")
            && (has_result_keys
                || document.head_matches(bytes_regex!(r#""uuid"\s*:"#))
                || regex!(r"(allure-results/[^/]*|[0-9a-f-]{36})-result\.json$")
                    .is_match(document.path));
        // A generated report repeats its results in several other files.
        let is_summary = regex!(r"/(widgets|history|export|data)/[^/]*$").is_match(document.path);
        document.is_json() && (has_result_name || has_result_keys && !is_summary)
    }

    fn read(
        &self,
        document: &mut Document,
        builder: &mut ReportBuilder,
    ) -> Result<(), ReportErrorKind> {
        let result: AllureResult = document.read_json()?;
        let Interval { start, stop } =
            result.time.unwrap_or(Interval { start: result.start, stop: result.stop });
        builder.set_time(&start.unwrap_or_default().to_string());
        builder.report.attempt = result
            .history_id
            .clone()
            .map(|key| Attempt { key, sequence: start.unwrap_or_default() as i64 });
        // The status is missing or `unknown` if the test did not finish.
        let outcome = match result.status.as_deref() {
            None | Some("unknown") => Outcome::Skip,
            Some(status) => parse_status(status)?,
        };
        let seconds = start.zip(stop).map(|(start, stop)| (stop - start) / 1e3);
        let (class, name) = result.get_class_and_name();
        let name = result.add_parameters(name);
        builder.add_case(CaseName { class, name: &name, ..CaseName::default() }, outcome, seconds)
    }
}

impl AllureResult {
    fn get_label(&self, name: &str) -> Option<&str> {
        let mut labels = self.labels.iter().flatten();
        labels.find(|label| label.name.as_deref() == Some(name))?.value.as_str()
    }

    /// Each of Allure's adapters has its own syntax for `fullName`.
    fn get_class_and_name(&self) -> (&str, String) {
        let title = self.name.as_deref().unwrap_or_default();
        let full_name = self.full_name.as_deref().unwrap_or_default();
        // Playwright's is `FILE:LINE:COLUMN`, which changes with every edit above the test.
        if let Some(position) = regex!(r":\d+(:\d+)?$").find(full_name) {
            let suite = self.get_label("subSuite").unwrap_or_default();
            return (&full_name[..position.start()], format!("{suite} {title}"));
        }
        let (class, name) = match full_name.split_once('#') {
            Some((class, name)) if !class.contains(' ') => (class, name),
            _ if full_name.is_empty() => (self.get_label("suite").unwrap_or_default(), title),
            _ => split_qualified_name(full_name),
        };
        (class, name.to_owned())
    }

    /// Appends what tells the invocations of a parameterized test apart.
    fn add_parameters(&self, name: String) -> String {
        // pytest's title has the parameters' ids, as in its JUnit reports.
        if let Some(title) = &self.name
            && title.strip_prefix(&name).is_some_and(|rest| rest.starts_with('['))
        {
            return title.clone();
        }
        // Excluded parameters vary between runs, and masked or hidden ones may be secrets.
        let is_identifying = |parameter: &&Property| {
            parameter.excluded != Some(true)
                && !matches!(parameter.mode.as_deref(), Some("masked" | "hidden"))
        };
        let values: Vec<_> = (self.parameters.iter().flatten().filter(is_identifying))
            .map(|parameter| &parameter.value)
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            .collect();
        if values.is_empty() || name.ends_with([')', ']']) {
            return name;
        }
        format!("{name}[{}]", values.join(", "))
    }
}

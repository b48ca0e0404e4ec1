//! The status of a whole project, and its text form.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use tcst_core::display::format_count;
use tcst_model::Model;
use tcst_store::StoreError;

use super::model::ModelStatus;
use super::section::{Entry, Section};
use super::suite::SuiteStatus;
use crate::project::{Project, SuiteFilter};
use crate::source::describe_empty_history;
use crate::text::escape_control_characters;

#[derive(Serialize)]
struct HistoryStatus {
    directory: String,
    #[serde(rename = "builds")]
    build_count: usize,
    #[serde(rename = "files")]
    file_count: usize,
    bytes: u64,
}

impl Section for HistoryStatus {
    fn list_entries(&self) -> Vec<Entry> {
        let (builds, files) =
            (format_count(self.build_count, "build"), format_count(self.file_count, "file"));
        let megabytes = self.bytes as f64 / 1e6;
        vec![Entry::new(
            "history",
            [format!("{}: {builds}, {megabytes:.2} MB in {files}", self.directory)],
        )]
    }
}

/// What a project's history, model and coverage hold. It displays as text, and serializes to JSON.
#[derive(Serialize)]
pub struct ProjectStatus {
    history: HistoryStatus,
    /// `None` if the model file is unusable.
    model: Option<ModelStatus>,
    suites: Vec<SuiteStatus>,
    /// The stored files that cannot be used.
    pub errors: Vec<String>,
    warnings: Vec<String>,
}

impl ProjectStatus {
    /// Reads the files of `project`, for the suites that match `filter`.
    pub fn collect(project: &Project, filter: &SuiteFilter) -> Result<Self, StoreError> {
        let (store, snapshot) = (&project.store, project.store.read_snapshot()?);
        let (builds, (file_count, bytes)) =
            (snapshot.list_builds(), snapshot.get_pack_count_and_bytes());
        let directory = store.directory().display().to_string();
        let history = HistoryStatus { directory, build_count: builds.len(), file_count, bytes };
        let mut errors: Vec<_> = snapshot.load_errors().iter().map(ToString::to_string).collect();

        let loaded = if project.is_model_explicit {
            Model::load(&project.model_path).map(Some)
        } else {
            Model::load_if_present(&project.model_path)
        };
        let model = (loaded.map_err(|error| errors.push(error.to_string())).ok())
            .map(|model| ModelStatus::new(model, &project.model_path, builds.len()));
        let mut warnings: Vec<_> = model.iter().flat_map(Section::list_warnings).collect();
        warnings.extend(builds.is_empty().then(|| describe_empty_history(store.directory())));

        let mut builds_by_suite = BTreeMap::<_, Vec<_>>::new();
        for build in builds.into_iter().filter(|build| filter.matches(&build.info().suite_key)) {
            builds_by_suite.entry(&build.info().suite_key).or_default().push(build);
        }
        let mut suites = Vec::new();
        for (key, builds) in builds_by_suite {
            let suite =
                SuiteStatus::collect(store, &snapshot, &builds, model.as_ref(), &mut errors)?;
            let suite_warnings = suite.list_sections().into_iter().flat_map(Section::list_warnings);
            warnings.extend(suite_warnings.map(|warning| format!("{key}: {warning}")));
            suites.push(suite);
        }
        Ok(Self { history, model, suites, errors, warnings })
    }
}

fn write_section(f: &mut fmt::Formatter<'_>, indent: &str, section: &dyn Section) -> fmt::Result {
    for Entry { label, lines } in section.list_entries() {
        for (index, line) in lines.iter().enumerate() {
            let label = if index == 0 { label } else { "" };
            writeln!(f, "{indent}{label:8} {}", escape_control_characters(line))?;
        }
    }
    Ok(())
}

impl fmt::Display for ProjectStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_section(f, "", &self.history)?;
        self.model.iter().try_for_each(|model| write_section(f, "", model))?;
        for suite in &self.suites {
            writeln!(f, "\n{}", escape_control_characters(&suite.key.to_string()))?;
            suite
                .list_sections()
                .into_iter()
                .try_for_each(|section| write_section(f, "  ", section))?;
        }
        if !self.errors.is_empty() || !self.warnings.is_empty() {
            writeln!(f, "\nwhat looks wrong")?;
        }
        let mut problems = self.errors.iter().chain(&self.warnings);
        problems.try_for_each(|problem| writeln!(f, "  {}", escape_control_characters(problem)))
    }
}

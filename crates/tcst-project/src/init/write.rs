//! Writing `tcst.toml`, or saying what an existing one lacks.

use std::io;
use std::path::PathBuf;

use tcst_platform::files::write_atomically;
use toml::Value;

use crate::init::detect::{DetectedSuite, ProjectFiles};
use crate::init::pipeline::describe_pipeline_steps;
use crate::project::Project;
use crate::settings_file::SettingsTable;

const REMOTE_LINES: &str =
    "# Jobs share the history through refs under refs/tcst/ at origin.\nremote = \"git\"\n";

/// `tcst.toml` could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct InitError {
    path: PathBuf,
    cause: io::Error,
}

/// Writes `tcst.toml` unless the project has one, and returns the instructions to print.
pub fn initialize_project(project: &Project) -> Result<String, InitError> {
    let file = &project.settings_file;
    let mut suites = ProjectFiles::list(project, &file.directory).detect_suites();
    for suite in suites.extract_if(.., |suite| suite.command.is_none()) {
        log::warn!(
            "`tcst run` will not run the {} tests in {}: their runner has no adapter; keep their pipeline step, or describe the runner in [runner]",
            suite.ecosystem,
            describe_directory(&suite)
        );
    }
    for suite in &suites {
        let command = suite.command.as_deref().unwrap_or_default();
        log::info!("found a suite in {}: {command}", describe_directory(suite));
    }
    let needs_remote = project.repo.is_ok() && file.root.remote.is_none();
    let has_commands = |table: &SettingsTable| table.command.is_some() || table.runner.is_some();
    let is_configured = has_commands(&file.root) || file.root.suites.values().any(has_commands);
    let sections = [
        needs_remote.then(|| REMOTE_LINES.to_owned()),
        (!is_configured && !suites.is_empty()).then(|| format_suites(&suites)),
    ];
    let text = sections.into_iter().flatten().collect::<Vec<_>>().join("\n");
    let mut instructions = String::new();
    if file.path.symlink_metadata().is_err() {
        write_atomically(&file.path, text.as_bytes())
            .map_err(|cause| InitError { path: file.path.clone(), cause })?;
        log::info!(
            "wrote {}; check that its commands run every test, and commit it",
            file.path.display()
        );
    } else {
        log::info!("{} exists, and is unchanged", file.path.display());
        if !text.is_empty() {
            instructions =
                format!("Add to tcst.toml, with top-level keys before any [table]:\n\n{text}\n");
        }
    }
    if !is_configured && suites.is_empty() {
        log::warn!("found no test suite; set `command` in tcst.toml, as in command = \"pytest\"");
    } else if !is_configured && suites.len() > 1 && has_default_history(project) {
        log::warn!(
            "the existing history belongs to no named suite; copy it to one with `tcst export DIR` and `tcst import DIR --suite NAME`"
        );
    }
    Ok(instructions + &describe_pipeline_steps(&project.root))
}

fn has_default_history(project: &Project) -> bool {
    project.store.read_snapshot().is_ok_and(|snapshot| {
        snapshot.list_builds().iter().any(|build| build.info().suite_key.suite.is_empty())
    })
}

fn describe_directory(suite: &DetectedSuite) -> &str {
    if suite.directory.is_empty() { "the root" } else { &suite.directory }
}

/// A single suite is the default one. Of several, each is named by its directory, as it is when no
/// `tcst.toml` defines it, or else by its ecosystem.
fn format_suites(suites: &[DetectedSuite]) -> String {
    if let [suite] = suites {
        return format_suite_keys(suite);
    }
    let format_table = |suite: &DetectedSuite| {
        let is_name_taken = |other: &DetectedSuite| {
            other != suite
                && (other.directory == suite.directory
                    || other.directory.is_empty() && other.ecosystem == suite.directory)
        };
        let name = match suite.directory.as_str() {
            "" => suite.ecosystem.to_owned(),
            directory if suites.iter().any(is_name_taken) => {
                format!("{directory}:{}", suite.ecosystem)
            }
            directory => directory.to_owned(),
        };
        let is_bare_key = name
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_".contains(character));
        let key = if is_bare_key { name } else { Value::from(name).to_string() };
        format!("[suites.{key}]\n{}", format_suite_keys(suite))
    };
    suites.iter().map(format_table).collect::<Vec<_>>().join("\n")
}

fn format_suite_keys(suite: &DetectedSuite) -> String {
    let directory = Some(suite.directory.as_str()).filter(|directory| !directory.is_empty());
    let keys = [("command", suite.command.as_deref()), ("directory", directory)];
    keys.into_iter()
        .filter_map(|(key, value)| Some(format!("{key} = {}\n", Value::from(value?))))
        .collect()
}

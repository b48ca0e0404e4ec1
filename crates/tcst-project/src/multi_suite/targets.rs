//! Which suites of `tcst.toml` a command without a test command applies to.

use std::path::{Path, PathBuf, absolute};

use tcst_core::SuiteKey;
use tcst_store::Store;

use super::error::SuitesError;
use crate::project::{Project, SuiteFilter};
use crate::run::{RunRequest, RunSetupError};
use crate::settings::Settings;
use crate::settings_file::SettingsTable;
use crate::suites::resolve_suite_key;

/// A suite that `tcst.toml` says how to run.
pub(super) struct Target {
    pub(super) key: SuiteKey,
    pub(super) settings: Settings,
}

impl Target {
    /// Its name in messages.
    pub(super) fn get_name(&self) -> &str {
        if self.key.suite.is_empty() { "default" } else { &self.key.suite }
    }

    /// Makes the suite's directory the working directory of `project` and of the process, from which
    /// the runners resolve paths.
    pub(super) fn enter_directory(&self, project: &mut Project) -> Result<(), SuitesError> {
        let directory = &self.settings.directory;
        let mut enter = || {
            project.store = Store::new(absolute(project.store.directory())?);
            project.model_path = absolute(&project.model_path)?;
            std::env::set_current_dir(directory)?;
            project.working_directory = std::env::current_dir()?;
            Ok(())
        };
        enter().map_err(SuitesError::from_io("enter the suite's directory", directory))
    }

    pub(super) fn log_start(&self) {
        let command =
            self.settings.command.as_ref().map_or("[runner]".into(), |words| words.join(" "));
        log::info!("suite {}: {command}", self.get_name());
    }

    /// `request`, for this suite.
    pub(super) fn to_request(&self, request: &RunRequest) -> RunRequest {
        RunRequest {
            command: self.settings.command.clone().unwrap_or_default(),
            suite: SuiteFilter { suite: Some(self.key.suite.clone()), ..request.suite.clone() },
            ..request.clone()
        }
    }
}

fn has_command(table: &SettingsTable) -> bool {
    table.command.is_some() || table.runner.is_some()
}

/// The suites with a command or directory of their own; and the default suite, unless its command
/// is only there for them to inherit.
pub(super) fn list_runnable_suites(project: &Project) -> Vec<&str> {
    let root = &project.settings_file.root;
    let named =
        root.suites.iter().filter(|(_, table)| has_command(table) || table.directory.is_some());
    let runs_default = has_command(root) && named.clone().all(|(_, table)| has_command(table));
    runs_default.then_some("").into_iter().chain(named.map(|(name, _)| name.as_str())).collect()
}

/// The suite that `filter` names, else those of the subdirectory that contains the working
/// directory, else all. Empty if `tcst.toml` has no `command` and no runnable named suite.
pub(super) fn list_targets(
    project: &Project,
    filter: &SuiteFilter,
) -> Result<Vec<Target>, SuitesError> {
    let key = resolve_suite_key(project, filter, &[]).map_err(RunSetupError::from)?;
    let names = if filter.suite.is_some() {
        vec![key.suite.as_str()]
    } else {
        list_runnable_suites(project)
    };
    let to_target = |name: &str| {
        let key = SuiteKey { suite: name.to_owned(), ..key.clone() };
        Target { settings: Settings::resolve(project, &key), key }
    };
    let mut targets: Vec<_> = names.into_iter().map(to_target).collect();
    let file_directory = &project.settings_file.directory;
    if let [Target { settings, .. }] = &targets[..]
        && settings.command.is_none()
        && settings.directory == *file_directory
        && list_runnable_suites(project).len() <= 1
        && (filter.suite.is_some() || targets[0].key.suite.is_empty())
    {
        // A lone `[runner]` with no `directory` runs wherever tcst does.
        return Ok(Vec::new());
    }
    let innermost = find_innermost_directory(&targets, &project.working_directory);
    if let Some(directory) = innermost.filter(|directory| directory != file_directory) {
        targets.retain(|target| target.settings.directory == directory);
    }
    match targets
        .iter()
        .find(|target| target.settings.command.is_none() && target.settings.runner.is_none())
    {
        Some(target) => Err(SuitesError::MissingCommand(target.get_name().to_owned())),
        None => Ok(targets),
    }
}

/// The innermost of the targets' directories that contains the absolute `path`.
pub(super) fn find_innermost_directory(targets: &[Target], path: &Path) -> Option<PathBuf> {
    let directories = targets.iter().map(|target| &target.settings.directory);
    directories.filter(|directory| path.starts_with(directory)).max().cloned()
}

/// Makes the paths of `request` independent of the working directory.
pub(super) fn make_paths_absolute(request: &mut RunRequest) -> Result<(), SuitesError> {
    let RunRequest { junit_path, summary_path, plan, job, change, .. } = request;
    let paths = [
        junit_path,
        summary_path,
        &mut plan.input_path,
        &mut plan.output_path,
        &mut job.outbox,
        &mut change.changed_list,
        &mut change.manifest,
        &mut change.mirror_directory,
    ];
    for path in paths.into_iter().flatten().filter(|path| *path != "-") {
        *path = absolute(&path).map_err(SuitesError::from_io("resolve", &*path))?;
    }
    Ok(())
}

/// Calls `operation` with `request`. If that has no command, calls it instead for each suite of
/// `tcst.toml` that applies, with the suite's command and in the suite's directory.
pub fn for_each_suite<T>(
    project: &mut Project,
    mut request: RunRequest,
    mut operation: impl FnMut(&Project, RunRequest) -> T,
) -> Result<Vec<T>, SuitesError> {
    let targets = if request.command.is_empty() {
        list_targets(project, &request.suite)?
    } else {
        Vec::new()
    };
    if targets.is_empty() {
        return Ok(vec![operation(project, request)]);
    }
    make_paths_absolute(&mut request)?;
    let run_target = |target: &Target| {
        target.enter_directory(project)?;
        if targets.len() > 1 {
            target.log_start();
        }
        Ok(operation(project, target.to_request(&request)))
    };
    targets.iter().map(run_target).collect()
}

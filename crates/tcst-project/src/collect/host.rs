//! Measuring coverage in the way that the runner provides.

use std::path::Path;
use std::time::Instant;

use tcst_core::TestIdBuilder;
use tcst_engine::{CaseResult, Problem, run_units};
use tcst_impact::coverage::formats::CoverageReport;
use tcst_runners::{
    CommandExecutor, CommandLine, CoverageHost, ExecutorOptions, RunnerError, TestCommand,
    find_runner,
};

use crate::coverage::CoverageCollection;
use crate::project::Project;
use crate::run::RunReport;

struct Host<'a, 'project> {
    command: TestCommand,
    ids: TestIdBuilder,
    directory: tempfile::TempDir,
    unit_ids: &'a [String],
    collection: &'a mut CoverageCollection<'project>,
}

impl CoverageHost for Host<'_, '_> {
    fn get_directory(&self) -> &Path {
        self.directory.path()
    }

    fn get_id_builder(&self) -> &TestIdBuilder {
        &self.ids
    }

    fn get_unit_ids(&self) -> Vec<String> {
        self.unit_ids.to_vec()
    }

    fn run_units(
        &mut self,
        command: &CommandLine,
        environment: &[(&str, &str)],
        unit_ids: Option<&[String]>,
    ) -> Result<Vec<CaseResult>, RunnerError> {
        let command = match self.command {
            TestCommand::Direct(runner, _) => TestCommand::Direct(runner, command.clone()),
            _ => TestCommand::Wrapper(command.clone()),
        };
        let environment =
            environment.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        let options = ExecutorOptions { environment, ..ExecutorOptions::default() };
        let mut executor =
            CommandExecutor::new(command, self.ids.clone(), options, Instant::now())?;
        let outcome = run_units(&mut executor, unit_ids)?;
        let cause = match (&outcome.verdict.problem, outcome.errors.first()) {
            (Some(Problem::Interrupted(signal)), _) => {
                format!("it was interrupted by signal {signal}")
            }
            (None, _) if !outcome.finished_units.is_empty() => return Ok(outcome.results),
            (_, Some(error)) => error.message.clone(),
            (_, None) => format!(
                "the runner exited with code {} before it had completed",
                outcome.verdict.to_exit_code()
            ),
        };
        Err(RunnerError::Coverage(cause))
    }

    fn add_report_file(&mut self, path: &Path, unit_id: &str) -> Result<(), RunnerError> {
        self.collection
            .add_report_file(path, unit_id)
            .map_err(|error| RunnerError::Coverage(error.to_string()))
    }

    fn add_report(&mut self, report: CoverageReport) {
        self.collection.add_report(report, "");
    }
}

/// Fails if `command` names a runner that cannot be measured.
pub(super) fn ensure_measurable(command: &TestCommand) -> Result<(), RunnerError> {
    match command {
        TestCommand::Direct(runner, _) if runner.coverage.is_none() => {
            Err(describe_unmeasurable(runner.name))
        }
        _ => Ok(()),
    }
}

fn describe_unmeasurable(runner: &str) -> RunnerError {
    RunnerError::Unsupported(format!(
        "tcst cannot measure {runner}; write an LCOV report for each test, and use --from"
    ))
}

/// Adds the coverage of each unit of `plain_run`, a run of `command`, to `collection`.
pub(super) fn measure_coverage(
    project: &Project,
    command: TestCommand,
    plain_run: &RunReport,
    collection: &mut CoverageCollection,
) -> Result<(), RunnerError> {
    let name = plain_run.runner.unwrap_or("this command");
    let collect = find_runner(name)
        .and_then(|runner| runner.coverage)
        .ok_or_else(|| describe_unmeasurable(name))?;
    let (TestCommand::Direct(_, command_line) | TestCommand::Wrapper(command_line)) =
        command.clone()
    else {
        return Err(describe_unmeasurable(name));
    };
    log::info!("running the suite under coverage");
    let (ids, directory) = (project.create_id_builder(), tempfile::tempdir()?);
    collect(
        &command_line,
        &mut Host { command, ids, directory, unit_ids: &plain_run.listed_ids, collection },
    )
}

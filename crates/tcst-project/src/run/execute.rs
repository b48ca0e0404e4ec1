//! Running one suite, from the settings to the record and the reports.

use std::time::Instant;

use tcst_core::Outcome;
use tcst_engine::{CaseResult, EngineError, Problem, RunOptions, RunOutcome, run_tests};
use tcst_platform::files::write_output;
use tcst_runners::{CommandExecutor, format_junit_report};

use super::error::RunSetupError;
use super::job::Job;
use super::notices::{describe_problem, log_notice};
use super::options::RunRequest;
use super::planner::ProjectPlanner;
use super::record::{complete_log, store_outcome};
use super::scoring::list_rerun_ids;
use super::summary::{Summary, log_omitted_risk};
use crate::project::Project;
use crate::ranking::PredictionContext;

/// What a run did.
#[derive(Debug, Default)]
pub struct RunReport {
    /// The exit code.
    pub exit_code: u8,
    /// The results and the verdict.
    pub outcome: RunOutcome,
    /// The ids of the listed units, in the runner's own order.
    pub listed_ids: Vec<String>,
    /// In a dry run, the ids of the selected units, best first.
    pub selected_ids: Vec<String>,
    /// The name of the runner, if one listed its units.
    pub runner: Option<&'static str>,
}

/// Runs the suite of `request`. A time budget counts from `started_at`. An error in tcst's own
/// storage is a warning, and changes no verdict.
pub fn run_suite(
    project: &Project,
    request: RunRequest,
    started_at: Instant,
) -> Result<RunReport, RunSetupError> {
    let job = Job::prepare(project, request)?;
    let context = PredictionContext::load_for_run(project, job.header.build.suite_key.clone())?;
    let options = RunOptions {
        earlier_runs: &job.past.logs,
        order_dependencies: job.past.list_order_dependencies(),
        listing_deadline: job.get_listing_deadline(&context),
        is_dry_run: job.request.is_dry_run,
        checks_reverse_order: job.request.checks_reverse_order && !job.request.keeps_order,
        max_retries: job.request.retries.unwrap_or(0) as usize,
        is_quarantined: &|id| job.settings.quarantine.matches(id),
    };
    let mut executor = CommandExecutor::new(
        job.command.clone(),
        project.create_id_builder(),
        job.build_executor_options(),
        started_at,
    )?;
    let mut planner = ProjectPlanner::new(&job, context);
    let (mut outcome, error) = run_tests(&mut executor, &mut planner, options, &mut log_notice);
    job.content.iter().for_each(|content| content.record_outputs(project));
    let error = error.map(|error| match error {
        EngineError::Executor(error) => error.into(),
        EngineError::Planner(error) => error,
    });
    let mut report = RunReport {
        listed_ids: planner
            .iter_sessions()
            .flat_map(|session| &session.listing.units)
            .map(|unit| unit.id.clone())
            .collect(),
        runner: planner.iter_sessions().next().map(|session| session.listing.runner),
        ..RunReport::default()
    };
    match error {
        Some(error) if outcome.results.is_empty() => return Err(error),
        Some(error) => log::error!("{error}"),
        None if job.request.is_dry_run => return finish_dry_run(&planner, &outcome, report),
        None => {}
    }
    require_unlisted_reruns(&planner, &mut outcome);
    report.exit_code = report_outcome(&mut planner, &outcome);
    Ok(RunReport { outcome, ..report })
}

fn finish_dry_run(
    planner: &ProjectPlanner,
    outcome: &RunOutcome,
    report: RunReport,
) -> Result<RunReport, RunSetupError> {
    outcome.errors.iter().for_each(|error| log::error!("{}", error.message));
    if matches!(outcome.verdict.problem, Some(Problem::Interrupted(_)))
        || !outcome.errors.is_empty()
    {
        return Ok(RunReport { exit_code: outcome.verdict.to_exit_code(), ..report });
    } else if planner.iter_sessions().next().is_none() {
        return Err(RunSetupError::NothingListed);
    }
    let (plan, test_ids) = (planner.build_plan(), &planner.context.test_ids);
    if !planner.iter_sessions().all(|session| session.may_be_empty) {
        planner.job.request.budget.check_plan(&plan, test_ids)?;
    }
    Ok(RunReport {
        selected_ids: plan.selected.iter().map(|unit| test_ids.get(unit.test).to_owned()).collect(),
        ..report
    })
}

/// A wrapper that was killed may not have started the runner of a test that last failed.
fn require_unlisted_reruns(planner: &ProjectPlanner, outcome: &mut RunOutcome) {
    if planner.job.is_wrapper() && outcome.was_killed && outcome.verdict.is_pass() {
        let is_listed = |id: &&str| {
            planner.iter_sessions().any(|session| !session.listing.find_units_for([*id]).is_empty())
        };
        let ids: Vec<_> = list_rerun_ids(planner.job, &planner.context)
            .filter(|id| !is_listed(id))
            .map(str::to_owned)
            .collect();
        outcome.verdict.problem = (!ids.is_empty()).then_some(Problem::RequiredUnfinished(ids));
    }
}

/// Logs, records and writes `outcome`, and returns the exit code.
fn report_outcome(planner: &mut ProjectPlanner, outcome: &RunOutcome) -> u8 {
    let (request, exit_code) = (&planner.job.request, outcome.verdict.to_exit_code());
    if !outcome.has_session && (exit_code == 0 || planner.job.is_wrapper()) {
        log::warn!(
            "the command started no runner that tcst knows, so tcst selected and recorded nothing"
        );
    }
    for failure in outcome.unprinted_failures.iter().filter(|failure| !failure.message.is_empty()) {
        log::info!("{} failed: {}", failure.id, failure.message.trim_end());
    }
    for error in &outcome.errors {
        log::error!("outside any test: {}", error.message.lines().next().unwrap_or_default());
    }
    let log = complete_log(planner, outcome, exit_code);
    if request.observes && log.observed.is_none() {
        log::warn!("no budget is in force, so --observe has nothing to compare with");
    }
    if let Err(error) = store_outcome(planner, outcome, &log) {
        log::warn!("the run was not recorded: {error}");
    }
    log_omitted_risk(planner, outcome);
    let summary = Summary::new(
        planner,
        outcome,
        &log,
        outcome.verdict.problem.as_ref().and_then(describe_problem),
    );
    summary.log();
    if let Some(path) = &request.summary_path
        && let Err(error) = summary.append_markdown(path)
    {
        log::warn!("cannot write {}: {error}", path.display());
    }
    let Some(path) = &request.junit_path else { return exit_code };
    match write_output(path, format_junit_report(&list_report_cases(outcome)).as_bytes()) {
        Ok(()) => exit_code,
        Err(error) => {
            log::error!("cannot write {}: {error}", path.display());
            if exit_code == 0 { Problem::Error.to_exit_code() } else { exit_code }
        }
    }
}

/// The results, and a failed case for the errors outside any test.
pub fn list_report_cases(outcome: &RunOutcome) -> Vec<CaseResult> {
    let errors = outcome.errors.iter().map(|error| CaseResult {
        id: "error outside any test".to_owned(),
        outcome: Outcome::Fail,
        seconds: None,
        message: error.message.clone(),
    });
    outcome.results.iter().cloned().chain(errors).collect()
}

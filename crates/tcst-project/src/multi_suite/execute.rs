//! Running the scheduled suites, and combining their reports.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use tcst_core::{BuildInfo, TestIdInterner};
use tcst_engine::{CaseResult, Problem};
use tcst_platform::files::write_output;
use tcst_predict::{Budget, Plan, PlanError, SavedPlan};
use tcst_runners::format_junit_report;
use tempfile::TempDir;

use super::error::SuitesError;
use super::plan_file::{PlanFile, SuitePlan};
use super::schedule::{Decision, get_shared_budget, get_suite_options, schedule_suites};
use super::targets::{
    Target, for_each_suite, list_runnable_suites, list_targets, make_paths_absolute,
};
use crate::budget::SelectionError;
use crate::changes::Revision;
use crate::project::Project;
use crate::run::{RunReport, RunRequest, RunSetupError, list_report_cases, run_suite};
use crate::text::format_list;

/// The budget of a suite that has to start although no time is left.
const MIN_BUDGET_SECONDS: f64 = 0.001;

/// What the suites' runs did.
#[derive(Debug, Default)]
pub struct SuitesReport {
    /// The exit code of the first suite that failed, else 0.
    pub exit_code: u8,
    /// In a dry run, the ids of the selected units, suite by suite.
    pub selected_ids: Vec<String>,
}

/// Runs the command of `request`, or else the suites of `tcst.toml`. A time budget counts from
/// `started_at`. The process is left in the directory of the last suite.
pub fn run_suites(
    project: &mut Project,
    mut request: RunRequest,
    started_at: Instant,
) -> Result<SuitesReport, SuitesError> {
    request.plan.apply_ci_shard(project);
    if !request.command.is_empty() || list_runnable_suites(project).len() <= 1 {
        let mut reports = for_each_suite(project, request, |project, request| {
            run_suite(project, request, started_at)
        })?;
        let RunReport { exit_code, selected_ids, .. } = reports.swap_remove(0)?;
        return Ok(SuitesReport { exit_code, selected_ids });
    }
    let targets = list_targets(project, &request.suite)?;
    make_paths_absolute(&mut request)?;
    let directory = TempDir::with_prefix("tcst-")
        .map_err(SuitesError::from_io("create a directory in", std::env::temp_dir()))?;
    if let Some(list) = request.change.changed_list.as_mut().filter(|list| *list == "-") {
        // Standard input can be read only once.
        *list = directory.path().join("changed");
        File::create(&list)
            .and_then(|mut file| io::copy(&mut io::stdin(), &mut file))
            .map_err(SuitesError::from_io("copy standard input to", &*list))?;
    }
    let schedule = schedule_suites(project, &targets, &request)?;
    let mut run = SuitesRun {
        budget: get_shared_budget(project, &request),
        plans: request
            .plan
            .input_path
            .as_deref()
            .map(PlanFile::read)
            .transpose()?
            .unwrap_or_default(),
        request: &request,
        plan_path: directory.path().join("plan.json"),
        started_at,
        planned_seconds: 0.0,
        outcomes: Vec::new(),
    };
    for (index, &(target, decision)) in schedule.iter().enumerate() {
        let later_seconds = schedule[index + 1..]
            .iter()
            .map(|(_, decision)| decision.get_allocated_seconds())
            .sum();
        run.run_target(project, target, decision, later_seconds)?;
        if run.must_stop() {
            break;
        }
    }
    let decisions = schedule.iter().map(|(_, decision)| decision);
    let over_budget = decisions.filter_map(|decision| match decision {
        Decision::OverBudget { min_seconds } => Some(*min_seconds),
        _ => None,
    });
    match over_budget.reduce(f64::min) {
        Some(min_seconds) if run.outcomes.is_empty() => {
            Err(SuitesError::NothingSelected(min_seconds))
        }
        _ => run.finish(),
    }
}

struct SuiteOutcome<'a> {
    target: &'a Target,
    report: RunReport,
    /// Whether it failed only because its part of the budget was too short for an optional test.
    is_out_of_time: bool,
}

struct SuitesRun<'a> {
    request: &'a RunRequest,
    budget: Option<Budget>,
    /// The plans that the suites follow, or that they have made.
    plans: PlanFile,
    /// The temporary file through which one suite reads or writes its plan.
    plan_path: PathBuf,
    started_at: Instant,
    /// The sum of the deadlines given so far.
    planned_seconds: f64,
    outcomes: Vec<SuiteOutcome<'a>>,
}

impl<'a> SuitesRun<'a> {
    fn run_target(
        &mut self,
        project: &mut Project,
        target: &'a Target,
        decision: Decision,
        later_seconds: f64,
    ) -> Result<(), SuitesError> {
        target.enter_directory(project)?;
        let mut request = target.to_request(self.request);
        request.other_paths = self.request.list_own_paths();
        request.junit_path = None;
        request.plan.output_path = request.plan.output_path.map(|_| self.plan_path.clone());
        let skip_reason = match request.plan.input_path.take() {
            Some(path) => self.prepare_plan(project, target, path, &mut request)?,
            None => self.prepare_limits(target, decision, later_seconds, &mut request),
        };
        if let Some(reason) = skip_reason {
            log::info!("suite {}: not started, because {reason}", target.get_name());
            return self.add_skipped_plan(project, target);
        }
        target.log_start();
        let is_optional = matches!(decision, Decision::Allocated { must_start: false, .. });
        let report = match run_suite(project, request, Instant::now()) {
            Err(RunSetupError::Selection(SelectionError::NothingSelected { .. }))
                if is_optional && !self.outcomes.is_empty() =>
            {
                return self.add_skipped_plan(project, target);
            }
            Err(RunSetupError::Plan(PlanError::Mismatch { mismatch, .. })) => {
                let path = self.request.plan.input_path.clone().unwrap_or_default();
                return Err(RunSetupError::from(PlanError::Mismatch { path, mismatch }).into());
            }
            report => report?,
        };
        // A suite that failed before it listed its tests has no plan.
        if self.request.plan.output_path.is_some() && self.plan_path.exists() {
            let plan = SavedPlan::read(&self.plan_path).map_err(RunSetupError::from)?;
            fs::remove_file(&self.plan_path)
                .map_err(SuitesError::from_io("remove", &self.plan_path))?;
            self.plans
                .suites
                .insert(target.key.suite.clone(), SuitePlan { is_skipped: false, plan });
        }
        let verdict = &report.outcome.verdict;
        let is_out_of_time = verdict.failure_code.is_none()
            && match (&verdict.problem, decision) {
                (Some(Problem::NothingFinished), Decision::Allocated { .. }) => true,
                (Some(Problem::ListingTimedOut), _) => is_optional,
                _ => false,
            };
        self.outcomes.push(SuiteOutcome { target, report, is_out_of_time });
        Ok(())
    }

    /// Gives `request` the suite's part of the budget, or returns why the suite need not start.
    fn prepare_limits(
        &mut self,
        target: &Target,
        decision: Decision,
        later_seconds: f64,
        request: &mut RunRequest,
    ) -> Option<&'static str> {
        if matches!(decision, Decision::Unallocated) {
            return None;
        }
        request.budget = get_suite_options(target, self.request);
        let Decision::Allocated { allocation, share, must_start } = decision else {
            let is_over_budget = matches!(decision, Decision::OverBudget { .. });
            request.budget.budget = Some(Budget::Share(f64::MIN_POSITIVE));
            let reason = if is_over_budget {
                "the budget goes to other suites"
            } else {
                "the confidence needs none of its tests"
            };
            return (!request.observes).then_some(reason);
        };
        match self.budget {
            Some(Budget::Seconds(total_seconds)) => {
                let uses_clock = !request.is_dry_run && !request.observes;
                let used_seconds = if uses_clock {
                    self.started_at.elapsed().as_secs_f64()
                } else {
                    self.planned_seconds
                };
                let seconds =
                    allocation.compute_deadline(total_seconds - used_seconds, later_seconds);
                if seconds < allocation.min_seconds
                    && uses_clock
                    && !must_start
                    && !self.outcomes.is_empty()
                {
                    return Some("too little of the budget is left");
                }
                self.planned_seconds += seconds;
                request.budget.budget = Some(Budget::Seconds(seconds.max(MIN_BUDGET_SECONDS)));
            }
            Some(Budget::Share(_)) => request.budget.budget = Some(Budget::Share(share.min(1.0))),
            None => {}
        }
        None
    }

    /// Gives `request` the suite's part of the plan at `path`, or returns why the suite need not start.
    fn prepare_plan(
        &self,
        project: &Project,
        target: &Target,
        path: PathBuf,
        request: &mut RunRequest,
    ) -> Result<Option<&'static str>, SuitesError> {
        let planned = self.plans.suites.get(&target.key.suite);
        match planned {
            Some(SuitePlan { is_skipped: false, plan }) => {
                plan.save(&self.plan_path).map_err(RunSetupError::from)?;
                request.plan.input_path = Some(self.plan_path.clone());
            }
            _ if request.runs_remaining => {
                request.runs_remaining = false;
                (request.budget.budget, request.budget.confidence) =
                    (Some(Budget::Share(1.0)), None);
            }
            Some(SuitePlan { plan, .. }) => {
                let revision = self.resolve_revision(project, target)?;
                let validity = plan.validate(revision.commit.as_deref(), &revision.commits, None);
                validity.map_err(|mismatch| {
                    RunSetupError::from(PlanError::Mismatch { path, mismatch })
                })?;
                return Ok(Some("the plan selects none of its tests"));
            }
            None => {
                return Err(SuitesError::UnplannedSuite {
                    path,
                    suite: target.get_name().to_owned(),
                });
            }
        }
        Ok(None)
    }

    fn resolve_revision(
        &self,
        project: &Project,
        target: &Target,
    ) -> Result<Revision, RunSetupError> {
        let keys = std::slice::from_ref(&target.key);
        Ok(self.request.change.resolve_revision(project, keys, &self.request.list_own_paths())?)
    }

    fn add_skipped_plan(&mut self, project: &Project, target: &Target) -> Result<(), SuitesError> {
        if self.request.plan.output_path.is_some() {
            let (revision, test_ids) =
                (self.resolve_revision(project, target)?, TestIdInterner::default());
            let plan = self.request.plan.to_saved_plan(
                &Plan::default(),
                None,
                &test_ids,
                &BuildInfo::default(),
                &revision,
            );
            self.plans
                .suites
                .insert(target.key.suite.clone(), SuitePlan { is_skipped: true, plan });
        }
        Ok(())
    }

    fn must_stop(&self) -> bool {
        self.outcomes.last().is_some_and(|SuiteOutcome { report, is_out_of_time, .. }| {
            let is_failure = report.exit_code != 0 && !is_out_of_time;
            // The codes above 128 stand for signals.
            is_failure && (self.request.fail_fast || report.exit_code > 128)
        })
    }

    fn finish(self) -> Result<SuitesReport, SuitesError> {
        let has_other_outcome = self.outcomes.iter().any(|outcome| !outcome.is_out_of_time);
        let is_failure = |outcome: &&SuiteOutcome| {
            outcome.report.exit_code != 0 && !(outcome.is_out_of_time && has_other_outcome)
        };
        let failures: Vec<_> = self.outcomes.iter().filter(is_failure).collect();
        if !failures.is_empty() {
            log::info!(
                "failed suites: {}",
                format_list(failures.iter().map(|outcome| outcome.target.get_name()))
            );
        }
        if let Some(path) = &self.request.plan.output_path {
            self.plans.save(path)?;
        }
        if let Some(path) = self.request.junit_path.as_ref().filter(|_| !self.request.is_dry_run) {
            self.write_junit_report(path)?;
        }
        let exit_code = failures.first().map_or(0, |outcome| outcome.report.exit_code);
        let selected_ids =
            self.outcomes.into_iter().flat_map(|outcome| outcome.report.selected_ids).collect();
        Ok(SuitesReport { exit_code, selected_ids })
    }

    /// Each id starts with its suite's name, since suites may have equal ids.
    fn write_junit_report(&self, path: &Path) -> Result<(), SuitesError> {
        let list_cases = |SuiteOutcome { target, report, .. }: &SuiteOutcome| -> Vec<_> {
            let add_prefix = |case: CaseResult| CaseResult {
                id: format!("{}: {}", target.get_name(), case.id),
                ..case
            };
            list_report_cases(&report.outcome).into_iter().map(add_prefix).collect()
        };
        let cases: Vec<_> = self.outcomes.iter().flat_map(list_cases).collect();
        write_output(path, format_junit_report(&cases).as_bytes())
            .map_err(SuitesError::from_io("write", path))
    }
}

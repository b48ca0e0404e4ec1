//! The order of the suites, and the limits of each.

use foldhash::HashSet;
use log::LevelFilter;
use tcst_predict::Budget;

use super::allocation::{Allocation, SuiteDemand, allocate_budget};
use super::demand::SuiteHistory;
use super::error::SuitesError;
use super::targets::{Target, find_innermost_directory};
use crate::budget::BudgetOptions;
use crate::project::Project;
use crate::run::{RunRequest, RunSetupError};

/// What to do with one suite.
#[derive(Clone, Copy, Debug)]
pub(super) enum Decision {
    /// Run it within its part of the shared budget.
    Allocated { allocation: Allocation, share: f64, must_start: bool },
    /// Run it with its own limits, outside the shared budget.
    Unallocated,
    /// The confidence needs none of its tests.
    NotNeeded,
    /// The budget is better spent on other suites. Its quickest unit takes `min_seconds` with start-up.
    OverBudget { min_seconds: f64 },
}

impl Decision {
    /// The wall-clock seconds that it takes from the shared budget.
    pub(super) fn get_allocated_seconds(&self) -> f64 {
        if let Self::Allocated { allocation, .. } = self { allocation.seconds } else { 0.0 }
    }

    /// Suites with required tests run first, then by value per second. A suite outside the budget
    /// runs last, where it cannot use up the others' time.
    fn get_sort_key(&self) -> (u8, f64) {
        match *self {
            Self::NotNeeded | Self::OverBudget { .. } => (0, 0.0),
            Self::Allocated { allocation, must_start, .. } => {
                (if must_start { 1 } else { 2 }, -allocation.value / allocation.seconds)
            }
            Self::Unallocated => (3, 0.0),
        }
    }
}

/// The budget that the suites share: that of `--budget`, else the top level's of `tcst.toml`.
pub(super) fn get_shared_budget(project: &Project, request: &RunRequest) -> Option<Budget> {
    request
        .budget
        .budget
        .or(project.settings_file.root.budget)
        .filter(|budget| !matches!(budget, Budget::Share(1.0..)))
}

/// The suite's limits before the budget is divided.
pub(super) fn get_suite_options(target: &Target, request: &RunRequest) -> BudgetOptions {
    let mut options = request.budget.clone();
    options.apply_settings(&target.settings);
    options
}

/// Each of `targets` with its decision, in running order.
pub(super) fn schedule_suites<'a>(
    project: &mut Project,
    targets: &'a [Target],
    request: &RunRequest,
) -> Result<Vec<(&'a Target, Decision)>, SuitesError> {
    let mut schedule: Vec<_> =
        targets.iter().map(|target| (target, Decision::Unallocated)).collect();
    let budget = get_shared_budget(project, request);
    let has_confidence =
        targets.iter().any(|target| get_suite_options(target, request).confidence.is_some());
    let follows_plan = request.plan.input_path.is_some() || request.runs_remaining;
    if targets.len() == 1 || follows_plan || (budget.is_none() && !has_confidence) {
        return Ok(schedule);
    }
    // Each suite's own run logs the same messages, for the tests that it really has.
    let max_level = log::max_level();
    log::set_max_level(LevelFilter::Off);
    let demands = estimate_demands(project, targets, request);
    log::set_max_level(max_level);
    let demands = demands?;
    let known: Vec<_> = demands.iter().flatten().collect();
    let mut allocations = allocate_budget(&known, budget).into_iter();
    for ((_, decision), demand) in schedule.iter_mut().zip(&demands) {
        let Some(demand) = demand else { continue };
        let min_seconds =
            demand.units.iter().map(|unit| demand.startup_seconds + unit.seconds).reduce(f64::min);
        *decision = match allocations.next().flatten() {
            Some(allocation) => {
                let share = allocation.test_seconds / demand.total_seconds;
                Decision::Allocated { allocation, share, must_start: demand.must_start }
            }
            None => min_seconds
                .map_or(Decision::NotNeeded, |min_seconds| Decision::OverBudget { min_seconds }),
        };
    }
    schedule.sort_by(|(_, a), (_, b)| {
        let (a, b) = (a.get_sort_key(), b.get_sort_key());
        a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
    });
    Ok(schedule)
}

/// The demand of each target for one job; `None` for one that is outside the shared budget.
fn estimate_demands(
    project: &mut Project,
    targets: &[Target],
    request: &RunRequest,
) -> Result<Vec<Option<SuiteDemand>>, SuitesError> {
    let keys: Vec<_> = targets.iter().map(|target| target.key.clone()).collect();
    let mut revision = request
        .change
        .resolve_revision(project, &keys, &request.list_own_paths())
        .map_err(RunSetupError::from)?;
    let change = revision.change.clone().unwrap_or_default();
    let mut histories = Vec::new();
    for target in targets {
        target.enter_directory(project)?;
        histories.push(SuiteHistory::load(project, target, &revision));
    }
    let explained_paths: HashSet<_> = histories
        .iter()
        .flatten()
        .flat_map(|history| history.explained_paths.iter().cloned())
        .collect();
    let job_count =
        request.plan.shard.map_or(request.plan.get_job_count(), |shard| shard.count()) as f64;
    let estimate = |(target, history): (&Target, &Option<SuiteHistory>)| {
        let options = get_suite_options(target, request);
        if options.budget != request.budget.budget.or(project.settings_file.root.budget) {
            return None;
        }
        let is_owned = |path: &&str| {
            let owner = find_innermost_directory(targets, &project.root.join(path));
            owner.is_none_or(|directory| directory == target.settings.directory)
        };
        let owned_paths: Vec<_> = change.paths().filter(is_owned).collect();
        let mut demand = history.as_ref()?.estimate_demand(
            &options,
            &mut revision,
            &explained_paths,
            &owned_paths,
        )?;
        demand.units.iter_mut().for_each(|unit| unit.seconds /= job_count);
        demand.total_seconds /= job_count;
        Some(demand)
    };
    Ok(targets.iter().zip(&histories).map(estimate).collect())
}

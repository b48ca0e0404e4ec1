//! The totals of one suite's `tcst run` logs.

use serde::Serialize;
use tcst_core::display::{format_count, format_duration};
use tcst_core::{Observation, RunLog};
use tcst_store::BuildEntry;

use super::section::{Entry, Section};
use crate::text::format_list;

/// The runs that had a budget.
#[derive(Serialize)]
struct BudgetedRuns {
    #[serde(rename = "runs")]
    run_count: usize,
    saved_seconds: f64,
}

/// What the budget would have done in the runs with `--observe`.
#[derive(Serialize)]
struct ObservedRuns {
    #[serde(rename = "runs")]
    run_count: usize,
    saved_seconds: f64,
    #[serde(rename = "failing_runs")]
    failing_run_count: usize,
    #[serde(rename = "missed_runs")]
    missed_run_count: usize,
    #[serde(rename = "failures")]
    failure_count: usize,
    #[serde(rename = "missed_failures")]
    missed_failure_count: usize,
}

impl ObservedRuns {
    fn new(observations: &[&Observation]) -> Self {
        let failing_runs = || observations.iter().filter(|run| run.caught + run.missed > 0);
        Self {
            run_count: observations.len(),
            saved_seconds: observations.iter().map(|run| run.seconds_saved).sum(),
            failing_run_count: failing_runs().count(),
            missed_run_count: failing_runs().filter(|run| run.caught == 0).count(),
            failure_count: failing_runs().map(|run| run.caught + run.missed).sum(),
            missed_failure_count: failing_runs().map(|run| run.missed).sum(),
        }
    }

    fn describe_totals(&self) -> String {
        format!(
            "{}: the budget would have saved {}, and missed {} of {} and {} of {}",
            format_count(self.run_count, "run"),
            format_duration(self.saved_seconds),
            self.missed_run_count,
            format_count(self.failing_run_count, "failing run"),
            self.missed_failure_count,
            format_count(self.failure_count, "failure")
        )
    }
}

/// The tests that exceed the newest budget even alone.
#[derive(Serialize)]
struct OversizedTests {
    budget_seconds: f64,
    tests: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct RunsStatus {
    budgeted: Option<BudgetedRuns>,
    observed: Option<ObservedRuns>,
    oversized: Option<OversizedTests>,
}

impl RunsStatus {
    pub(super) fn new(builds: &[BuildEntry]) -> Self {
        let runs: Vec<&RunLog> =
            builds.iter().flat_map(BuildEntry::headers).flat_map(|header| &header.run).collect();
        let budgeted: Vec<_> =
            runs.iter().filter(|run| run.budget.is_some() && run.observed.is_none()).collect();
        let observations: Vec<_> = runs.iter().filter_map(|run| run.observed.as_ref()).collect();
        let newest = runs.iter().rfind(|run| run.budget.is_some() && run.listed_count > 0);
        Self {
            budgeted: (!budgeted.is_empty()).then(|| BudgetedRuns {
                run_count: budgeted.len(),
                saved_seconds: budgeted.iter().map(|run| run.omitted_seconds).sum(),
            }),
            observed: (!observations.is_empty()).then(|| ObservedRuns::new(&observations)),
            oversized: newest.filter(|run| !run.too_long.is_empty()).map(|run| OversizedTests {
                budget_seconds: run.budget.unwrap_or_default(),
                tests: run.too_long.clone(),
            }),
        }
    }
}

impl Section for RunsStatus {
    fn list_entries(&self) -> Vec<Entry> {
        let budgeted = self.budgeted.iter().map(|runs| {
            format!(
                "{} saved about {}",
                format_count(runs.run_count, "run"),
                format_duration(runs.saved_seconds)
            )
        });
        let observed = self.observed.iter().map(ObservedRuns::describe_totals);
        vec![Entry::new("budget", budgeted), Entry::new("observe", observed)]
    }

    fn list_warnings(&self) -> Vec<String> {
        let describe = |oversized: &OversizedTests| {
            format!(
                "these never fit the budget of {}, so only a full run reaches them: {}",
                format_duration(oversized.budget_seconds),
                format_list(&oversized.tests)
            )
        };
        self.oversized.iter().map(describe).collect()
    }
}

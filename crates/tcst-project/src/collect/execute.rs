//! Collecting coverage from a run or from reports, and storing it.

use std::path::PathBuf;
use std::time::Instant;

use tcst_engine::Problem;
use tcst_impact::coverage::{Coverage, CoverageFileError, MeasuredScope};
use tcst_ingest::git::GitError;
use tcst_predict::Budget;
use tcst_runners::{RunnerError, TestCommand};
use tcst_store::StoreError;

use super::host::{ensure_measurable, measure_coverage};
use crate::coverage::{CollectionError, CoverageCollection, store_coverage};
use crate::project::Project;
use crate::run::{RunRequest, RunSetupError, run_suite};
use crate::suites::resolve_suite_key;

/// The options of `tcst collect`.
pub struct CollectRequest {
    /// The run, unless there are `reports`. Its job and suite apply to both.
    pub run: RunRequest,
    /// Reports, or directories of reports, to read instead of running anything.
    pub reports: Vec<PathBuf>,
    /// The revision that `reports` measured.
    pub measured_revision: Option<String>,
}

/// What `tcst collect` did.
#[derive(Debug, Default)]
pub struct CollectReport {
    /// The exit code of the run.
    pub exit_code: u8,
    /// Whether an unreadable report was skipped.
    pub has_skipped_reports: bool,
}

/// Why no coverage was stored.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum CollectError {
    #[error("give the test command after --, or reports with --from")]
    MissingCommand,
    #[error("--commit needs a git repository")]
    CommitOutsideRepository,
    #[error(transparent)]
    Unmeasurable(RunnerError),
    #[error("no coverage was stored, because the suite did not run to its end")]
    IncompleteRun,
    #[error(transparent)]
    Run(#[from] RunSetupError),
    #[error(transparent)]
    Runner(#[from] RunnerError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Collection(#[from] CollectionError),
    #[error(transparent)]
    File(#[from] CoverageFileError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Measures or reads the coverage of `request`, and merges it into the store.
pub fn collect_coverage(
    project: &Project,
    request: CollectRequest,
) -> Result<CollectReport, CollectError> {
    let CollectRequest { mut run, reports, measured_revision } = request;
    let suite_key =
        resolve_suite_key(project, &run.suite, &run.command).map_err(RunSetupError::from)?;
    // A file that may not be replaced is better named before a long run than after it.
    Coverage::load(&Coverage::get_path(project.store.directory(), &suite_key))?;
    let resolve = |revision: &String| {
        let repo = project.repo.as_ref().map_err(|_| CollectError::CommitOutsideRepository)?;
        Ok::<_, CollectError>(repo.resolve_commit(revision)?)
    };
    let measured_commit = measured_revision.as_ref().map(resolve).transpose()?;
    let mut collection = CoverageCollection::new(project)?;
    let (mut report, mut scope, job) =
        (CollectReport::default(), MeasuredScope::Partial, run.job.clone());
    if reports.is_empty() {
        (!run.command.is_empty()).ok_or(CollectError::MissingCommand)?;
        let command = TestCommand::parse(&run.command, run.runner);
        ensure_measurable(&command).map_err(CollectError::Unmeasurable)?;
        (run.budget.budget, run.checks_reverse_order) = (Some(Budget::Share(1.0)), true);
        let plain_run = run_suite(project, run, Instant::now())?;
        report.exit_code = plain_run.exit_code;
        if matches!(plain_run.outcome.verdict.problem, Some(Problem::Interrupted(_))) {
            return Ok(report);
        } else if !plain_run.outcome.is_complete {
            return Err(CollectError::IncompleteRun);
        }
        scope = if plain_run.outcome.is_filtered {
            MeasuredScope::Partial
        } else {
            MeasuredScope::FullSuite
        };
        measure_coverage(project, command, &plain_run, &mut collection)?;
    }
    reports.iter().for_each(|source| collection.add_reports_from(source));
    report.has_skipped_reports = collection.has_skipped_reports();
    let coverage = collection.finish(measured_commit)?;
    if let ([unit], false) = (&coverage.units[..], reports.is_empty()) {
        log::warn!(
            "all of the coverage belongs to `{}`; to tell tests apart, give a report for each",
            unit.name
        );
    }
    project.store.create()?;
    store_coverage(project, &suite_key, &job, coverage, scope)?;
    Ok(report)
}

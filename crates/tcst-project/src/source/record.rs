//! `tcst record`: from one job's reports to a record in the history.

use std::path::PathBuf;

use tcst_core::{SuiteKey, TestIdInterner};
use tcst_ingest::lists::ListError;
use tcst_ingest::report::{ReportSet, read_reports};
use tcst_store::{Completeness, Record, StoreError};
use xxhash_rust::xxh3::xxh3_64;

use super::summary::log_report_errors;
use super::transfer::Completion;
use crate::changes::ChangeOptions;
use crate::project::Project;
use crate::recording::JobOptions;

/// What to record.
pub struct RecordOptions {
    /// Files, containers, directories or globs.
    pub report_patterns: Vec<PathBuf>,
    /// Whether only a selection of the tests ran.
    pub is_partial: bool,
    /// The suite and variant.
    pub suite_key: SuiteKey,
    /// The build and the job.
    pub job: JobOptions,
    /// How the change is determined.
    pub change: ChangeOptions,
}

/// Why nothing was recorded.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum RecordError {
    #[error("nothing was recorded")]
    NoReadableReport,
    #[error(transparent)]
    List(#[from] ListError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Adds the results in the reports to the history. If some are unreadable, the build is partial.
pub fn record_reports(
    project: &Project,
    options: RecordOptions,
) -> Result<Completion, RecordError> {
    let RecordOptions { report_patterns, is_partial, suite_key, job, mut change } = options;
    let mut test_ids = TestIdInterner::default();
    let reports = read_reports(&report_patterns, &project.create_id_builder(), &mut test_ids);
    log_report_errors(&reports.errors);
    let is_incomplete = !reports.errors.is_empty();
    if reports.results.is_empty() {
        (!is_incomplete).ok_or(RecordError::NoReadableReport)?;
        log::warn!("the reports hold no test cases, so there is nothing to record");
        return Ok(Completion { is_incomplete });
    }
    apply_tested_revision(&mut change, &reports, project);
    // On a laptop the reports may be of any commit, so the change is not extended to earlier builds.
    let suite_keys = if project.ci.is_detected { std::slice::from_ref(&suite_key) } else { &[] };
    let revision = change.resolve_revision(project, suite_keys, &reports.files)?;
    if let Err(reason) = &revision.change {
        log::warn!("the change is stored as unknown: {reason}");
    }
    // Without the working tree, the same reports stay the same build while work goes on.
    let listed_change = revision.change.as_ref().ok().filter(|_| change.changed_list.is_some());
    let identity = serde_json::to_vec(&(reports.digest, &revision.commit, listed_change));
    let fingerprint = xxh3_64(&identity.expect("text and numbers serialize"));
    let mut header = job.build_header(project, suite_key, &revision, fingerprint);
    if is_partial || reports.is_interrupted || is_incomplete {
        header.completeness = Completeness::Partial;
    }
    let record = Record { header, change: revision.change.ok(), results: reports.results };
    job.store_record(project, &test_ids, record)?;
    Ok(Completion { is_incomplete })
}

/// Outside CI, a report that names a commit of the repository, as a Jenkins build directory does,
/// knows better than the checkout what was tested.
fn apply_tested_revision(change: &mut ChangeOptions, reports: &ReportSet, project: &Project) {
    let Ok(repo) = &project.repo else { return };
    let tested =
        reports.revisions.iter().find(|tested| repo.resolve_commit(&tested.commit).is_ok());
    if let Some(tested) = tested.filter(|_| change.head.is_none() && !project.ci.is_detected) {
        change.head = Some(tested.commit.clone());
        change.branch = change.branch.take().or(tested.branch.clone());
    }
}

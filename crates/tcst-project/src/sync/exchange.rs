//! Fetching and publishing.

use std::time::Duration;

use tcst_store::remote::{RemoteError, RemoteOptions, Session};

use crate::project::Project;
use crate::remote::{Remote, WriteAccess};
use crate::sync::files::{fetch_files, publish_files};
use crate::sync::retraining::retrain_if_due;
use crate::text::format_count;

/// A process stops contacting the remote after this many failed fetches.
const MAX_FAILED_FETCHES: usize = 2;
/// The least limit for the transfers of `tcst sync`, for which no pipeline waits.
const SYNC_TIMEOUT: Duration = Duration::from_mins(10);

/// Why `tcst sync` failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum SyncError {
    #[error("no remote is set; use --remote, TCST_REMOTE, or `remote` in tcst.toml")]
    NoRemote,
    #[error("remote `{location}`: {cause}")]
    Remote { location: String, cause: RemoteError },
}

/// What `tcst sync` exchanged.
#[derive(Debug, Default)]
pub struct SyncSummary {
    /// Records added to the local store.
    pub fetched_count: usize,
    /// Records added to the remote.
    pub published_count: usize,
    /// Local builds that are older than what the remote retains.
    pub expired_build_count: usize,
    /// Objects on the remote that could not be used.
    pub skipped_count: usize,
}

/// Calls `operation` between a fetch and a publish, which follows even if it fails.
pub fn with_shared_history<T>(project: &Project, operation: impl FnOnce() -> T) -> T {
    fetch_history(project);
    let result = operation();
    publish_history(project);
    result
}

/// Adds to the store what it lacks from the remote, if there is one. Does nothing once that has
/// succeeded in this process.
pub fn fetch_history(project: &Project) {
    let Some(remote) = &project.remote else { return };
    let state = remote.lock_state();
    if state.has_fetched || state.failed_fetch_count >= MAX_FAILED_FETCHES {
        return;
    }
    drop(state);
    match run_session(project, remote, &remote.options, |_, _| Ok(())) {
        Ok(_) => remote.lock_state().has_fetched = true,
        Err(error) => {
            remote.lock_state().failed_fetch_count += 1;
            remote.warn_once(format!("cannot fetch, so only the local history is used: {error}"));
        }
    }
}

/// Uploads what the remote lacks, if this job may write. On the default branch it also publishes
/// coverage and the model, which it first retrains if that is due.
pub fn publish_history(project: &Project) {
    let Some(remote) = &project.remote else { return };
    if remote.write_access != WriteAccess::Automatic
        || remote.lock_state().failed_fetch_count >= MAX_FAILED_FETCHES
    {
        return;
    }
    let is_default_branch = project.ci.is_default_branch_build(project.repo.as_ref().ok());
    let mut has_published_records = false;
    let result = run_session(project, remote, &remote.options, |session, summary| {
        summary.published_count = session.publish_records()?.record_count;
        has_published_records = true;
        if summary.published_count > 0 {
            let records = format_count(summary.published_count, "record");
            log::info!("published {records} to `{}`", remote.options.location);
        }
        if is_default_branch && remote.lock_state().shard_index.is_none_or(|index| index == 1) {
            retrain_if_due(project, session);
        }
        // Coverage and a model from another branch must not decide what other branches omit.
        if is_default_branch || !project.ci.is_detected {
            publish_files(project, session)?;
        }
        session.compact_remote()
    });
    match result {
        Ok(_) => {}
        Err(error) if has_published_records => {
            remote.warn_once(format!("cannot update its files; a later job will: {error}"));
        }
        Err(error) => remote.warn_once(format!("cannot publish this job's records: {error}")),
    }
}

/// As [`publish_history`] after builds were deleted. Outside CI it says what `tcst sync` will do.
pub fn publish_deletions(project: &Project) {
    if project.remote.as_ref().is_some_and(|remote| remote.write_access == WriteAccess::OnRequest) {
        log::info!("the next `tcst sync` deletes them from the remote too");
    }
    publish_history(project);
}

/// Fetches from the remote and, unless this job is read-only, publishes to it.
pub fn sync_history(project: &Project) -> Result<SyncSummary, SyncError> {
    let remote = project.remote.as_ref().ok_or(SyncError::NoRemote)?;
    let total_timeout = remote.options.total_timeout.max(SYNC_TIMEOUT);
    let options = RemoteOptions { total_timeout, ..remote.options.clone() };
    let publish = |session: &mut Session, summary: &mut SyncSummary| {
        if remote.write_access == WriteAccess::Never {
            return Ok(());
        }
        let published = session.publish_records()?;
        summary.published_count = published.record_count;
        summary.expired_build_count = published.expired_build_count;
        if !project.ci.is_pull_request {
            publish_files(project, session)?;
        }
        session.compact_remote()
    };
    run_session(project, remote, &options, publish)
        .map_err(|cause| SyncError::Remote { location: options.location.to_string(), cause })
}

/// Fetches records and files, calls `publish`, and logs the objects that were skipped.
fn run_session(
    project: &Project,
    remote: &Remote,
    options: &RemoteOptions,
    publish: impl FnOnce(&mut Session, &mut SyncSummary) -> Result<(), RemoteError>,
) -> Result<SyncSummary, RemoteError> {
    let mut session = Session::open(&project.store, options)?;
    let mut summary = SyncSummary { fetched_count: session.fetched_count, ..Default::default() };
    let result =
        fetch_files(project, &mut session).and_then(|()| publish(&mut session, &mut summary));
    session.warnings.iter().for_each(|warning| remote.warn_once(warning));
    result.map(|()| SyncSummary { skipped_count: session.warnings.len(), ..summary })
}

//! The resolved settings of the shared history.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashSet;
use tcst_ingest::ci::CiEnvironment;
use tcst_predict::Budget;
use tcst_store::remote::{LocationError, RemoteLocation, RemoteOptions};

use crate::settings_file::SettingsFile;

/// The limit for the requests of one fetch or one publish.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(8);

/// Parses the value of `--remote-timeout`, as a budget in seconds is parsed.
pub fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(Budget::Seconds(seconds)) => Duration::try_from_secs_f64(seconds).ok(),
        _ => None,
    }
    .ok_or("write a duration such as 30s or 2m")
}

/// The flags and variables that override the remote's settings in `tcst.toml`.
#[derive(Clone, Default)]
pub struct RemoteOverrides {
    /// The value of `--remote`. It may contain credentials.
    pub location: Option<String>,
    /// The value of `--publish`.
    pub publishes: Option<bool>,
    /// The value of `--remote-timeout`.
    pub timeout: Option<Duration>,
}

impl std::fmt::Debug for RemoteOverrides {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("RemoteOverrides").finish_non_exhaustive()
    }
}

/// When a process may write to the remote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteAccess {
    /// Never: a fork's job, or `--publish=false`.
    Never,
    /// Only in `tcst sync`: outside CI.
    OnRequest,
    /// After every run.
    Automatic,
}

/// What this process has done with the remote so far.
#[derive(Default)]
pub(crate) struct RemoteState {
    pub(crate) has_fetched: bool,
    pub(crate) failed_fetch_count: usize,
    /// The shard of this process's records. Only the first shard of a run retrains the model.
    pub(crate) shard_index: Option<usize>,
    pub(crate) logged_warnings: HashSet<String>,
}

/// A project's remote.
pub struct Remote {
    /// How to reach it.
    pub options: RemoteOptions,
    /// When this process may write to it.
    pub write_access: WriteAccess,
    state: Mutex<RemoteState>,
}

impl Remote {
    /// The remote that `overrides` or `settings_file` names, if any.
    pub(crate) fn resolve(
        overrides: &RemoteOverrides,
        settings_file: &SettingsFile,
        working_directory: &Path,
        ci: &CiEnvironment,
    ) -> Result<Option<Self>, LocationError> {
        let settings = &settings_file.root;
        let location = match (&overrides.location, &settings.remote) {
            (Some(text), _) => RemoteLocation::parse(text, working_directory)?,
            (None, Some(text)) => RemoteLocation::parse(text, &settings_file.directory)?,
            (None, None) => None,
        };
        let timeout = overrides.timeout.or(settings.remote_timeout.map(Duration::from_secs_f64));
        let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
        let write_access = match overrides.publishes {
            Some(true) => WriteAccess::Automatic,
            Some(false) => WriteAccess::Never,
            None if ci.is_fork => WriteAccess::Never,
            None if ci.is_detected => WriteAccess::Automatic,
            None => WriteAccess::OnRequest,
        };
        Ok(location.map(|location| Self {
            options: RemoteOptions {
                location,
                repository_path: working_directory.to_owned(),
                listing_timeout: timeout / 2,
                total_timeout: timeout,
                keep_count: settings.remote_keep.map(NonZeroUsize::get),
            },
            write_access,
            state: Mutex::default(),
        }))
    }

    pub(crate) fn lock_state(&self) -> MutexGuard<'_, RemoteState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Logs `message` unless this process already has.
    pub(crate) fn warn_once(&self, message: impl std::fmt::Display) {
        let message = format!("remote `{}`: {message}", self.options.location);
        if self.lock_state().logged_warnings.insert(message.clone()) {
            log::warn!("{message}");
        }
    }
}

//! Runs the `git` program.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use tcst_platform::subprocess::run_until;

use super::error::GitError;

/// Starts `git` commands for one repository.
pub(super) struct GitProgram<'a> {
    /// Where git starts.
    pub(super) directory: &'a Path,
    /// The repository's git directory, if `directory` is the root of its working tree.
    pub(super) git_directory: Option<&'a Path>,
}

impl GitProgram<'_> {
    fn create_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // Without optional locks git does not rewrite the index, which may belong to another user.
        command.arg("--no-optional-locks").current_dir(self.directory).stdin(Stdio::null());
        if let Some(git_directory) = self.git_directory {
            command.arg("--git-dir").arg(git_directory).arg("--work-tree").arg(self.directory);
        }
        // A git hook inherits these, and they are wrong for any other repository.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
            command.env_remove(name);
        }
        command.args(arguments);
        command
    }

    /// Runs a command that needs no network, and returns its standard output.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        let output =
            self.create_command(arguments).output().map_err(GitError::ProgramUnavailable)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(GitError::ProgramFailed {
            subcommand: arguments[0].to_owned(),
            message: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        })
    }

    /// Runs a command that contacts a remote, and returns its standard output if it succeeds
    /// before `deadline`. Its standard error is discarded, because it may hold a URL with credentials.
    pub(super) fn run_until(&self, arguments: &[&str], deadline: Instant) -> Option<String> {
        if Instant::now() >= deadline {
            return None;
        }
        let mut command = self.create_command(arguments);
        command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
        let output = run_until(command, &[], deadline).ok()??;
        output.status.success().then(|| String::from_utf8_lossy_owned(output.stdout))
    }
}

/// The entries of an output that was requested with `-z`.
pub(super) fn split_entries(output: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}

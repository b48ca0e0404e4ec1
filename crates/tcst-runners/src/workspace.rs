//! The files and settings of one invocation.

use std::fs;
use std::path::{Path, PathBuf};

use tcst_core::{CaseName, TestIdBuilder};
use tcst_engine::Purpose;
use tempfile::TempDir;

use crate::error::RunnerError;

/// The settings that every invocation of a run shares.
#[derive(Clone, Debug, Default)]
pub struct ExecutorOptions {
    /// Whether the runner stops at the first failure.
    pub fail_fast: bool,
    /// Variables to add to the command's environment.
    pub environment: Vec<(String, String)>,
    /// The directory in which a partial run saves the project's own coverage data.
    pub coverage_part_directory: Option<PathBuf>,
    /// The directories in which earlier parts of this run saved theirs.
    pub earlier_coverage_parts: Vec<PathBuf>,
}

/// What adapters work with during one invocation.
pub struct Workspace {
    directory: TempDir,
    /// The rules for ids.
    pub ids: TestIdBuilder,
    /// Why the command is invoked. Only [`Purpose::Main`] may change the user's reports and logs.
    pub purpose: Purpose,
    /// The run's settings.
    pub options: ExecutorOptions,
}

impl Workspace {
    /// Creates a temporary directory, which is removed on drop.
    pub fn new(
        ids: TestIdBuilder,
        purpose: Purpose,
        options: ExecutorOptions,
    ) -> Result<Self, RunnerError> {
        let directory = TempDir::with_prefix("tcst-")
            .map_err(RunnerError::for_file("create a directory in", &std::env::temp_dir()))?;
        Ok(Self { directory, ids, purpose, options })
    }

    /// The temporary directory.
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Writes a file at `relative_path`, and returns its absolute path as an argument.
    pub fn write_file(
        &self,
        relative_path: &str,
        contents: impl AsRef<[u8]>,
    ) -> Result<String, RunnerError> {
        let path = self.directory().join(relative_path);
        fs::create_dir_all(path.parent().unwrap_or(self.directory()))
            .and_then(|()| fs::write(&path, contents))
            .map_err(RunnerError::for_file("write", &path))?;
        Ok(path.display().to_string())
    }

    /// The id of the test `name` of `class`.
    pub fn build_id(&self, class: &str, name: &str) -> String {
        self.ids.build_id(CaseName { class, name, ..CaseName::default() })
    }
}

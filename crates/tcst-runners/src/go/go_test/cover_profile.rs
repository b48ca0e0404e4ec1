//! The user's `-coverprofile`, merged across processes and across the parts of a run.

use std::fs;
use std::path::{Path, PathBuf};

use tcst_engine::Purpose;
use tcst_platform::files::write_atomically;

use crate::error::RunnerError;
use crate::workspace::Workspace;

const FILE_NAME: &str = "go-coverprofile";

/// Go's tools add up the counts of a block that a profile repeats, so merging is concatenation.
fn append_profile(merged: &mut String, profile: &str) {
    let header_count = usize::from(!merged.is_empty());
    merged.extend(
        profile.split_inclusive('\n').skip(header_count).filter(|line| line.ends_with('\n')),
    );
}

fn write_profile(path: &Path, profile: &str) -> Result<(), RunnerError> {
    write_atomically(path, profile.as_bytes()).map_err(RunnerError::for_file("write", path))
}

pub(super) struct CoverProfile {
    path: PathBuf,
    /// The blocks that this invocation's processes measured.
    measured: String,
}

impl CoverProfile {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, measured: String::new() }
    }

    /// Where a process writes its profile.
    pub(super) fn get_process_path(workspace: &Workspace) -> PathBuf {
        workspace.directory().join(FILE_NAME)
    }

    /// Adds the profile of the process that has ended to the user's file.
    pub(super) fn merge_process(&mut self, workspace: &Workspace) -> Result<(), RunnerError> {
        let process_path = Self::get_process_path(workspace);
        let Ok(profile) = fs::read_to_string(&process_path) else { return Ok(()) };
        fs::remove_file(&process_path).map_err(RunnerError::for_file("remove", &process_path))?;
        if workspace.purpose != Purpose::Main {
            return Ok(());
        }
        append_profile(&mut self.measured, &profile);
        if let Some(directory) = &workspace.options.coverage_part_directory {
            write_profile(&directory.join(FILE_NAME), &self.measured)?;
        }
        let mut merged = self.measured.clone();
        for directory in &workspace.options.earlier_coverage_parts {
            append_profile(
                &mut merged,
                &fs::read_to_string(directory.join(FILE_NAME)).unwrap_or_default(),
            );
        }
        fs::write(&self.path, merged).map_err(RunnerError::for_file("write", &self.path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn append_profile_keeps_one_header_and_drops_a_truncated_line() {
        let mut merged = String::new();
        append_profile(&mut merged, "mode: set\na.go:1.1,2.2 1 1\n");
        append_profile(&mut merged, "mode: set\nb.go:1.1,2.2 1 0\nb.go:3");
        assert_eq!(merged, "mode: set\na.go:1.1,2.2 1 1\nb.go:1.1,2.2 1 0\n");
    }
}

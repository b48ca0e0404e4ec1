//! CTest's logs, which each process overwrites.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::RunnerError;

/// The logs of the processes so far.
pub(super) struct Logs {
    directory: PathBuf,
    /// The path and contents of each log that is a concatenation.
    concatenated: Vec<(PathBuf, Vec<u8>)>,
    failures: String,
    /// CTest would average the costs that order a batch into this file.
    cost_data: Option<Vec<u8>>,
}

fn write_log(path: &Path, contents: &[u8]) -> Result<(), RunnerError> {
    fs::write(path, contents).map_err(RunnerError::for_file("write", path))
}

impl Logs {
    pub(super) fn new(build_directory: &Path, output_log_path: Option<&Path>) -> Self {
        let directory = build_directory.join("Testing/Temporary");
        // A device, such as /dev/stdout, keeps what each process wrote.
        let output_log_path = output_log_path.filter(|path| path.is_file() || !path.exists());
        let paths = ["LastTest.log", "LastTestsDisabled.log"].map(|name| directory.join(name));
        let paths = paths.into_iter().chain(output_log_path.map(Path::to_owned));
        let concatenated = paths.map(|path| (path, Vec::new())).collect();
        Self { directory, concatenated, failures: String::new(), cost_data: None }
    }

    fn get_cost_data_path(&self) -> PathBuf {
        self.directory.join("CTestCostData.txt")
    }

    /// Removes the logs, so that a process which writes none does not repeat the previous one's.
    pub(super) fn prepare_process(&mut self, has_artificial_costs: bool) {
        for (path, _) in &self.concatenated {
            drop(fs::remove_file(path));
        }
        self.cost_data =
            has_artificial_costs.then(|| fs::read(self.get_cost_data_path()).unwrap_or_default());
    }

    /// The log of a killed process still has its temporary name.
    fn take_unfinished_log(&self) -> Option<Vec<u8>> {
        let entries = fs::read_dir(&self.directory).ok()?.flatten();
        let unfinished = entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("LastTest.log.tmp"));
        let path = unfinished
            .max_by_key(|entry| entry.metadata().and_then(|file| file.modified()).ok())?
            .path();
        fs::read(&path).ok().filter(|_| fs::remove_file(&path).is_ok())
    }

    /// Rewrites each log with the earlier processes' part before that of the one that has ended.
    pub(super) fn merge_process(
        &mut self,
        failures: &str,
        was_cancelled: bool,
    ) -> Result<(), RunnerError> {
        let unfinished_log = was_cancelled.then(|| self.take_unfinished_log()).flatten();
        self.concatenated[0].1.extend(unfinished_log.unwrap_or_default());
        for (path, contents) in &mut self.concatenated {
            contents.extend(fs::read(&path).unwrap_or_default());
            if !contents.is_empty() {
                write_log(path, contents)?;
            }
        }
        self.failures.push_str(failures);
        if !self.directory.is_dir() {
            return Ok(());
        }
        if !self.failures.is_empty() {
            write_log(&self.directory.join("LastTestsFailed.log"), self.failures.as_bytes())?;
        }
        self.cost_data
            .take()
            .map_or(Ok(()), |contents| write_log(&self.get_cost_data_path(), &contents))
    }
}

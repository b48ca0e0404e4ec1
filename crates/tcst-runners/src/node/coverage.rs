//! Running a suite once, with the plugin measuring each unit.

use std::fs::{self, File};
use std::io::{BufReader, ErrorKind};
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::ids::build_selector_id;
use crate::command::CommandLine;
use crate::error::RunnerError;
use crate::runner::CoverageHost;

/// Turns a plugin's measurement on, and names the directory for its output.
const MEASUREMENT_VARIABLE: &str = "TCST_MEASUREMENT_DIRECTORY";

/// An Istanbul report of one test file, as `coverage-files.cjs` indexes it.
#[derive(Deserialize)]
struct UnitReport {
    selector: String,
    path: PathBuf,
}

/// Runs `command` under measurement, and returns the JSON lines that it wrote to `file_name`.
pub(super) fn run_measurement<T: DeserializeOwned>(
    command: &CommandLine,
    host: &mut dyn CoverageHost,
    file_name: &str,
) -> Result<Vec<T>, RunnerError> {
    let directory = host.get_directory().join("node");
    fs::create_dir_all(&directory).map_err(RunnerError::for_file("create", &directory))?;
    host.run_units(command, &[(MEASUREMENT_VARIABLE, &directory.to_string_lossy())], None)?;
    let path = directory.join(file_name);
    let file = match File::open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(RunnerError::Coverage("the runner measured no test file".to_owned()));
        }
        file => file.map_err(RunnerError::for_file("read", &path))?,
    };
    let lines = serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter();
    lines.collect::<Result<_, _>>().map_err(RunnerError::unreadable)
}

/// Measures each test file with the runner's own coverage provider.
pub(super) fn collect_file_coverage(
    command: &CommandLine,
    host: &mut dyn CoverageHost,
) -> Result<(), RunnerError> {
    for UnitReport { selector, path } in run_measurement(command, host, "reports.jsonl")? {
        host.add_report_file(&path, &build_selector_id(host.get_id_builder(), &selector))?;
    }
    Ok(())
}

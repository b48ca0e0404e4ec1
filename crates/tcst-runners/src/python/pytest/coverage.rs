//! Per-test coverage from the plugin's tracer, which writes a file of JSON lines for each process.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use tcst_core::TestIdBuilder;
use tcst_impact::coverage::formats::{CoverageReport, FileHits, HitContext};

use super::ids::build_test_id;
use crate::command::CommandLine;
use crate::error::RunnerError;
use crate::runner::CoverageHost;

/// What one test did, or one process outside any test. Lines are listed by path.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TraceRecord {
    /// The test's node id.
    test: Option<String>,
    executed: Vec<(String, Vec<u32>)>,
    executable: Vec<(String, Vec<u32>)>,
    reads: Vec<String>,
}

impl TraceRecord {
    fn into_hits(self, ids: &TestIdBuilder) -> Vec<FileHits> {
        let context = self
            .test
            .map_or(HitContext::Import, |node_id| HitContext::Test(build_test_id(ids, &node_id)));
        let create_hits = |path: &str| FileHits { context: context.clone(), ..FileHits::new(path) };
        let executed = self.executed.iter().map(|(path, lines)| FileHits {
            executed: lines.iter().collect(),
            ..create_hits(path)
        });
        let executable = self
            .executable
            .iter()
            .map(|(path, lines)| FileHits { missed: lines.iter().collect(), ..create_hits(path) });
        let reads = self.reads.iter().map(|path| FileHits { is_read: true, ..create_hits(path) });
        executed.chain(executable).chain(reads).collect()
    }
}

fn add_trace_file(path: &Path, host: &mut dyn CoverageHost) -> Result<(), RunnerError> {
    let content = fs::read(path).map_err(RunnerError::for_file("read", path))?;
    // A process that was killed leaves a truncated last record.
    for record in serde_json::Deserializer::from_slice(&content)
        .into_iter::<TraceRecord>()
        .map_while(Result::ok)
    {
        let hits = record.into_hits(host.get_id_builder());
        host.add_report(CoverageReport { hits, roots: Vec::new() });
    }
    Ok(())
}

pub(super) fn collect_coverage(
    command: &CommandLine,
    host: &mut dyn CoverageHost,
) -> Result<(), RunnerError> {
    let [directory, data_path] = ["traces", "coverage"].map(|name| host.get_directory().join(name));
    fs::create_dir(&directory).map_err(RunnerError::for_file("create", &directory))?;
    // COVERAGE_FILE keeps a `coverage run` in the command from replacing the project's data file.
    let environment = [
        ("TCST_TRACE_DIRECTORY", &*directory.to_string_lossy()),
        ("COVERAGE_FILE", &*data_path.to_string_lossy()),
    ];
    host.run_units(command, &environment, None)?;
    for entry in fs::read_dir(&directory).map_err(RunnerError::for_file("list", &directory))? {
        add_trace_file(&entry.map_err(RunnerError::for_file("list", &directory))?.path(), host)?;
    }
    Ok(())
}

//! The lines that each unit executes, which a plugin measures with V8's counters.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use tcst_core::TestIdBuilder;
use tcst_impact::coverage::formats::{CoverageReport, FileHits, HitContext};

use crate::command::CommandLine;
use crate::error::RunnerError;
use crate::node::coverage::run_measurement;
use crate::node::ids::build_selector_id;
use crate::runner::CoverageHost;

/// The absolute path of a file, and some of its line numbers.
type FileLines = (String, Vec<u32>);

/// What executed between two readings of V8's counters.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Sample {
    /// The tests that `executed` belongs to.
    selectors: Vec<String>,
    executed: Vec<FileLines>,
    /// The lines that executed while a module loaded.
    loaded: Vec<FileLines>,
    /// All lines of the scripts that appear for the first time.
    executable: Vec<FileLines>,
}

pub(super) fn collect_line_coverage(
    command: &CommandLine,
    host: &mut dyn CoverageHost,
) -> Result<(), RunnerError> {
    let mut hits = Vec::new();
    for sample in run_measurement(command, host, "lines.jsonl")? {
        add_hits(sample, host.get_id_builder(), &mut hits);
    }
    let ids = host.get_id_builder();
    hits.retain(|hits| Path::new(&*ids.to_portable_path(&hits.path)).is_relative());
    host.add_report(CoverageReport { hits, ..CoverageReport::default() });
    Ok(())
}

fn add_hits(sample: Sample, ids: &TestIdBuilder, hits: &mut Vec<FileHits>) {
    let create_hits = |path, context| FileHits { context, path, ..FileHits::default() };
    let test_ids: BTreeSet<_> =
        sample.selectors.iter().map(|selector| build_selector_id(ids, selector)).collect();
    for (path, lines) in sample.executed {
        hits.extend(test_ids.iter().map(|id| FileHits {
            executed: lines.iter().copied().collect(),
            ..create_hits(path.clone(), HitContext::Test(id.clone()))
        }));
    }
    hits.extend(sample.loaded.into_iter().map(|(path, lines)| FileHits {
        executed: lines.into_iter().collect(),
        ..create_hits(path, HitContext::Import)
    }));
    hits.extend(sample.executable.into_iter().map(|(path, lines)| FileHits {
        missed: lines.into_iter().collect(),
        ..create_hits(path, HitContext::Import)
    }));
}

//! Generated builds as a history, which can be exported and replayed but never stored.

use std::collections::BTreeSet;

use tcst_core::dataset::{BitRow, BitVectors};
use tcst_core::{Build, BuildInfo, Change, History, Outcome, SuiteKey, TestResult};
use tcst_eval::{LatestResults, has_durations, list_final_tests};

use crate::error::TrainError;
use crate::gan::{GanOptions, SyntheticSample, generate_sample};
use crate::progress::ProgressCallback;

/// The suite name that identifies a synthetic build.
const SYNTHETIC_SUITE: &str = "tcst-synthetic";

/// Whether any build of `history` was generated.
pub fn is_synthetic(history: &History) -> bool {
    history.builds.iter().any(|build| build.info.suite_key.suite == SYNTHETIC_SUITE)
}

/// Trains WGAN-GP on `real`, and returns its output both as a history and as bit vectors.
pub fn generate_history(
    real: &History,
    options: &GanOptions,
    seed: u64,
    on_progress: ProgressCallback,
) -> Result<(History, SyntheticSample), TrainError> {
    let data = BitVectors::new(&real.test_ids, &real.builds);
    let sample = generate_sample(data, options, seed, on_progress)?;
    Ok((build_history(real, &sample), sample))
}

/// Each build runs the final tests of `real`, and every test that fails in any
/// generated row, with their last known durations.
fn build_history(real: &History, sample: &SyntheticSample) -> History {
    let mut latest_results = LatestResults::default();
    real.builds.iter().for_each(|build| latest_results.update(build));
    let is_timed = has_durations(&real.builds);
    let list_failures = |row: &BitRow| -> BTreeSet<_> {
        let ids = row.failed.iter().map(|&test| &sample.real.tests[test as usize]);
        ids.filter_map(|id| real.test_ids.find(id)).collect()
    };
    let mut tests = list_final_tests(real);
    tests.extend(sample.generated.iter().flat_map(list_failures));
    let to_build = |(index, row): (usize, &BitRow)| {
        let failures = list_failures(row);
        let to_result = |&test| {
            let outcome = if failures.contains(&test) { Outcome::Fail } else { Outcome::Pass };
            TestResult::new(test, outcome, is_timed.then(|| latest_results.get_seconds(test)))
        };
        let paths = row.files.iter().map(|&file| &sample.real.files[file as usize]);
        Build {
            info: BuildInfo {
                id: format!("synthetic-{index}"),
                suite_key: SuiteKey { suite: SYNTHETIC_SUITE.to_owned(), ..SuiteKey::default() },
                ..BuildInfo::default()
            },
            is_partial: false,
            change: Some(Change::from_paths(paths)),
            results: tests.iter().map(to_result).collect(),
        }
    };
    let builds = sample.generated.iter().enumerate().map(to_build).collect();
    History { test_ids: real.test_ids.clone(), builds }
}

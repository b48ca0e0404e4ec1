//! Converts builds to the ranker's training examples.

use std::collections::BTreeMap;

use rand::Rng;
use rand::seq::index::sample;
use tcst_core::{Build, Query, SuiteKey, TestIdInterner};
use tcst_eval::LatestResults;
use tcst_features::{CoFailureGroups, FEATURE_COUNT, FeatureState, QueryFeatures};

const MAX_FAILING_ROWS: usize = 500;
const MAX_PASSING_ROWS_OF_FAILING_BUILD: usize = 1_500;
const MAX_PASSING_ROWS_OF_PASSING_BUILD: usize = 24;

/// One test of an example.
#[derive(Clone, Copy)]
pub(super) struct ExampleRow {
    pub(super) is_failure: bool,
    pub(super) expected_seconds: f64,
    /// The number of tests that it represents in the sample.
    pub(super) weight: f32,
    /// The share of the suite's time that those tests took.
    pub(super) time_share: f32,
}

/// The features that were known before a build, with its outcomes.
pub(super) struct TrainingExample {
    pub(super) build_index: usize,
    /// Whether it has both failing and passing tests.
    pub(super) is_scorable: bool,
    /// The tests, or a sample of them.
    pub(super) rows: Vec<ExampleRow>,
    /// By row.
    pub(super) features: Vec<[f32; FEATURE_COUNT]>,
    pub(super) co_failure_groups: CoFailureGroups,
}

/// Returns the sampled rows of `features` in ascending order, each with its weight.
fn sample_rows(
    features: &QueryFeatures,
    results: &LatestResults,
    rng: &mut impl Rng,
) -> Vec<(usize, f32)> {
    let tests = &features.table.rows;
    let (failing, passing): (Vec<_>, Vec<_>) =
        (0..tests.len()).partition(|&row| results.has_failed(tests[row].test));
    let max_passing = if failing.is_empty() {
        MAX_PASSING_ROWS_OF_PASSING_BUILD
    } else {
        MAX_PASSING_ROWS_OF_FAILING_BUILD
    };
    let mut sampled = Vec::new();
    for (rows, max_count) in [(failing, MAX_FAILING_ROWS), (passing, max_passing)] {
        let count = rows.len().min(max_count);
        let weight = rows.len() as f32 / count as f32;
        sampled
            .extend(sample(rng, rows.len(), count).into_iter().map(|index| (rows[index], weight)));
    }
    sampled.sort_by_key(|(row, _)| *row);
    sampled
}

impl TrainingExample {
    fn new(
        build_index: usize,
        build: &Build,
        features: &QueryFeatures,
        results: &LatestResults,
        rng: &mut impl Rng,
    ) -> Self {
        let tests = &features.table.rows;
        let (indices, weights): (Vec<_>, Vec<_>) =
            sample_rows(features, results, rng).into_iter().unzip();
        let suite_seconds: f64 = tests.iter().map(|entry| results.get_seconds(entry.test)).sum();
        let to_row = |(&index, weight): (&usize, f32)| ExampleRow {
            is_failure: results.has_failed(tests[index].test),
            expected_seconds: tests[index].seconds,
            weight,
            time_share: (results.get_seconds(tests[index].test) / suite_seconds) as f32 * weight,
        };
        Self {
            build_index,
            is_scorable: build.is_scorable(),
            rows: indices.iter().zip(weights).map(to_row).collect(),
            features: indices.iter().map(|&index| features.compute_row(index)).collect(),
            co_failure_groups: features.co_failure_groups.select_rows(&indices),
        }
    }
}

/// Returns an example for each full build from index `start` on. All builds update the features.
pub(super) fn build_examples(
    test_ids: &TestIdInterner,
    builds: &[Build],
    start: usize,
    rng: &mut impl Rng,
) -> Vec<TrainingExample> {
    let mut states = BTreeMap::<&SuiteKey, FeatureState>::new();
    let (mut results, mut examples) = (LatestResults::default(), Vec::new());
    for (index, build) in builds.iter().enumerate() {
        let state = states.entry(&build.info.suite_key).or_default();
        let tests: Vec<_> = build.executed_results().map(|result| result.test).collect();
        results.update(build);
        if index >= start && !build.is_partial && !tests.is_empty() {
            let query = Query {
                test_ids,
                build: &build.info,
                change: build.change.as_ref(),
                tests: &tests,
            };
            let features = state.compute_features(&query);
            examples.push(TrainingExample::new(index, build, &features, &results, rng));
        }
        state.observe_build(test_ids, build);
    }
    examples
}

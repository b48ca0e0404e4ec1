//! The flaky tests of a suite, with their rate and cost.

use serde::Serialize;
use tcst_core::TestIdInterner;
use tcst_core::display::{format_duration, format_percent};
use tcst_features::FeatureState;

use crate::text::format_count;

/// A test that both passed and failed on the same content.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FlakyTest {
    /// The test's id.
    pub id: String,
    /// The number of its failures that a pass on the same content contradicts.
    pub flake_count: u32,
    /// The number of builds that ran it.
    pub run_count: u32,
    /// `flake_count` over `run_count`.
    pub rate: f64,
    /// The test time that had to be repeated: its own where a retry passed, else its share of the
    /// builds that it failed.
    pub cost_seconds: f64,
}

impl FlakyTest {
    /// The rate and the cost in words, without the id.
    pub fn describe(&self) -> String {
        format!(
            "flaked in {} of {} ({}), costing {}",
            self.flake_count,
            format_count(self.run_count as usize, "run"),
            format_percent(self.rate),
            format_duration(self.cost_seconds)
        )
    }
}

/// The flaky tests that the suite still has, the most costly first. `state` and `test_ids` come from
/// a checkpoint or a prediction context.
pub fn list_flaky_tests(state: &FeatureState, test_ids: &TestIdInterner) -> Vec<FlakyTest> {
    let current_tests: foldhash::HashSet<_> = state.list_current_tests().into_iter().collect();
    let mut flaky_tests: Vec<_> = state
        .list_flaky_tests()
        .filter(|(test, ..)| current_tests.contains(test))
        .map(|(test, flakes, run_count)| FlakyTest {
            id: test_ids.get(test).to_owned(),
            flake_count: flakes.flake_count,
            run_count,
            rate: f64::from(flakes.flake_count) / f64::from(run_count.max(1)),
            cost_seconds: flakes.cost_seconds,
        })
        .collect();
    flaky_tests
        .sort_by(|a, b| b.cost_seconds.total_cmp(&a.cost_seconds).then_with(|| a.id.cmp(&b.id)));
    flaky_tests
}

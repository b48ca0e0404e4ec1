//! The user's rules, which no score overrides.

use serde::Deserialize;
use tcst_core::{Change, RankedTest, SelectionPriority, TestIdInterner};

use crate::patterns::{PathPatterns, TestPatterns};

/// Tests that are selected first when one of the paths changes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MapRule {
    /// The paths that trigger the rule.
    pub paths: PathPatterns,
    /// The tests to select.
    pub tests: TestPatterns,
}

/// Tests that share a set-up cost, or that only one shard can run.
#[derive(Clone, Debug)]
pub struct GroupRule {
    /// The group's tests.
    pub tests: TestPatterns,
    /// The seconds that a job spends once if it runs any of them.
    pub setup_seconds: Option<f64>,
    /// The zero-based index of the shard that they are pinned to.
    pub shard_index: Option<usize>,
}

/// The rules of one suite.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Tests that run even if they exceed the budget.
    pub always: TestPatterns,
    /// Paths whose change makes every test run.
    pub run_everything: PathPatterns,
    /// Paths, with the tests that are selected first when one changes.
    pub map: Vec<MapRule>,
    /// Set-up costs and shard pins. The first group that pins a test decides its shard.
    pub groups: Vec<GroupRule>,
}

fn find_matching_path<'a>(patterns: &PathPatterns, change: Option<&'a Change>) -> Option<&'a str> {
    change?.paths().find(|path| patterns.matches(path))
}

impl Rules {
    /// A changed path that makes every test run.
    pub fn find_run_everything_path<'a>(&self, change: Option<&'a Change>) -> Option<&'a str> {
        find_matching_path(&self.run_everything, change)
    }

    /// Raises the priorities of the tests in `order`, and returns the patterns that matched none.
    pub fn assign_priorities(
        &self,
        order: &mut [RankedTest],
        test_ids: &TestIdInterner,
        change: Option<&Change>,
    ) -> Vec<(SelectionPriority, &str)> {
        let triggered =
            self.map.iter().filter(|rule| find_matching_path(&rule.paths, change).is_some());
        let mapped = triggered.map(|rule| (SelectionPriority::Mapped, &rule.tests));
        let mut unmatched = Vec::new();
        for (priority, patterns) in
            [(SelectionPriority::Always, &self.always)].into_iter().chain(mapped)
        {
            for test in order.iter_mut().filter(|test| patterns.matches(test_ids.get(test.test))) {
                test.priority = test.priority.min(priority);
            }
            let ids = order.iter().map(|test| test_ids.get(test.test));
            unmatched.extend(patterns.find_unmatched(ids).into_iter().map(|text| (priority, text)));
        }
        unmatched
    }
}

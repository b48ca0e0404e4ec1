//! The units that a runner selects, and the history's tests that each contains.

use foldhash::{HashMap, HashSet};
use tcst_core::{RankedTest, SelectionPriority, TestIdParts, TestIndex};
use tcst_engine::Granularity;
use tcst_predict::{Rules, group_by_unit};

use crate::ranking::{PredictionContext, Ranking};

/// An `always` pattern of `tcst.toml` matches no test.
#[derive(Debug, thiserror::Error)]
#[error("tcst.toml: the always rule {pattern:?} matches no test")]
pub struct UnmatchedRuleError {
    pattern: String,
}

/// The mapping from ranked tests to the units (tests, files or classes) that a runner selects.
pub struct UnitMap {
    /// The tests to rank: each unit's known tests, or the unit itself if it has none.
    pub tests: Vec<TestIndex>,
    /// The unit of each test that is not itself a unit.
    unit_by_test: HashMap<TestIndex, TestIndex>,
}

impl UnitMap {
    /// Maps the tests in `context` to the units `unit_ids`, which are interned.
    pub fn new(
        context: &mut PredictionContext,
        unit_ids: &[&str],
        granularity: Granularity,
        branch: Option<&str>,
    ) -> Self {
        let mut tests = context.intern_tests(unit_ids.iter().copied());
        let mut unit_by_test = HashMap::default();
        if granularity == Granularity::File {
            let PredictionContext { test_ids, feature_state, .. } = &*context;
            let units: HashSet<_> = tests.iter().copied().collect();
            let find_unit = |id: &str| test_ids.find(id).filter(|unit| units.contains(unit));
            let with_unit = |test: TestIndex| {
                Some((
                    test,
                    TestIdParts::parse(test_ids.get(test)).ancestors().find_map(find_unit)?,
                ))
            };
            unit_by_test
                .extend(feature_state.list_current_tests().into_iter().filter_map(with_unit));
            // The last full build may have run other files.
            let current_units: HashSet<_> = unit_by_test.values().copied().collect();
            let known = test_ids.indices().filter(|&test| feature_state.contains_test(test));
            unit_by_test.extend(
                known.filter_map(with_unit).filter(|(_, unit)| !current_units.contains(unit)),
            );
            let failing = feature_state.get_branch_failures(branch).iter().copied();
            unit_by_test.extend(failing.filter_map(with_unit));
            let units_with_tests: HashSet<_> = unit_by_test.values().copied().collect();
            tests.retain(|unit| !units_with_tests.contains(unit));
            tests.extend(unit_by_test.keys());
            tests.sort();
        }
        Self { tests, unit_by_test }
    }

    /// The unit that contains `test`.
    pub fn get_unit(&self, test: TestIndex) -> TestIndex {
        self.unit_by_test.get(&test).copied().unwrap_or(test)
    }

    /// The units in running order, with the priorities that `rules` assign.
    pub fn order_units(
        &self,
        ranking: &Ranking,
        rules: &Rules,
    ) -> Result<Vec<RankedTest>, UnmatchedRuleError> {
        let mut order = ranking.order.clone();
        let change = ranking.revision.change.as_ref().ok();
        for (priority, pattern) in
            rules.assign_priorities(&mut order, &ranking.context.test_ids, change)
        {
            if priority == SelectionPriority::Always {
                return Err(UnmatchedRuleError { pattern: pattern.to_owned() });
            }
            log::warn!("tcst.toml: the mapped tests {pattern:?} match no test");
        }
        let order = self.group_tests(order);
        for group in &rules.groups {
            let ids = order.iter().map(|unit| ranking.context.test_ids.get(unit.test));
            for pattern in group.tests.find_unmatched(ids) {
                log::warn!(
                    "tcst.toml: the group's tests {pattern:?} match nothing that the runner selects"
                );
            }
        }
        Ok(order)
    }

    /// As [`Self::order_units`], for a part of the suite, in which a rule need not match.
    pub fn order_some_units(&self, ranking: &Ranking, rules: &Rules) -> Vec<RankedTest> {
        let mut order = ranking.order.clone();
        rules.assign_priorities(
            &mut order,
            &ranking.context.test_ids,
            ranking.revision.change.as_ref().ok(),
        );
        self.group_tests(order)
    }

    fn group_tests(&self, order: Vec<RankedTest>) -> Vec<RankedTest> {
        if self.unit_by_test.is_empty() {
            order
        } else {
            group_by_unit(&order, |test| self.get_unit(test))
        }
    }
}

/// The noun for a unit in messages.
pub fn get_unit_noun(granularity: Granularity) -> &'static str {
    match granularity {
        Granularity::Test => "test",
        Granularity::File => "test file",
    }
}

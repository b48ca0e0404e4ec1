//! From an order of tests to an order of the files or classes that a runner can select.

use foldhash::{HashMap, HashMapExt};
use tcst_core::{RankedTest, TestIndex};

/// One entry for each unit of the tests in `order`, best first.
pub fn group_by_unit(
    order: &[RankedTest],
    get_unit: impl Fn(TestIndex) -> TestIndex,
) -> Vec<RankedTest> {
    let (mut units, mut index_by_unit) = (Vec::<RankedTest>::new(), HashMap::new());
    for test in order {
        let test = RankedTest { test: get_unit(test.test), ..*test };
        let index = *index_by_unit.entry(test.test).or_insert(units.len());
        match units.get_mut(index) {
            Some(unit) => {
                // Tests of one file fail together, so their probabilities do not add up.
                unit.probability = unit.probability.max(test.probability);
                unit.value += test.value;
                unit.seconds += test.seconds;
                unit.priority = unit.priority.min(test.priority);
                unit.omission_count = unit.omission_count.min(test.omission_count);
            }
            None => units.push(test),
        }
    }
    if units.len() < order.len() {
        units.sort_by(|a, b| (b.value / b.seconds).total_cmp(&(a.value / a.seconds)));
    }
    units
}

//! Set-up costs: the fixtures that earlier runs measured, and the groups of `tcst.toml`.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use tcst_core::{FixtureLog, RankedTest, SuiteKey, TestIdInterner, TestIdParts};
use tcst_predict::{Rules, SetupCosts};
use tcst_store::Snapshot;

/// A fixture that none of this many runs used is assumed to be deleted.
const MAX_RUN_COUNT: usize = 50;

/// The fixtures of the suite's recent runs. Each has its newest duration, and the scopes of every
/// run, since a partial run reports only some of them.
pub fn list_recent_fixtures(snapshot: &Snapshot, suite_key: &SuiteKey) -> Vec<FixtureLog> {
    let builds = snapshot.list_builds();
    let newest_first = builds.iter().rev().filter(|build| build.info().suite_key == *suite_key);
    let runs = newest_first.flat_map(|build| build.headers()).flat_map(|header| &header.run);
    let mut by_name = BTreeMap::new();
    for fixture in runs.take(MAX_RUN_COUNT).flat_map(|run| &run.fixtures) {
        let (_, scopes) =
            by_name.entry(&fixture.name).or_insert((fixture.seconds, BTreeSet::new()));
        scopes.extend(&fixture.scopes);
    }
    let to_fixture = |(name, (seconds, scopes)): (&String, (f64, BTreeSet<&String>))| FixtureLog {
        name: name.clone(),
        seconds,
        scopes: scopes.into_iter().cloned().collect(),
    };
    by_name.into_iter().map(to_fixture).collect()
}

/// Adds the groups in `rules` that have a set-up cost to `costs`.
pub fn add_rule_groups(
    costs: &mut SetupCosts,
    units: &[RankedTest],
    test_ids: &TestIdInterner,
    rules: &Rules,
) {
    for group in &rules.groups {
        if let Some(seconds) = group.setup_seconds {
            let members = units.iter().filter(|unit| group.tests.matches(test_ids.get(unit.test)));
            costs.add_group(seconds, members.map(|unit| unit.test));
        }
    }
}

/// The set-up costs of `units`, from the measured `fixtures` and the groups in `rules`.
pub fn build_setup_costs(
    units: &[RankedTest],
    test_ids: &TestIdInterner,
    fixtures: &[FixtureLog],
    rules: &Rules,
) -> SetupCosts {
    let mut costs = SetupCosts::default();
    let iter_units = || units.iter().map(|unit| (unit.test, test_ids.get(unit.test)));
    add_rule_groups(&mut costs, units, test_ids, rules);
    if fixtures.is_empty() {
        return costs;
    }
    let mut units_by_scope = HashMap::<_, Vec<_>>::default();
    for (unit, id) in iter_units() {
        units_by_scope.entry(TestIdParts::parse(id).scope).or_default().push(unit);
    }
    for fixture in fixtures {
        let members = fixture.scopes.iter().filter_map(|scope| units_by_scope.get(scope.as_str()));
        costs.add_group(fixture.seconds, members.flatten().copied());
    }
    costs
}

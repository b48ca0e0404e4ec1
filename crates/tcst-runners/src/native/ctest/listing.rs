//! From `ctest --show-only=json-v1` to units in the order of a serial run.

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;
use tcst_engine::Unit;

use crate::error::RunnerError;

#[derive(Deserialize)]
struct Summary {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

impl Test {
    fn get_property(&self, name: &str) -> Option<&Value> {
        self.properties
            .iter()
            .find(|property| property.name == name)
            .map(|property| &property.value)
    }

    fn get_list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.get_property(name)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }

    fn get_cost(&self) -> f64 {
        self.get_property("COST").and_then(Value::as_f64).unwrap_or(0.0)
    }

    /// Whether CTest orders this test after `other` only because it cleans up the fixture of `other`.
    fn cleans_up_after(&self, other: &Self) -> bool {
        let mut fixtures = self.get_list("FIXTURES_CLEANUP");
        fixtures
            .any(|fixture| other.get_list("FIXTURES_REQUIRED").any(|required| required == fixture))
    }
}

/// The listed tests.
#[derive(Default)]
pub(super) struct TestList {
    pub(super) units: Vec<Unit>,
    /// By unit. Tests in different directories may have the same name, and are then one unit.
    pub(super) names: Vec<Vec<String>>,
    pub(super) has_fixtures: bool,
}

/// The tests, with indices for their dependencies and fixtures.
struct Graph<'a> {
    tests: &'a [Test],
    by_name: HashMap<&'a str, usize>,
    /// The set-up and clean-up tests of each fixture.
    by_fixture: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Graph<'a> {
    fn new(tests: &'a [Test]) -> Self {
        let mut graph = Self { tests, by_name: HashMap::default(), by_fixture: HashMap::default() };
        for (index, test) in tests.iter().enumerate() {
            graph.by_name.entry(&test.name).or_insert(index);
            for fixture in test.get_list("FIXTURES_SETUP").chain(test.get_list("FIXTURES_CLEANUP"))
            {
                graph.by_fixture.entry(fixture).or_default().push(index);
            }
        }
        graph
    }

    /// CTest's `DEPENDS` includes the order that fixtures imply.
    fn get_dependencies(&self, index: usize) -> Vec<usize> {
        let names = self.tests[index].get_list("DEPENDS");
        let mut dependencies: Vec<_> =
            names.filter_map(|name| self.by_name.get(name).copied()).collect();
        dependencies.sort_unstable();
        dependencies
    }

    /// The tests that must run in the same process as the test at `index`.
    fn get_requirements(&self, index: usize) -> impl Iterator<Item = usize> {
        let test = &self.tests[index];
        let properties = ["FIXTURES_REQUIRED", "FIXTURES_SETUP", "FIXTURES_CLEANUP"].into_iter();
        let fixtures = properties.flat_map(|name| test.get_list(name));
        let fixture_tests =
            fixtures.filter_map(|fixture| self.by_fixture.get(fixture)).flatten().copied();
        let dependencies = self.get_dependencies(index).into_iter();
        dependencies.filter(|&other| !test.cleans_up_after(&self.tests[other])).chain(fixture_tests)
    }

    /// Each test with its phase: by descending cost, each after its dependencies.
    fn sort_as_serial_run(&self) -> Vec<(usize, usize)> {
        let get_cost = |index: &usize| self.tests[*index].get_cost();
        let mut roots = Vec::from_iter(0..self.tests.len());
        roots.sort_by(|first, second| get_cost(second).total_cmp(&get_cost(first)));
        let (mut order, mut is_visited) = (Vec::new(), vec![false; self.tests.len()]);
        for (phase, roots) in
            roots.chunk_by(|first, second| get_cost(first) == get_cost(second)).enumerate()
        {
            let mut stack: Vec<_> = roots.iter().rev().map(|&index| (index, false)).collect();
            while let Some((index, is_expanded)) = stack.pop() {
                if is_expanded {
                    order.push((index, phase));
                } else if !std::mem::replace(&mut is_visited[index], true) {
                    stack.push((index, true));
                    stack.extend(
                        self.get_dependencies(index).into_iter().rev().map(|other| (other, false)),
                    );
                }
            }
        }
        order
    }
}

/// Parses `stdout`, in which the project's scripts may have printed before the JSON.
pub(super) fn parse_listing(
    stdout: &str,
    build_id: impl Fn(&str) -> String,
) -> Result<TestList, RunnerError> {
    let json = stdout.rfind("\n{").map_or(stdout, |start| &stdout[start..]);
    let Summary { tests } = serde_json::from_str(json).map_err(RunnerError::unreadable)?;
    let graph = Graph::new(&tests);
    let mut list = TestList { has_fixtures: !graph.by_fixture.is_empty(), ..TestList::default() };
    let (mut units_by_id, mut units_by_test) = (HashMap::default(), vec![0; tests.len()]);
    for (index, phase) in graph.sort_as_serial_run() {
        let unit = *units_by_id.entry(build_id(&tests[index].name)).or_insert_with_key(|id| {
            list.units.push(Unit { id: id.clone(), group: index, phase, ..Unit::default() });
            list.names.push(Vec::new());
            list.units.len() - 1
        });
        list.names[unit].push(tests[index].name.clone());
        units_by_test[index] = unit;
    }
    for (index, &unit) in units_by_test.iter().enumerate() {
        let requires = &mut list.units[unit].requires;
        requires.extend(
            graph
                .get_requirements(index)
                .map(|other| units_by_test[other])
                .filter(|&other| other != unit),
        );
        requires.sort_unstable();
        requires.dedup();
    }
    Ok(list)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn parse_listing_orders_by_cost_and_keeps_a_fixture_whole_without_all_of_its_users() {
        let test = |name, properties: Value| {
            let pairs = properties.as_object().unwrap().iter();
            json!({"name": name, "properties": Vec::from_iter(pairs.map(|(name, value)| json!({"name": name, "value": value})))})
        };
        let summary = json!({"tests": [
            test("stop", json!({"DEPENDS": ["query", "start"], "FIXTURES_CLEANUP": ["server"]})),
            test("start", json!({"FIXTURES_SETUP": ["server"]})),
            test("query", json!({"DEPENDS": ["start"], "FIXTURES_REQUIRED": ["server"]})),
            test("long", json!({"COST": 3.0})),
        ]});
        let list = parse_listing(&format!("-- message\n{summary:#}"), str::to_owned).unwrap();
        let units: Vec<_> =
            list.units.iter().map(|unit| (&*unit.id, unit.phase, &unit.requires[..])).collect();
        assert_eq!(
            units,
            [("long", 0, &[][..]), ("start", 1, &[3]), ("query", 1, &[1, 3]), ("stop", 1, &[1])]
        );
    }
}

//! Ids, order and selection, with names that need escaping.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::fault::Fault;
use super::project::{Project, SPECIAL_CHARACTERS};
use super::scenario::{Execution, Scenario};
use crate::support::{Sandbox, has_tool};

struct SelectionCheck<'a> {
    project: &'a Project,
    repository: &'a Sandbox,
    scenario: Scenario<'a>,
}

impl SelectionCheck<'_> {
    fn run_tcst(&self, options: &str) -> Execution {
        self.scenario.run(&format!("tcst run {options} -- {}", self.project.command))
    }

    fn run_script(&self, script: &str) -> Execution {
        self.scenario
            .run(&format!("sh -c {}", shlex::try_quote(script).unwrap()))
            .assert_exit_code(0)
    }

    /// The id and outcome of each result of `build`.
    fn read_results(&self, build: &str) -> BTreeSet<String> {
        let rows = self.scenario.read_table("results", &["build", "test", "outcome"]);
        rows.iter()
            .filter_map(|row| row.strip_prefix(&format!("{build} ")))
            .map(str::to_owned)
            .collect()
    }

    fn check_ids_are_those_of_the_report(&self) {
        let first =
            self.run_tcst("--build first --budget 1h --save-plan plan.json").assert_exit_code(0);
        assert_eq!(first.list_tests("end").len(), 4, "{}", first.transcript);
        let results = self.read_results("first");
        // Go replaces spaces, and pytest escapes other alphabets in parameters.
        let expected = SPECIAL_CHARACTERS.trim_end_matches('é');
        let is_intact =
            |row: &&String| row.replace('_', " ").contains(expected) && row.ends_with(" pass");
        assert_eq!(results.iter().filter(is_intact).count(), 4, "{results:?}");
        if let Some(script) = self.project.report_script {
            self.run_script(script);
            self.scenario.run("tcst record own.xml --build own").assert_exit_code(0);
            assert_eq!(self.read_results("own"), results);
        }
    }

    /// A runner would read an empty selection as all tests.
    fn check_empty_selection_runs_nothing(&self) {
        for (options, exit_code) in [("--plan plan.json --remaining", 0), ("--budget 1ms", 12)] {
            let run = self.run_tcst(options).assert_exit_code(exit_code);
            assert!(run.get_started_tests().is_empty(), "{}", run.transcript);
        }
    }

    /// Rewrites the plan to select the groups with `selected` in their ids, in that order.
    fn edit_plan(&self, selected: &[&str]) {
        let mut plan: Value = serde_json::from_str(&self.repository.read("plan.json")).unwrap();
        let mut tests =
            [&plan["tests"], &plan["rest"]].map(|tests| tests.as_array().unwrap().clone()).concat();
        let find_index = |test: &Value| {
            selected.iter().position(|name| test["id"].as_str().unwrap().contains(name))
        };
        tests.sort_by_key(find_index);
        let (rest, tests) =
            tests.split_at(tests.partition_point(|test| find_index(test).is_none()));
        (plan["tests"], plan["rest"]) = (json!(tests), json!(rest));
        self.repository.write("plan.json", plan.to_string());
    }

    #[track_caller]
    fn assert_order(&self, run: &Execution, expected: &[&str]) {
        let mut started = run.list_tests("start");
        if self.project.impossible_faults.contains(&Fault::OrderDependency) {
            started.sort_by_key(|test| expected.iter().position(|other| other == test));
        }
        assert_eq!(started, expected, "{}", run.transcript);
    }

    fn check_plan_is_followed(&self) {
        self.edit_plan(&["gamma", "alpha"]);
        self.assert_order(
            &self.run_tcst("--plan plan.json").assert_exit_code(0),
            &["gamma", "alpha"],
        );
        if let Some((format, script)) = self.project.selection_script {
            self.run_script(&format!(
                "tcst-predict --plan plan.json --format {format} >selection.log"
            ));
            assert_eq!(self.run_script(script).get_started_tests(), ["alpha", "gamma"].into());
        }
    }

    fn check_failure_and_new_test_run_first(&mut self) {
        self.scenario.fault = Fault::Test;
        assert!(!self.run_tcst("--build failed --keep-order").has_passed());
        let results = self.read_results("failed");
        assert!(
            results.iter().all(|row| row.contains("second") == row.ends_with(" fail")),
            "{results:?}"
        );

        // The history still has the ids of `alpha`.
        self.scenario.fault = Fault::None;
        let removed_path = (self.project.format_group)("alpha", &[]).0;
        std::fs::remove_file(self.repository.path(&removed_path)).unwrap();
        self.project.write_group(self.repository, "omega", &["omega"]);
        (self.project.configure)(self.repository, &["beta", "gamma", "omega"]);
        let run = self.run_tcst("--budget 1h").assert_exit_code(0);
        assert_eq!(run.get_started_tests(), ["first", "gamma", "omega", "second"].into());
        let order: Vec<_> =
            run.list_tests("start").into_iter().filter(|test| *test != "first").collect();
        let is_parallel = self.project.impossible_faults.contains(&Fault::OrderDependency);
        assert!(is_parallel || order == ["second", "omega", "gamma"], "{}", run.transcript);
    }
}

pub fn check_selection(project: &Project) {
    if !has_tool(project.tool) {
        return;
    }
    let repository = &project.create_repository();
    let mut check =
        SelectionCheck { project, repository, scenario: Scenario::new(repository, Fault::None) };
    check.check_ids_are_those_of_the_report();
    check.check_empty_selection_runs_nothing();
    check.check_plan_is_followed();
    check.check_failure_and_new_test_run_first();
}

//! Package scripts run unchanged.

use super::project::create_project;
use crate::projects::read_outcomes;

const PASSING_TEST: &str = "it('passes', () => {});";

#[test]
fn script_that_replaces_node_options_is_attached_and_its_other_steps_count() {
    let package =
        r#"{"scripts": {"test": "NODE_OPTIONS=--no-warnings mocha test/*.js && exit $CODE"}}"#;
    let test = "it('is alone', () => {
      require('assert').equal(process.env.NODE_OPTIONS, '--no-warnings');
      require('assert').doesNotMatch(process.env.PATH, /tcst-node/);
    });";
    let Some(project) = create_project("mocha", &[("package.json", package), ("test/a.js", test)])
    else {
        return;
    };
    project.run("CODE=0 tcst run --build b -- npm test").assert_success();
    assert_eq!(read_outcomes(&project, "b"), ["test/a.js::is alone pass"]);
    project.run("CODE=3 tcst run -- npm test").assert_exit_code(3);
}

#[test]
fn workspaces_with_equal_file_names_have_distinct_ids() {
    let format_package =
        |name, script| format!(r#"{{"name": "{name}", "scripts": {{"test": "{script}"}}}}"#);
    let files = [
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("packages/a/package.json", &format_package("a", "jest")),
        ("packages/b/package.json", &format_package("b", "vitest run --globals")),
        ("packages/c/package.json", &format_package("c", "mocha")),
        ("packages/a/test/x.test.js", PASSING_TEST),
        ("packages/b/test/x.test.js", PASSING_TEST),
        ("packages/c/test/x.test.js", PASSING_TEST),
    ];
    let Some(project) = create_project("jest", &files) else { return };
    project.run("tcst run --build b -- npm test --workspaces").assert_success();
    let expected =
        ["a", "b", "c"].map(|name| format!("packages/{name}/test/x.test.js::passes pass"));
    assert_eq!(read_outcomes(&project, "b"), expected);
}

#[test]
fn runner_that_a_test_starts_is_left_alone() {
    let test = "it('starts Mocha', () => {
      require('assert').equal(require('child_process').spawnSync('mocha', ['fixture.js']).status, 1);
    });";
    let files = [("test/a.js", test), ("fixture.js", "it('fails', () => { throw Error(); });")];
    let Some(project) = create_project("mocha", &files) else { return };
    project.run("tcst run --build b -- mocha -t 0").assert_success();
    assert_eq!(read_outcomes(&project, "b"), ["test/a.js::starts Mocha pass"]);
}

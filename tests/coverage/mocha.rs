//! Mocha, measured and selected test by test.

use crate::shop::{replace_text, run_predict};
use crate::support::{Sandbox, has_tool};

const SHOP: &str = "exports.a = () => {\n  return 1;\n};\nexports.b = () => {\n  return 2;\n};\n";
const HEADER: &str = "const shop = require('../shop'), { equal } = require('assert');
const spin = () => { for (const end = Date.now() + 150; Date.now() < end; ); };\n";
const TESTS: &str = "describe('K', () => {
  it('one [é]', () => (spin(), equal(shop.a(), 1)));
  it('two', () => (spin(), equal(shop.b(), 2)));
  it('two', () => {});
  it.skip('never');
  for (const n of [3, 4, 5, 6]) it(`idle ${n}`, spin);
});";

fn collect_project(files: &[(&str, &str)], options: &str) -> Option<Sandbox> {
    let project = has_tool("mocha").then(Sandbox::with_repository)?;
    project.write("shop.js", SHOP);
    for (name, tests) in files {
        let header = if name.starts_with("test/") && name.ends_with(".js") { HEADER } else { "" };
        project.write(name, format!("{header}{tests}\n"));
    }
    project.commit();
    let run = project.run(&format!("tcst collect {options}")).assert_success();
    assert!(!run.stderr.contains("warning"), "{run:?}");
    Some(project)
}

fn list_covering_tests(project: &Sandbox) -> Vec<String> {
    let plan = run_predict(project, "--explain").assert_success();
    let lines =
        plan.list_lines().into_iter().filter_map(|line| line.split_once(": covers changed lines"));
    lines.map(|(start, _)| start.rsplit("::").next().unwrap().to_owned()).collect()
}

#[test]
fn budget_runs_the_covering_test_without_the_rest_of_its_file() {
    let Some(project) = collect_project(&[("test/t.js", TESTS)], "-- mocha -t 0 --bail") else {
        return;
    };
    replace_text(&project, "shop.js", "return 1", "return 0");
    let run =
        project.run("tcst run --base HEAD --budget 30% --soft -- mocha -t 0").assert_exit_code(1);
    assert!(run.stdout.contains("0 == 1") && run.stdout.matches("idle").count() < 4, "{run:?}");
}

#[test]
fn parallel_suite_is_measured_test_by_test() {
    let Some(project) = collect_project(&[("test/t.js", TESTS)], "-- mocha -t 0 -p -j 2") else {
        return;
    };
    replace_text(&project, "shop.js", "return 2", "return 0");
    assert_eq!(list_covering_tests(&project), ["K two"]);
}

#[test]
fn test_whose_title_changes_between_runs_still_runs() {
    let tests = "it('fixed', () => shop.a()); it(`at ${process.env.STAMP ? process.pid : 0}`, () => equal(process.env.STAMP, undefined));";
    let Some(project) = collect_project(&[("test/t.js", tests)], "-- mocha") else { return };
    project.run("STAMP=1 tcst run --base HEAD -- mocha").assert_exit_code(1);
}

#[test]
fn lines_are_followed_into_hooks_modules_and_child_processes() {
    let files = [
        ("cli.js", "require('./shop').b();"),
        (
            "test/child.js",
            "it('spawns', () => { require('child_process').execFileSync(process.execPath, ['cli.js']); }); it('idles', () => {});",
        ),
        (
            "test/hook.mjs",
            "import shop from '../shop.js';\ndescribe('H', () => { before(() => { shop.a(); }); it('uses', () => {}); });\nit('is separate', () => {});",
        ),
    ];
    let Some(project) = collect_project(&files, "-- mocha -t 0") else { return };
    for (line, test) in [("return 1", "H uses"), ("return 2", "spawns")] {
        project.run_git("checkout .");
        replace_text(&project, "shop.js", line, "return 0");
        assert_eq!(list_covering_tests(&project), [test]);
    }
}

#[test]
fn lines_are_followed_through_a_source_map() {
    if !has_tool("tsx --version") {
        return;
    }
    let source = "type N = number;\n\nexport function a(): N {\n  return 1;\n}\n\nexport function b(): N {\n  return 2;\n}";
    let tests = "import { a, b } from '../register';\nit('one', () => {\n  a();\n});\nit('two', () => {\n  b();\n});";
    let files = [("register.ts", source), ("test/register.ts", tests)];
    let command = "-- sh -c 'tsx \"$(command -v mocha)\" test/register.ts'";
    let Some(project) = collect_project(&files, command) else { return };
    for (line, test) in [("return 1", "one"), ("return 2", "two")] {
        project.run_git("checkout .");
        replace_text(&project, "register.ts", line, "return 0");
        assert_eq!(list_covering_tests(&project), [test]);
    }
}

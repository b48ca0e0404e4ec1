//! `tcst collect` on real runners.

use std::path::Path;

use crate::shop::{replace_text, run_predict};
use crate::support::{Sandbox, has_tool};

/// Collects on a project whose `tests` each run one function of `source`, and checks that an
/// edit to either function points to its own test alone.
fn assert_collects_per_test(project: &Sandbox, command: &str, source: &str, tests: [&str; 2]) {
    project.write(".gitignore", "node_modules\n__pycache__\n.pytest_cache\n");
    project.commit();
    project
        .run(&format!("tcst collect -- {command}"))
        .assert_success()
        .assert_stderr_contains("recorded build");
    assert_eq!(project.run_git("status --porcelain"), "");
    for (number, test) in ["return 1", "return 2"].into_iter().zip(tests) {
        project.run_git("checkout .");
        replace_text(project, source, number, "return 0");
        let plan = run_predict(project, "--format json").assert_success().parse_json();
        let covers =
            |test: &&serde_json::Value| test["reason"].to_string().contains("covers changed lines");
        let covering: Vec<_> = plan["tests"]
            .as_array()
            .unwrap()
            .iter()
            .filter(covers)
            .map(|test| &test["id"])
            .collect();
        assert_eq!(covering, [test]);
    }
    project
        .run(&format!("tcst collect -- {command}"))
        .assert_exit_code(1)
        .assert_stderr_contains("2 tests, 1 failed")
        .assert_stderr_contains("stored the coverage");
}

#[test]
fn collect_measures_pytest_per_test() {
    if !has_tool("python3 -m pytest --version") {
        return;
    }
    let project = Sandbox::with_repository();
    project
        .write("shop.py", "def a():\n    return 1\n\ndef b():  # pragma: no cover\n    return 2\n");
    project.write(
        "tests/test_x.py",
        "import pytest, shop\nclass TestK:\n    def test_one(self): assert shop.a() == 1\n\
         @pytest.mark.parametrize('p', ['a/b::é'])\ndef test_two(p): assert shop.b() == 2\n",
    );
    let tests = ["tests.test_x.TestK::test_one", r"tests.test_x::test_two[a/b::\xe9]"];
    assert_collects_per_test(&project, "python3 -m pytest tests", "shop.py", tests);

    let stored = std::fs::read(project.path(".tcst/coverage.bin")).unwrap();
    project.write("tests/test_broken.py", "import missing");
    project
        .run("tcst collect -- python3 -m pytest")
        .assert_exit_code(10)
        .assert_stderr_contains("did not run to its end");
    assert_eq!(std::fs::read(project.path(".tcst/coverage.bin")).unwrap(), stored);
}

/// `runner` must be on the PATH, in the `node_modules` that has its coverage tool too.
fn assert_collects_javascript(
    runner: &str,
    tool: &str,
    arguments: &str,
    header: &str,
    export: &str,
) {
    let probe =
        format!("sh -c 'cd \"$(dirname \"$(command -v {runner})\")/..\" && test -d {tool} && pwd'");
    if !has_tool(&probe) {
        return;
    }
    let project = Sandbox::with_repository();
    std::os::unix::fs::symlink(
        Path::new(project.run(&probe).stdout.trim()),
        project.path("node_modules"),
    )
    .unwrap();
    project.write("package.json", "{}");
    project.write("shop.js", format!("function a() {{\n  return 1;\n}}\nfunction b() {{\n  return 2;\n}}\n{export} {{ a, b }};\n"));
    let files = ["test/one.test.js", "test/t[w]o (2).test.js"];
    for (file, call) in files.iter().zip(["a() !== 1", "b() !== 2"]) {
        project.write(file, format!("{header}\ndescribe('K', () => {{ it('works', () => {{ if (shop.{call}) throw Error(); }}); }});\n"));
    }
    let separator = if runner == "vitest" { " > " } else { " " };
    let ids = files.map(|file| format!("{file}::K{separator}works"));
    assert_collects_per_test(
        &project,
        &format!("{runner} {arguments}"),
        "shop.js",
        [&ids[0], &ids[1]],
    );
}

#[test]
fn collect_measures_mocha_per_test() {
    assert_collects_javascript(
        "mocha",
        "mocha",
        "./test",
        "const shop = require('../shop');",
        "module.exports =",
    );
}

#[test]
fn collect_measures_jest_per_file() {
    assert_collects_javascript(
        "jest",
        "jest",
        "test/",
        "const shop = require('../shop');",
        "module.exports =",
    );
}

#[test]
fn collect_measures_vitest_per_file() {
    assert_collects_javascript(
        "vitest",
        "@vitest/coverage-v8",
        "run --globals",
        "import * as shop from '../shop';",
        "export",
    );
}

#[test]
fn collect_measures_go_per_test() {
    if !has_tool("go version") {
        return;
    }
    let project = Sandbox::with_repository();
    project.write("go.mod", "module example.com/m\n\ngo 1.19\n");
    project.write(
        "shop/shop.go",
        "package shop\n\nfunc A() int {\n\treturn 1\n}\n\nfunc B() int {\n\treturn 2\n}\n",
    );
    for (package, call) in [("one", "A() != 1"), ("two", "B() != 2")] {
        let imports = "import (\n\"testing\"\n\"example.com/m/shop\"\n)";
        let test = format!(
            "package {package}\n{imports}\nfunc TestIt(t *testing.T) {{ if shop.{call} {{ t.Fail() }} }}\n"
        );
        project.write(&format!("{package}/x_test.go"), test);
    }
    assert_collects_per_test(
        &project,
        "go test ./...",
        "shop/shop.go",
        ["example.com/m/one::TestIt", "example.com/m/two::TestIt"],
    );
}

#[test]
fn collect_fails_for_a_wrapper_that_starts_no_known_runner() {
    let project = Sandbox::with_repository();
    let run = project.run("tcst collect -- true").assert_exit_code(10);
    run.assert_stderr_contains("started no runner")
        .assert_stderr_contains("no coverage was stored");
}

#[test]
fn run_starts_with_the_covering_test_under_each_selector() {
    if !has_tool("python3 -m pytest --version") {
        return;
    }
    let project = Sandbox::with_repository();
    project.write(".gitignore", "__pycache__\n.pytest_cache\n");
    project.write("shop.py", "def a():\n    return 1\n");
    // A run of every test moves only files that take a tenth of its time.
    project.write("test_1.py", "import shop, time\ndef test_1(): time.sleep(0.5)\n");
    project.write("test_2.py", "import shop\ndef test_2(): assert shop.a() == 1\n");
    project.commit();
    project.run("tcst collect -- python3 -m pytest").assert_success();
    replace_text(&project, "shop.py", "return 1", "return 10");
    for selector in ["knapsack", "genetic", "imports", "random"] {
        let options = format!("--base HEAD --branch {selector} --budget 10m --selector {selector}");
        let run =
            project.run(&format!("tcst run {options} -- python3 -m pytest -v")).assert_exit_code(1);
        let first = run.list_lines().into_iter().find(|line| line.contains(".py::"));
        assert!(first.is_some_and(|line| line.contains("test_2 FAILED")), "{run:?}");
    }
}

//! What tcst's Python tracer attributes to each test.

use crate::shop::{replace_text, run_predict};
use crate::support::{Sandbox, has_tool};

const SHOP: &str = "def in_fixture():
    return 'fixture'
def in_thread():
    return 'thread'
def in_child():
    return 'child'
def after_loop():
    for number in range(20000):
        pass
    return 'loop'
def at_import():
    return 'import'
";
const TESTS: &str = "import pytest, shop, subprocess, sys, threading
@pytest.fixture(scope='session')
def shared(): return shop.in_fixture()
def test_first_user(shared): pass
def test_second_user(request): request.getfixturevalue('shared')
def test_thread():
    thread = threading.Thread(target=shop.in_thread)
    thread.start()
    thread.join()
def test_child(): subprocess.run([sys.executable, '-c', 'import shop; shop.in_child()'], check=True)
def test_loop(): shop.after_loop()
def test_reader(): open('query' + '.sql').close()
def test_first_importer(): import lazy
def test_second_importer(): import lazy
";

/// The names of the tests whose reason contains `relation`, once `old` in `path` is edited.
fn list_related_tests(project: &Sandbox, path: &str, old: &str, relation: &str) -> Vec<String> {
    project.run_git("checkout .");
    replace_text(project, path, old, "'edited'");
    let plan = run_predict(project, "--format json").assert_success().parse_json();
    let tests = plan["tests"].as_array().unwrap().iter();
    let related = tests.filter(|test| test["reason"].to_string().contains(relation));
    let mut names: Vec<_> =
        related.map(|test| test["id"].as_str().unwrap().replace("test_shop::test_", "")).collect();
    names.sort();
    names
}

fn assert_traces_each_test(options: &str) {
    let project = Sandbox::with_repository();
    project.write(".gitignore", "__pycache__\n.pytest_cache\n.coverage*\n");
    project.write("shop.py", SHOP);
    project.write("lazy.py", "import shop\nVALUE = shop.at_import()\n");
    project.write("query.sql", "select 'row'\n");
    project.write("test_shop.py", TESTS);
    project.commit();
    project.run(&format!("tcst collect -- python3 -m pytest {options}")).assert_success();
    for (old, expected) in [
        ("'fixture'", &["first_user", "second_user"][..]),
        ("'thread'", &["thread"]),
        ("'child'", &["child"]),
        ("'loop'", &["loop"]),
    ] {
        assert_eq!(list_related_tests(&project, "shop.py", old, "covers changed lines"), expected);
    }
    assert_eq!(list_related_tests(&project, "query.sql", "'row'", "reads query.sql"), ["reader"]);
    project.run_git("checkout .");
    replace_text(&project, "shop.py", "'import'", "'edited'");
    let selection = run_predict(&project, "--confidence 99.9%").assert_success();
    assert!(
        ["first_importer", "second_importer"].iter().all(|name| selection.stdout.contains(name)),
        "{selection:?}"
    );
}

#[test]
fn tracer_follows_shared_fixtures_threads_child_processes_and_reads() {
    if has_tool("python3 -m pytest --version") {
        assert_traces_each_test("");
    }
}

#[test]
fn tracer_works_with_xdist_and_the_projects_own_coverage() {
    if has_tool("python3 -c 'import pytest_cov, xdist'") {
        assert_traces_each_test("-n 2 --cov=.");
    }
}

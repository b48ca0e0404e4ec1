//! What is particular to pytest: its plugins, fixtures, options and files.

use crate::projects::{
    create_pytest_project, is_partial, read_outcomes, record_durations, run_logged,
};
use crate::support::has_tool;

fn has_module(module: &str) -> bool {
    has_tool(&format!("python3 -c 'import {module}'"))
}

#[test]
fn a_coverage_threshold_applies_to_the_merged_parts_only() {
    let body = "import shop\ndef test_quick(): note('quick'); shop.price()\ndef test_slow(): note('slow'); shop.tax()";
    let Some(project) = create_pytest_project(body).filter(|_| has_module("pytest_cov")) else {
        return;
    };
    let source = "def price():\n    return 1\ndef tax():\n    return 2\n";
    let command = "-- pytest --cov=shop --cov-fail-under=100";
    project.write("shop.py", source);
    record_durations(&project, &[("test_all::test_quick", 0.01), ("test_all::test_slow", 1e4)]);
    for (untested, exit_code) in [("", 0), ("def refund():\n    return 3\n", 1)] {
        project.write("shop.py", format!("{source}{untested}"));
        let (first, tests) =
            run_logged(&project, &format!("tcst run --budget 5m --save-plan plan.json {command}"));
        assert_eq!((first.assert_success().exit_code, tests), (0, vec!["quick".to_owned()]));
        let (gate, tests) =
            run_logged(&project, &format!("tcst run --plan plan.json --remaining {command}"));
        assert_eq!(
            (gate.assert_exit_code(exit_code).exit_code, tests),
            (exit_code, vec!["slow".to_owned()])
        );
    }
}

#[test]
fn a_full_run_sets_up_a_module_fixture_once_and_times_it_separately() {
    let body = "@pytest.fixture(scope='module')\ndef server(): note('setup'); time.sleep(1)\n\
                def test_a(server): pass\ndef test_b(server): pass";
    let Some(project) = create_pytest_project(body) else { return };
    project.write("test_other.py", project.read("test_all.py"));
    for build in ["first", "second"] {
        let (run, setups) = run_logged(&project, &format!("tcst run --build {build} -- pytest"));
        assert_eq!((run.assert_success().exit_code, setups.len()), (0, 2));
    }
    let plan = project.run("tcst-predict --format json").assert_success().parse_json();
    let test_seconds: f64 = plan["tests"]
        .as_array()
        .unwrap()
        .iter()
        .map(|test| test["seconds"].as_f64().unwrap())
        .sum();
    assert!(plan["seconds"].as_f64().unwrap() >= test_seconds + 2.0, "{plan}");
}

#[test]
fn a_declared_dependency_is_selected_and_run_first() {
    let body = "@pytest.mark.dependency()\ndef test_create(): note('create')\n\
                @pytest.mark.dependency(depends=['test_create'])\ndef test_use(): note('use'); assert 0";
    let Some(project) = create_pytest_project(body).filter(|_| has_module("pytest_dependency"))
    else {
        return;
    };
    record_durations(&project, &[("test_all::test_create", 20.0), ("test_all::test_use", 0.01)]);
    for _ in 0..2 {
        let (run, tests) = run_logged(&project, "tcst run -- pytest");
        assert_eq!((run.exit_code, tests), (1, vec!["create".to_owned(), "use".to_owned()]));
    }
}

#[test]
fn the_order_that_a_hook_declares_is_kept() {
    let Some(project) =
        create_pytest_project("def test_a(): note('a'); assert 0\ndef test_b(): note('b')")
    else {
        return;
    };
    project.write("conftest.py", "def pytest_collection_modifyitems(items): items.reverse()");
    for _ in 0..2 {
        assert_eq!(run_logged(&project, "tcst run -- pytest").1, ["b", "a"]);
    }
}

#[test]
fn only_a_command_line_that_hides_tests_makes_a_build_partial() {
    let Some(project) = create_pytest_project("def test_a(): pass\ndef test_b(): pass") else {
        return;
    };
    project.write("test_other.py", "def test_c(): pass");
    for (build, arguments) in [("keyword", "-k test_a"), ("path", "test_other.py"), ("all", ".")] {
        project.run(&format!("tcst run --build {build} -- pytest {arguments}")).assert_success();
        assert_eq!(is_partial(&project, build), build != "all", "{build}");
    }
    project
        .run("tcst run --build setup -- pytest --setup-only")
        .assert_success()
        .assert_stderr_contains("runs as given");
    assert!(read_outcomes(&project, "setup").is_empty());
}

#[test]
fn tests_see_the_plain_command_and_a_dry_run_keeps_its_files() {
    let body = "import logging, sys\ndef test_a():\n    logging.error('logged')\n    assert sys.argv[1:] == ['--log-file=run.log']\n    \
                assert not any('tcst-' in os.environ.get(name, '') for name in ['PYTHONPATH', 'TCST_CHANNEL'])";
    let Some(project) = create_pytest_project(body) else { return };
    for launcher in
        ["pytest", "env PYTHONPATH=src pytest", "python3 -I -m pytest", "sh -c 'pytest \"$@\"' sh"]
    {
        project
            .run(&format!("tcst run -- {launcher} --log-file=run.log"))
            .assert_success()
            .assert_stderr_contains("ran 1 of 1");
    }
    assert_eq!(
        project
            .run("tcst run --dry-run -- pytest --log-file=run.log")
            .assert_success()
            .list_lines(),
        ["test_all::test_a"]
    );
    assert!(project.read("run.log").contains("logged"));
}

#[test]
fn a_wrapper_runs_its_later_steps_after_a_quarantined_failure() {
    let Some(project) = create_pytest_project("def test_a(): assert 0\ndef test_b(): note('b')")
    else {
        return;
    };
    project.write("tcst.toml", "quarantine = ['*::test_a']");
    for exit_code in [0, 3] {
        let (run, tests) =
            run_logged(&project, &format!("tcst run -- sh -c 'pytest -x && exit {exit_code}'"));
        assert_eq!(
            (
                run.assert_stderr_contains("failed, but quarantined: test_all::test_a").exit_code,
                tests
            ),
            (exit_code, vec!["b".to_owned()])
        );
    }
}

#[test]
fn a_command_without_a_known_runner_keeps_its_exit_code() {
    let Some(project) = create_pytest_project("") else { return };
    project
        .run("tcst run --budget 1s -- sh -c 'exit 7'")
        .assert_exit_code(7)
        .assert_stderr_contains("selected and recorded nothing");
}

#[test]
fn the_value_of_a_secret_variable_is_masked_in_ids() {
    let body =
        "@pytest.mark.parametrize('token', [os.environ['API_TOKEN']])\ndef test_login(token): pass";
    let Some(project) = create_pytest_project(body) else { return };
    project.run("API_TOKEN=abc-123-xyz tcst run --build masked -- pytest").assert_success();
    assert_eq!(read_outcomes(&project, "masked"), ["test_all::test_login[${API_TOKEN}] pass"]);
}

#[test]
fn the_remainder_does_not_trust_passes_on_other_content() {
    let Some(project) =
        create_pytest_project("import shop\ndef test_price(): assert shop.PRICE == 1")
    else {
        return;
    };
    project.write("shop.py", "PRICE = 1");
    project.run("tcst run --save-plan plan.json -- pytest").assert_success();
    project.write("shop.py", "PRICE = 20");
    project
        .run("tcst run --plan plan.json --remaining -- pytest")
        .assert_exit_code(1)
        .assert_stderr_contains("all tests remain");
}

//! The built-in prior, without training, in situations that it must rank correctly.

use crate::support::{Sandbox, format_report};
use crate::synthetic::{
    Build, create_build, create_suite, generate_noisy_builds, import_builds, write_tables,
};

fn predict_order(project: &Sandbox, arguments: &str) -> Vec<String> {
    project
        .run(&format!("tcst-predict --changed changed {arguments}"))
        .assert_success()
        .list_lines()
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[test]
fn ranker_beats_every_baseline_on_planted_links() {
    let project = Sandbox::new();
    write_tables(&project, "tables", &generate_noisy_builds(400, 4));
    let methods = &project.run("tcst eval tables --json").assert_success().parse_json()["methods"];
    let get_wait = |method: &str| methods[method]["all"]["wait"].as_f64().unwrap();
    for baseline in ["default", "random", "frequency", "recent", "quickest"] {
        assert!(get_wait("ranker") * 3.0 < get_wait(baseline), "{baseline}: {methods}");
    }
}

#[test]
fn ranker_selects_few_parameter_sets_of_one_failing_function() {
    let tests =
        [create_suite(40), (0..20).map(|case| format!("checks.table::converts[{case}]")).collect()]
            .concat();
    let failing = |index: usize, test: &str| match index % 6 {
        0 | 3 => test.contains("table"),
        1 => test == tests[index % 4],
        _ => false,
    };
    let project = import_builds(
        &(0..60)
            .map(|index| create_build(&["a.c"], &tests, |test| failing(index, test)))
            .collect::<Vec<_>>(),
    );
    let selected = predict_order(&project, "--budget 10s");
    let variants = selected.iter().filter(|test| test.contains("table")).count();
    assert!(
        (1..=4).contains(&variants) && selected.contains(&tests[1]) && selected.contains(&tests[3]),
        "{selected:?}"
    );
}

#[test]
fn ranker_finds_link_despite_flaky_permanent_and_mass_failures() {
    let tests = create_suite(60);
    let generate_build = |index: usize| {
        let (is_linked, is_mass_failure) = (index % 5 == 1, index.is_multiple_of(19));
        let fails = |test: &str| {
            is_mass_failure
                || tests[..15].iter().any(|broken| broken == test)
                || (is_linked && test == tests[50])
        };
        let mut build =
            create_build(&[if is_linked { "linked.c" } else { "other.c" }], &tests, fails);
        build.results[20..35]
            .iter_mut()
            .filter(|_| !is_mass_failure)
            .for_each(|result| result.1 = "flaky");
        build
    };
    let project = import_builds(&(0..60).map(generate_build).collect::<Vec<_>>());
    project.write("changed", "linked.c");
    let selected = predict_order(&project, "--budget 8s");
    assert!(selected.contains(&tests[50]), "{selected:?}");
}

#[test]
fn ranker_prefers_failure_on_own_branch() {
    let tests = create_suite(10);
    let create_branch_build = |branch, failing: usize| Build {
        branch,
        ..create_build(&["a.c"], &tests, |test| test == tests[failing])
    };
    let project = import_builds(&[create_branch_build("mine", 7), create_branch_build("other", 2)]);
    assert_eq!(predict_order(&project, "--branch mine")[0], tests[7]);
    assert_eq!(predict_order(&project, "--branch third")[0], tests[2]);
}

#[test]
fn ranker_keeps_history_of_renamed_sources_and_test_files() {
    let tests = [create_suite(20), vec!["tests.test_old::works".to_owned()]].concat();
    let generate_build = |index: usize| {
        create_build(&[["old.c", "other.c", "more.c"][index % 3]], &tests, |test| {
            index % 3 < 2 && test == tests[[20, 3][index % 3]]
        })
    };
    let project = import_builds(&(0..30).map(generate_build).collect::<Vec<_>>());
    project
        .write("changed", "R100\told.c\tnew.c\nR100\ttests/test_old.py\ttests/unit/test_new.py\n");
    let renamed = [&tests[..20], &["tests.unit.test_new::works".to_owned()]].concat();
    project.write(
        "report.xml",
        format_report(&renamed.iter().map(|test| (test.as_str(), false, 1.0)).collect::<Vec<_>>()),
    );
    project.run("tcst record report.xml --changed changed").assert_success();
    project.write("changed", "new.c");
    let first = &predict_order(&project, "--explain")[0];
    assert!(
        first.contains("tests.unit.test_new::works: failed in 10 builds that changed new.c"),
        "{first}"
    );
}

#[test]
fn predict_eventually_selects_test_that_budgeted_runs_omit() {
    let tests = create_suite(30);
    let project =
        import_builds(&[create_build(&["a.c"], &tests, |test| test < tests[10].as_str())]);
    let mut has_run = std::collections::BTreeSet::new();
    for build_number in 0..32 {
        let selected = predict_order(&project, "--budget 10s");
        let cases: Vec<_> =
            selected.iter().map(|test| (test.as_str(), *test < tests[10], 1.0)).collect();
        project.write("report.xml", format_report(&cases));
        project
            .run(&format!(
                "tcst record report.xml --changed changed --partial --build {build_number}"
            ))
            .assert_success();
        has_run.extend(selected);
    }
    assert_eq!(has_run.len(), 30);
}

#[test]
fn checkpoint_size_is_bounded_as_tests_and_files_accumulate() {
    let generate_build = |index: usize| {
        let (tests, files): (Vec<_>, Vec<_>) =
            (0..50).map(|item| (format!("t{index}::{item}"), format!("f{index}-{item}.c"))).unzip();
        Build { files, ..create_build(&[], &tests, |test| test.ends_with("::0")) }
    };
    let [shorter, longer] = [2_000, 4_000].map(|builds| {
        let files = import_builds(&(0..builds).map(generate_build).collect::<Vec<_>>())
            .read_files(".tcst/cache");
        files
            .iter()
            .filter(|(path, _)| path.contains("signals"))
            .map(|(_, bytes)| bytes.len())
            .max()
            .unwrap()
    });
    assert!(longer < shorter * 5 / 4, "{shorter} bytes, then {longer}");
}

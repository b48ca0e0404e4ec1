//! What is particular to cargo-nextest.

use crate::projects::{create_repository, is_partial, read_outcomes, record_durations, run_logged};
use crate::support::{Sandbox, has_tool};

const LIBRARY: &str = r#"#![cfg(test)]
use std::{env, fs::File, io::Write};
fn log(name: &str) {
    let mut file = File::options().append(true).open(env::var("RAN").unwrap()).unwrap();
    file.write_all(format!("{name}\n").as_bytes()).unwrap();
}
#[test] fn a() { log("a") }
#[test] fn b() { log("b") }
#[test] fn c() { log("c") }
#[test] fn d() { log("d"); assert!(env::var("FLAKY").is_err() || env::var("NEXTEST_ATTEMPT").unwrap() != "1") }
#[test] #[ignore] fn ignored() { log("ignored") }
"#;

fn create_project(config: &str) -> Option<Sandbox> {
    let project = has_tool("cargo-nextest").then(create_repository)?;
    project.write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2024'\n");
    project.write("src/lib.rs", LIBRARY);
    project.write(".config/nextest.toml", config);
    project.commit();
    Some(project)
}

/// The tests that a passing `tcst run` with `options` ran, in order.
#[track_caller]
fn run_passing(project: &Sandbox, options: &str, nextest_options: &str) -> Vec<String> {
    let (output, tests) = run_logged(
        project,
        &format!("tcst run {options} -- cargo nextest run -j1 {nextest_options}"),
    );
    output.assert_success();
    tests
}

#[test]
fn the_default_filter_and_priorities_of_the_project_apply_beside_the_selection() {
    let config =
        "[[profile.default.overrides]]\nplatform = 'cfg(all())'\ndefault-filter = 'not test(=a)'
        [[profile.default.overrides]]\nfilter = 'test(=d)'\npriority = 5\n";
    let Some(project) = create_project(config) else { return };
    record_durations(&project, &[("shop::b", 1e6), ("shop::c", 0.01), ("shop::d", 100.0)]);
    assert_eq!(run_passing(&project, "--budget 1h", ""), ["d", "c"]);
    assert_eq!(run_passing(&project, "--build full", ""), ["d", "b", "c"]);
    assert!(!is_partial(&project, "full"));
}

#[test]
fn a_selection_stays_within_the_partition_and_the_filterset() {
    let Some(project) = create_project("") else { return };
    record_durations(
        &project,
        &[("shop::a", 1e6), ("shop::b", 0.01), ("shop::c", 0.01), ("shop::d", 0.01)],
    );
    assert_eq!(run_passing(&project, "--budget 1h", "--partition count:1/2"), ["c"]);
    assert_eq!(run_passing(&project, "--budget 1h", "-E 'test(=a) | test(=b)'"), ["b"]);
    run_passing(&project, "--build partition", "--partition count:2/2");
    assert!(is_partial(&project, "partition"));
}

#[test]
fn a_retry_that_passes_is_flaky_and_no_run_records_nothing() {
    let Some(project) = create_project("[profile.default]\nretries = 1\n") else { return };
    assert!(run_passing(&project, "--build built", "--no-run").is_empty());
    run_logged(&project, "FLAKY=1 tcst run --build run -- cargo nextest run --no-capture")
        .0
        .assert_success();
    assert_eq!(
        read_outcomes(&project, "run"),
        ["shop::a pass", "shop::b pass", "shop::c pass", "shop::d flaky"]
    );
    assert!(read_outcomes(&project, "built").is_empty());
}

#[test]
fn a_setup_script_runs_once_and_its_failure_keeps_the_exit_code() {
    let config = r#"experimental = ['setup-scripts']
        [scripts.setup.prepare]
        command = ['sh', '-c', 'echo setup >>$RAN; test -z "$BROKEN"']
        [[profile.default.scripts]]
        filter = 'all()'
        setup = 'prepare'"#;
    let Some(project) = create_project(config) else { return };
    record_durations(
        &project,
        &[("shop::a", 900.0), ("shop::b", 900.0), ("shop::c", 900.0), ("shop::d", 900.0)],
    );
    let tests = run_passing(&project, "--budget 1h", "");
    assert_eq!(tests.iter().filter(|name| *name == "setup").count(), 1, "{tests:?}");
    run_logged(&project, "BROKEN=1 tcst run -- cargo nextest run").0.assert_exit_code(105);
}

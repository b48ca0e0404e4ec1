//! Shards and the gate, with no plan file.

use crate::remote::fixture::{RemoteKind, SharedProject};
use crate::remote::suite::{
    TEST_COUNT, assert_each_test_once, create_project, format_job, read_job_tests,
};

/// Runs a job of the build `b` with a new store, and returns the tests that it ran.
#[track_caller]
fn run_job(project: &SharedProject, job_name: &str, arguments: &str) -> Vec<String> {
    project
        .run_in_ci(job_name, &format_job(job_name, &format!("--build b {arguments}")))
        .assert_success();
    read_job_tests(project, job_name)
}

fn sum_seconds(tests: &[String]) -> usize {
    tests.iter().map(|test| test[1..].parse::<usize>().unwrap()).sum()
}

#[test]
fn shards_are_even_and_rerun_repeats_its_shard_after_history_changes() {
    let project = create_project(RemoteKind::Git).unwrap();
    let mut shards = vec![run_job(&project, "3", "--shard 3/3")];
    let report = project.checkout.read("report.xml").replace("time='1", "time='900");
    project.checkout.write("report.xml", report);
    project.record_build("slower");
    shards.extend(["1", "2"].map(|shard| run_job(&project, shard, &format!("--shard {shard}/3"))));
    assert_each_test_once(shards.concat());
    let total_seconds = sum_seconds(&shards.concat());
    assert!(
        shards.iter().all(|tests| sum_seconds(tests).abs_diff(total_seconds / 3) <= 3),
        "{shards:?}"
    );

    let mut rerun = run_job(&project, "rerun", "--shard 3/3 --attempt 2");
    rerun.sort();
    shards[0].sort();
    assert_eq!(rerun, shards[0]);
}

#[test]
fn shards_split_by_id_when_remote_refuses_writes() {
    let project = create_project(RemoteKind::Git).unwrap();
    project.refuse_pushes();
    let shards = ["1", "2"].map(|shard| run_job(&project, shard, &format!("--shard {shard}/2")));
    assert_each_test_once(shards.concat());
}

#[test]
fn shard_runs_whole_suite_and_keeps_verdict_when_remote_is_unreachable() {
    let project = create_project(RemoteKind::Git).unwrap();
    let first_shard = run_job(&project, "1", "--shard 1/2");
    project.storage.run("mv origin.git away.git").assert_success();
    let line = format!("FAIL={} {}", first_shard[0], format_job("2", "--build b --shard 2/2"));
    project.run_in_ci("2", &line).assert_exit_code(1).assert_stderr_contains("whole suite");
    assert_each_test_once(read_job_tests(&project, "2"));
}

#[test]
fn sharded_gate_runs_exactly_what_selection_omitted() {
    let project = create_project(RemoteKind::Directory).unwrap();
    let mut tests = run_job(&project, "quick", "--budget 20%");
    assert!((1..TEST_COUNT).contains(&tests.len()));
    tests.extend(run_job(&project, "gate-2", "--remaining --shard 2/2"));
    assert_eq!(project.fetch_table("builds", &["build", "partial"])[1], "b true");
    tests.extend(run_job(&project, "gate-1", "--remaining --shard 1/2"));
    assert_each_test_once(tests);
    assert_eq!(project.fetch_table("builds", &["build", "partial"])[1], "b false");
}

#[test]
fn failing_run_is_published() {
    let project = create_project(RemoteKind::Directory).unwrap();
    project.run_in_ci("job", &format!("FAIL=t7 {}", format_job("job", ""))).assert_exit_code(1);
    assert!(project.fetch_table("results", &["test", "outcome"]).contains(&"t7::case fail".into()));
}

#[test]
fn shard_defaults_from_gitlab_parallel_but_not_from_its_matrix() {
    let project = create_project(RemoteKind::Directory).unwrap();
    let run_node = |index: usize, job_name: &str| {
        let name = format!("{index}-{}", job_name.len());
        let variables = format!(
            "GITLAB_CI=true CI_PIPELINE_ID=1 CI_NODE_TOTAL=2 CI_NODE_INDEX={index} CI_JOB_NAME='{job_name}'"
        );
        project
            .run_in_ci(&name, &format!("{variables} {}", format_job(&name, "")))
            .assert_success();
        read_job_tests(&project, &name)
    };
    assert_each_test_once([run_node(2, "test 2/2"), run_node(1, "test 1/2")].concat());
    assert_each_test_once(run_node(1, "test: [3.14]"));
}

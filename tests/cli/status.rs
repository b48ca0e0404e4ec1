//! `tcst status`: provenance, links, features and drift.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::synthetic::{Build, create_build, create_suite, import_builds, write_tables};

/// Builds alternate between a harmless change and one of `linked.c`, which breaks the test at
/// `get_broken_index` of the build's index.
fn generate_builds(count: usize, get_broken_index: fn(usize) -> usize) -> Vec<Build> {
    let tests = create_suite(60);
    let generate_build = |index: usize| match index % 2 {
        0 => create_build(&["harmless.c"], &tests, |_| false),
        _ => create_build(&["linked.c"], &tests, |test| test == tests[get_broken_index(index)]),
    };
    (0..count).map(generate_build).collect()
}

fn get_status(project: &Sandbox) -> Value {
    project.run("tcst status --json").assert_success().parse_json()
}

#[test]
fn status_shows_provenance_links_and_features() {
    let project = import_builds(&generate_builds(30, |_| 7));
    assert_eq!(get_status(&project)["model"]["file"], Value::Null);
    project.run("SOURCE_DATE_EPOCH=1767225600 tcst-train --seed 3 --epochs 1").assert_success();

    let status = get_status(&project);
    let (model, suite_status) = (&status["model"], &status["suites"][0]);
    assert_eq!((&model["trained_at"], &model["seed"]), (&json!("2026-01-01T00:00:00Z"), &json!(3)));
    assert_eq!(model["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(
        (&model["settings"]["epochs"], &model["settings"]["batch_size"]),
        (&json!(1), &json!(16))
    );
    assert_eq!(model["trained_on"][0]["last"]["id"], "b29");
    assert_eq!(
        (&suite_status["builds_since_training"], &suite_status["drift"]),
        (&json!(0), &Value::Null)
    );
    assert_eq!(suite_status["links"].as_array().unwrap().len(), 1);
    let strongest_feature = suite_status["features"][0]["name"].as_str().unwrap();
    assert!(strongest_feature.contains("fail"), "{strongest_feature}");

    let text = project.run("tcst status").assert_success().stdout;
    let link = format!("linked.c -> {} (broke in 15 of 15 changes)", create_suite(60)[7]);
    for expected in
        [&link, strongest_feature, "30 builds, from b0 to b29", "2026-01-01", "epochs=1"]
    {
        assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
    }
}

/// Trains on 60 builds with a stable link, and returns the status after 30 more.
fn get_status_after_new_builds(get_broken_index: fn(usize) -> usize) -> Value {
    let builds = generate_builds(90, get_broken_index);
    let project = import_builds(&builds[..60]);
    project.run("tcst-train --no-tuning").assert_success();
    write_tables(&project, "tables", &builds);
    project.run("tcst import tables").assert_success();
    get_status(&project)
}

#[test]
fn status_reports_no_degradation_while_links_hold() {
    let status = get_status_after_new_builds(|_| 7);
    let (suite_status, drift) = (&status["suites"][0], &status["suites"][0]["drift"]);
    assert_eq!(suite_status["builds_since_training"], 30);
    assert_eq!(
        (&drift["first_failures"]["builds"], &drift["first_failures"]["wait"]),
        (&json!(15), &json!(0.0))
    );
    assert_eq!((&drift["has_degraded"], &status["warnings"]), (&json!(false), &json!([])));
}

#[test]
fn status_warns_when_failures_after_training_are_found_later() {
    let status = get_status_after_new_builds(|index| if index < 60 { 7 } else { index - 50 });
    assert_eq!(status["suites"][0]["drift"]["has_degraded"], true);
    assert!(status["warnings"].to_string().contains("run tcst-train"), "{status}");
}

#[test]
fn aborted_build_keeps_suite_and_is_named_in_status() {
    let [full, aborted] =
        [20, 2].map(|count| create_build(&["a.c"], &create_suite(count), |_| false));
    let project = import_builds(&[full, aborted]);
    assert_eq!(
        project.run("tcst-predict --changed changed").assert_success().list_lines().len(),
        20
    );
    assert!(project.run("tcst status").assert_success().stdout.contains("has only 2 of 20 tests"));
}

#[test]
fn status_fails_for_missing_explicit_model() {
    let project = import_builds(&generate_builds(2, |_| 7));
    assert!(
        project.run("tcst status --model missing").assert_exit_code(10).stdout.contains("missing")
    );
}

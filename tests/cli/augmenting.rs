//! Synthetic builds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::synthetic::{create_suite, generate_noisy_builds, import_builds};

/// Counts the planted links among the twenty most frequent pairs of a changed file and a failed test.
fn count_planted_links(changes: &str, results: &str) -> usize {
    let parse_rows = |text: &str| {
        text.lines()
            .map(|line| line.split(',').map(str::to_owned).collect())
            .collect::<Vec<Vec<_>>>()
    };
    let (changes, mut counts) = (parse_rows(changes), BTreeMap::<_, usize>::new());
    for failure in parse_rows(results).iter().filter(|row| row[2] == "fail") {
        for change in changes.iter().filter(|row| row[0] == failure[0]) {
            *counts.entry((change[1].clone(), failure[1].clone())).or_default() += 1;
        }
    }
    let mut links: Vec<_> = counts.into_iter().collect();
    links.sort_by_key(|(_, count)| Reverse(*count));
    let tests = create_suite(40);
    let is_planted = |(file, test): &(String, String)| {
        (0..20).any(|index| *file == format!("src/f{index}.c") && *test == tests[2 * index])
    };
    links.iter().take(20).filter(|(link, _)| is_planted(link)).count()
}

#[test]
fn augment_reproduces_planted_links_and_its_builds_are_never_stored() {
    let project = import_builds(&generate_noisy_builds(500, 5));
    let before = project.read_files(".tcst/history");
    project
        .run("tcst augment --out generated --format csv --builds 1000")
        .assert_success()
        .assert_stderr_contains("1000 synthetic builds");
    let planted = count_planted_links(
        &project.read("generated/changes.csv"),
        &project.read("generated/results.csv"),
    );
    assert!(planted >= 18, "only {planted} of 20");
    project
        .run("tcst import generated")
        .assert_exit_code(10)
        .assert_stderr_contains("never enter the history");
    project
        .run("tcst-train generated --method pom")
        .assert_exit_code(10)
        .assert_stderr_contains("never enter the history");
    assert!(
        project
            .run("tcst eval generated --method pom")
            .assert_success()
            .stdout
            .starts_with("These builds are SYNTHETIC")
    );
    assert_eq!(project.read_files(".tcst/history"), before);
}

#[test]
fn eval_with_augment_adds_synthetic_builds_to_training_only() {
    let project = import_builds(&generate_noisy_builds(40, 6));
    let evaluate = |options| {
        project
            .run(&format!("tcst eval --method pom --json {options}"))
            .assert_success()
            .parse_json()
    };
    let (plain, augmented) = (evaluate(""), evaluate("--augment --scheme thesis --builds 70"));
    assert!(augmented["training"].as_str().unwrap().contains("and 70 synthetic ones"));
    assert_eq!(augmented["methods"]["frequency"], plain["methods"]["frequency"]);
    assert_ne!(augmented["methods"]["pom"], plain["methods"]["pom"]);
    let synthetic = evaluate("--synthetic --scheme thesis --builds 70");
    assert_eq!((&synthetic["synthetic"], &synthetic["replayed"]), (&true.into(), &28.into()));
    project
        .run("tcst-train --augment")
        .assert_exit_code(2)
        .assert_stderr_contains("only to --method pom");
}

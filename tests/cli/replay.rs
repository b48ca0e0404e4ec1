//! `tcst eval` scores what users would really get, and cannot see the future.

use crate::support::{Sandbox, format_report};
use crate::synthetic::{Build, create_build, create_suite, generate_noisy_builds, write_tables};

/// The tests of each replayed build, in the order that `tcst eval` ranked them.
fn evaluate_rankings(builds: &[Build], method: &str) -> Vec<Vec<String>> {
    let project = Sandbox::new();
    write_tables(&project, "tables", builds);
    project.run(&format!("tcst eval tables --method {method} --rankings out.csv")).assert_success();
    let text = project.read("out.csv");
    let rows: Vec<Vec<_>> = text.lines().skip(1).map(|line| line.split(',').collect()).collect();
    rows.chunk_by(|a, b| a[0] == b[0])
        .map(|rows| rows.iter().map(|row| row[1].to_owned()).collect())
        .collect()
}

#[test]
fn eval_ranking_is_independent_of_own_outcomes_durations_and_row_order() {
    let mut builds = generate_noisy_builds(50, 1);
    builds[40]
        .results
        .extend(["new.one::t", "new.two::t"].map(|test| (test.to_owned(), "pass", 1.0)));
    let mut altered = builds.clone();
    for build in &mut altered[40..] {
        build.results.reverse();
        for (index, (_, outcome, seconds)) in build.results.iter_mut().enumerate() {
            (*outcome, *seconds) = (if index % 7 == 0 { "fail" } else { "pass" }, index as f64);
        }
    }
    for method in ["ranker", "pom"] {
        let (before, after) =
            (evaluate_rankings(&builds, method), evaluate_rankings(&altered, method));
        assert_eq!(before[..=10], after[..=10], "{method}");
        assert_eq!(
            before[11] == after[11],
            method == "pom",
            "only the ranker learns from the build before"
        );
    }
}

#[test]
fn predict_after_record_gives_same_order_as_eval() {
    let builds = generate_noisy_builds(100, 2);
    for method in ["ranker", "pom"] {
        let expected = evaluate_rankings(&builds, method);
        let project = Sandbox::new();
        for (index, build) in builds.iter().enumerate() {
            project.write("changed", build.files.join("\n"));
            if index == 60 {
                project.run(&format!("tcst-train --method {method}")).assert_success();
            }
            if index >= 60 {
                let output = project
                    .run(&format!("tcst-predict --changed changed --build b{index}"))
                    .assert_success();
                assert_eq!(output.list_lines(), expected[index - 60], "{method}, build {index}");
            }
            let cases: Vec<_> = build
                .results
                .iter()
                .rev()
                .map(|(test, outcome, seconds)| (test.as_str(), *outcome == "fail", *seconds))
                .collect();
            project.write("report.xml", format_report(&cases));
            project
                .run(&format!("tcst record report.xml --changed changed --build b{index}"))
                .assert_success();
        }
    }
}

#[test]
fn eval_learns_from_partial_builds_without_scoring_them() {
    let (tests, project) = (create_suite(4), Sandbox::new());
    let mut builds = vec![create_build(&["a.c"], &tests, |_| false); 5];
    builds[3] = Build { partial: true, ..create_build(&["a.c"], &tests, |test| test == tests[2]) };
    builds[4] = Build { partial: false, ..builds[3].clone() };
    write_tables(&project, "tables", &builds);
    let methods = &project.run("tcst eval tables --json").assert_success().parse_json()["methods"];
    for method in ["ranker", "frequency", "recent"] {
        assert_eq!(
            (&methods[method]["all"]["builds"], &methods[method]["repeats"]["wait"]),
            (&1.into(), &0.0.into()),
            "{method}"
        );
    }
    assert_eq!(methods["default"]["all"]["wait"], 0.5);
}

#[test]
fn train_with_same_seed_writes_identical_file() {
    let project = Sandbox::new();
    write_tables(&project, "tables", &generate_noisy_builds(100, 3));
    for method in ["pom", "ranker"] {
        let [first, again, other] = [1, 1, 2].map(|seed| {
            project
                .run(&format!("SOURCE_DATE_EPOCH=0 tcst-train tables --method {method} --seed {seed} --model model"))
                .assert_success();
            std::fs::read(project.path("model")).unwrap()
        });
        assert!(first == again && first != other, "{method}");
    }
}

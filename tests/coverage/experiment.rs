//! The seeded-fault experiment, from end to end on a small project.

use crate::support::{CommandOutput, Sandbox, get_repository_path, has_tool};

const MEASURE: &str = "measure s --project shop --sources ?.py --report-options=--junitxml={report} -- python3 -m pytest";

fn create_sandbox() -> Option<Sandbox> {
    has_tool("python3 -c 'import pandas, pygments, pytest'").then(Sandbox::new)
}

fn run_step(work: &Sandbox, words: &str) -> CommandOutput {
    let script = get_repository_path("scripts/coverage_experiment.py");
    work.run(&format!("PYTHONDONTWRITEBYTECODE=1 python3 '{}' {words}", script.display()))
        .assert_success()
}

#[test]
fn measure_treats_an_edit_as_harmless_if_its_only_failure_does_not_repeat() {
    let Some(work) = create_sandbox() else { return };
    work.write("shop/a.py", "def f():\n    return 'x'\n");
    work.write(
        "shop/test_a.py",
        "import a, os\ndef test():\n    if a.f() != 'x' and not os.path.exists('once'):\n        os.mkdir('once')\n        assert False\n",
    );
    run_step(&work, MEASURE);
    let edits = work.read("s/edits.jsonl");
    assert!(work.path("s/project/once").exists());
    assert!(edits.lines().all(|edit| edit.ends_with(r#""failing": []}"#)), "{edits}");
}

#[test]
fn experiment_steps_produce_weights_scores_and_a_history() {
    let Some(work) = create_sandbox() else { return };
    for name in ["a", "b"] {
        work.write(&format!("shop/{name}.py"), "def f():\n    unused = 'x'\n\n    return 1\n");
        work.write(
            &format!("shop/test_{name}.py"),
            format!("import {name}\ndef test(): assert {name}.f() == 1\n"),
        );
    }
    let step = |words: &str| run_step(&work, words);
    step(MEASURE);
    step("collect s");
    step("fit s --out weights.json");
    assert!(work.read("weights.json").contains("\"few.passed\""));
    step("score s --faults 2 --others 1 --touch code --budgets 100 --methods default");
    let figures = step("report s").stdout;
    assert!(figures.contains("Faults found") && figures.trim_end().ends_with("100.0"), "{figures}");
    let confidence_table = step("confidence s").stdout;
    let row = confidence_table.lines().find(|line| line.starts_with("coverage mutation")).unwrap();
    assert_eq!(
        row.split_whitespace().skip(2).take(3).collect::<Vec<_>>(),
        ["90", "2", "2"],
        "{confidence_table}"
    );
    step("history s tables");
    work.run("tcst import tables").assert_success();
    assert_eq!(
        work.read_table("results", &["outcome"])
            .iter()
            .filter(|outcome| *outcome == "fail")
            .count(),
        2
    );
}

//! `tcst eval` with several models, seeds and settings.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::synthetic::{generate_noisy_builds, write_tables};

fn create_project(build_count: usize) -> Sandbox {
    let project = Sandbox::new();
    write_tables(&project, "tables", &generate_noisy_builds(build_count, 8));
    project
}

fn evaluate(project: &Sandbox, options: &str) -> Value {
    project.run(&format!("tcst eval tables --json {options}")).assert_success().parse_json()
}

fn get_number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// Evaluates the model `base` with each of `variations`, and requires a different wait from each.
fn assert_each_option_changes_wait(base: &str, variations: &[&str]) {
    let compared: Vec<_> =
        variations.iter().map(|options| format!("--compare '{base} {options}'")).collect();
    let options = format!("--method {base} {}", compared.join(" "));
    let methods = &evaluate(&create_project(100), &options)["methods"];
    let get_apfdc = |name: &str| get_number(&methods[name]["all"]["apfdc"]).to_bits();
    let mut distinct = BTreeSet::from([get_apfdc(base.split(' ').next().unwrap())]);
    for options in variations {
        assert!(
            distinct.insert(get_apfdc(&format!("{base} {options}"))),
            "{options} has no effect"
        );
    }
}

#[test]
fn eval_applies_each_pom_setting() {
    assert_each_option_changes_wait(
        "pom --early-stopping 3",
        &[
            "--layers 8",
            "--activation tanh",
            "--epochs 1",
            "--learning-rate 0.1",
            "--batch-size 4",
            "--validation 50%",
        ],
    );
}

#[test]
fn eval_applies_each_ranker_setting() {
    assert_each_option_changes_wait(
        "ranker --layers 6 --epochs 1 --batch-size 2",
        &[
            "--layers 4",
            "--activation relu",
            "--learning-rate 0.05",
            "--weight-decay 50",
            "--dropout 0.6",
        ],
    );
}

#[test]
fn eval_applies_each_gan_setting() {
    assert_each_option_changes_wait(
        "pom --epochs 3 --learning-rate 0.1 --augment --gan-epochs 30 --gan-layers 6 --gan-learning-rate 0.05",
        &[
            "--scheme thesis",
            "--builds 9",
            "--gan-activation tanh",
            "--critic-layers 5",
            "--critic-activation mish",
            "--critic-learning-rate 0.3",
            "--gan-batch-size 16",
            "--gan-noise 2",
            "--gan-beta1 0.9",
            "--gan-beta2 0.3",
            "--gan-penalty 0",
        ],
    );
}

#[test]
fn commands_reject_options_without_effect() {
    let project = create_project(20);
    for (command, option) in [
        ("eval --scheme thesis --report out", "--scheme"),
        ("eval --method pom --dropout 0.5", "--dropout"),
        ("eval --no-tuning --epochs 3", "--epochs"),
        ("eval --prior p --layers 4", "--layers"),
        ("eval --model m --method pom", "--method"),
        ("eval --in-sample", "--in-sample"),
        ("eval --compare 'ranker --augment'", "--augment"),
        ("train --early-stopping 3", "--early-stopping"),
        ("train --method pom --builds 5", "--builds"),
        ("augment --out out --gan-activation relu", "--gan-activation"),
        ("pretrain --out out --model m", "--model"),
    ] {
        project
            .run(&format!("tcst {command} tables"))
            .assert_exit_code(2)
            .assert_stderr_contains(&format!("{option} has no effect"));
    }
    project
        .run("tcst eval tables --epochs 2")
        .assert_exit_code(10)
        .assert_stderr_contains("settings cannot be applied");
    project
        .run("tcst eval tables --compare 'pom --epoch 3'")
        .assert_exit_code(2)
        .assert_stderr_contains("--epoch");
    project
        .run("tcst eval tables --method pom --learning-rate 1e30")
        .assert_exit_code(10)
        .assert_stderr_contains("diverged");
}

#[test]
fn eval_with_seeds_matches_single_runs_and_exports_each_build() {
    let project = create_project(60);
    let options = "--method pom --epochs 4 --split 50%";
    let combined =
        evaluate(&project, &format!("{options} --seed 7 --seeds 3 --metrics metrics.csv"));
    let waits = [7, 8, 9].map(|seed| {
        get_number(&evaluate(&project, &format!("{options} --seed {seed}"))["methods"]["pom"]["all"]["wait"])
    });
    let pom = &combined["methods"]["pom"]["all"];
    assert_eq!((&combined["replayed"], &pom["wait_by_seed"]), (&json!(30), &json!(waits)));

    let mut reader = csv::Reader::from_path(project.path("metrics.csv")).unwrap();
    let rows =
        reader.deserialize::<std::collections::HashMap<String, String>>().map(Result::unwrap);
    let exported: Vec<f64> =
        rows.filter(|row| row["method"] == "pom").map(|row| row["wait"].parse().unwrap()).collect();
    assert_eq!(exported.len() as f64, 3.0 * get_number(&pom["builds"]));
    assert!(
        (exported.iter().sum::<f64>() / exported.len() as f64 - get_number(&pom["wait"])).abs()
            < 1e-9
    );
}

#[test]
fn eval_with_absolute_budget_selects_no_more_than_that_time() {
    let figures = evaluate(&create_project(40), "--no-tuning --budgets 12s,1h");
    let [short, long] = [0, 1].map(|index| &figures["selections"][index]);
    assert_eq!(short["budget_seconds"], 12.0);
    assert!((9.0..13.5).contains(&get_number(&short["knapsack"]["seconds"])), "{short}");
    assert_eq!(long["knapsack"]["tests"], 40.0);
    assert_eq!(figures["methods"]["random"]["all"]["caught_by_budget"][1], 1.0);
}

#[test]
fn eval_scores_saved_model_only_on_builds_after_its_training() {
    let project = create_project(50);
    let settings = "--method pom --activation relu --layers 7,9 --epochs 5";
    write_tables(&project, "older", &generate_noisy_builds(40, 8));
    project.run(&format!("tcst-train older {settings} --model saved.safetensors")).assert_success();

    let saved = evaluate(&project, "--model saved.safetensors");
    let trained =
        evaluate(&project, &format!("{settings} --split 80% --compare saved.safetensors"));
    assert_eq!(saved["replayed"], 10);
    assert_eq!(saved["methods"]["pom"], trained["methods"]["pom"]);
    assert_eq!(saved["methods"]["pom"], trained["methods"]["saved"]);

    project
        .run("tcst eval older --model saved.safetensors")
        .assert_exit_code(10)
        .assert_stderr_contains("trained on every build");
    let in_sample =
        project.run("tcst eval older --model saved.safetensors --in-sample").assert_success();
    assert!(in_sample.stdout.starts_with("IN-SAMPLE"));
    project
        .run("tcst eval tables --model saved.safetensors --seeds 2")
        .assert_exit_code(2)
        .assert_stderr_contains("no effect");
    project
        .run("tcst eval tables --model missing.safetensors")
        .assert_exit_code(10)
        .assert_stderr_contains("missing.safetensors");
}

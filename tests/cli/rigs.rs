//! `tcst-predict` for rigs and schedulers: risk, groups, devices and output files.

use crate::support::{Sandbox, format_report};

/// A project with one build of `can::t0` to `can::t5` and `ui::t0` to `ui::t5`, one second each.
fn create_project(settings: &str) -> Sandbox {
    let project = Sandbox::new();
    let ids = ["can", "ui"].map(|class| (0..6).map(move |index| format!("{class}::t{index}")));
    let ids: Vec<_> = ids.into_iter().flatten().collect();
    project
        .write("r.xml", format_report(&Vec::from_iter(ids.iter().map(|id| (&**id, false, 1.0)))));
    project.write("changed", "src/main.c\n");
    project.run("tcst record r.xml --changed changed").assert_success();
    project.write("tcst.toml", settings);
    project
}

fn predict_ids(project: &Sandbox, arguments: &str) -> Vec<String> {
    let output =
        project.run(&format!("tcst-predict --changed changed {arguments}")).assert_success().stdout;
    let mut ids: Vec<_> = output.lines().map(str::to_owned).collect();
    ids.sort();
    ids
}

#[test]
fn predict_names_likely_failure_that_exceeds_budget() {
    let project = Sandbox::new();
    project.write("changed", "can.c\n");
    for index in 0..12 {
        let cases = [("rig::endurance", index % 2 == 1, 100.0), ("rig::quick", false, 1.0)];
        project.write("r.xml", format_report(&cases));
        project
            .run(&format!("tcst record r.xml --changed changed --build b{index}"))
            .assert_success();
    }
    let command = "tcst-predict --changed changed --budget 10s --branch other --format json";
    let plan = project
        .run(command)
        .assert_success()
        .assert_stderr_contains("omits 1 likely failure: rig::endurance")
        .parse_json();
    let omitted = &plan["omitted_likely_failures"][0];
    assert_eq!(omitted["id"], "rig::endurance");
    let [selected, omitted] =
        [&plan["tests"][0], omitted].map(|test| test["probability"].as_f64().unwrap());
    assert!(
        (plan["covered_risk"].as_f64().unwrap() - selected / (selected + omitted)).abs() < 1e-9
    );
}

#[test]
fn predict_pays_group_setup_once_within_budget() {
    let project = create_project("[[group]]\ntests = ['can']\nsetup = '10s'\n");
    assert!(predict_ids(&project, "--budget 10s").iter().all(|id| id.starts_with("ui::")));
    assert_eq!(predict_ids(&project, "--budget 21s").len(), 11);
    let plan = project
        .run("tcst-predict --changed changed --budget 22s --format json")
        .assert_success()
        .parse_json();
    assert_eq!((plan["seconds"].as_f64(), &plan["rest"]), (Some(22.0), &serde_json::json!([])));
}

#[test]
fn predict_gives_pinned_tests_only_to_their_device() {
    let project = create_project(
        "devices = ['bench', 'can-rig']\n[[group]]\ntests = ['can']\ndevice = 'can-rig'\nsetup = '2s'\n",
    );
    let count_pinned = |ids: &[String]| ids.iter().filter(|id| id.starts_with("can::")).count();
    let [bench, rig] =
        ["bench", "can-rig"].map(|name| predict_ids(&project, &format!("--device {name}")));
    assert_eq!((count_pinned(&bench), count_pinned(&rig), bench.len() + rig.len()), (0, 6, 12));

    predict_ids(&project, "--budget 6s --shards 2 --save-plan plan.json");
    let [bench, rig] = ["--device bench", "--shard 2/2"].map(|shard| {
        let command =
            format!("tcst-predict --changed changed --plan plan.json {shard} --format json");
        project.run(&command).assert_success().parse_json()
    });
    assert_eq!([&bench["seconds"], &rig["seconds"]], [6.0, 6.0]);
    assert!(
        !bench["tests"].to_string().contains("can::") && rig["tests"].to_string().contains("can::")
    );

    project
        .run("tcst-predict --changed changed --device bnech")
        .assert_exit_code(2)
        .assert_stderr_contains("\"can-rig\"");
    project
        .run("tcst-predict --changed changed --shard 1/1")
        .assert_exit_code(2)
        .assert_stderr_contains("pins tests to shard 2");
}

#[test]
fn settings_reject_inconsistent_groups() {
    let project = create_project("");
    for (keys, expected) in [
        ("", "has no effect"),
        ("device = 'rig'", "not in `devices`"),
        ("shard = 0", "nonzero"),
        ("setup = '10%'", "write a duration"),
    ] {
        project.write("tcst.toml", format!("[[group]]\ntests = ['can']\n{keys}\n"));
        project
            .run("tcst-predict --changed changed")
            .assert_exit_code(10)
            .assert_stderr_contains("tcst.toml")
            .assert_stderr_contains(expected);
    }
}

#[test]
fn run_everything_rule_honors_exclusions() {
    let project = create_project("run-everything = ['.github/*', '!.github/CODEOWNERS']\n");
    for (path, expected_count) in [(".github/CODEOWNERS", 2), (".github/workflows/ci.yml", 12)] {
        project.write("changed", path);
        assert_eq!(predict_ids(&project, "--budget 2s").len(), expected_count, "{path}");
    }
}

#[test]
fn predict_reports_unknown_ids_and_paths_with_known_example() {
    let project = create_project("");
    project.write("tests", "rig.can::t3\n");
    project.write("changed", "firmware/src/main.c\n");
    project
        .run("tcst-predict --changed changed --tests tests")
        .assert_success()
        .assert_stderr_contains("as new: rig.can::t3; the history has ids such as can::t3")
        .assert_stderr_contains(
            "firmware/src/main.c; known paths start at the root, such as src/main.c",
        );
}

#[test]
fn predict_fails_when_explicit_model_is_missing() {
    create_project("")
        .run("tcst-predict --changed changed --model absent")
        .assert_exit_code(10)
        .assert_stderr_contains("absent");
}

#[test]
fn messages_escape_control_characters() {
    let project = create_project("");
    project.write("changed", "a\x1b[2Jb.c\n");
    let messages = project.run("tcst-predict --changed changed").assert_success().stderr;
    assert!(messages.contains(r"a\u{1b}[2Jb.c") && !messages.contains('\x1b'), "{messages}");
}

#[cfg(unix)]
#[test]
fn rest_file_is_replaced_atomically_and_symbolic_link_is_kept() {
    let project = create_project("");
    project.write("rest", "old\n");
    std::fs::hard_link(project.path("rest"), project.path("opened")).unwrap();
    predict_ids(&project, "--budget 2s --rest rest");
    assert_eq!(
        (project.read("rest").lines().count(), project.read("opened")),
        (10, "old\n".into())
    );
    std::os::unix::fs::symlink("rest", project.path("link")).unwrap();
    predict_ids(&project, "--budget 3s --rest link");
    assert_eq!(project.read("rest").lines().count(), 9);
}

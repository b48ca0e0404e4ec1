//! Record, train, predict.

use crate::support::{Sandbox, format_report};

/// `one.py` breaks `checks::alpha` and `two.py` breaks `checks::omega`; no name gives that away.
fn create_history_with_two_links() -> Sandbox {
    let project = Sandbox::with_repository();
    project.write(".gitignore", "report.xml\n");
    project.commit();
    let files =
        ["one.py", "notes.py", "two.py", "notes.py", "two.py", "notes.py", "one.py", "notes.py"];
    for (build, file) in files.iter().cycle().take(48).enumerate() {
        project.write(file, format!("{build}\n"));
        project.commit();
        let names =
            ["alpha", "beta", "gamma", "delta", "omega"].map(|name| format!("checks::{name}"));
        let fails = |id: &str| {
            matches!((*file, id), ("one.py", "checks::alpha") | ("two.py", "checks::omega"))
        };
        project.write(
            "report.xml",
            format_report(&names.each_ref().map(|id| (id.as_str(), fails(id), 10.0))),
        );
        project.run("tcst record report.xml").assert_success();
    }
    project
}

#[test]
fn each_file_brings_its_own_test_first() {
    let project = create_history_with_two_links();
    for method in ["pom", "ranker"] {
        project.run(&format!("tcst-train --method {method}")).assert_success();
        for (file, test) in [("one.py", "checks::alpha"), ("two.py", "checks::omega")] {
            project.write(file, "edited\n");
            assert_eq!(
                project.run("tcst-predict --budget 10s").assert_success().list_lines(),
                [test],
                "{method}"
            );
            let ran = project.run("tcst predict --budget 25s").assert_success();
            assert_eq!((ran.list_lines()[0], ran.list_lines().len()), (test, 2), "{method}");
            project.run_git("checkout -q .");
        }
    }
}

//! Small projects whose tests append their names to the file `$RAN`.

use crate::support::{CommandOutput, Sandbox, format_report, has_tool};

/// A repository that ignores what runners write.
pub fn create_repository() -> Sandbox {
    let project = Sandbox::with_repository();
    project.write(".gitignore", "*.log\n*.xml\n*.json\n!package.json\n*.md\n__pycache__\nnode_modules\ntarget\nCargo.lock\nbuild\n.coverage\n");
    project.commit();
    project
}

/// Runs `line`, and returns also the tests that ran, in order.
pub fn run_logged(project: &Sandbox, line: &str) -> (CommandOutput, Vec<String>) {
    project.write("ran.log", "");
    let mut command = project.build_command(line);
    command.env("RAN", project.path("ran.log")).env_remove("CARGO_TARGET_DIR");
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("NEXTEST")) {
        command.env_remove(name);
    }
    (
        CommandOutput::capture(&mut command),
        project.read("ran.log").lines().map(str::to_owned).collect(),
    )
}

/// A pytest project whose `test_all.py` is `body`, which may call `note(name)`.
pub fn create_pytest_project(body: &str) -> Option<Sandbox> {
    let project = has_tool("pytest").then(create_repository)?;
    let note = "def note(name):\n    with open(os.environ['RAN'], 'a') as log:\n        log.write(f'{name}\\n')";
    project.write("test_all.py", format!("import os, subprocess, time, pytest\n{note}\n{body}"));
    project.commit();
    Some(project)
}

/// Commits the project, records a passing build with these ids and seconds, and commits a change.
pub fn record_durations(project: &Sandbox, durations: &[(&str, f64)]) {
    let cases: Vec<_> = durations.iter().map(|&(id, seconds)| (id, false, seconds)).collect();
    project.write("history.xml", format_report(&cases));
    project.commit();
    project.run("tcst record history.xml --build history").assert_success();
    project.write("notes.txt", "a change");
    project.commit();
}

/// The id and outcome of each result of `build`, sorted.
pub fn read_outcomes(project: &Sandbox, build: &str) -> Vec<String> {
    let rows = project.read_table("results", &["build", "test", "outcome"]);
    let prefix = format!("{build} ");
    let mut outcomes: Vec<_> =
        rows.iter().filter_map(|row| row.strip_prefix(&prefix)).map(str::to_owned).collect();
    outcomes.sort();
    outcomes
}

/// Whether `build` is recorded as partial.
pub fn is_partial(project: &Sandbox, build: &str) -> bool {
    let rows = project.read_table("builds", &["build", "partial"]);
    let flag = rows.iter().find_map(|row| row.strip_prefix(&format!("{build} ")));
    flag.unwrap_or_else(|| panic!("no build {build} in {rows:?}")) == "true"
}

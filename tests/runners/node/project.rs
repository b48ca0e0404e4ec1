//! Small JavaScript projects that use the installed runners.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::Instant;

use crate::projects::{create_repository, record_durations};
use crate::support::{Sandbox, has_tool};

/// A budget that never expires, but that the tests of [`record_slow_tests`] do not fit.
pub const AMPLE_BUDGET: &str = "--budget 2h";
pub const VITEST_CONFIG: (&str, &str) =
    ("vitest.config.mjs", "export default { cacheDir: '.git/vite', test: { globals: true } };");

/// Links the `node_modules` that contains `program`, if any, into `project`.
pub fn link_packages(project: &Sandbox, program: &str) {
    let found = project.run(&format!("sh -c 'command -v {program}'")).assert_success().stdout;
    let script = fs::canonicalize(found.trim()).unwrap();
    let packages = script.ancestors().find(|path| path.ends_with("node_modules"));
    if let Some(packages) = packages.filter(|_| !project.path("node_modules").exists()) {
        symlink(packages, project.path("node_modules")).unwrap();
    }
}

/// A repository with `files` committed, if `program` is installed.
pub fn create_project(program: &str, files: &[(&str, &str)]) -> Option<Sandbox> {
    let project = has_tool(program).then(create_repository)?;
    link_packages(&project, program);
    project.write("package.json", r#"{"jest": {"transform": {}}}"#);
    for (path, text) in files {
        project.write(path, text);
    }
    project.commit();
    Some(project)
}

/// Records a passing build of `quick_ids` and `slow_ids`, and commits an unrelated change.
pub fn record_slow_tests(project: &Sandbox, quick_ids: &[&str], slow_ids: &[&str]) {
    let quick_durations = quick_ids.iter().map(|&id| (id, 0.01));
    let durations: Vec<_> = quick_durations.chain(slow_ids.iter().map(|&id| (id, 1e6))).collect();
    record_durations(project, &durations);
}

/// The options of a run whose deadline leaves the runner time to start, by the duration of
/// `quick_command` on this machine.
pub fn measure_deadline(project: &Sandbox, quick_command: &str) -> String {
    let started_at = Instant::now();
    project.run(quick_command).assert_success();
    format!("--budget {}s --keep-order", 15 + 6 * started_at.elapsed().as_secs())
}

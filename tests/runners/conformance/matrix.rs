//! Crossing each fault with each mode.

use std::{env, thread};

use super::fault::Fault;
use super::modes::{Baseline, Check, Mode};
use super::project::Project;
use super::scenario::Scenario;
use crate::support::{Sandbox, has_tool};

const MIN_DEADLINE_SECONDS: u64 = 15;
/// How many times longer than the baseline run a later one may take to start.
const DEADLINE_MARGIN: u64 = 4;
/// Without a filter, a runner gets one scenario in this many, and its neighbours get the others.
const SAMPLE_STRIDE: usize = 4;

/// A repository whose last commit has a change, and the baseline from before that.
fn create_subject(project: &Project, has_build_error: bool) -> (Sandbox, Baseline) {
    let repository = project.create_repository();
    let scenario = Scenario::new(&repository, Fault::None);
    // The first command fills the build caches.
    scenario.run(project.command).assert_exit_code(0);
    let run = scenario.run(&format!("tcst run -- {}", project.command)).assert_exit_code(0);
    let baseline = Baseline {
        commit: repository.run_git("rev-parse HEAD"),
        test_ids: scenario.read_table("results", &["test"]),
        deadline_seconds: MIN_DEADLINE_SECONDS.max(DEADLINE_MARGIN * (run.duration.as_secs() + 1)),
    };
    if has_build_error {
        let (path, text) = (project.format_group)("beta", &["first", "second"]);
        repository.write(&path, text + "\n}{ (\n");
    }
    repository.write("notes.txt", "a change");
    repository.commit();
    (repository, baseline)
}

/// The modes that `CONFORMANCE_FILTER` selects for `fault`, or else this runner's sample of them.
fn list_modes(fault: Fault, runner_index: usize) -> Vec<(String, Mode)> {
    let modes = Mode::ALL.into_iter().map(|mode| (format!("{fault:?}/{mode:?}"), mode));
    match env::var("CONFORMANCE_FILTER") {
        Ok(filter) => modes.filter(|(name, _)| name.contains(&filter)).collect(),
        Err(_) => {
            let offset = (runner_index + fault as usize) % SAMPLE_STRIDE;
            modes.skip(offset).step_by(SAMPLE_STRIDE).collect()
        }
    }
}

/// The names of the scenarios with `fault` that fail. Each prints its own assertion.
fn check_fault(
    project: &Project,
    repository: &Sandbox,
    baseline: &Baseline,
    fault: Fault,
    runner_index: usize,
) -> Vec<String> {
    let plain = &Scenario::new(repository, fault).run(project.command);
    assert_eq!(
        plain.has_passed(),
        fault.is_harmless(),
        "{fault:?} in the plain command{}",
        plain.transcript
    );
    thread::scope(|scope| {
        let spawn = |(name, mode): (String, Mode)| {
            let check =
                Check { project, baseline, plain, scenario: Scenario::new(repository, fault) };
            let thread = thread::Builder::new()
                .name(name.clone())
                .spawn_scoped(scope, move || check.run_mode(mode));
            (name, thread.unwrap())
        };
        let threads: Vec<_> = list_modes(fault, runner_index).into_iter().map(spawn).collect();
        threads.into_iter().filter_map(|(name, thread)| thread.join().err().map(|_| name)).collect()
    })
}

pub fn check_matrix(project: &Project, runner_index: usize) {
    if !has_tool(project.tool) {
        return;
    }
    let is_selected = |fault: &Fault| {
        !project.impossible_faults.contains(fault) && !list_modes(*fault, runner_index).is_empty()
    };
    let faults: Vec<_> = Fault::ALL.into_iter().filter(is_selected).collect();
    let intact = create_subject(project, false);
    let broken = faults.contains(&Fault::Build).then(|| create_subject(project, true));
    let failures: Vec<_> = thread::scope(|scope| {
        let spawn = |fault| {
            let (repository, baseline) =
                broken.as_ref().filter(|_| fault == Fault::Build).unwrap_or(&intact);
            scope.spawn(move || check_fault(project, repository, baseline, fault, runner_index))
        };
        let threads: Vec<_> = faults.into_iter().map(spawn).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "these scenarios failed: {failures:#?}");
}

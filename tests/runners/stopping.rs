//! Runs that do not end by themselves leave no process and no false result.

use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::projects::{create_pytest_project, run_logged};
use crate::support::Sandbox;

/// With `MODE` set, `test_b` starts a process in a session of its own, and then hangs or crashes.
const SUITE: &str = "
def test_a(): assert os.environ.get('MODE') != 'fail-then-hang'
def test_b():
    if mode := os.environ.get('MODE'):
        import signal
        note(f\"{os.getpid()} {subprocess.Popen(['sleep', '600'], start_new_session=True).pid}\")
        if mode == 'crash': os.kill(os.getpid(), signal.SIGKILL)
        if mode == 'quit': os._exit(0)
        if mode != 'interruptible': signal.signal(signal.SIGINT, signal.SIG_IGN)
        time.sleep(600)
def test_c(): pass
";
const RUN: &str = "tcst run --build stopped --keep-order";

fn create_timed_project() -> Option<Sandbox> {
    let project = create_pytest_project(SUITE)?;
    run_logged(&project, "tcst run -- pytest").0.assert_success();
    project.commit();
    Some(project)
}

#[track_caller]
fn assert_no_process_and_results(project: &Sandbox, results: &[&str]) {
    let pids = project.read("ran.log");
    assert_eq!(pids.split_whitespace().count(), 2);
    // Elsewhere, an orphan in a session of its own cannot be traced.
    for pid in pids.split_whitespace().take(if cfg!(target_os = "linux") { 2 } else { 1 }) {
        assert!(
            kill(Pid::from_raw(pid.parse().unwrap()), None).is_err(),
            "process {pid} is still running"
        );
    }
    let rows = project.read_table("results", &["build", "test", "outcome"]);
    let own: Vec<_> =
        rows.iter().filter_map(|row| row.strip_prefix("stopped test_all::test_")).collect();
    assert_eq!(own, results);
    assert!(
        project.read_table("builds", &["build", "partial"]).contains(&"stopped true".to_owned())
    );
}

#[test]
fn a_hang_fails_and_an_earlier_failure_is_kept() {
    let Some(project) = create_timed_project() else { return };
    let line = format!("MODE=fail-then-hang {RUN} --budget 15s -- pytest --junitxml=own.xml");
    run_logged(&project, &line).0.assert_exit_code(1).assert_stderr_contains("it hung");
    assert_no_process_and_results(&project, &["a fail", "b fail"]);
    assert_eq!(project.read("own.xml").matches("<failure").count(), 2);
}

#[test]
fn signals_stop_the_runner() {
    for (signal, mode, code) in
        [(Signal::SIGINT, "interruptible", 130), (Signal::SIGTERM, "uninterruptible", 143)]
    {
        let Some(project) = create_timed_project() else { return };
        let mut command = project.build_command(&format!("MODE={mode} {RUN} -- pytest"));
        let mut tcst = command
            .env("RAN", project.path("ran.log"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while project.read("ran.log").is_empty() {
            assert!(tcst.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(20));
        }
        kill(Pid::from_raw(tcst.id() as i32), signal).unwrap();
        assert_eq!(tcst.wait().unwrap().code(), Some(code));
        assert_no_process_and_results(&project, &["a pass"]);
    }
}

#[test]
fn a_crash_never_passes_and_a_retry_starts_with_it() {
    for (mode, code, results) in
        [("crash", 137, &["a pass", "b fail"][..]), ("quit", 10, &["a pass"])]
    {
        let Some(project) = create_timed_project() else { return };
        run_logged(&project, &format!("MODE={mode} {RUN} -- pytest"))
            .0
            .assert_exit_code(code)
            .assert_stderr_contains("exited during test_all::test_b");
        assert_no_process_and_results(&project, results);
        assert_eq!(project.run("tcst run --junit all.xml -- pytest").assert_success().exit_code, 0);
        assert!(project.read("all.xml").split("<testcase").nth(1).unwrap().contains("test_b"));
    }
}

//! Running commands against a project with one fault, one history and one log.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};
use std::{mem, thread};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::fault::Fault;
use crate::support::{Sandbox, get_repository_path};

/// Far more than any command needs on a loaded machine.
const COMMAND_TIMEOUT: Duration = Duration::from_mins(10);

static BUSY_COMMAND_COUNT: Mutex<usize> = Mutex::new(0);
static PERMIT_RELEASED: Condvar = Condvar::new();

/// The right to use a processor. A command that only waits releases it, so waits overlap.
struct CpuPermit;

impl CpuPermit {
    fn acquire() -> Self {
        let limit = thread::available_parallelism().map_or(1, usize::from);
        let busy_count = BUSY_COMMAND_COUNT.lock().unwrap();
        *PERMIT_RELEASED.wait_while(busy_count, |count| *count >= limit).unwrap() += 1;
        Self
    }
}

impl Drop for CpuPermit {
    fn drop(&mut self) {
        *BUSY_COMMAND_COUNT.lock().unwrap() -= 1;
        PERMIT_RELEASED.notify_one();
    }
}

/// How a command ended.
pub struct Execution {
    /// As a shell reports it.
    pub exit_code: i32,
    pub duration: Duration,
    /// The lines that `hook.sh` logged.
    events: Vec<String>,
    /// The command, its output and the events, for a failed assertion.
    pub transcript: String,
}

impl Execution {
    pub fn has_passed(&self) -> bool {
        self.exit_code == 0
    }

    /// The index of the first event of `kind`.
    pub fn find_event(&self, kind: &str) -> Option<usize> {
        self.events.iter().position(|event| event.split(' ').next() == Some(kind))
    }

    /// The tests that have an event of `kind`, in order.
    pub fn list_tests(&self, kind: &str) -> Vec<&str> {
        let points =
            self.events.iter().filter_map(|event| event.strip_prefix(kind)?.strip_prefix(' '));
        points.filter(|point| !point.contains('.')).collect()
    }

    pub fn get_started_tests(&self) -> BTreeSet<&str> {
        self.list_tests("start").into_iter().collect()
    }

    #[track_caller]
    pub fn assert_exit_code(self, expected: i32) -> Self {
        assert_eq!(self.exit_code, expected, "{}", self.transcript);
        self
    }
}

/// Scenarios share a repository, and keep all of their own state outside it.
pub struct Scenario<'a> {
    repository: &'a Sandbox,
    pub state: Sandbox,
    pub fault: Fault,
}

impl<'a> Scenario<'a> {
    pub fn new(repository: &'a Sandbox, fault: Fault) -> Self {
        Self { repository, state: Sandbox::new(), fault }
    }

    /// A file outside the repository, quoted as an argument.
    pub fn format_path(&self, name: &str) -> String {
        format!("'{}'", self.state.path(name).display())
    }

    fn build_command(&self, line: &str) -> Command {
        let output = File::create(self.state.path("output")).unwrap();
        let mut command = self.repository.build_command(line);
        command
            .stdin(Stdio::null())
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .process_group(0);
        command.env("HOOK", get_repository_path("tests/runners/conformance/hook.sh"));
        command
            .env("HOOK_LOG", self.state.path("events"))
            .env("HOOK_FAULT", format!("{:?}", self.fault));
        command
            .env("TCST_DIR", self.state.path(".tcst"))
            .env("RUST_BACKTRACE", "0")
            .env_remove("CARGO_TARGET_DIR");
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("NEXTEST")) {
            command.env_remove(name);
        }
        command
    }

    /// Runs `line`. If a test hangs, the command is terminated as a CI job's timeout would.
    pub fn run(&self, line: &str) -> Execution {
        self.run_until_exit(line, true)
    }

    /// Runs `line`, which ends by itself even if a test hangs.
    pub fn run_with_deadline(&self, line: &str) -> Execution {
        self.run_until_exit(line, false)
    }

    fn run_until_exit(&self, line: &str, mut terminates_hang: bool) -> Execution {
        let mut permit = Some(CpuPermit::acquire());
        self.state.write("events", "");
        let (started_at, mut child) = (Instant::now(), self.build_command(line).spawn().unwrap());
        let status = loop {
            if let Some(status) = child.try_wait().unwrap() {
                break status;
            }
            let events = self.state.read("events");
            let has_hung = events.contains("hung ");
            permit.take_if(|_| has_hung || events.contains("blocked "));
            let has_timed_out = started_at.elapsed() > COMMAND_TIMEOUT;
            if has_timed_out || (has_hung && mem::take(&mut terminates_hang)) {
                killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
            }
            assert!(!has_timed_out, "`{line}` did not end:\n{}", self.state.read("output"));
            thread::sleep(Duration::from_millis(if permit.is_some() { 10 } else { 100 }));
        };
        let exit_code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        let events: Vec<_> = self.state.read("events").lines().map(str::to_owned).collect();
        let transcript = format!(
            "\n$ {line}\n{}exit code {exit_code}, events {events:?}\n",
            self.state.read("output")
        );
        Execution { exit_code, duration: started_at.elapsed(), events, transcript }
    }

    /// The given columns of one of the store's tables, joined by spaces, a row a line.
    pub fn read_table(&self, name: &str, columns: &[&str]) -> Vec<String> {
        self.state.read_table(name, columns)
    }
}

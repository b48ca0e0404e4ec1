//! Finding a command's processes on Unix, including those that left its process group, as
//! nextest's tests do.

use std::process::Command;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::{Pid, getpid};

struct ProcessEntry {
    pid: Pid,
    parent: Pid,
    group: Pid,
    is_zombie: bool,
}

impl ProcessEntry {
    /// Parses a process id and the fields `STATE PARENT GROUP`.
    fn parse(pid: &str, fields: &str) -> Option<Self> {
        let parse_pid = |field: &str| field.parse().ok().map(Pid::from_raw);
        let mut fields = fields.split_whitespace();
        Some(Self {
            pid: parse_pid(pid)?,
            is_zombie: fields.next()?.starts_with('Z'),
            parent: parse_pid(fields.next()?)?,
            group: parse_pid(fields.next()?)?,
        })
    }
}

#[cfg(target_os = "linux")]
fn list_processes() -> Vec<ProcessEntry> {
    let read_entry = |entry: std::fs::DirEntry| {
        let pid =
            entry.file_name().into_string().ok().filter(|name| name.parse::<u32>().is_ok())?;
        let stat = String::from_utf8_lossy_owned(std::fs::read(entry.path().join("stat")).ok()?);
        ProcessEntry::parse(&pid, stat.rsplit_once(')')?.1)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read_entry).collect()
}

#[cfg(not(target_os = "linux"))]
fn list_processes() -> Vec<ProcessEntry> {
    let mut ps = Command::new("ps");
    ps.args(["-A", "-o", "pid=", "-o", "state=", "-o", "ppid=", "-o", "pgid="]);
    let Ok(ps) = ps.stdout(std::process::Stdio::piped()).spawn() else { return Vec::new() };
    let ps_pid = Pid::from_raw(ps.id() as i32);
    let output = ps.wait_with_output().map(|output| output.stdout).unwrap_or_default();
    let parse_line = |line: &str| {
        line.trim().split_once(' ').and_then(|(pid, rest)| ProcessEntry::parse(pid, rest))
    };
    let text = String::from_utf8_lossy_owned(output);
    text.lines().filter_map(parse_line).filter(|entry| entry.pid != ps_pid).collect()
}

/// Adds to `pids` the processes that `is_root` accepts, and the descendants of all.
fn add_descendants(
    pids: &mut HashSet<Pid>,
    processes: &[ProcessEntry],
    is_root: impl Fn(&ProcessEntry) -> bool,
) {
    loop {
        let previous_count = pids.len();
        for process in processes {
            if is_root(process) || pids.contains(&process.parent) {
                pids.insert(process.pid);
            }
        }
        if pids.len() == previous_count {
            return;
        }
    }
}

/// The processes of one command.
pub(crate) struct Descendants {
    /// The children that tcst had before the command.
    unrelated_children: HashSet<Pid>,
    known: HashSet<Pid>,
}

impl Descendants {
    /// Prepares `command`, which is spawned next.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub(crate) fn track(command: &mut Command) -> Self {
        #[cfg(target_os = "linux")]
        {
            use std::os::unix::process::CommandExt;

            use nix::sys::prctl::{set_child_subreaper, set_pdeathsig};
            // Orphans then become tcst's children, so that they can still be found.
            let _ = set_child_subreaper(true);
            // SAFETY: the closure makes one system call and allocates nothing.
            unsafe { command.pre_exec(|| set_pdeathsig(Signal::SIGTERM).or(Ok(()))) };
        }
        let children = list_processes().into_iter().filter(|process| process.parent == getpid());
        Self {
            unrelated_children: children.map(|process| process.pid).collect(),
            known: HashSet::default(),
        }
    }

    /// The running processes of the command whose first process is `leader`.
    pub(crate) fn list_running(&mut self, leader: u32) -> Vec<Pid> {
        let processes = list_processes();
        add_descendants(&mut self.known, &processes, |process| {
            let is_child =
                process.parent == getpid() && !self.unrelated_children.contains(&process.pid);
            is_child || process.group.as_raw() == leader as i32
        });
        let running =
            processes.iter().filter(|process| !process.is_zombie).map(|process| process.pid);
        running.filter(|pid| self.known.contains(pid)).collect()
    }

    /// Sends SIGINT to `pid` and its descendants, as far as they belong to the command.
    pub(crate) fn interrupt_subtree(&mut self, leader: u32, pid: u32) {
        let mut subtree = HashSet::default();
        add_descendants(&mut subtree, &list_processes(), |process| {
            process.pid.as_raw() == pid as i32
        });
        for pid in self.list_running(leader).into_iter().filter(|pid| subtree.contains(pid)) {
            let _ = kill(pid, Signal::SIGINT);
        }
    }

    /// Kills every process of the command. It repeats, since one may start another as it is killed.
    pub(crate) fn kill_all(&mut self, leader: u32) {
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(1) {
            let running = self.list_running(leader).into_iter();
            if running.filter(|&pid| kill(pid, Signal::SIGKILL).is_ok()).count() == 0 {
                return;
            }
            std::thread::sleep(Duration::from_millis(4));
        }
    }

    /// Collects the exit status of the orphans that tcst adopted.
    pub(crate) fn reap_orphans(&self) {
        for &pid in &self.known {
            let _ = waitpid(pid, Some(WaitPidFlag::WNOHANG));
        }
    }
}

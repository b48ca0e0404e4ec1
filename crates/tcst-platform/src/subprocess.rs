//! Running a program with a deadline.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus, Output};
use std::thread;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

const POLL_INTERVAL: Duration = Duration::from_millis(2);
#[cfg(unix)]
const SIGTERM: i32 = 15;
/// How long a terminated program gets to remove its lock files.
#[cfg(unix)]
const GRACE_PERIOD: Duration = Duration::from_millis(200);

/// Runs `command` with `input`. At `deadline` it kills the process tree and returns `None`.
pub fn run_until(
    mut command: Command,
    input: &[u8],
    deadline: Instant,
) -> io::Result<Option<Output>> {
    // Files, since a descendant such as an ssh multiplexer can hold a pipe open indefinitely.
    let (mut stdin, stdout, stderr) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    command.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    command.wrap(process_wrap::std::JobObject);
    let mut child = command.spawn()?;
    if let Some(status) = wait_until(child.inner_mut(), deadline)? {
        return Ok(Some(Output { status, stdout: read_file(stdout)?, stderr: read_file(stderr)? }));
    }
    #[cfg(unix)]
    if child.signal(SIGTERM).is_ok() {
        wait_until(child.inner_mut(), Instant::now() + GRACE_PERIOD)?;
    }
    // This fails if every process has already exited.
    let _ = child.start_kill();
    child.inner_mut().wait().map(|_| None)
}

fn wait_until(child: &mut dyn ChildWrapper, deadline: Instant) -> io::Result<Option<ExitStatus>> {
    loop {
        let status = child.try_wait()?;
        if status.is_some() || Instant::now() >= deadline {
            return Ok(status);
        }
        thread::sleep(POLL_INTERVAL);
    }
}

fn read_file(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

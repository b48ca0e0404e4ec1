//! Starting a command so that all of its processes can be stopped.

use std::io::{self, IsTerminal};
use std::process::{Command, ExitStatus, Stdio};

use process_wrap::std::{ChildWrapper, CommandWrap};

#[cfg(unix)]
use crate::descendants::Descendants;

/// A running command, in its own process group or job object. Dropping it kills what is left.
pub struct ProcessTree {
    child: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    descendants: Descendants,
    spares_daemons: bool,
}

/// The exit code as a shell reports it.
fn to_exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

impl ProcessTree {
    /// Starts `command`.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        // Reading the terminal from another process group would suspend the command.
        if io::stdin().is_terminal() {
            command.stdin(Stdio::null());
        }
        #[cfg(unix)]
        let descendants = Descendants::track(&mut command);
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        Ok(Self {
            child: command.spawn()?,
            #[cfg(unix)]
            descendants,
            spares_daemons: false,
        })
    }

    /// The exit code of the command's first process, once that has ended.
    pub fn get_exit_code(&mut self) -> io::Result<Option<i32>> {
        Ok(self.child.inner_mut().try_wait()?.map(to_exit_code))
    }

    /// Lets the processes that left the group, such as compiler caches, outlive the command.
    pub fn spare_daemons(&mut self) {
        self.spares_daemons = true;
    }

    /// Interrupts the command as Ctrl-C would. On Windows, only dropping it stops it.
    pub fn interrupt(&mut self) {
        #[cfg(unix)]
        {
            // Where orphans are not adopted, they can be found only while their parents run.
            self.descendants.list_running(self.child.id());
            let _ = self.child.signal(nix::libc::SIGINT);
        }
    }

    /// Interrupts only the command's process `pid` and its descendants.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn interrupt_subtree(&mut self, pid: u32) {
        #[cfg(unix)]
        self.descendants.interrupt_subtree(self.child.id(), pid);
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        #[cfg(unix)]
        if !self.spares_daemons {
            self.descendants.kill_all(self.child.id());
        }
        let _ = self.child.start_kill();
        let _ = self.child.inner_mut().wait();
        #[cfg(unix)]
        self.descendants.reap_orphans();
    }
}

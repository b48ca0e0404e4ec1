//! What the two ways of controlling a command have in common.

use std::collections::VecDeque;
use std::process::{Command, Stdio};

use tcst_engine::{CaseResult, Event, Purpose, Request, SessionIndex};
use tcst_platform::process::ProcessTree;

use crate::error::RunnerError;
use crate::workspace::Workspace;

/// One invocation of the command.
pub(super) trait Backend {
    /// Adds the events that have occurred to `events`. A step that blocks ends once `must_stop` holds.
    fn poll(
        &mut self,
        events: &mut VecDeque<Event>,
        must_stop: &dyn Fn() -> bool,
    ) -> Result<(), RunnerError>;

    fn send_request(&mut self, session: SessionIndex, request: Request) -> Result<(), RunnerError>;

    fn interrupt(&mut self);

    fn close(self: Box<Self>, unreported_failures: &[CaseResult]) -> Result<(), RunnerError>;
}

pub(super) fn spawn(command: Command) -> Result<ProcessTree, RunnerError> {
    let program = command.get_program().to_string_lossy().into_owned();
    ProcessTree::spawn(command).map_err(|cause| RunnerError::Start { program, cause })
}

/// Discards the output of `command` if the invocation is a check.
pub(super) fn silence_check(command: &mut Command, workspace: &Workspace) {
    if workspace.purpose == Purpose::Check {
        command.stdout(Stdio::null()).stderr(Stdio::null());
    }
}

//! The outcome of one invocation.

use crate::protocol::CaseResult;
use crate::session::{IsQuarantined, Session, Stage};
use crate::verdict::Termination;

#[derive(Debug, Default)]
pub(crate) struct Invocation {
    pub(crate) sessions: Vec<Session>,
    pub(crate) termination: Termination,
    /// The command's exit code, unless tcst's cancellation may have caused it.
    pub(crate) exit_code: Option<i32>,
}

impl Invocation {
    pub(crate) fn is_interrupted(&self) -> bool {
        matches!(self.termination, Termination::Interrupted(_))
    }

    /// Whether the command's exit code is independent of any cancellation.
    pub(crate) fn is_exit_code_valid(&self) -> bool {
        let is_valid = |session: &Session| {
            session.stage != Stage::Cancelled || session.has_obeyed_cancellation()
        };
        !self.is_interrupted() && self.sessions.iter().all(is_valid)
    }

    /// Notes that the command has exited.
    pub(crate) fn finish(&mut self, exit_code: i32) {
        self.exit_code = self.is_exit_code_valid().then_some(exit_code);
        for session in
            self.sessions.iter_mut().filter(|session| session.has_crashed() && exit_code != 0)
        {
            // With several running units, the cause of the crash is unknown.
            if let [unit] = Vec::from_iter(session.progress.running.keys().copied())[..] {
                session.add_failure(
                    unit,
                    format!("the runner exited with code {exit_code} during this test"),
                );
            }
        }
    }

    pub(crate) fn has_failure(&self, is_quarantined: IsQuarantined) -> bool {
        self.sessions.iter().any(|session| session.has_failure(is_quarantined))
    }

    pub(crate) fn list_unreported_failures(&self) -> Vec<CaseResult> {
        self.sessions.iter().flat_map(|session| session.unreported_failures.clone()).collect()
    }

    pub(crate) fn has_run_error(&self) -> bool {
        self.sessions.iter().any(|session| !session.progress.errors.is_empty())
    }

    /// Whether a runner failed without reporting a failed test or an error. A wrapper that fails
    /// after its runners have succeeded has failed in another step.
    pub(crate) fn has_unexplained_exit_code(&self) -> bool {
        let has_failed =
            |session: &Session| session.is_listed() && !matches!(session.exit, Some((_, Some(0))));
        self.exit_code.is_some_and(|code| code != 0)
            && self.sessions.iter().any(has_failed)
            && !self.has_failure(&|_| false)
            && !self.has_run_error()
    }
}

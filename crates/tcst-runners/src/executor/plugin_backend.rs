//! Running the user's command as it is, with plugins that attach to the runners that it starts.

use std::collections::VecDeque;
use std::fs;
use std::path::PathBuf;

use tcst_engine::{CaseResult, Event, Purpose, Request, SessionIndex};
use tcst_platform::process::ProcessTree;

use super::backend::{Backend, silence_check, spawn};
use super::plugin_session::PluginSession;
use super::wire::{CHANNEL_VARIABLE, Config};
use crate::command::Launch;
use crate::error::RunnerError;
use crate::runner::Plugin;
use crate::workspace::Workspace;

pub(super) struct PluginBackend {
    // Declared first, so that the processes end before their files are removed.
    process: ProcessTree,
    workspace: Workspace,
    sessions_directory: PathBuf,
    sessions: Vec<PluginSession>,
    has_exited: bool,
}

impl PluginBackend {
    pub(super) fn start(
        workspace: Workspace,
        mut launch: Launch,
        plugins: impl Iterator<Item = &'static dyn Plugin>,
    ) -> Result<Self, RunnerError> {
        let is_main = workspace.purpose == Purpose::Main;
        let config = Config {
            pid: std::process::id(),
            directory: std::env::current_dir()?,
            is_wrapper: launch.is_wrapper,
            is_auxiliary: !is_main,
            fail_fast: workspace.options.fail_fast,
            coverage_part_directory: workspace
                .options
                .coverage_part_directory
                .as_ref()
                .filter(|_| is_main),
            earlier_coverage_parts: &workspace.options.earlier_coverage_parts,
        };
        workspace.write_file(
            "config.json",
            serde_json::to_vec(&config).map_err(RunnerError::unreadable)?,
        )?;
        let sessions_directory = workspace.directory().join("sessions");
        fs::create_dir(&sessions_directory)
            .map_err(RunnerError::for_file("create", &sessions_directory))?;
        for plugin in plugins {
            plugin.install_hooks(&workspace, &mut launch)?;
        }
        let mut command = launch.build_command();
        command.env(CHANNEL_VARIABLE, workspace.directory());
        silence_check(&mut command, &workspace);
        Ok(Self {
            process: spawn(command)?,
            workspace,
            sessions_directory,
            sessions: Vec::new(),
            has_exited: false,
        })
    }

    fn open_new_sessions(&mut self) -> Result<(), RunnerError> {
        for entry in self.sessions_directory.read_dir()? {
            let path = entry?.path();
            let is_known = self.sessions.iter().any(|session| session.events_path == path);
            if !is_known && path.extension().is_some_and(|extension| extension == "events") {
                self.sessions.push(PluginSession::open(&path)?);
            }
        }
        Ok(())
    }
}

impl Backend for PluginBackend {
    fn poll(
        &mut self,
        events: &mut VecDeque<Event>,
        _must_stop: &dyn Fn() -> bool,
    ) -> Result<(), RunnerError> {
        // Read before the events, so that none that precedes the exit is missed.
        let exit_code = self.process.get_exit_code()?;
        self.open_new_sessions()?;
        for (index, session) in self.sessions.iter_mut().enumerate() {
            while let Some(event) = session.read_event(&self.workspace.ids)? {
                events.push_back(Event::Session(index, event));
            }
        }
        events.extend(exit_code.map(Event::CommandExited));
        self.has_exited = exit_code.is_some();
        Ok(())
    }

    fn send_request(&mut self, session: SessionIndex, request: Request) -> Result<(), RunnerError> {
        let (session, is_cancel) = (&mut self.sessions[session], request == Request::Cancel);
        session.send_request(request)?;
        if let Some(pid) = session.pid.filter(|_| is_cancel) {
            self.process.interrupt_subtree(pid);
        }
        Ok(())
    }

    fn interrupt(&mut self) {
        self.sessions.iter_mut().for_each(|session| session.is_cancelled = true);
        self.process.interrupt();
    }

    fn close(self: Box<Self>, unreported_failures: &[CaseResult]) -> Result<(), RunnerError> {
        let Self { mut process, workspace, sessions, has_exited, .. } = *self;
        let has_finished = |session: &PluginSession| session.is_completed && !session.is_cancelled;
        if has_exited && sessions.iter().all(has_finished) {
            process.spare_daemons();
        }
        drop(process);
        let stopped = sessions.into_iter().filter(|session| !has_finished(session));
        for session in stopped.filter(|_| workspace.purpose == Purpose::Main) {
            for mut report in session.reports {
                report.add_process(&session.results, session.is_completed);
                report.write(unreported_failures)?;
            }
        }
        Ok(())
    }
}

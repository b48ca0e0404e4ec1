//! Invoking the user's command, and waiting for its events.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use tcst_core::TestIdBuilder;
use tcst_engine::{CaseResult, Event, Executor, Purpose, Request, SessionIndex};
use tcst_platform::signals::SignalWatcher;

use super::backend::Backend;
use super::plugin_backend::PluginBackend;
use super::process_backend::ProcessBackend;
use crate::command::Launch;
use crate::error::RunnerError;
use crate::registry::RUNNERS;
use crate::runner::{Control, Plugin, Runner};
use crate::test_command::TestCommand;
use crate::workspace::{ExecutorOptions, Workspace};

const MIN_POLL_INTERVAL: Duration = Duration::from_millis(1);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(8);

/// Runs the user's command. Once one exists, a signal that would end tcst becomes an event.
pub struct CommandExecutor {
    command: TestCommand,
    ids: TestIdBuilder,
    options: ExecutorOptions,
    started_at: Instant,
    signals: SignalWatcher,
    backend: Option<Box<dyn Backend>>,
    events: VecDeque<Event>,
    /// An error that follows the queued events.
    pending_error: Option<RunnerError>,
}

fn get_plugin(runner: &'static Runner) -> Option<&'static dyn Plugin> {
    match runner.control {
        Control::Plugin(plugin) => Some(plugin),
        Control::Process(_) | Control::None => None,
    }
}

impl CommandExecutor {
    /// An executor whose clock counts from `started_at`.
    pub fn new(
        command: TestCommand,
        ids: TestIdBuilder,
        options: ExecutorOptions,
        started_at: Instant,
    ) -> Result<Self, RunnerError> {
        let signals = SignalWatcher::install()?;
        Ok(Self {
            command,
            ids,
            options,
            started_at,
            signals,
            backend: None,
            events: VecDeque::new(),
            pending_error: None,
        })
    }

    fn start_backend(&self, workspace: Workspace) -> Result<Box<dyn Backend>, RunnerError> {
        let environment = &self.options.environment;
        Ok(match &self.command {
            TestCommand::Direct(
                Runner { control: Control::Process(create_adapter), .. },
                command,
            ) => {
                let plain_command =
                    Launch::new(command.clone(), false, environment).build_command();
                Box::new(ProcessBackend::new(
                    workspace,
                    create_adapter(command.clone())?,
                    Some(plain_command),
                ))
            }
            TestCommand::Direct(runner, command) => {
                let launch = Launch::new(command.clone(), false, environment);
                Box::new(PluginBackend::start(workspace, launch, get_plugin(runner).into_iter())?)
            }
            TestCommand::Wrapper(command) => {
                let launch = Launch::new(command.clone(), true, environment);
                Box::new(PluginBackend::start(
                    workspace,
                    launch,
                    RUNNERS.iter().copied().filter_map(get_plugin),
                )?)
            }
            TestCommand::Custom(create_adapter) => {
                Box::new(ProcessBackend::new(workspace, create_adapter()?, None))
            }
        })
    }
}

impl Executor for CommandExecutor {
    type Error = RunnerError;

    fn now(&self) -> f64 {
        self.started_at.elapsed().as_secs_f64()
    }

    fn is_wrapper(&self) -> bool {
        matches!(self.command, TestCommand::Wrapper(_))
    }

    fn start(&mut self, purpose: Purpose) -> Result<(), RunnerError> {
        let workspace = Workspace::new(self.ids.clone(), purpose, self.options.clone())?;
        self.backend = Some(self.start_backend(workspace)?);
        Ok(())
    }

    fn wait_for_event(&mut self, deadline: Option<f64>) -> Result<Option<Event>, RunnerError> {
        let is_late =
            || deadline.is_some_and(|deadline| self.started_at.elapsed().as_secs_f64() >= deadline);
        let mut interval = MIN_POLL_INTERVAL;
        loop {
            if self.events.is_empty()
                && self.pending_error.is_none()
                && let Some(backend) = &mut self.backend
            {
                self.pending_error = backend
                    .poll(&mut self.events, &|| is_late() || self.signals.has_signal())
                    .err();
            }
            // The exit that a signal causes must not be taken for the command's own.
            let is_exit = matches!(self.events.front(), None | Some(Event::CommandExited(_)));
            if is_exit && let Some(signal) = self.signals.take_signal() {
                return Ok(Some(Event::Interrupted(signal)));
            } else if let Some(event) = self.events.pop_front() {
                return Ok(Some(event));
            } else if let Some(error) = self.pending_error.take() {
                return Err(error);
            } else if is_late() {
                return Ok(None);
            }
            std::thread::sleep(interval);
            interval = MAX_POLL_INTERVAL.min(interval * 2);
        }
    }

    fn send_request(&mut self, session: SessionIndex, request: Request) -> Result<(), RunnerError> {
        self.backend.as_mut().map_or(Ok(()), |backend| backend.send_request(session, request))
    }

    fn interrupt(&mut self) {
        self.backend.iter_mut().for_each(|backend| backend.interrupt());
    }

    fn close(&mut self, unreported_failures: &[CaseResult]) -> Result<(), RunnerError> {
        self.events.clear();
        self.backend.take().map_or(Ok(()), |backend| backend.close(unreported_failures))
    }
}

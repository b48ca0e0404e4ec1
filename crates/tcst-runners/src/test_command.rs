//! The user's test command, and how tcst controls it.

use std::rc::Rc;

use crate::command::CommandLine;
use crate::error::RunnerError;
use crate::registry::{detect_runner, iter_controlled_runners};
use crate::runner::{Control, ProcessAdapter, Runner};

/// Creates the adapter of a runner that the project describes.
pub type AdapterFactory = Rc<dyn Fn() -> Result<Box<dyn ProcessAdapter>, RunnerError>>;

/// The user's test command.
#[derive(Clone)]
pub enum TestCommand {
    /// It starts this runner.
    Direct(&'static Runner, CommandLine),
    /// It names no runner, so the plugins attach to any that it starts.
    Wrapper(CommandLine),
    /// The project describes how to list and run its tests.
    Custom(AdapterFactory),
}

impl TestCommand {
    /// Classifies `words`, which are not empty. A command that does not name its `forced_runner`
    /// forwards its arguments to it.
    pub fn parse(words: &[String], forced_runner: Option<&'static Runner>) -> Self {
        let is_allowed =
            move |runner: &&Runner| forced_runner.is_none_or(|forced| forced.name == runner.name);
        if let Some((runner, command)) =
            detect_runner(words, iter_controlled_runners().filter(is_allowed))
        {
            return Self::Direct(runner, command);
        }
        let command = CommandLine { launcher: words.to_vec(), args: Vec::new() };
        match forced_runner {
            Some(runner) if matches!(runner.control, Control::Process(_)) => {
                Self::Direct(runner, command)
            }
            _ => Self::Wrapper(command),
        }
    }
}

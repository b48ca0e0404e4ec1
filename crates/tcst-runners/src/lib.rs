//! Test runners: one directory each, grouped by ecosystem, and one registry.
//!
//! [`TestCommand::parse`] finds the [`Runner`] of a command, and [`CommandExecutor`] runs it for the
//! engine. No code outside a runner's directory depends on which runner it is.
//!
//! ```
//! use tcst_runners::TestCommand;
//!
//! let words = ["python3", "-m", "pytest", "-x"].map(String::from);
//! let TestCommand::Direct(runner, command) = TestCommand::parse(&words, None) else { panic!() };
//! assert_eq!((runner.name, command.args), ("pytest", vec!["-x".to_owned()]));
//! ```

mod command;
mod error;
mod executor;
mod go;
mod junit;
mod jvm;
mod native;
mod node;
mod python;
mod registry;
mod runner;
mod rust;
mod template;
mod test_command;
mod version;
mod workspace;

pub use command::{CommandLine, Launch};
pub use error::RunnerError;
pub use executor::CommandExecutor;
pub use junit::format_junit_report;
pub use registry::{RUNNERS, find_runner, iter_controlled_runners};
pub use runner::{
    Batch, Capture, CapturedOutput, CollectCoverage, Control, CoverageHost, Decoded, NamedUnit,
    Plugin, ProcessAdapter, Runner, SelectionFormat,
};
pub use template::Template;
pub use test_command::{AdapterFactory, TestCommand};
pub use workspace::{ExecutorOptions, Workspace};

//! The engine's executor for real commands.

mod backend;
mod command_executor;
mod line_reader;
mod plugin_backend;
mod plugin_session;
mod process_backend;
mod wire;

pub use command_executor::CommandExecutor;

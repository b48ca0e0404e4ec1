//! The three binaries of tcst: arguments, messages, progress bars and exit codes.
//!
//! `commands/` has one module per command, and `args/` the argument groups that commands share.

mod args;
mod cli;
mod commands;
mod error_codes;
mod exit;
mod logger;
mod messages;

pub use cli::{main, predict_main, train_main};

/// Ranking allocates a tensor per operation, which the system allocator makes twice as slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

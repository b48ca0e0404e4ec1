//! Process trees, signals and atomic writes, on Unix and Windows.

#[cfg(unix)]
mod descendants;
pub mod files;
pub mod process;
pub mod signals;
pub mod subprocess;

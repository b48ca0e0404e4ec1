//! `tcst init`: detecting a project's suites and CI system, and writing `tcst.toml`.

mod detect;
mod pipeline;
mod write;

pub use write::{InitError, initialize_project};

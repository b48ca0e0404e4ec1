//! What a CI system's environment variables say about the running job.

mod detection;
mod environment;
mod systems;
mod variables;

pub use environment::{CiEnvironment, CiShard, CiSystem};

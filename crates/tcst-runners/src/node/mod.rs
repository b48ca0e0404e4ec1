//! The runners of Node.js.
//!
//! `NODE_OPTIONS` loads `preload.cjs` into every Node process of the user's command, and that loads
//! each runner's `hook.cjs`. A hook does nothing until its runner starts.

mod coverage;
mod file_format;
mod ids;
pub mod jest;
mod line_coverage;
pub mod mocha;
pub mod node_test;
mod plugin;
pub mod vitest;

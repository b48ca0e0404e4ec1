//! What is particular to Node's runners. The conformance suite has what all runners share.

mod jest;
mod mocha;
pub mod project;
mod thresholds;
mod vitest;
mod wrappers;

//! Runners for Rust.

pub mod nextest;

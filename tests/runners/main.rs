//! The real runners, under the real binaries. A test whose runner is missing says so and passes,
//! unless `TCST_REQUIRE_TOOLS` is set.
#![cfg(unix)]

mod conformance;
mod ctest;
mod go;
mod nextest;
mod node;
mod pipeline;
mod projects;
mod pytest;
mod stopping;
#[path = "../support/mod.rs"]
mod support;
mod template;

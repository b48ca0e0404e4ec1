//! Coverage and imports, with the real binaries, real git and real runners.

mod collect;
mod confidence;
mod experiment;
mod mentions;
mod mocha;
mod python_tracer;
mod reports;
mod selection;
mod shop;
#[path = "../support/mod.rs"]
mod support;

//! The engine against a simulated runner: no process starts, and no real time passes.

mod examples;
mod properties;
mod runner;

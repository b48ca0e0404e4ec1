//! Runners for the JVM.

pub mod gradle;
pub mod surefire;

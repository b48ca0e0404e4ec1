//! Python's runners.

pub mod pytest;

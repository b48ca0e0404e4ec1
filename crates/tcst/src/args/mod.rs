//! Argument groups that several commands share. Each converts to an options struct of `tcst-project`.

pub mod budget;
pub mod change;
pub mod command;
pub mod job;
pub mod plan;
pub mod project;
pub mod source;
pub mod suite;
pub mod training;

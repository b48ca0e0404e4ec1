//! Runners for Go.

pub mod go_test;

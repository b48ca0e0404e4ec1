//! Runners for C and C++.

pub mod ctest;

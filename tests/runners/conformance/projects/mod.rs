//! Each runner's project.

pub mod ctest;
pub mod go;
pub mod nextest;
pub mod node;
pub mod pytest;
pub mod template;

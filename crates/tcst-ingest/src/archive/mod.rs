//! An archive: the reports of many builds, in directories or containers.
//!
//! [`read_archive`] reads every report, groups the reports into builds (by a [`Layout`], or by
//! inference from their paths and their tests), looks up the builds' commits, and orders the builds.

mod error;
mod group;
mod infer;
mod layout;
mod name;
mod node_path;
mod order;
mod read;
mod scan;
mod tree;

pub use error::ArchiveError;
pub use layout::{Layout, LayoutError};
pub use order::BuildOrder;
pub use read::{Archive, ArchiveOptions, read_archive};

//! Collects a project's coverage from reports, and stores it.

mod collection;
mod files;
mod storage;

pub use collection::{CollectionError, CoverageCollection};
pub use storage::{merge_store_coverage, store_coverage};

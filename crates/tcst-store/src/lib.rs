//! The history store: plain files to which any number of jobs append concurrently.
//!
//! ```text
//! DIR/history/HASH.parquet   packs of records, immutable and named by their content
//! DIR/deletions/HASH.json    the ids of deleted records
//! DIR/cache/                 checkpoints and indexes, which can always be rebuilt
//! ```
//!
//! A [`Record`] holds the results of one job in one attempt at a build. A [`Snapshot`] joins
//! records into builds, and returns them as a history or as a [`Checkpoint`] of their features.
//! [`remote`] shares a store between machines. `docs/store.md` specifies the format.

mod build_entry;
mod cache;
mod catalog;
mod checkpoint;
mod compaction;
mod completeness;
mod deletions;
mod directory;
mod error;
mod import;
mod pack;
mod record;
pub mod remote;
mod snapshot;
mod store;

pub use build_entry::BuildEntry;
pub use checkpoint::Checkpoint;
pub use error::StoreError;
pub use import::ConflictPolicy;
pub use pack::FORMAT_VERSION;
pub use record::{Completeness, Record, RecordHeader, RecordOrder, ShardPosition};
pub use snapshot::Snapshot;
pub use store::{AddSummary, Store};

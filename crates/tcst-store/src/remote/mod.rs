//! Sharing a store between machines, through git refs, an object store or a directory.
//!
//! A remote holds immutable objects, and supports only list, get, put, put-if-absent and delete:
//!
//! ```text
//! history/HASH.parquet    packs
//! deletions/HASH.json     deleted records, and the retention cutoffs
//! files/ORDER-HASH-NAME   versions of the model and of coverage
//! plans/KEY               the plans that shards share
//! plan-index/COUNT-HASH   the plans' keys, oldest first
//! ```
//!
//! An object is deleted only after its replacement is stored, so jobs need no lock.

mod backend;
mod connection;
mod error;
mod files;
mod location;
mod plans;
mod retention;
mod session;

pub use connection::{Connection, RemoteOptions};
pub use error::RemoteError;
pub use files::FileVersion;
pub use location::{LocationError, RemoteLocation};
pub use plans::PlanLookup;
pub use session::{PublishSummary, Session};

//! Results that come from files: reading a source, and recording, importing, exporting and deleting builds.

mod open;
mod record;
mod summary;
mod transfer;

pub use open::{
    HistorySource, SourceError, SourceOptions, describe_empty_history, load_history,
    log_import_result,
};
pub use record::{RecordError, RecordOptions, record_reports};
pub use transfer::{
    Completion, DeleteError, ImportOptions, delete_builds, export_history, import_sources,
};

//! Histories as tables, in CSV or Parquet: the three tables (`builds`, `changes`, `results`), or one
//! flat table that has the columns of `builds` and `results`.

mod builds;
mod chunk;
mod columns;
mod csv_text;
mod error;
mod files;
mod read;
mod table;
mod write;

pub use columns::{ColumnMapping, ColumnMappingError};
pub use error::{TableError, TableErrorKind};
pub use files::{TableFileFormat, TableFiles};
pub use read::{TableHistory, read_tables};
pub use write::TableWriter;

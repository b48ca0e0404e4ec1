//! What `tcst status` shows.
//!
//! Each topic is a struct in its own file. It serializes to the JSON output, and implements
//! `Section` for the text and the warnings. A new topic about a suite also needs a field in
//! `SuiteStatus`, and an entry in its `list_sections`.

mod builds;
mod coverage;
mod diagnostics;
mod model;
mod project_status;
mod runs;
mod section;
mod suite;

pub use project_status::ProjectStatus;

//! What is under test: the commit, the branch, the changed files and a digest of the content.

mod builds;
mod content;
mod diff;
mod options;
mod outputs;
mod revision;

pub use content::ContentSnapshot;
pub use options::ChangeOptions;
pub use revision::Revision;

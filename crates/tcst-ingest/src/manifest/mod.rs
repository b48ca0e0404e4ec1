//! Products made of many repositories, tied together by a Google `repo` manifest or by submodules.
//!
//! A changed file is named by its project's path in the workspace and then its own path, whether it
//! is found in mirrors ([`Mirrors`]) or in a checkout ([`Workspace`]).

mod error;
mod gerrit;
mod mirrors;
mod origins;
mod parse;
mod projects;
mod workspace;

pub use error::{ManifestError, ManifestFault};
pub use gerrit::Patchset;
pub use mirrors::{MirrorRevision, Mirrors};
pub use parse::ManifestSource;
pub use projects::{Manifest, ManifestProject};
pub use workspace::{Checkout, Workspace};

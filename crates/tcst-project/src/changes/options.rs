//! The user's choices about the change.

use std::path::PathBuf;

/// How the change is determined.
#[derive(Clone, Debug, Default)]
pub struct ChangeOptions {
    /// The revision whose merge base the change is measured from.
    pub base: Option<String>,
    /// The revision under test. With `manifest`, also Gerrit patchsets separated by commas.
    pub head: Option<String>,
    /// A list of changed files that replaces git's diff; `-` is standard input.
    pub changed_list: Option<PathBuf>,
    /// The branch, or the change under review.
    pub branch: Option<String>,
    /// A manifest repository, or a manifest file in one, whose mirrors replace the checkout.
    pub manifest: Option<PathBuf>,
    /// The directory of the clones or mirrors of the manifest's projects.
    pub mirror_directory: Option<PathBuf>,
}

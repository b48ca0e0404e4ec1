//! How the change is determined.

use std::path::PathBuf;

use tcst_project::changes::ChangeOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "The change")]
pub struct ChangeArgs {
    /// Measure the change from the merge base with this revision [default: from CI, else the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The revision under test [default: from CI, else the working tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// The changed files, one a line, instead of asking git; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "base")]
    changed: Option<PathBuf>,
    /// The branch, or the change under review [default: from CI, else from git]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Find the change in the mirrors of this manifest repository; --head may then be CHANGE_PATCHSET, or several with commas
    #[arg(long, value_name = "PATH", conflicts_with = "changed")]
    manifest: Option<PathBuf>,
    /// The directory of the projects' clones or mirrors [default: the one that holds the manifest repository]
    #[arg(long, value_name = "DIR", requires = "manifest")]
    repos: Option<PathBuf>,
}

impl ChangeArgs {
    pub fn to_options(&self) -> ChangeOptions {
        ChangeOptions {
            base: self.base.clone(),
            head: self.head.clone(),
            changed_list: self.changed.clone(),
            branch: self.branch.clone(),
            manifest: self.manifest.clone(),
            mirror_directory: self.repos.clone(),
        }
    }
}

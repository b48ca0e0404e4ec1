//! How to read a SOURCE.

use std::path::PathBuf;

use tcst_ingest::archive::{BuildOrder, Layout};
use tcst_ingest::tables::ColumnMapping;
use tcst_project::source::SourceOptions;

use crate::args::suite::SuiteArgs;
use crate::messages::start_progress;

/// How to read a SOURCE.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading a SOURCE")]
pub struct SourceArgs {
    /// An archive's paths, with *, **, {build}, {commit}, {branch}, {time}, {suite}, {variant} and {attempt} [default: inferred]
    #[arg(long, value_name = "PATTERN")]
    layout: Option<Layout>,
    /// What orders an archive's builds [default: inferred]
    #[arg(long, value_enum, value_name = "KEY")]
    order: Option<OrderKey>,
    /// Read a table's column NAME from its column SOURCE, such as duration=elapsed:ms (repeatable)
    #[arg(long, value_name = "NAME=SOURCE[:UNIT]")]
    column: Vec<ColumnMapping>,
    /// The manifest repository (or a manifest file in it, or a superproject), for reports named CHANGE_PATCHSET.xml
    #[arg(long, value_name = "PATH")]
    manifest: Option<PathBuf>,
    /// The directory of the projects' clones or mirrors [default: the one that holds the manifest repository]
    #[arg(long, value_name = "DIR", requires = "manifest")]
    repos: Option<PathBuf>,
    #[command(flatten)]
    suite: SuiteArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OrderKey {
    Name,
    Time,
    Commit,
}

impl SourceArgs {
    pub fn to_options(&self) -> SourceOptions {
        SourceOptions {
            layout: self.layout.clone(),
            order: self.order.map(|key| match key {
                OrderKey::Name => BuildOrder::Name,
                OrderKey::Time => BuildOrder::Time,
                OrderKey::Commit => BuildOrder::Commit,
            }),
            column_mappings: self.column.clone(),
            start_progress: Some(start_progress),
            manifest: self.manifest.clone(),
            repos_directory: self.repos.clone(),
            suite_filter: self.suite.to_filter(),
        }
    }
}

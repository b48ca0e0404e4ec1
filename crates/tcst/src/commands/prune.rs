use std::num::NonZeroUsize;

use anyhow::ensure;
use tcst_project::source::describe_empty_history;
use tcst_project::sync::{fetch_history, publish_deletions};
use tcst_project::text::format_count;

use crate::args::project::ProjectArgs;
use crate::exit::Exit;

/// Deletes old builds from the history
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  tcst prune --keep 5000")]
pub struct Args {
    /// How many of the newest builds to keep, for each suite and variant
    #[arg(long, value_name = "N")]
    keep: NonZeroUsize,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let project = args.project.open_project()?;
    fetch_history(&project);
    ensure!(project.store.exists(), describe_empty_history(project.store.directory()));
    log::info!("deleted {}", format_count(project.store.prune_builds(args.keep.get())?, "build"));
    publish_deletions(&project);
    Ok(Exit::SUCCESS)
}

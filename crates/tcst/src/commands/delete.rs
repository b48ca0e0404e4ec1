use tcst_project::source::delete_builds;
use tcst_project::sync::{fetch_history, publish_deletions};

use crate::args::project::ProjectArgs;
use crate::args::suite::SuiteArgs;
use crate::exit::Exit;

/// Deletes the given builds from the history
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  tcst delete 1041 1042")]
pub struct Args {
    /// The builds' ids
    #[arg(required = true, value_name = "BUILD")]
    build_ids: Vec<String>,
    #[command(flatten)]
    suite: SuiteArgs,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let project = args.project.open_project()?;
    fetch_history(&project);
    delete_builds(&project.store, &args.suite.to_filter(), &args.build_ids)?;
    publish_deletions(&project);
    Ok(Exit::SUCCESS)
}

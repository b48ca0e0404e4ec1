use tcst_project::sync::sync_history;
use tcst_project::text::format_count;

use crate::args::project::ProjectArgs;
use crate::exit::Exit;

/// Exchanges records, coverage and the model with the remote
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  tcst sync --remote git\n  tcst sync --publish=false")]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let summary = sync_history(&args.project.open_project()?)?;
    let fetched = format_count(summary.fetched_count, "record");
    log::info!("fetched {fetched}, published {}", summary.published_count);
    if summary.expired_build_count > 0 {
        let builds = format_count(summary.expired_build_count, "older build");
        log::info!("the remote does not retain {builds} of this store; see `remote-keep`");
    }
    Ok(Exit::from_incomplete(summary.skipped_count > 0))
}

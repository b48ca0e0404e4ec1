use std::path::PathBuf;

use tcst_core::display::format_count;
use tcst_ingest::tables::TableWriter;
use tcst_project::source;
use tcst_project::training::{forward_progress, reject_model_option};
use tcst_train::synthetic::generate_history;

use crate::args::project::ProjectArgs;
use crate::args::source::SourceArgs;
use crate::args::training::GanArgs;
use crate::commands::export::TableFormat;
use crate::exit::Exit;
use crate::messages::start_progress;

/// Writes synthetic builds from WGAN-GP as the three tables
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  tcst augment --out synthetic/ --builds 5000")]
pub struct Args {
    /// The real builds to learn from [default: the history]
    source: Option<PathBuf>,
    /// The directory for builds, changes and results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The tables' format
    #[arg(long, value_enum, default_value = "parquet")]
    format: TableFormat,
    /// The same seed, settings and history give the same builds
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    gan: GanArgs,
    #[command(flatten)]
    source_args: SourceArgs,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let (options, project) = (args.gan.into_options(), args.project.open_project()?);
    options.validate()?;
    reject_model_option(&project)?;
    let (real, is_incomplete) =
        source::load_history(args.source.as_deref(), &project, &args.source_args.to_options())?;
    let (history, _) =
        generate_history(&real, &options, args.seed, &mut forward_progress(&start_progress))?;
    let mut writer = TableWriter::create(&args.out, args.format.into())?;
    history.builds.iter().try_for_each(|build| writer.push(&history.test_ids, build))?;
    writer.finish()?;
    log::info!(
        "wrote {} to {}",
        format_count(history.builds.len(), "synthetic build"),
        args.out.display()
    );
    Ok(Exit::from_incomplete(is_incomplete))
}

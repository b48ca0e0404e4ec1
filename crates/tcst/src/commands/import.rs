use std::path::PathBuf;

use tcst_project::source::{ImportOptions, import_sources};
use tcst_store::ConflictPolicy;

use crate::args::project::ProjectArgs;
use crate::args::source::SourceArgs;
use crate::exit::Exit;

/// Adds many builds to the history, and any newer coverage of another store
#[derive(clap::Parser)]
#[command(after_help = "Examples:
  tcst import old-reports/ --dry-run
  tcst import artifacts.tar.gz --layout '{branch}/{build}-{commit}/**'
  tcst import runs.csv --column test=name --column duration=elapsed:ms")]
pub struct Args {
    /// An archive of reports (a directory, or a zip, tar or gzip file), a CSV or Parquet file, a directory with the three tables, or another store
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Print what would be imported, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Replace stored builds whose values differ, and restore deleted ones
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let options = ImportOptions {
        source: args.source.to_options(),
        on_conflict: if args.replace { ConflictPolicy::Replace } else { ConflictPolicy::Refuse },
        is_dry_run: args.dry_run,
    };
    let completion = import_sources(&args.sources, &args.project.open_project()?, &options)?;
    Ok(Exit::from_incomplete(completion.is_incomplete))
}

use std::path::PathBuf;

use tcst_ingest::tables::TableFileFormat;
use tcst_project::source::export_history;

use crate::args::project::ProjectArgs;
use crate::args::suite::SuiteArgs;
use crate::exit::Exit;

/// Writes the history as the three tables
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  tcst export tables/ --format csv")]
pub struct Args {
    /// The directory for builds, changes and results
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// The tables' format
    #[arg(long, value_enum, default_value = "parquet")]
    format: TableFormat,
    #[command(flatten)]
    suite: SuiteArgs,
    #[command(flatten)]
    project: ProjectArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TableFormat {
    Parquet,
    Csv,
}

impl From<TableFormat> for TableFileFormat {
    fn from(format: TableFormat) -> Self {
        match format {
            TableFormat::Parquet => Self::Parquet,
            TableFormat::Csv => Self::Csv,
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let (store, suite_filter) = (args.project.open_project()?.store, args.suite.to_filter());
    let completion = export_history(&store, &suite_filter, &args.directory, args.format.into())?;
    Ok(Exit::from_incomplete(completion.is_incomplete))
}

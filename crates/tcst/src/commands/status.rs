use std::io::{self, Write};

use tcst_project::status::ProjectStatus;

use crate::args::project::ProjectArgs;
use crate::args::suite::SuiteArgs;
use crate::exit::Exit;

/// Shows what the history and the model hold, how the model is doing, and what looks wrong
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  tcst status")]
pub struct Args {
    /// Print the status as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    suite: SuiteArgs,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let status = ProjectStatus::collect(&args.project.open_project()?, &args.suite.to_filter())?;
    let text =
        if args.json { serde_json::to_string_pretty(&status)? + "\n" } else { status.to_string() };
    io::stdout().write_all(text.as_bytes())?;
    Ok(if status.errors.is_empty() { Exit::SUCCESS } else { Exit::ERROR })
}

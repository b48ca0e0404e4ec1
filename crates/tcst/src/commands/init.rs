use std::io::{self, Write};

use tcst_project::init::initialize_project;

use crate::args::project::ProjectArgs;
use crate::exit::Exit;

/// Detects the project's suites and CI system, writes tcst.toml, and prints the pipeline's lines
#[derive(clap::Parser)]
#[command(after_help = "An existing tcst.toml is never changed.\n\nExample:\n  tcst init")]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let instructions = initialize_project(&args.project.open_project()?)?;
    io::stdout().write_all(instructions.as_bytes())?;
    Ok(Exit::SUCCESS)
}

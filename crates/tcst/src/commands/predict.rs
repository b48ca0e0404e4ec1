use std::io::{self, Write};
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use tcst_project::prediction::{OutputStyle, PredictionOptions, predict_tests};
use tcst_runners::{RUNNERS, find_runner};

use crate::args::budget::BudgetArgs;
use crate::args::change::ChangeArgs;
use crate::args::plan::PlanArgs;
use crate::args::project::ProjectArgs;
use crate::args::suite::SuiteArgs;
use crate::exit::Exit;

/// Prints the tests to run for a change, likeliest failures first
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  tcst-predict --budget 5m --base origin/main --rest later.txt")]
pub struct Args {
    /// The suite's tests, one id a line or as the runner lists them; - is standard input [default: those of the last full build onward]
    #[arg(long, value_name = "FILE")]
    tests: Option<PathBuf>,
    /// How to print the selection: one id a line, the whole plan as JSON, or in a runner's own notation
    #[arg(long, default_value = "lines", value_parser = create_format_parser())]
    format: String,
    /// Print each test's probability, duration and reason for people to read
    #[arg(long)]
    explain: bool,
    /// Write the tests that were left out here
    #[arg(long, value_name = "FILE")]
    rest: Option<PathBuf>,
    /// The build's id, which only decides ties [default: from CI]
    #[arg(long, value_name = "ID")]
    build: Option<String>,
    #[command(flatten)]
    budget: BudgetArgs,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    change: ChangeArgs,
    #[command(flatten)]
    suite: SuiteArgs,
    #[command(flatten)]
    project: ProjectArgs,
}

fn create_format_parser() -> PossibleValuesParser {
    let runners = RUNNERS
        .iter()
        .map(|runner| PossibleValue::new(runner.name).aliases(runner.format.get_aliases()));
    PossibleValuesParser::new(["lines", "json"].map(PossibleValue::new).into_iter().chain(runners))
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let style = match args.format.as_str() {
        "json" => OutputStyle::Json,
        _ if args.explain => OutputStyle::Explanation,
        _ => OutputStyle::Selection,
    };
    let options = PredictionOptions {
        test_list: args.tests,
        format: find_runner(&args.format).map(|runner| runner.format),
        style,
        rest_path: args.rest,
        build_id: args.build,
        budget: args.budget.to_options(),
        plan: args.plan.to_options(),
        change: args.change.to_options(),
        suite: args.suite.to_filter(),
    };
    let output = predict_tests(&args.project.open_project()?, options)?;
    io::stdout().write_all(output.as_bytes())?;
    Ok(Exit::SUCCESS)
}

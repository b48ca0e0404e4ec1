use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use tcst_project::multi_suite::run_suites;
use tcst_project::run::RunRequest;
use tcst_project::sync::{fetch_history, publish_history};

use crate::args::budget::BudgetArgs;
use crate::args::change::ChangeArgs;
use crate::args::command::CommandArgs;
use crate::args::job::JobArgs;
use crate::args::plan::PlanArgs;
use crate::args::project::ProjectArgs;
use crate::args::suite::SuiteArgs;
use crate::exit::Exit;

/// Runs the tests that are likeliest to fail first, within a budget or a confidence, and records them
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  tcst run --confidence 99% -- pytest\n  tcst run --budget 5m -- npm test\n  tcst run --budget 5m    # the suites of tcst.toml"
)]
pub struct Args {
    #[command(flatten)]
    command: CommandArgs,
    /// Let the running tests finish after the deadline
    #[arg(long)]
    soft: bool,
    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Run the selected tests in the runner's own order
    #[arg(long)]
    keep_order: bool,
    /// Run a failed test up to N more times; one that then passes is flaky [default: 0]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Run everything, and report what the budget would have missed
    #[arg(long, conflicts_with_all = ["plan", "fail_fast", "dry_run"])]
    observe: bool,
    /// Run what the recorded runs of this build, or of --plan, have not passed
    #[arg(long, conflicts_with_all = ["observe", "save_plan"])]
    remaining: bool,
    /// Print the selection instead of running it
    #[arg(long)]
    dry_run: bool,
    /// Write a JUnit report of the run here
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Append a Markdown summary here
    #[arg(long, value_name = "FILE", env = "GITHUB_STEP_SUMMARY")]
    summary: Option<PathBuf>,
    #[command(flatten)]
    budget: BudgetArgs,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    change: ChangeArgs,
    #[command(flatten)]
    suite: SuiteArgs,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let started_at = Instant::now();
    let request = RunRequest {
        is_soft: args.soft,
        fail_fast: args.fail_fast,
        keeps_order: args.keep_order,
        observes: args.observe,
        runs_remaining: args.remaining,
        is_dry_run: args.dry_run,
        retries: args.retries,
        junit_path: args.junit,
        summary_path: args.summary,
        budget: args.budget.to_options(),
        plan: args.plan.to_options(),
        job: args.job.to_options(),
        change: args.change.to_options(),
        suite: args.suite.to_filter(),
        ..args.command.into_request()
    };
    let mut project = args.project.open_project()?;
    fetch_history(&project);
    let result = run_suites(&mut project, request, started_at);
    publish_history(&project);
    let report = result?;
    let mut stdout = io::stdout().lock();
    report.selected_ids.iter().try_for_each(|id| writeln!(stdout, "{id}"))?;
    Ok(Exit(report.exit_code))
}

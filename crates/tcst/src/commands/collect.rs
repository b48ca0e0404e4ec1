use std::path::PathBuf;

use tcst_project::collect::{CollectRequest, collect_coverage};
use tcst_project::multi_suite::for_each_suite;
use tcst_project::project::Project;
use tcst_project::run::RunRequest;
use tcst_project::sync::{fetch_history, publish_history};

use crate::args::change::ChangeArgs;
use crate::args::command::CommandArgs;
use crate::args::job::JobArgs;
use crate::args::project::ProjectArgs;
use crate::args::suite::SuiteArgs;
use crate::exit::Exit;

/// Runs the whole suite, records it, and stores which lines each test covers
#[derive(clap::Parser)]
#[command(
    after_help = "Examples:\n  tcst collect -- pytest\n  tcst collect --from coverage-by-test/"
)]
pub struct Args {
    #[command(flatten)]
    command: CommandArgs,
    /// Run nothing, and read these reports or directories of reports, each named after its tests
    #[arg(long, value_name = "REPORT", num_args = 1.., conflicts_with_all = ["command", "runner", "keep_order"])]
    from: Vec<PathBuf>,
    /// The revision that the reports measured [default: the files on disk]
    #[arg(long, value_name = "REV", requires = "from")]
    commit: Option<String>,
    /// Never run the tests in another order than the runner's own
    #[arg(long)]
    keep_order: bool,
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
    let run = RunRequest {
        keeps_order: args.keep_order,
        job: args.job.to_options(),
        change: args.change.to_options(),
        suite: args.suite.to_filter(),
        ..args.command.into_request()
    };
    let collect = |project: &Project, run| {
        let (reports, measured_revision) = (args.from.clone(), args.commit.clone());
        collect_coverage(project, CollectRequest { run, reports, measured_revision })
    };
    let mut project = args.project.open_project()?;
    fetch_history(&project);
    let results = if args.from.is_empty() {
        for_each_suite(&mut project, run, collect)
    } else {
        Ok(vec![collect(&project, run)])
    };
    publish_history(&project);
    let mut exit = Exit::SUCCESS;
    for result in results? {
        let report = result?;
        if exit == Exit::SUCCESS {
            exit =
                if report.has_skipped_reports { Exit::INCOMPLETE } else { Exit(report.exit_code) };
        }
    }
    Ok(exit)
}

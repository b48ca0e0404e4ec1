use std::path::PathBuf;

use tcst_project::source::{RecordOptions, record_reports};
use tcst_project::suites::resolve_suite_key;
use tcst_project::sync::with_shared_history;

use crate::args::change::ChangeArgs;
use crate::args::job::JobArgs;
use crate::args::project::ProjectArgs;
use crate::args::suite::SuiteArgs;
use crate::exit::Exit;

/// Adds one build's test reports to the history
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  tcst record 'build/test-results/**/*.xml' --base origin/main")]
pub struct Args {
    /// Files, directories, globs, or zip, tar and gzip files. The formats are JUnit, Jenkins, Allure, TRX, NUnit, xUnit.net, TestNG, Robot Framework and CTRF
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Only a selection of the tests ran, so the build is learned from but never scored
    #[arg(long)]
    partial: bool,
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
    let project = args.project.open_project()?;
    let options = RecordOptions {
        report_patterns: args.reports,
        is_partial: args.partial,
        suite_key: resolve_suite_key(&project, &args.suite.to_filter(), &[])?,
        job: args.job.to_options(),
        change: args.change.to_options(),
    };
    let completion = with_shared_history(&project, || record_reports(&project, options))?;
    Ok(Exit::from_incomplete(completion.is_incomplete))
}

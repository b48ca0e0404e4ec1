use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use tcst_core::BuildInfo;
use tcst_impact::{TrainingExample, fit_weights};
use tcst_ingest::lists;
use tcst_platform::files::{write_atomically, write_cache};
use tcst_project::ranking::PredictionContext;
use tcst_project::text::format_count;

use crate::args::change::ChangeArgs;
use crate::args::project::ProjectArgs;
use crate::args::suite::SuiteArgs;
use crate::exit::Exit;

/// Fits the second stage; scripts/coverage_experiment.py calls it
#[derive(clap::Parser)]
#[command(hide = true)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Writes what is known of the current change, with the tests that it breaks
    Example {
        /// The tests that fail, one id a line
        failing: PathBuf,
        /// The example, which only this build of tcst can read
        out: PathBuf,
        #[command(flatten)]
        change: Box<ChangeArgs>,
        #[command(flatten)]
        suite: SuiteArgs,
        #[command(flatten)]
        project: ProjectArgs,
    },
    /// Writes the weights that best explain some examples
    Fit {
        /// The weights
        out: PathBuf,
        /// Files that `example` wrote
        #[arg(required = true)]
        examples: Vec<PathBuf>,
    },
}

fn read_example(path: &PathBuf) -> anyhow::Result<TrainingExample> {
    Ok(postcard::from_bytes(&zstd::decode_all(File::open(path)?)?)?)
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let (out, written) = match args.step {
        Step::Example { failing, out, change, suite, project } => {
            let project = project.open_project()?;
            let mut context = PredictionContext::load(&project, suite.to_filter().to_suite_key())?;
            let tests = context.get_current_tests(&project)?;
            let failing =
                context.intern_tests(lists::read_test_list(&failing)?.iter().map(String::as_str));
            let revision = change.to_options().resolve_revision(&project, &[], &[])?;
            let build = BuildInfo { suite_key: context.suite_key.clone(), ..BuildInfo::default() };
            let ranking = context.rank_tests(&build, &revision, &tests);
            let analysis =
                ranking.impact.context("there is neither a diff nor coverage to learn from")?;
            let example = analysis.into_example(&failing);
            ensure!(example.failed.contains(&true), "none of the failing tests is in the history");
            let written =
                write_cache(&out, &zstd::encode_all(&postcard::to_vec(&example)?[..], 1)?);
            (out, written)
        }
        Step::Fit { out, examples } => {
            let load_example = |path| {
                read_example(path).with_context(|| format!("cannot read {}", path.display()))
            };
            let examples = examples.iter().map(load_example).collect::<Result<Vec<_>, _>>()?;
            let written = write_atomically(&out, fit_weights(&examples).to_json().as_bytes());
            log::info!("fitted on {}", format_count(examples.len(), "example"));
            (out, written)
        }
    };
    written.with_context(|| format!("cannot write {}", out.display()))?;
    Ok(Exit::SUCCESS)
}

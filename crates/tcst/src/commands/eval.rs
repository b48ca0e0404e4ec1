use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Parser;
use tcst_predict::Budget;
use tcst_project::source;
use tcst_project::training::forward_progress;
use tcst_report::{RankingsWriter, Report};
use tcst_train::ModelMethod;
use tcst_train::experiment::{Experiment, ExperimentOptions, ModelOptions};

use crate::args::project::ProjectArgs;
use crate::args::source::SourceArgs;
use crate::args::training::{TrainingArgs, create_count_parser, parse_partial_share};
use crate::exit::Exit;
use crate::messages::start_progress;

/// Trains on the older builds of a history, and replays the newer ones against the baselines
///
/// With --model, the saved model is evaluated instead, on builds that it was not trained on.
#[derive(Parser)]
#[command(
    after_help = "Example:\n  tcst eval data/example --compare pom --compare 'pom --augment' --seeds 5"
)]
pub struct Args {
    /// The three tables, a store, or an archive of reports [default: the history]
    source: Option<PathBuf>,
    /// Also evaluate this model: `ranker` or `pom`, followed by its training options and --name, or a model file
    #[arg(long, value_name = "MODEL", value_parser = parse_compared_model, allow_hyphen_values = true)]
    compare: Vec<ModelOptions>,
    /// Train each model with this many consecutive seeds [default: 1]
    #[arg(long, value_name = "N", value_parser = create_count_parser())]
    seeds: Option<usize>,
    /// The first seed [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The share of the builds to train on
    #[arg(long, value_name = "PERCENT", value_parser = parse_partial_share, default_value = "60%")]
    split: f64,
    /// The budgets to measure selections at: times (90s, 5m) or shares of the suite's time
    #[arg(
        long,
        value_name = "BUDGET,...",
        value_delimiter = ',',
        default_value = "5%,10%,20%,30%,50%"
    )]
    budgets: Vec<Budget>,
    /// Score a saved model even on builds that it was trained on
    #[arg(long)]
    in_sample: bool,
    /// Train and score on synthetic builds instead of the real ones, as the thesis did
    #[arg(long)]
    synthetic: bool,
    /// Write the first model's order of every replayed build here, as CSV
    #[arg(long, value_name = "FILE")]
    rankings: Option<PathBuf>,
    /// Write the metrics of every scored build, order and seed here, as CSV
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,
    /// Write a page with plots, and its data, in this directory
    #[arg(long, value_name = "DIR")]
    report: Option<PathBuf>,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    source_args: SourceArgs,
    #[command(flatten)]
    project: ProjectArgs,
}

/// The words of one `--compare`.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct ComparedModelArgs {
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    training: TrainingArgs,
}

fn parse_compared_model(text: &str) -> Result<ModelOptions, String> {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    let arguments = if ModelMethod::NAMES.iter().any(|(name, _)| *name == first_word) {
        format!("--method {text}")
    } else if first_word.starts_with("--") {
        text.to_owned()
    } else {
        let name = Path::new(text).file_stem().map(|stem| stem.to_string_lossy().into_owned());
        return Ok(ModelOptions { name, saved_path: Some(text.into()), ..ModelOptions::default() });
    };
    let words = shlex::split(&arguments).ok_or("a quote is not closed")?;
    let args = ComparedModelArgs::try_parse_from(words)
        .map_err(|error| error.to_string().trim_start_matches("error: ").to_owned())?;
    let name = Some(args.name.unwrap_or_else(|| text.trim().to_owned()));
    Ok(ModelOptions { name, saved_path: None, training: args.training.into_options() })
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let project = args.project.open_project()?;
    let primary = ModelOptions {
        name: None,
        saved_path: project.is_model_explicit.then(|| project.model_path.clone()),
        training: args.training.into_options(),
    };
    let experiment = Experiment::new(ExperimentOptions {
        models: [vec![primary], args.compare].concat(),
        first_seed: args.seed,
        seed_count: args.seeds,
        training_share: args.split,
        budgets: args.budgets,
        use_synthetic_builds: args.synthetic,
        allow_in_sample: args.in_sample,
    })?;
    let (history, is_incomplete) =
        source::load_history(args.source.as_deref(), &project, &args.source_args.to_options())?;

    let mut rankings = args.rankings.map(RankingsWriter::new);
    let result = experiment.run(
        history,
        &mut forward_progress(&start_progress),
        &mut |test_ids, build| {
            rankings.iter_mut().for_each(|writer| writer.add_build(test_ids, build));
        },
    )?;
    rankings.map(RankingsWriter::finish).transpose()?;

    let title = args.source.as_ref().unwrap_or(&project.root).file_name().unwrap_or_default();
    let report = Report::new(&result, title.to_string_lossy().into(), std::env::args_os().skip(1));
    if let Some(path) = &args.metrics {
        report.write_metrics(path)?;
    }
    if let Some(directory) = &args.report {
        log::info!("wrote {}", report.write_directory(directory)?.display());
    }
    let text = if args.json { format!("{:#}", report.to_json()) } else { report.to_text() };
    writeln!(io::stdout(), "{text}")?;
    Ok(Exit::from_incomplete(is_incomplete))
}

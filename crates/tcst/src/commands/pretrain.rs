use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use tcst_eval::find_split_index;
use tcst_model::Model;
use tcst_predict::parse_percent;
use tcst_project::source;
use tcst_project::training::{forward_progress, reject_model_option};
use tcst_train::{list_ablations, pretrain_model};

use crate::args::project::ProjectArgs;
use crate::args::source::SourceArgs;
use crate::args::training::NetworkArgs;
use crate::exit::Exit;
use crate::messages::start_progress;

/// Fits a prior on the histories of many projects, for `--prior`
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  tcst pretrain histories/* --out prior.safetensors")]
pub struct Args {
    /// One history per project
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Use only this share of each history, oldest first
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, default_value = "100%")]
    first: f64,
    /// Exclude a part of the ranker, to measure its contribution
    #[arg(long, value_name = "PART", value_parser = PossibleValuesParser::new(list_ablations()))]
    without: Vec<String>,
    /// The same seed, settings and histories give the same weights
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    network: NetworkArgs,
    #[command(flatten)]
    source_args: SourceArgs,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let project = args.project.open_project()?;
    reject_model_option(&project)?;
    Model::load_if_present(&args.out)?;
    let (mut histories, mut is_any_incomplete) = (Vec::new(), false);
    for path in &args.sources {
        let (mut history, is_incomplete) =
            source::load_history(Some(path), &project, &args.source_args.to_options())?;
        history.builds.truncate(find_split_index(&history.builds, args.first));
        histories.push(history);
        is_any_incomplete |= is_incomplete;
    }
    let config = args.network.into_options().resolve_pretraining(args.without);
    let model =
        pretrain_model(&histories, &config, args.seed, &mut forward_progress(&start_progress))?;
    model.save(&args.out)?;
    log::info!("wrote {}: {}", args.out.display(), model.training.summary);
    Ok(Exit::from_incomplete(is_any_incomplete))
}

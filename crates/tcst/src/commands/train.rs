use std::io::{self, Write};
use std::path::PathBuf;

use tcst_model::Model;
use tcst_project::source::{self, HistorySource};
use tcst_project::training::forward_progress;
use tcst_report::describe_validation;
use tcst_store::Store;
use tcst_train::train_model;

use crate::args::project::ProjectArgs;
use crate::args::source::SourceArgs;
use crate::args::training::TrainingArgs;
use crate::exit::Exit;
use crate::messages::start_progress;

/// Trains the model, and compares it with the baselines on the newest builds
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  tcst-train old-reports/")]
pub struct Args {
    /// Train on these builds, and add them to the history so that prediction knows them [default: the history]
    source: Option<PathBuf>,
    /// The same seed, settings and history give the same weights
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    training: TrainingArgs,
    #[command(flatten)]
    source_args: SourceArgs,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let config = args.training.into_options().resolve()?;
    let project = args.project.open_project()?;
    // A file that cannot be replaced is an error before training, not after it.
    Model::load_if_present(&project.model_path)?;
    let (history, is_incomplete) =
        source::load_history(args.source.as_deref(), &project, &args.source_args.to_options())?;
    let result = train_model(&history, &config, args.seed, &mut forward_progress(&start_progress))?;
    let evaluation = result.compare_with_baselines(&history);
    if let Some(path) = &args.source {
        let store = Store::new(path);
        let source = if store.exists() {
            HistorySource::Store(store)
        } else {
            HistorySource::Builds { history, is_incomplete }
        };
        source::log_import_result(&source.add_to(&project.store)?);
    }
    result.model.save(&project.model_path)?;
    log::info!("wrote {}", project.model_path.display());
    writeln!(
        io::stdout(),
        "{}\n\n{}",
        result.model.training.summary,
        describe_validation(&evaluation)
    )?;
    Ok(Exit::from_incomplete(is_incomplete))
}

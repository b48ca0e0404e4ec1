//! The list of commands.

use std::io::Write;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::{
    augment, collect, delete, eval, export, import, init, predict, pretrain, prune, record, run,
    stage, status, sync, train,
};
use crate::error_codes::report_result;
use crate::exit::Exit;
use crate::logger::install_logger;

/// Runs the tests that a change is likeliest to break first, within a time budget
#[derive(Parser)]
#[command(
    name = "tcst",
    version,
    after_help = "Example:\n  tcst record reports/ && tcst train && tcst predict --budget 5m"
)]
enum Command {
    Init(init::Args),
    Record(record::Args),
    Import(import::Args),
    Export(export::Args),
    Status(status::Args),
    Prune(prune::Args),
    Sync(sync::Args),
    Delete(delete::Args),
    Train(train::Args),
    Pretrain(pretrain::Args),
    Predict(predict::Args),
    Eval(eval::Args),
    Run(run::Args),
    Augment(augment::Args),
    Collect(collect::Args),
    Stage(stage::Args),
    /// Prints a shell's completions for the three commands
    #[command(after_help = "Example:\n  source <(tcst completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs `tcst`.
pub fn main() -> ExitCode {
    report_result(match parse_arguments(Command::command()) {
        Command::Init(args) => init::run(args),
        Command::Record(args) => record::run(args),
        Command::Import(args) => import::run(args),
        Command::Export(args) => export::run(args),
        Command::Status(args) => status::run(args),
        Command::Prune(args) => prune::run(args),
        Command::Sync(args) => sync::run(args),
        Command::Delete(args) => delete::run(args),
        Command::Train(args) => train::run(args),
        Command::Pretrain(args) => pretrain::run(args),
        Command::Predict(args) => predict::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Run(args) => run::run(args),
        Command::Augment(args) => augment::run(args),
        Command::Collect(args) => collect::run(args),
        Command::Stage(args) => stage::run(args),
        Command::Completions { shell } => print_completions(shell),
    })
}

/// Installs the logger and parses the process's arguments. An invalid value gets a one-line message,
/// since that message already says what to write.
fn parse_arguments<Args: FromArgMatches>(command: clap::Command) -> Args {
    install_logger();
    let parsed = command.try_get_matches().and_then(|matches| Args::from_arg_matches(&matches));
    parsed.unwrap_or_else(|error| {
        if error.kind() != ErrorKind::ValueValidation {
            error.exit();
        }
        log::info!("{}", error.to_string().lines().next().unwrap_or_default());
        std::process::exit(Exit::USAGE.0.into())
    })
}

fn create_standalone_command<Args: CommandFactory>(name: &'static str) -> clap::Command {
    Args::command().name(name).version(env!("CARGO_PKG_VERSION"))
}

/// Runs `tcst-train`.
pub fn train_main() -> ExitCode {
    report_result(train::run(parse_arguments(create_standalone_command::<train::Args>(
        "tcst-train",
    ))))
}

/// Runs `tcst-predict`.
pub fn predict_main() -> ExitCode {
    report_result(predict::run(parse_arguments(create_standalone_command::<predict::Args>(
        "tcst-predict",
    ))))
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    for mut command in [
        Command::command(),
        create_standalone_command::<train::Args>("tcst-train"),
        create_standalone_command::<predict::Args>("tcst-predict"),
    ] {
        let name = command.get_name().to_owned();
        clap_complete::generate(shell, &mut command, name, &mut script);
    }
    std::io::stdout().write_all(&script)?;
    Ok(Exit::SUCCESS)
}

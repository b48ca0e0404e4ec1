use clap::builder::PossibleValuesParser;
use tcst_project::run::RunRequest;
use tcst_runners::{find_runner, iter_controlled_runners};

#[derive(clap::Args)]
pub struct CommandArgs {
    /// The usual test command [default: those of tcst.toml]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// The runner to which COMMAND forwards its arguments [default: from COMMAND]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(iter_controlled_runners().map(|runner| runner.name)))]
    runner: Option<String>,
}

impl CommandArgs {
    pub fn into_request(self) -> RunRequest {
        RunRequest {
            command: self.command,
            runner: self.runner.as_deref().and_then(find_runner),
            ..RunRequest::default()
        }
    }
}

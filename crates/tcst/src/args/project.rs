//! The locations of the store, the model and the remote.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use tcst_project::project::{Project, ProjectError, ProjectOptions};
use tcst_project::remote::{RemoteOverrides, parse_timeout};

#[derive(clap::Args)]
#[command(next_help_heading = "Files")]
pub struct ProjectArgs {
    /// The directory of the history and the model [default: .tcst at the repository's root]
    #[arg(long, env = "TCST_DIR", value_name = "DIR")]
    dir: Option<PathBuf>,
    /// The model file [default: DIR/model.safetensors]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Where the history is shared: git, an s3://, gs:// or az:// URL, a directory, or none
    #[arg(long, env = "TCST_REMOTE", hide_env_values = true, value_name = "LOCATION")]
    remote: Option<String>,
    /// Whether to write to the remote [default: in CI, except for a fork, and in `tcst sync`]
    #[arg(long, env = "TCST_PUBLISH", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    publish: Option<bool>,
    /// The time limit of one fetch or publish [default: 8s]
    #[arg(long, env = "TCST_REMOTE_TIMEOUT", value_name = "TIME", value_parser = parse_timeout)]
    remote_timeout: Option<Duration>,
}

impl ProjectArgs {
    pub fn open_project(&self) -> Result<Project, ProjectError> {
        Project::open(&ProjectOptions {
            store_directory: self.dir.clone(),
            model_path: self.model.clone(),
            remote: RemoteOverrides {
                location: self.remote.clone(),
                publishes: self.publish,
                timeout: self.remote_timeout,
            },
        })
    }
}

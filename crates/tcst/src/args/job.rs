//! The identity of a CI job.

use std::path::PathBuf;

use jiff::Timestamp;
use tcst_project::recording::JobOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "The build")]
pub struct JobArgs {
    /// The build's id; jobs that share one add up [default: from CI, else a new one]
    #[arg(long, value_name = "ID")]
    build: Option<String>,
    /// The job's name [default: from CI]
    #[arg(long, value_name = "NAME")]
    job: Option<String>,
    /// A number that grows with each re-run of the job [default: from CI, else 1]
    #[arg(long, value_name = "N")]
    attempt: Option<u64>,
    /// When the build ran, such as 2026-03-01T14:30:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    time: Option<Timestamp>,
    /// Also write the new record or coverage here, to upload for `tcst import`
    #[arg(long, env = "TCST_OUTBOX", value_name = "DIR")]
    outbox: Option<PathBuf>,
}

impl JobArgs {
    pub fn to_options(&self) -> JobOptions {
        JobOptions {
            build_id: self.build.clone(),
            job_name: self.job.clone(),
            attempt: self.attempt,
            time: self.time,
            outbox: self.outbox.clone(),
        }
    }
}

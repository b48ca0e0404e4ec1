//! Shards and saved plans.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use tcst_predict::Shard;
use tcst_project::plans::PlanOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Several jobs")]
pub struct PlanArgs {
    /// Take this part of the suite, or of --plan
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The same, by a name in the `devices` of tcst.toml
    #[arg(long, value_name = "NAME", conflicts_with = "shard")]
    device: Option<String>,
    /// Write the selection here, for --plan
    #[arg(long, value_name = "FILE", conflicts_with_all = ["shard", "device", "plan"])]
    save_plan: Option<PathBuf>,
    /// Make the saved plan for this many jobs, each with the whole budget
    #[arg(long, value_name = "N", requires = "save_plan")]
    shards: Option<NonZeroUsize>,
    /// Follow this saved plan, which must be of the same commit and tests
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
}

impl PlanArgs {
    pub fn to_options(&self) -> PlanOptions {
        PlanOptions {
            shard: self.shard,
            device: self.device.clone(),
            groups: Vec::new(),
            output_path: self.save_plan.clone(),
            shard_count: self.shards,
            input_path: self.plan.clone(),
        }
    }
}

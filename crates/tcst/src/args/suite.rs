//! The suite and the variant.

use tcst_project::project::SuiteFilter;

#[derive(clap::Args)]
#[command(next_help_heading = "Several suites or platforms")]
pub struct SuiteArgs {
    /// Keeps this runner's history apart from the others'
    #[arg(long, env = "TCST_SUITE", value_name = "NAME")]
    suite: Option<String>,
    /// Keeps this platform's history apart from the others'
    #[arg(long, env = "TCST_VARIANT", value_name = "NAME")]
    variant: Option<String>,
}

impl SuiteArgs {
    pub fn to_filter(&self) -> SuiteFilter {
        SuiteFilter { suite: self.suite.clone(), variant: self.variant.clone() }
    }
}

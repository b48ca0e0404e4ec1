//! Why a run cannot start or be planned.

use tcst_ingest::lists::ListError;
use tcst_predict::PlanError;
use tcst_runners::RunnerError;

use crate::budget::SelectionError;
use crate::plans::ShardError;
use crate::ranking::RankingError;
use crate::suites::UnknownSuiteError;
use crate::units::UnmatchedRuleError;

/// Why a run cannot start or be planned.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum RunSetupError {
    #[error("give the test command after --, as in `tcst run -- pytest`")]
    MissingCommand,
    #[error("--shards plans for other jobs, so it needs --dry-run")]
    ShardsWithoutDryRun,
    #[error("the command listed no test, so there is nothing to plan")]
    NothingListed,
    #[error(transparent)]
    UnknownSuite(#[from] UnknownSuiteError),
    #[error(transparent)]
    Shard(#[from] ShardError),
    #[error(transparent)]
    Selection(#[from] SelectionError),
    #[error(transparent)]
    UnmatchedRule(#[from] UnmatchedRuleError),
    #[error(transparent)]
    Ranking(#[from] RankingError),
    #[error(transparent)]
    ChangedList(#[from] ListError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Runner(#[from] RunnerError),
}

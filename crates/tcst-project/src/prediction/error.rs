//! Why there is no prediction.

use std::io;
use std::path::PathBuf;

use tcst_ingest::lists::{ListError, ListErrorKind};
use tcst_predict::{PlanError, Shard};

use crate::budget::SelectionError;
use crate::plans::ShardError;
use crate::ranking::RankingError;
use crate::suites::UnknownSuiteError;
use crate::units::UnmatchedRuleError;

/// Why there is no prediction.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum PredictionError {
    #[error("only one of --tests and --changed can be standard input")]
    StandardInputUsedTwice,
    #[error("the list {} has no tests", .0.display())]
    EmptyList(PathBuf),
    #[error("--tests: {0}")]
    NotTestIds(ListErrorKind),
    #[error(
        "the plan holds {0}, which this --format cannot select alone; save the plan with the same --format, or follow it with `tcst run`"
    )]
    UnselectableTest(String),
    #[error("none of the tests is this runner's; check --format and --suite")]
    NoSelectableTest,
    #[error("shard {0} has no test to run")]
    EmptyShard(Shard),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    UnknownSuite(#[from] UnknownSuiteError),
    #[error(transparent)]
    Shard(#[from] ShardError),
    #[error(transparent)]
    List(#[from] ListError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Ranking(#[from] RankingError),
    #[error(transparent)]
    UnmatchedRule(#[from] UnmatchedRuleError),
    #[error(transparent)]
    Selection(#[from] SelectionError),
    #[error("--tests: {0}")]
    Listing(#[from] tcst_runners::RunnerError),
}

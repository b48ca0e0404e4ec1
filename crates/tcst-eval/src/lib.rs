//! Replays a history to compare orders of tests. `docs/evaluation.md` defines the metrics.
//!
//! ```
//! use tcst_core::{Build, History, Outcome, TestResult};
//! use tcst_eval::{BuildKind, Evaluation, Method};
//!
//! let mut history = History::default();
//! let tests = history.test_ids.intern_all(["passing", "failing"]);
//! let results = vec![TestResult::new(tests[0], Outcome::Pass, None), TestResult::new(tests[1], Outcome::Fail, None)];
//! history.builds = vec![Build { results, ..Build::default() }; 2];
//! let evaluation = Evaluation::from_replay(&history, 1..2, Method::create_baselines(), &[], &mut |_| {});
//! let frequency = evaluation.methods.iter().position(|method| method.name == "frequency").unwrap();
//! assert_eq!(evaluation.select_builds(BuildKind::Repeats).summarize_method(frequency).wait, 0.0);
//! ```

mod baselines;
mod bootstrap;
mod build_set;
mod comparison;
mod confidence;
pub mod diagnostics;
mod evaluation;
mod links;
mod metrics;
mod reliability;
mod replay;
mod scored_build;

pub use baselines::BASELINE_NAMES;
pub use bootstrap::Estimate;
pub use build_set::{BuildKind, BuildSet, MetricSummary, SelectionSummary};
pub use comparison::{Comparison, ComparisonOutcome, MIN_COMPARED_BUILDS, WaitDistribution};
pub use confidence::{CONFIDENCE_LEVELS, ConfidenceOutcome};
pub use evaluation::{Evaluation, Method, MethodInfo};
pub use links::FileLink;
pub use metrics::{BuildMetrics, CAUGHT_BUDGET};
pub use reliability::{Reliability, ReliabilityBin};
pub use replay::{LatestResults, ReplayedBuild, find_split_index, has_durations, list_final_tests};
pub use scored_build::{ScoredBuild, SelectorKind};

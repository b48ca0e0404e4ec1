//! The ranker's features for each (change, test) pair, computed from the history and from names.
//!
//! Training, replay and prediction share one incremental [`FeatureState`].
//! [`FeatureState::compute_features`] takes a query, which contains no outcomes, and
//! [`FeatureState::observe_build`] takes the finished build afterwards.
//!
//! ```
//! use tcst_core::{Build, Outcome, TestIdInterner, TestResult};
//! use tcst_features::FeatureState;
//!
//! let mut test_ids = TestIdInterner::default();
//! let test = test_ids.intern("cart::total");
//! let mut state = FeatureState::default();
//! let results = vec![TestResult::new(test, Outcome::Pass, Some(2.0))];
//! state.observe_build(&test_ids, &Build { results, ..Build::default() });
//! assert_eq!(state.get_expected_seconds(test), Some(2.0));
//! ```

mod co_failure;
mod failed_builds;
mod files;
mod flaky;
mod name_similarity;
mod paths;
mod query_features;
mod reason;
mod renames;
mod schema;
mod state;
mod suite_membership;
mod table;
mod test_stats;
mod words;

pub use co_failure::{CoFailureGroups, DISCOUNT_TERM_COUNT, DiscountState};
pub use flaky::FlakeStats;
pub use paths::{FileKind, TestScope};
pub use query_features::QueryFeatures;
pub use reason::ReasonExplainer;
pub use schema::{FEATURE_COUNT, FEATURE_GROUPS, FeatureGroup, FeatureInfo, list_features};
pub use state::{FeatureState, STATE_VERSION};
pub use suite_membership::Shortfall;
pub use table::TestTable;
pub use words::for_each_word;

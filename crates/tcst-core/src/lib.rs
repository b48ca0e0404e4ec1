//! The types that every other tcst crate shares.
//!
//! A [`History`] is a list of [`Build`]s, oldest first. Each has a [`Change`] and one
//! [`TestResult`] per test. A [`Scorer`] orders the tests of a [`Query`], and observes a build's
//! outcomes only afterwards.
//!
//! ```
//! use tcst_core::{TestIdInterner, Outcome, TestResult, merge_repeats};
//!
//! let mut test_ids = TestIdInterner::default();
//! let test = test_ids.intern("tests.test_cart::test_total");
//! let mut results = vec![
//!     TestResult::new(test, Outcome::Fail, Some(1.0)),
//!     TestResult::new(test, Outcome::Pass, Some(2.0)),
//! ];
//! merge_repeats(&mut results);
//! assert_eq!(results, [TestResult::new(test, Outcome::Fail, Some(3.0))]);
//! ```

mod build;
mod change;
pub mod dataset;
pub mod display;
pub mod greedy;
mod interner;
mod result;
mod run_log;
mod scorer;
mod secrets;
pub mod spreadsheet;
mod test_id;
mod test_id_builder;
pub mod text;

pub use build::{Build, BuildInfo, History, SuiteKey};
pub use change::{Change, ChangedFile, normalize_path};
pub use interner::{TestIdInterner, TestIndex};
pub use result::{DEFAULT_SECONDS, MIN_SECONDS, Outcome, TestResult, merge_repeats};
pub use run_log::{BatchLog, FixtureLog, Observation, OrderScope, RunLog};
pub use scorer::{Query, RankedTest, Scorer, SelectionPriority, sort_by_key_then_hash};
pub use secrets::Secrets;
pub use test_id::{JAVASCRIPT_EXTENSIONS, SCOPE_SEPARATOR, TestIdParts, is_javascript_path};
pub use test_id_builder::{CaseName, TestIdBuilder};

//! Which tests a change reaches, according to coverage, imports and the text of its diff.
//!
//! An [`ImpactAnalysis`] gathers that evidence for one change. The second stage, with its
//! [`StageWeights`], combines it with the ranker's order. [`ChangeRisk`] is the input of the
//! stopping rule, and [`select`] has alternative ways to fill a budget.
//!
//! ```
//! use tcst_core::{ChangedFile, RankedTest, TestIdInterner};
//! use tcst_impact::{FileDiff, ImpactAnalysis, ImpactInputs, StageWeights};
//!
//! let mut test_ids = TestIdInterner::default();
//! let rank_test = |test| RankedTest { value: 1.0, ..RankedTest::unscored(test, 1.0) };
//! let order: Vec<_> = test_ids.intern_all(["adds", "refunds"]).into_iter().map(rank_test).collect();
//! let diffs = vec![FileDiff::new(&ChangedFile::new("a.c"), Some(("refund(1);", "refund(2);")))];
//! let inputs = ImpactInputs { test_ids: &test_ids, diffs, coverage: None, checkout: None };
//! let analysis = ImpactAnalysis::new(inputs, &order);
//! let reordered = analysis.evidence.reorder_tests(&order, &StageWeights::load_shipped());
//! assert_eq!(test_ids.get(reordered[0].test), "refunds");
//! ```

mod analysis;
mod code;
pub mod coverage;
mod diff;
pub mod imports;
mod mentions;
mod regions;
mod risk;
pub mod select;
mod stage;

pub use analysis::{ImpactAnalysis, ImpactInputs};
pub use diff::FileDiff;
pub use imports::Checkout;
pub use mentions::index_mentions;
pub use regions::UncoveredCode;
pub use risk::{ChangeRisk, estimate_risk};
pub use stage::{Evidence, StageWeights, TrainingExample, fit_weights};

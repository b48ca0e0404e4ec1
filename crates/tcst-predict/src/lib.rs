//! From an order of tests to a plan that stays within a budget.
//!
//! ```
//! use tcst_core::{RankedTest, TestIndex};
//! use tcst_predict::{Knapsack, Plan, SetupCosts};
//!
//! let create_test =
//!     |index, value, seconds| RankedTest { value, ..RankedTest::unscored(TestIndex(index), seconds) };
//! let order = [create_test(0, 0.5, 40.0), create_test(1, 0.3, 30.0), create_test(2, 0.3, 30.0)];
//! let plan = Plan::within(&order, "1m".parse()?, &Knapsack, &SetupCosts::default());
//! assert_eq!((plan.selected, plan.rest), (order[1..].to_vec(), order[..1].to_vec()));
//! # Ok::<(), tcst_predict::ParseError>(())
//! ```

mod budget;
pub mod confidence;
mod group;
mod knapsack;
mod patterns;
mod plan;
mod risk;
mod rules;
mod saved;
mod selector;
mod setup;
mod shard;
mod sharded;

pub use budget::{Budget, ParseError, parse_percent};
pub use group::group_by_unit;
pub use knapsack::Knapsack;
pub use patterns::{PathPatterns, PatternError, TestPatterns};
pub use plan::Plan;
pub use risk::{RiskSummary, summarize_risk};
pub use rules::{GroupRule, MapRule, Rules};
pub use saved::{PlanError, PlanMismatch, PlannedTest, SavedPlan};
pub use selector::{Item, Prefix, Selector};
pub use setup::SetupCosts;
pub use shard::Shard;
pub use sharded::ShardPlanner;

//! How a budget that was chosen from the training builds did in the replay.

use std::collections::BTreeMap;

use serde::Serialize;
use tcst_model::TrainingRecord;
use tcst_predict::confidence::{compute_budget_quantile, estimate_budget};

use crate::bootstrap::compute_mean;
use crate::build_set::BuildKind;
use crate::evaluation::Evaluation;

/// The shares of failing builds for which budgets are reported.
pub const CONFIDENCE_LEVELS: [f64; 3] = [0.9, 0.95, 0.99];

/// The result of choosing a budget for one confidence. Budgets are shares of the suite's time.
#[derive(Clone, Debug, Serialize)]
pub struct ConfidenceOutcome {
    /// The share of failing builds to catch.
    #[serde(rename = "asked")]
    pub requested: f64,
    /// Whether enough failing builds were known to choose a budget. If not, the whole suite runs.
    pub has_estimate: bool,
    /// The mean budget that was chosen.
    pub budget: f64,
    /// The share of all failing builds that it caught.
    pub caught: f64,
    /// The share of first failures that it caught.
    pub caught_first_failures: f64,
    /// The share of repeats that it caught.
    pub caught_repeats: f64,
    /// The smallest budget that would have caught `requested` of the replayed builds.
    pub hindsight: f64,
    /// The indices of the scored builds that it missed.
    #[serde(skip)]
    pub missed_builds: Vec<usize>,
}

impl Evaluation {
    /// Evaluates the budget for `confidence` that the primary model's `training` gives.
    pub fn evaluate_confidence(
        &self,
        confidence: f64,
        training: &TrainingRecord,
    ) -> ConfidenceOutcome {
        let budgets = (self.builds.iter()).map(|build| {
            estimate_budget(training.get_needed_budgets(&build.info.suite_key), confidence)
        });
        self.evaluate_budgets(confidence, budgets.collect())
    }

    /// Like [`Self::evaluate_confidence`], but each replayed build updates the budget, as regular
    /// retraining would.
    pub fn evaluate_updated_confidence(
        &self,
        confidence: f64,
        training: &TrainingRecord,
    ) -> ConfidenceOutcome {
        let mut needed_by_suite: BTreeMap<_, _> = training.needed_budgets.iter().cloned().collect();
        let budgets = self.builds.iter().map(|build| {
            let needed = needed_by_suite.entry(build.info.suite_key.clone()).or_default();
            let budget = estimate_budget(needed, confidence);
            needed.push(build.needed_budget);
            budget
        });
        self.evaluate_budgets(confidence, budgets.collect())
    }

    /// `estimates` has the budget that was chosen for each scored build, if one could be.
    fn evaluate_budgets(&self, requested: f64, estimates: Vec<Option<f64>>) -> ConfidenceOutcome {
        let get_budget = |index: usize| estimates[index].unwrap_or(1.0);
        let is_caught = |index: usize| self.builds[index].needed_budget <= get_budget(index);
        let indices = || 0..self.builds.len();
        let [caught_first_failures, caught_repeats, caught] = BuildKind::VALUES.map(|kind| {
            let of_kind = indices().filter(|&index| kind.includes(self.builds[index].is_repeat));
            compute_mean(of_kind.map(|index| f64::from(is_caught(index))))
        });
        let needed: Vec<_> = self.builds.iter().map(|build| build.needed_budget).collect();
        ConfidenceOutcome {
            requested,
            has_estimate: estimates.iter().any(Option::is_some),
            budget: compute_mean(indices().map(get_budget)),
            caught,
            caught_first_failures,
            caught_repeats,
            hindsight: compute_budget_quantile(&needed, requested).unwrap_or(1.0),
            missed_builds: indices().filter(|&index| !is_caught(index)).collect(),
        }
    }
}

//! Which budget applies to a ranking, and which selector fills it.

use tcst_core::display::format_duration;
use tcst_core::{RankedTest, SelectionPriority, TestIdInterner};
use tcst_impact::select::{GeneticSelector, ImportSelector, RandomSelector};
use tcst_predict::{Budget, Knapsack, Plan, Prefix, Rules, Selector};

use crate::confidence::{ConfidenceError, SelectionLimits};
use crate::ranking::{PredictionContext, Ranking};
use crate::settings::Settings;
use crate::text::{format_count, format_list};
use crate::units::UnitMap;

/// The algorithm that fills a budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SelectorKind {
    /// The set of greatest total value.
    #[default]
    Knapsack,
    /// The longest prefix of the order that fits.
    Prefix,
    /// A genetic search over coverage.
    Genetic,
    /// The genetic search, starting from the greedy solution.
    GeneticSeeded,
    /// The tests that import a changed file, nearest first.
    Imports,
    /// A random sample.
    Random,
}

/// How many tests to select, and how.
#[derive(Clone, Debug, Default)]
pub struct BudgetOptions {
    /// The upper bound on the selection's duration.
    pub budget: Option<Budget>,
    /// The share, up to 1, of test-breaking changes to catch.
    pub confidence: Option<f64>,
    /// The algorithm that fills the budget.
    pub selector: SelectorKind,
    /// The seed of the randomized selectors.
    pub seed: u64,
    /// Whether falling back to every test is an error.
    pub is_strict: bool,
}

/// Why there is no acceptable selection. All but `NothingSelected` occur only under `is_strict`.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum SelectionError {
    #[error("{reason}")]
    Fallback { reason: String },
    #[error(transparent)]
    Confidence(#[from] ConfidenceError),
    #[error("{}", describe_omitted_reruns(ids))]
    RerunsOmitted { ids: Vec<String> },
    #[error(
        "no test is selected within {} (the quickest takes {}); raise --budget",
        format_duration(*budget_seconds),
        format_duration(*min_seconds)
    )]
    NothingSelected { budget_seconds: f64, min_seconds: f64 },
}

fn describe_omitted(ids: &[String], condition: &str) -> String {
    let tests = format_count(ids.len(), "test");
    format!("the budget has no room for {tests} that {condition}: {}", format_list(ids))
}

fn describe_omitted_reruns(ids: &[String]) -> String {
    describe_omitted(ids, "last failed on this branch")
}

impl BudgetOptions {
    /// Fills in the defaults of `tcst.toml`. A given budget also overrides the file's confidence,
    /// so that `--budget 100%` always runs every test.
    pub fn apply_settings(&mut self, settings: &Settings) {
        if self.budget.is_none() {
            self.budget = settings.budget;
            self.confidence = self.confidence.or(settings.confidence);
        }
    }

    /// The limits that apply to `ranking` after fallbacks, the `run-everything` rules and the
    /// confidence. `order` has every unit of `unit_map`, with its priority.
    pub fn resolve_limits(
        &self,
        ranking: &Ranking,
        unit_map: &UnitMap,
        order: &[RankedTest],
        rules: &Rules,
    ) -> Result<SelectionLimits, SelectionError> {
        ranking.log_coverage_gaps();
        if self.must_fall_back(ranking)? || (self.budget.is_none() && self.confidence.is_none()) {
            return Ok(SelectionLimits::default());
        }
        if let Some(path) = rules.find_run_everything_path(ranking.revision.change.as_ref().ok()) {
            log::info!("giving every test, because {path} is under run-everything in tcst.toml");
            return Ok(SelectionLimits::default());
        }
        let mut limits = SelectionLimits::from_budget(ranking, unit_map, self.budget);
        match self.confidence.map(|confidence| limits.apply_confidence(ranking, order, confidence))
        {
            Some(Err(error)) if self.is_strict => return Err(error.into()),
            Some(Err(error)) => {
                let fallback = if self.budget.is_some() { "by --budget" } else { "every test" };
                log::warn!("selecting {fallback}, because {error}");
            }
            Some(Ok(())) | None => {}
        }
        Ok(limits)
    }

    fn must_fall_back(&self, ranking: &Ranking) -> Result<bool, SelectionError> {
        let has_limit = self.budget.is_some_and(|budget| !matches!(budget, Budget::Share(1.0..)));
        let is_selecting = has_limit || self.confidence.is_some();
        let reasons =
            if is_selecting { &ranking.fallback_reasons } else { &ranking.context.load_errors };
        for reason in reasons {
            if self.is_strict {
                return Err(SelectionError::Fallback { reason: reason.clone() });
            }
            log::warn!("giving every test, because {reason}");
        }
        Ok(!reasons.is_empty())
    }

    /// The selector for `ranking`. Creating one can be expensive, so a loop should reuse it.
    pub fn create_selector<'a>(&self, ranking: &Ranking<'a>) -> Box<dyn Selector + 'a> {
        let PredictionContext { test_ids, impact_context, .. } = ranking.context;
        let random = RandomSelector { test_ids, seed: self.seed };
        match (self.selector, &impact_context.coverage) {
            (SelectorKind::Knapsack, _) => Box::new(Knapsack),
            (SelectorKind::Prefix, _) => Box::new(Prefix),
            (SelectorKind::Random, _) => Box::new(random),
            (SelectorKind::Imports, _) => {
                let tests: Vec<_> = ranking.order.iter().map(|test| test.test).collect();
                let checkout = impact_context.get_checkout();
                Box::new(ImportSelector::new(random, checkout, &ranking.read_diffs(), &tests))
            }
            (SelectorKind::Genetic | SelectorKind::GeneticSeeded, Some(coverage)) => {
                let is_seeded = self.selector == SelectorKind::GeneticSeeded;
                Box::new(GeneticSelector::new(random, coverage, &ranking.read_diffs(), is_seeded))
            }
            (SelectorKind::Genetic | SelectorKind::GeneticSeeded, None) => {
                log::warn!("the genetic selector needs `tcst collect`; using the knapsack");
                Box::new(Knapsack)
            }
        }
    }

    /// Rejects an empty `plan`, and logs the prioritized tests that it omits.
    pub fn check_plan(&self, plan: &Plan, test_ids: &TestIdInterner) -> Result<(), SelectionError> {
        if plan.selected.is_empty()
            && let Some(min_seconds) = plan.rest.iter().map(|test| test.seconds).reduce(f64::min)
        {
            let budget_seconds = plan.budget.unwrap_or_default();
            return Err(SelectionError::NothingSelected { budget_seconds, min_seconds });
        }
        let list_omitted = |priority| -> Vec<_> {
            let omitted = plan.get_omitted_with_priority(priority);
            omitted.map(|test| test_ids.get(test.test).to_owned()).collect()
        };
        let reruns = list_omitted(SelectionPriority::Retry);
        if !reruns.is_empty() {
            if self.is_strict {
                return Err(SelectionError::RerunsOmitted { ids: reruns });
            }
            log::warn!("{}", describe_omitted_reruns(&reruns));
        }
        for (priority, condition) in [
            (SelectionPriority::Edited, "the change adds or edits"),
            (SelectionPriority::Mapped, "tcst.toml maps to the change"),
        ] {
            let ids = list_omitted(priority);
            if !ids.is_empty() {
                log::warn!("{}", describe_omitted(&ids, condition));
            }
        }
        Ok(())
    }
}

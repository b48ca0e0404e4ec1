//! `--confidence`: which units a change needs, and the confidence that a selection achieves.

use foldhash::{HashMap, HashSet};
use tcst_core::display::format_percent;
use tcst_core::{RankedTest, TestIndex};
use tcst_impact::ChangeRisk;
use tcst_predict::confidence::{estimate_budget, find_omissible_tests};
use tcst_predict::{Budget, Plan};

use crate::ranking::Ranking;
use crate::text::{format_count, format_list};
use crate::units::UnitMap;

/// From this probability up, the ranker's estimate for a test that has failed before is added to its
/// risk: the history can show a dependency that coverage and imports miss. For other tests the
/// estimate comes from names alone.
const MIN_HISTORY_PROBABILITY: f64 = 0.1;

/// Which units may be selected, and how much time they may take.
#[derive(Clone, Debug, Default)]
pub struct SelectionLimits {
    /// The budget of the eligible units; a share is a share of their time. `None` means all of them,
    /// with no deadline.
    pub budget: Option<Budget>,
    excluded_units: HashSet<TestIndex>,
    /// `None` if there is no evidence about the change.
    risk: Option<UnitRisk>,
}

#[derive(Clone, Debug)]
struct UnitRisk {
    by_unit: HashMap<TestIndex, f64>,
    unexplained_paths: Vec<String>,
    outdated_test_count: usize,
}

/// The risk of the change of `ranking`, if coverage or imports have evidence about it.
fn estimate_unit_risk(ranking: &Ranking, unit_map: &UnitMap) -> Option<UnitRisk> {
    let (context, analysis) = (ranking.context, ranking.impact.as_ref()?);
    let ChangeRisk { by_test, unexplained_paths, outdated_test_count } =
        context.impact_context.estimate_risk(analysis);
    let has_evidence = match ranking.revision.change.as_ref().ok()?.files().len() {
        // An empty change may come from a wrong base, unless the tests ran on this very commit.
        0 => ranking
            .revision
            .commit
            .as_deref()
            .is_some_and(|commit| Some(commit) == context.feature_state.last_full_commit()),
        file_count => analysis.count_measured_tests() > 0 || unexplained_paths.len() < file_count,
    };
    let reaches_tests = by_test.values().any(|&risk| risk > 0.0);
    let mut by_unit = HashMap::default();
    for test in &ranking.order {
        let is_likely_to_fail = reaches_tests
            && context.feature_state.has_failed(test.test)
            && test.probability >= MIN_HISTORY_PROBABILITY;
        let history_risk = if is_likely_to_fail { test.probability } else { 0.0 };
        *by_unit.entry(unit_map.get_unit(test.test)).or_default() +=
            by_test[&test.test] + history_risk;
    }
    has_evidence.then_some(UnitRisk { by_unit, unexplained_paths, outdated_test_count })
}

impl SelectionLimits {
    /// Every unit is eligible, within `budget`.
    pub(crate) fn from_budget(
        ranking: &Ranking,
        unit_map: &UnitMap,
        budget: Option<Budget>,
    ) -> Self {
        Self {
            budget,
            excluded_units: HashSet::default(),
            risk: estimate_unit_risk(ranking, unit_map),
        }
    }

    /// Tightens the limits to what `confidence` needs. `order` has every unit of the suite.
    pub(crate) fn apply_confidence(
        &mut self,
        ranking: &Ranking,
        order: &[RankedTest],
        confidence: f64,
    ) -> Result<(), ConfidenceError> {
        let Some(risk) = &self.risk else {
            self.budget = Some(compute_history_budget(ranking, confidence, self.budget)?);
            return Ok(());
        };
        self.excluded_units = find_omissible_tests(order, |unit| risk.by_unit[&unit], confidence)
            .into_iter()
            .collect();
        if self.excluded_units.len() == order.len() {
            log_unreached_change(ranking);
        }
        if !risk.unexplained_paths.is_empty() {
            let paths = format_list(&risk.unexplained_paths);
            log::info!(
                "every test is at risk, because neither coverage nor imports show which tests use {paths}"
            );
        }
        if risk.outdated_test_count > 0 {
            let tests = format_count(risk.outdated_test_count, "test");
            log::info!(
                "the coverage of {tests} is stale or missing, which widens the selection; run `tcst collect`"
            );
        }
        if let Some(Budget::Share(share)) = self.budget {
            let eligible_seconds: f64 = order
                .iter()
                .filter(|unit| self.is_eligible(unit.test))
                .map(|unit| unit.seconds)
                .sum();
            let share =
                share * order.iter().map(|unit| unit.seconds).sum::<f64>() / eligible_seconds;
            self.budget = (share < 1.0).then_some(Budget::Share(share));
        }
        Ok(())
    }

    /// Whether `unit` may be selected.
    pub fn is_eligible(&self, unit: TestIndex) -> bool {
        !self.excluded_units.contains(&unit)
    }

    /// The estimated probability that a change which breaks a test is caught, if `omitted_units` do
    /// not run. `None` if there is no evidence about the change.
    pub fn compute_confidence(
        &self,
        omitted_units: impl IntoIterator<Item = TestIndex>,
    ) -> Option<f64> {
        let by_unit = &self.risk.as_ref()?.by_unit;
        let omitted_risk: f64 =
            omitted_units.into_iter().filter_map(|unit| by_unit.get(&unit)).sum();
        Some((1.0 - omitted_risk).max(0.0))
    }

    /// Logs [`Self::compute_confidence`], rounded down.
    pub fn log_confidence(&self, omitted_units: impl IntoIterator<Item = TestIndex>) {
        let omitted_units = Vec::from_iter(omitted_units);
        if !omitted_units.is_empty()
            && let Some(confidence) = self.compute_confidence(omitted_units)
        {
            // Only running every test is certain.
            let percent = (confidence * 1000.0).floor().min(999.0) / 10.0;
            log::info!("estimated confidence that a breaking change is caught: {percent:.1}%");
        }
    }
}

fn log_unreached_change(ranking: &Ranking) {
    let paths: Vec<_> = ranking.revision.change.iter().flat_map(|change| change.paths()).collect();
    if paths.is_empty() {
        log::info!("no test is needed, because no file changed since the last full run");
    } else {
        log::info!(
            "no test is needed, because no test reaches what changed in {}",
            format_list(&paths)
        );
    }
}

/// There is no evidence about the change, and too few failing builds for the requested confidence.
#[derive(Debug, thiserror::Error)]
#[error(
    "too few failing builds are known for --confidence {}: the model was evaluated on {}, and neither coverage nor imports show which tests this change reaches; run `tcst collect`, or record more builds and run tcst-train",
    format_percent(*confidence),
    format_count(*build_count, "failing build")
)]
pub struct ConfidenceError {
    confidence: f64,
    build_count: usize,
}

/// The budget that caught `confidence` of past failing builds, limited to `max_budget`.
fn compute_history_budget(
    ranking: &Ranking,
    confidence: f64,
    max_budget: Option<Budget>,
) -> Result<Budget, ConfidenceError> {
    let context = ranking.context;
    let mut by_suite = context.model.training.needed_budgets.iter();
    let required_budgets = by_suite
        .find(|(suite_key, _)| *suite_key == context.suite_key)
        .map_or(&[][..], |(_, budgets)| budgets);
    let build_count = required_budgets.len();
    let share = estimate_budget(required_budgets, confidence)
        .ok_or(ConfidenceError { confidence, build_count })?;
    log::info!(
        "{} of the suite's time caught {} of {}",
        format_percent(share),
        format_percent(confidence),
        format_count(build_count, "failing build")
    );
    Ok(match max_budget {
        Some(Budget::Share(max_share)) => Budget::Share(share.min(max_share)),
        Some(Budget::Seconds(max_seconds)) => {
            Budget::Seconds(max_seconds.min(share * Plan::select_all(&ranking.order).seconds))
        }
        None => Budget::Share(share),
    })
}

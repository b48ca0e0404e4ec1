//! A selection with its probabilities and reasons, as JSON or as text.

use foldhash::HashMap;
use serde::Serialize;
use tcst_core::RankedTest;
use tcst_core::display::{format_duration, format_percent};
use tcst_predict::{Plan, RiskSummary};

use crate::confidence::SelectionLimits;
use crate::ranking::Ranking;
use crate::text::escape_control_characters;
use crate::units::UnitMap;

/// What a prediction prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputStyle {
    /// The selection, in the selection format.
    #[default]
    Selection,
    /// One line per selected test, with its probability, duration and reason.
    Explanation,
    /// The whole plan.
    Json,
}

#[derive(Serialize)]
struct ExplainedTest<'a> {
    id: &'a str,
    probability: f64,
    seconds: f64,
    reason: String,
}

#[derive(Serialize)]
struct JsonPlan<'a> {
    tests: Vec<ExplainedTest<'a>>,
    rest: Vec<&'a str>,
    seconds: f64,
    budget: Option<f64>,
    method: &'a str,
    base: Option<String>,
    #[serde(rename = "doubts")]
    fallback_reasons: &'a [String],
    confidence: Option<f64>,
    covered_risk: f64,
    omitted_likely_failures: Vec<ExplainedTest<'a>>,
}

fn create_unit_explainer<'a>(
    ranking: &'a Ranking,
    unit_map: &UnitMap,
) -> impl Fn(&RankedTest) -> ExplainedTest<'a> {
    let explain_test = ranking.create_explainer();
    // A file or class is explained by its highest-ranked test.
    let last_to_first = ranking.order.iter().rev();
    let first_test_by_unit: HashMap<_, _> =
        last_to_first.map(|test| (unit_map.get_unit(test.test), test.test)).collect();
    move |unit| ExplainedTest {
        id: ranking.context.test_ids.get(unit.test),
        probability: unit.probability,
        seconds: unit.seconds,
        reason: explain_test(first_test_by_unit[&unit.test]),
    }
}

pub(super) fn format_explanation(plan: &Plan, ranking: &Ranking, unit_map: &UnitMap) -> String {
    let format_line = |test: ExplainedTest| {
        let (probability, duration) =
            (format_percent(test.probability), format_duration(test.seconds));
        let line = format!("{probability:>6} {duration:>8}  {}: {}", test.id, test.reason);
        escape_control_characters(&line) + "\n"
    };
    plan.selected.iter().map(create_unit_explainer(ranking, unit_map)).map(format_line).collect()
}

pub(super) fn format_json(
    plan: &Plan,
    risk: &RiskSummary,
    limits: &SelectionLimits,
    ranking: &Ranking,
    unit_map: &UnitMap,
) -> String {
    let (context, explain_unit) = (ranking.context, create_unit_explainer(ranking, unit_map));
    let base_commit = ranking.revision.base.as_ref().and_then(|base| base.commit);
    let json = JsonPlan {
        tests: plan.selected.iter().map(&explain_unit).collect(),
        rest: plan.rest.iter().map(|unit| context.test_ids.get(unit.test)).collect(),
        seconds: plan.seconds,
        budget: plan.budget,
        method: context.model.name(),
        base: base_commit.map(|commit| commit.to_string()),
        fallback_reasons: &ranking.fallback_reasons,
        confidence: limits.compute_confidence(plan.rest.iter().map(|unit| unit.test)),
        covered_risk: risk.covered_share,
        omitted_likely_failures: risk.omitted_likely_failures.iter().map(&explain_unit).collect(),
    };
    serde_json::to_string(&json).expect("the plan has no map with non-string keys") + "\n"
}

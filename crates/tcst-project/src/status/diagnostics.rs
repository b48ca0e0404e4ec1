//! One suite's strongest links and features, and the model's drift.

use serde::Serialize;
use tcst_core::TestIdInterner;
use tcst_core::display::{format_count, format_percent};
use tcst_eval::diagnostics::{
    Diagnostics, DiagnosticsCollector, Drift, DriftMetrics, FeatureImportance,
};
use tcst_eval::{CAUGHT_BUDGET, ComparisonOutcome, FileLink};
use tcst_model::Model;
use tcst_store::{BuildEntry, Snapshot, StoreError};

use super::builds::has_failure;
use super::model::ModelStatus;
use super::section::{Entry, Section};

/// Only the newest builds that have this many results in total are read, which bounds the time.
const MAX_READ_RESULTS: usize = 10_000_000;
const MIN_READ_BUILDS: usize = 100;
/// The model ranks at most this many of the newest failing builds.
const MAX_RANKED_BUILDS: usize = 100;
/// The number of links, and of features, in the JSON output and in the text.
const JSON_ITEM_COUNT: usize = 20;
const TEXT_ITEM_COUNT: usize = 5;

#[derive(Serialize)]
pub(super) struct DiagnosticsStatus {
    /// `None` if the model does not record its training builds.
    #[serde(rename = "builds_since_training")]
    unseen_count: Option<usize>,
    drift: Option<Drift>,
    links: Vec<FileLink>,
    features: Vec<FeatureImportance>,
    #[serde(skip)]
    is_prior: bool,
}

/// Returns the index of the first of `builds` to read.
fn find_first_read(builds: &[BuildEntry]) -> usize {
    let mut result_count = 0;
    let within_limit = builds.iter().rev().take_while(|build| {
        result_count += build.headers().map(|header| header.result_count).sum::<usize>();
        result_count <= MAX_READ_RESULTS
    });
    builds.len().saturating_sub(within_limit.count().max(MIN_READ_BUILDS))
}

fn collect_diagnostics(
    snapshot: &Snapshot,
    all_builds: &[BuildEntry],
    model: &Model,
    seen_count: usize,
) -> Result<Diagnostics, StoreError> {
    let first_read = find_first_read(all_builds);
    let builds = &all_builds[first_read..];
    if !builds.iter().any(has_failure) {
        return Ok(Diagnostics::default());
    }
    // If older builds are not read, the older half of the others only initialises the features.
    let warm_up_count = if first_read > 0 { builds.len() / 2 } else { 0 };
    let first_ranked = (warm_up_count..builds.len())
        .filter(|&index| has_failure(&builds[index]) && !builds[index].is_partial())
        .nth_back(MAX_RANKED_BUILDS - 1)
        .unwrap_or(warm_up_count);
    let mut collector =
        DiagnosticsCollector::new(model, first_ranked, seen_count.saturating_sub(first_read));
    let mut test_ids = TestIdInterner::default();
    snapshot.for_each_build(builds, &mut test_ids, |test_ids, build| {
        collector.add_build(test_ids, &build);
        Ok::<_, StoreError>(())
    })?;
    Ok(collector.finish(&test_ids))
}

impl DiagnosticsStatus {
    pub(super) fn collect(
        snapshot: &Snapshot,
        builds: &[BuildEntry],
        model: &ModelStatus,
    ) -> Result<Self, StoreError> {
        let seen_count = match &model.model.training.provenance {
            Some(provenance) => {
                Some(provenance.count_seen_builds(builds.iter().map(BuildEntry::info)))
            }
            None => model.is_prior().then_some(0),
        };
        let Diagnostics { mut links, mut features, drift } = collect_diagnostics(
            snapshot,
            builds,
            &model.model,
            seen_count.unwrap_or(builds.len()),
        )?;
        links.truncate(JSON_ITEM_COUNT);
        features.truncate(JSON_ITEM_COUNT);
        let unseen_count = seen_count.map(|count| builds.len() - count);
        Ok(Self { unseen_count, drift, links, features, is_prior: model.is_prior() })
    }

    fn describe_drift(&self) -> Vec<String> {
        let Some(unseen_count) = self.unseen_count else { return Vec::new() };
        let period = if self.is_prior { "with the prior" } else { "since training" };
        let builds = format!("{} {period}", format_count(unseen_count, "build"));
        let Some(drift) = &self.drift else {
            return vec![format!("{builds}, none with both failing and passing tests")];
        };
        let mut lines = vec![format!(
            "{builds}, of which {} failing ones were replayed",
            drift.all.model.build_count
        )];
        let kinds = [(&drift.first_failures, "first failure"), (&drift.repeats, "repeat")];
        lines.extend(
            kinds
                .iter()
                .filter_map(|(metrics, noun)| Some(describe_metrics(metrics.as_ref()?, noun))),
        );
        lines.extend(drift.needed_budget_in_training.map(|in_training| {
            format!(
                "reaching a failure took {} of the suite's time, and {} in training",
                format_percent(drift.needed_budget.value),
                format_percent(in_training.value)
            )
        }));
        lines
    }
}

fn describe_metrics(DriftMetrics { model, against_recent }: &DriftMetrics, noun: &str) -> String {
    let comparison = match against_recent.outcome {
        ComparisonOutcome::Better => "; better than the `recent` baseline",
        ComparisonOutcome::Worse => "; worse than the `recent` baseline",
        ComparisonOutcome::Inconclusive => "; not clearly different from the `recent` baseline",
        ComparisonOutcome::TooFewBuilds => "",
    };
    format!(
        "{}: wait {}, and {} caught in {:.0}% of the time{comparison}",
        format_count(model.build_count, noun),
        format_percent(model.wait),
        format_percent(model.caught),
        100.0 * CAUGHT_BUDGET,
    )
}

impl Section for DiagnosticsStatus {
    fn list_entries(&self) -> Vec<Entry> {
        let links = self.links.iter().map(
            |FileLink { file, test, first_failure_count, change_count, .. }| {
                format!(
                    "{file} -> {test} (broke in {first_failure_count} of {change_count} changes)"
                )
            },
        );
        let features =
            self.features.iter().map(|FeatureImportance { name, description, share }| {
                format!("{:.0}% {name}: {description}", 100.0 * share)
            });
        vec![
            Entry::new("drift", self.describe_drift()),
            Entry::new("links", links.take(TEXT_ITEM_COUNT)),
            Entry::new("features", features.take(TEXT_ITEM_COUNT)),
        ]
    }

    fn list_warnings(&self) -> Vec<String> {
        let degraded = self.drift.iter().filter(|drift| drift.has_degraded);
        degraded
            .map(|_| {
                "the model does poorly on the builds that it was not trained on; run tcst-train"
                    .to_owned()
            })
            .collect()
    }
}

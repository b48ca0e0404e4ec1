//! What a model relies on in one suite, and how it has done since its training.
//!
//! Builds are passed in one at a time, so that a long history need not be in memory.

use serde::Serialize;
use tcst_core::{Build, Query, Scorer, TestIdInterner};
use tcst_features::{FEATURE_COUNT, FeatureState, QueryFeatures, list_features};
use tcst_model::{Model, ModelKind};

use crate::baselines::Baseline;
use crate::bootstrap::Estimate;
use crate::build_set::{BuildKind, BuildSet, MetricSummary};
use crate::comparison::{Comparison, ComparisonOutcome, MIN_COMPARED_BUILDS};
use crate::links::{FileLink, LinkCounter};
use crate::replay::{LatestResults, ReplayedBuild};
use crate::scored_build::ScoredBuild;

/// A feature's contribution to the ranker's scores.
#[derive(Clone, Debug, Serialize)]
pub struct FeatureImportance {
    /// The feature's name.
    pub name: &'static str,
    /// What it measures.
    pub description: &'static str,
    /// Its share of the summed amounts by which features raised the scores of tests that then failed.
    pub share: f64,
}

/// The model's results on some of the builds since its training.
#[derive(Clone, Debug, Serialize)]
pub struct DriftMetrics {
    /// The model's metrics.
    #[serde(flatten)]
    pub model: MetricSummary,
    /// The model against the `recent` baseline on the same builds.
    pub against_recent: Comparison,
}

/// The model's results on the scored builds since its training.
#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    /// On first failures, if there were any.
    pub first_failures: Option<DriftMetrics>,
    /// On repeats, if there were any.
    pub repeats: Option<DriftMetrics>,
    /// On both.
    pub all: DriftMetrics,
    /// The mean share of the suite's time that reached a failure, on the builds held out in training.
    pub needed_budget_in_training: Option<Estimate>,
    /// The same, since then.
    pub needed_budget: Estimate,
    /// Whether the needed budget has clearly grown, or `recent` is clearly better.
    pub has_degraded: bool,
}

/// The result of a [`DiagnosticsCollector`].
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    /// Strongest first.
    pub links: Vec<FileLink>,
    /// Strongest first. Empty for POM, which has no features.
    pub features: Vec<FeatureImportance>,
    /// `None` if no build since training was scored.
    pub drift: Option<Drift>,
}

/// Accumulates [`Diagnostics`] over the builds of one suite and variant.
pub struct DiagnosticsCollector<'a> {
    model: &'a Model,
    first_ranked: usize,
    first_unseen: usize,
    build_count: usize,
    state: FeatureState,
    baseline: Baseline,
    results: LatestResults,
    links: LinkCounter,
    attribution_sums: [f64; FEATURE_COUNT],
    scored_builds: Vec<ScoredBuild>,
}

impl<'a> DiagnosticsCollector<'a> {
    /// Builds are ranked from index `first_ranked` on, and count as new from index `first_unseen` on.
    pub fn new(model: &'a Model, first_ranked: usize, first_unseen: usize) -> Self {
        Self {
            model,
            first_ranked,
            first_unseen,
            build_count: 0,
            state: FeatureState::default(),
            baseline: Baseline::create_recent(),
            results: LatestResults::default(),
            links: LinkCounter::default(),
            attribution_sums: [0.0; FEATURE_COUNT],
            scored_builds: Vec::new(),
        }
    }

    /// Adds the next build.
    pub fn add_build(&mut self, test_ids: &TestIdInterner, build: &Build) {
        self.results.update(build);
        if self.build_count >= self.first_ranked && build.is_scorable() {
            self.rank_build(test_ids, build);
        }
        if let Some(change) = &build.change {
            let first_failures: Vec<_> =
                build.failures().filter(|&test| !self.results.failed_previously(test)).collect();
            self.links.add_build(change, &first_failures);
        }
        self.state.observe_build(test_ids, build);
        self.baseline.observe(test_ids, build);
        self.build_count += 1;
    }

    fn rank_build(&mut self, test_ids: &TestIdInterner, build: &Build) {
        let tests: Vec<_> = build.executed_results().map(|result| result.test).collect();
        let query =
            Query { test_ids, build: &build.info, change: build.change.as_ref(), tests: &tests };
        let features = self.state.compute_features(&query);
        let attributions = self.attribute_failures(&features);
        for (sum, attribution) in self.attribution_sums.iter_mut().zip(attributions) {
            *sum += f64::from(attribution);
        }
        if self.build_count >= self.first_unseen {
            let orders = [self.model.rank_tests(&features), self.baseline.rank(&query)];
            let replayed = ReplayedBuild { build, orders: &orders, results: &self.results };
            self.scored_builds.push(ScoredBuild::from_replayed(&replayed, [1, 1].into_iter(), &[]));
        }
    }

    fn attribute_failures(&self, features: &QueryFeatures) -> [f32; FEATURE_COUNT] {
        let ModelKind::Ranker(ranker) = &self.model.kind else { return [0.0; FEATURE_COUNT] };
        let rows = &features.table.rows;
        let failed_rows: Vec<_> =
            (0..rows.len()).filter(|&row| self.results.has_failed(rows[row].test)).collect();
        ranker.attribute_features(features, &failed_rows)
    }

    fn list_features(&self) -> Vec<FeatureImportance> {
        let total: f64 = self.attribution_sums.iter().map(|sum| sum.max(0.0)).sum();
        let mut features: Vec<_> = (list_features().zip(self.attribution_sums))
            .filter(|(_, sum)| *sum > 0.0)
            .map(|(feature, sum)| FeatureImportance {
                name: feature.name,
                description: feature.description,
                share: sum / total,
            })
            .collect();
        features.sort_by(|a, b| b.share.total_cmp(&a.share));
        features
    }

    fn measure_drift(&self) -> Option<Drift> {
        let all_builds =
            BuildSet { builds: self.scored_builds.iter().collect(), seed_counts: vec![1, 1] };
        let [first_failures, repeats, all] = BuildKind::VALUES.map(|kind| {
            let set = all_builds.filter_builds(|build| kind.includes(build.is_repeat));
            (!set.builds.is_empty()).then(|| DriftMetrics {
                model: set.summarize_method(0),
                against_recent: set.resample_waits().compare_methods(0, 1),
            })
        });
        let all = all?;
        let in_training =
            self.model.training.get_needed_budgets(&self.scored_builds[0].info.suite_key);
        let since_training: Vec<_> =
            self.scored_builds.iter().map(|build| build.needed_budget).collect();
        let needed_budget_in_training =
            (!in_training.is_empty()).then(|| Estimate::from_mean(in_training));
        let needed_budget = Estimate::from_mean(&since_training);
        let has_budget_grown = in_training.len().min(since_training.len()) >= MIN_COMPARED_BUILDS
            && needed_budget_in_training
                .is_some_and(|before| needed_budget.interval[0] > before.interval[1]);
        let has_degraded =
            has_budget_grown || all.against_recent.outcome == ComparisonOutcome::Worse;
        Some(Drift {
            first_failures,
            repeats,
            all,
            needed_budget_in_training,
            needed_budget,
            has_degraded,
        })
    }

    /// Summarises the builds that were added.
    pub fn finish(self, test_ids: &TestIdInterner) -> Diagnostics {
        Diagnostics {
            links: self.links.list_links(test_ids, &self.state.list_current_tests()),
            features: self.list_features(),
            drift: self.measure_drift(),
        }
    }
}

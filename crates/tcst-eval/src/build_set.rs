//! Metrics that are averaged over a set of scored builds, and over each method's seeds.

use serde::Serialize;
use tcst_predict::Budget;

use crate::bootstrap::compute_mean;
use crate::comparison::WaitDistribution;
use crate::metrics::BuildMetrics;
use crate::scored_build::{ScoredBuild, SelectionMetrics, SelectorKind};

/// A class of failing builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildKind {
    /// No failing test had failed in its previous run.
    FirstFailures,
    /// Some failing test had.
    Repeats,
    /// Both.
    All,
}

impl BuildKind {
    /// Every kind, in the order of their discriminants.
    pub const VALUES: [Self; 3] = [Self::FirstFailures, Self::Repeats, Self::All];

    /// Whether the kind includes a failure that `is_repeat` or not.
    pub fn includes(self, is_repeat: bool) -> bool {
        self == Self::All || is_repeat == (self == Self::Repeats)
    }

    /// The name in text.
    pub fn label(self) -> &'static str {
        ["first failures", "repeats", "all failing builds"][self as usize]
    }

    /// The name in JSON.
    pub fn key(self) -> &'static str {
        ["first_failures", "repeats", "all"][self as usize]
    }
}

/// One method's metrics. Each is NaN if there are no builds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MetricSummary {
    /// The number of builds.
    #[serde(rename = "builds")]
    pub build_count: usize,
    /// The mean wait, as a share of the suite's time.
    pub wait: f64,
    /// The mean wait in seconds (TUFFTC).
    pub wait_seconds: f64,
    /// The mean APFDc.
    pub apfdc: f64,
    /// The share of builds in which a failing test finished within [`crate::CAUGHT_BUDGET`].
    pub caught: f64,
    /// The thesis's test coverage: the share of all failures that are among a build's first `k` tests.
    pub test_coverage: f64,
    /// The thesis's failure inclusion, at [`crate::CAUGHT_BUDGET`].
    pub failure_inclusion: f64,
}

/// The metrics of one selector at one budget.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SelectionSummary {
    /// The mean number of selected tests.
    #[serde(rename = "tests")]
    pub test_count: f64,
    /// Their mean measured duration.
    pub seconds: f64,
    /// The share of builds in which one of them failed.
    pub caught: f64,
    /// The thesis's test coverage, within the selection.
    pub test_coverage: f64,
    /// The share of all failures that were selected.
    pub failure_inclusion: f64,
}

/// Some scored builds, oldest first. Methods and budgets are given by their indices in the evaluation.
pub struct BuildSet<'a> {
    /// The builds.
    pub builds: Vec<&'a ScoredBuild>,
    /// By method.
    pub(crate) seed_counts: Vec<usize>,
}

impl BuildSet<'_> {
    /// Returns the builds that `predicate` accepts.
    pub fn filter_builds(&self, predicate: impl Fn(&ScoredBuild) -> bool) -> Self {
        let builds = self.builds.iter().copied().filter(|build| predicate(build)).collect();
        Self { builds, seed_counts: self.seed_counts.clone() }
    }

    /// Averages `get_value` over the builds.
    pub fn compute_mean(&self, get_value: impl Fn(&ScoredBuild) -> f64) -> f64 {
        compute_mean(self.builds.iter().map(|build| get_value(build)))
    }

    /// Averages the metrics of `method`.
    pub fn summarize_method(&self, method: usize) -> MetricSummary {
        let average = |get_value: fn(&BuildMetrics) -> f64| {
            self.compute_mean(|build| compute_mean(build.metrics[method].iter().map(get_value)))
        };
        let failure_count = self.compute_mean(|build| build.failure_count as f64);
        MetricSummary {
            build_count: self.builds.len(),
            wait: average(|metrics| metrics.wait),
            wait_seconds: average(|metrics| metrics.wait_seconds),
            apfdc: average(|metrics| metrics.apfdc),
            caught: average(|metrics| f64::from(metrics.included_failure_count > 0)),
            test_coverage: average(|metrics| metrics.top_k_failure_count as f64) / failure_count,
            failure_inclusion: average(|metrics| metrics.included_failure_count as f64)
                / failure_count,
        }
    }

    /// Returns the mean wait of each seed of `method`.
    pub fn compute_waits_by_seed(&self, method: usize) -> Vec<f64> {
        let seeds = 0..self.seed_counts[method];
        seeds.map(|seed| self.compute_mean(|build| build.metrics[method][seed].wait)).collect()
    }

    /// Returns the share of builds in which the order of `method` finishes a failing test within `budget`.
    pub fn compute_caught_share(&self, method: usize, budget: Budget) -> f64 {
        self.compute_mean(|build| {
            let share = match budget {
                Budget::Share(share) => share,
                Budget::Seconds(seconds) => seconds / build.seconds,
            };
            compute_mean(
                build.metrics[method].iter().map(|metrics| f64::from(metrics.caught_at <= share)),
            )
        })
    }

    /// Averages the primary order's selections at `budget`.
    pub fn summarize_selections(&self, budget: usize, selector: SelectorKind) -> SelectionSummary {
        let average = |get_value: fn(&SelectionMetrics) -> f64| {
            self.compute_mean(|build| get_value(&build.selections[budget][selector as usize]))
        };
        let failure_count = self.compute_mean(|build| build.failure_count as f64);
        SelectionSummary {
            test_count: average(|selection| selection.test_count as f64),
            seconds: average(|selection| selection.seconds),
            caught: average(|selection| f64::from(selection.failure_count > 0)),
            test_coverage: average(|selection| selection.top_k_failure_count as f64)
                / failure_count,
            failure_inclusion: average(|selection| selection.failure_count as f64) / failure_count,
        }
    }

    /// Bootstraps the methods' mean waits.
    pub fn resample_waits(&self) -> WaitDistribution {
        let list_waits = |method: usize, seed: usize| {
            self.builds.iter().map(|build| build.metrics[method][seed].wait).collect()
        };
        let waits: Vec<Vec<_>> = (self.seed_counts.iter().enumerate())
            .map(|(method, &count)| (0..count).map(|seed| list_waits(method, seed)).collect())
            .collect();
        WaitDistribution::new(&waits)
    }
}

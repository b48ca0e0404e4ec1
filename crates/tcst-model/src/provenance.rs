//! When, on which builds and how a model was trained.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use tcst_core::{Build, BuildInfo, SuiteKey};
use xxhash_rust::xxh3::xxh3_64;

/// Only this many of the newest training builds are identified individually.
const MAX_FINGERPRINTS: usize = 2_000;

/// The mean loss after one epoch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EpochLoss {
    /// On the builds that the weights were fitted to.
    pub training: f32,
    /// On the held-out builds.
    pub validation: Option<f32>,
}

/// The results of training, apart from the weights.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TrainingRecord {
    /// One line on the outcome.
    pub summary: String,
    /// The number of builds in the history.
    #[serde(rename = "builds")]
    pub build_count: usize,
    /// The random seed.
    pub seed: u64,
    /// The loss of each epoch.
    pub epochs: Vec<EpochLoss>,
    /// For each suite, and each held-out failing build, oldest first: the share of the suite's time that
    /// it took to reach a failure.
    pub needed_budgets: Vec<(SuiteKey, Vec<f64>)>,
    /// Absent from the built-in prior, and from files that tcst 0.1 wrote.
    pub provenance: Option<Provenance>,
}

impl TrainingRecord {
    /// Returns the entry of [`Self::needed_budgets`] for `suite_key`.
    pub fn get_needed_budgets(&self, suite_key: &SuiteKey) -> &[f64] {
        let entry = self.needed_budgets.iter().find(|(key, _)| key == suite_key);
        entry.map_or(&[], |(_, budgets)| budgets)
    }
}

/// Consecutive builds of one suite and variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildRange {
    /// The number of builds.
    pub build_count: usize,
    /// The number of those in which a test failed.
    pub failing_build_count: usize,
    /// The oldest build.
    pub first: BuildInfo,
    /// The newest build.
    pub last: BuildInfo,
}

impl BuildRange {
    /// Returns one range for each suite and variant of `builds`.
    pub fn from_builds(builds: &[Build]) -> Vec<Self> {
        let mut builds_by_suite = BTreeMap::<_, Vec<_>>::new();
        for build in builds {
            builds_by_suite.entry(&build.info.suite_key).or_default().push(build);
        }
        let to_range = |builds: Vec<&Build>| Self {
            build_count: builds.len(),
            failing_build_count: builds.iter().filter_map(|build| build.failures().next()).count(),
            first: builds[0].info.clone(),
            last: builds[builds.len() - 1].info.clone(),
        };
        builds_by_suite.into_values().map(to_range).collect()
    }
}

/// The inputs of training.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The time of training, in microseconds since the Unix epoch.
    pub time: i64,
    /// The version of tcst that trained the model.
    pub tcst_version: String,
    /// The method and every hyperparameter, defaults included.
    pub settings: serde_json::Value,
    /// The training builds, by history, suite and variant.
    pub build_ranges: Vec<BuildRange>,
    /// The newest training builds of each history, by [`compute_fingerprint`].
    fingerprints: Vec<u64>,
}

fn compute_fingerprint(BuildInfo { id, commit, suite_key, .. }: &BuildInfo) -> u64 {
    let commit = commit.as_deref().unwrap_or_default();
    xxh3_64([&suite_key.suite, &suite_key.variant, id, commit].join("\0").as_bytes())
}

impl Provenance {
    /// Describes training with `settings` at `time`, on the builds of each of `histories`.
    pub fn new(time: i64, settings: serde_json::Value, histories: &[&[Build]]) -> Self {
        let newest_builds =
            histories.iter().flat_map(|builds| builds.iter().rev().take(MAX_FINGERPRINTS));
        Self {
            time,
            tcst_version: env!("CARGO_PKG_VERSION").to_owned(),
            settings,
            build_ranges: histories.iter().copied().flat_map(BuildRange::from_builds).collect(),
            fingerprints: newest_builds.map(|build| compute_fingerprint(&build.info)).collect(),
        }
    }

    /// Returns the length of the prefix of `builds` that ends with the last training build among them.
    pub fn count_seen_builds<'a>(
        &self,
        mut builds: impl DoubleEndedIterator<Item = &'a BuildInfo> + ExactSizeIterator,
    ) -> usize {
        let fingerprints: HashSet<_> = self.fingerprints.iter().collect();
        builds
            .rposition(|build| fingerprints.contains(&compute_fingerprint(build)))
            .map_or(0, |index| index + 1)
    }

    /// Formats the settings as `name=value`, separated by spaces. Nested names are joined by dots.
    pub fn format_settings(&self) -> String {
        let mut settings = Vec::new();
        flatten_setting(String::new(), &self.settings, &mut settings);
        settings.join(" ")
    }
}

fn flatten_setting(name: String, value: &serde_json::Value, settings: &mut Vec<String>) {
    match value {
        serde_json::Value::Null => {}
        serde_json::Value::String(text) => settings.push(format!("{name}={text}")),
        serde_json::Value::Object(fields) => {
            for (key, value) in fields {
                let name = if name.is_empty() { key.clone() } else { format!("{name}.{key}") };
                flatten_setting(name, value, settings);
            }
        }
        value => settings.push(format!("{name}={value}")),
    }
}

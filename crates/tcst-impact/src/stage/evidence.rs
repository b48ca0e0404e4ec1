//! The features that the second stage reads for one change. Their names are keys in the weights file.

use serde::{Deserialize, Serialize};

use crate::regions::Proximity;

/// The features of a test that need no coverage.
pub const STATIC_FEATURES: [&str; 4] = ["imports", "import_closeness", "diff_words", "path_words"];
/// The features of a site: its proximity, one-hot, and then the logarithm of its number of tests.
pub const SITE_FEATURES: [&str; 7] =
    ["line", "dependent", "named", "module", "file", "crowd", "wide_crowd"];
/// The number of one-hot features at the start of [`SITE_FEATURES`].
pub const PROXIMITY_COUNT: usize = 5;
/// The features of a test at one site. `docs/coverage-model.md` defines each.
pub const TEST_SITE_FEATURES: [&str; 12] = [
    "file_depth",
    "function_depth",
    "diff_words",
    "path_words",
    "changed_words",
    "says_changed",
    "says_line",
    "branch",
    "function_rarity",
    "file_rarity",
    "function_path_crowd",
    "file_path_crowd",
];
/// The ways to group a site's tests so that those of a group tend to pass or fail together.
pub const GROUP_KINDS: [&str; 3] = ["family", "function_path", "file_path"];

/// One test. Its row is its index in the ranker's order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestFeatures {
    pub seconds: f32,
    /// Its share of the ranker's values.
    pub ranker_share: f32,
    /// Its class or file, numbered from zero.
    pub scope_index: u32,
    /// Whether it has coverage.
    pub is_measured: bool,
    pub static_features: [f32; STATIC_FEATURES.len()],
    /// The logarithm of its value to the ranker, minus the mean of those.
    pub centered_log_value: f32,
}

/// One test at one site.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TestSiteFeatures {
    pub row: u32,
    /// Numbered from zero at each site.
    pub groups: [u32; GROUP_KINDS.len()],
    pub features: [f32; TEST_SITE_FEATURES.len()],
}

/// Changed lines, and the tests that reach them with the same proximity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// The index of its file in the change.
    pub file_index: usize,
    pub proximity: Proximity,
    pub weight: f32,
    pub tests: Vec<TestSiteFeatures>,
}

/// The second stage's input for one change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub(crate) tests: Vec<TestFeatures>,
    pub(crate) sites: Vec<Site>,
    /// The share of the change that the sites do not account for.
    pub(crate) unexplained_share: f32,
}

/// A change that broke some tests.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrainingExample {
    /// What was known before they ran.
    pub evidence: Evidence,
    /// By row: whether the test failed.
    pub failed: Vec<bool>,
}

impl Site {
    pub(crate) fn compute_features(&self) -> [f32; SITE_FEATURES.len()] {
        let mut features = [0.0; SITE_FEATURES.len()];
        features[self.proximity as usize] = 1.0;
        let test_count_index = PROXIMITY_COUNT + usize::from(self.proximity != Proximity::Line);
        features[test_count_index] = (self.tests.len() as f32).ln() / 2.0;
        features
    }
}

//! Builds and histories.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::interner::{TestIdInterner, TestIndex};
use crate::result::TestResult;

/// A runner (`suite`) on a platform (`variant`). Each has its own features in a shared store.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SuiteKey {
    /// Empty for the default suite.
    pub suite: String,
    /// Empty for the default variant.
    pub variant: String,
}

impl fmt::Display for SuiteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.suite.as_str(), self.variant.as_str()) {
            ("", "") => write!(f, "the default suite"),
            (suite, "") => write!(f, "--suite {suite}"),
            ("", variant) => write!(f, "--variant {variant}"),
            (suite, variant) => write!(f, "--suite {suite} --variant {variant}"),
        }
    }
}

/// What is known of a build before its tests run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuildInfo {
    /// The build's id.
    pub id: String,
    /// Microseconds since the Unix epoch.
    pub time: Option<i64>,
    /// The commit under test.
    pub commit: Option<String>,
    /// The branch, or the change under review.
    pub branch: Option<String>,
    /// The suite and variant.
    #[serde(rename = "lane")]
    pub suite_key: SuiteKey,
    /// A digest of the files under test, if all jobs of the build logged the same one.
    #[serde(skip)]
    pub content_digest: Option<String>,
}

/// One run of a suite on one change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Build {
    /// Its id, time, commit and suite.
    pub info: BuildInfo,
    /// Whether only some tests ran. Such a build updates the features but is never scored.
    pub is_partial: bool,
    /// `None` when the change is not known.
    pub change: Option<Change>,
    /// One result per test.
    pub results: Vec<TestResult>,
}

impl Build {
    /// The results of the tests that ran.
    pub fn executed_results(&self) -> impl Iterator<Item = &TestResult> {
        self.results.iter().filter(|result| result.was_executed())
    }

    /// The tests that failed.
    pub fn failures(&self) -> impl Iterator<Item = TestIndex> {
        self.results.iter().filter(|result| result.is_failure()).map(|result| result.test)
    }

    /// Whether an order can be scored on it: it is full, with both failing and passing tests.
    pub fn is_scorable(&self) -> bool {
        !self.is_partial
            && self.failures().next().is_some()
            && self.executed_results().any(|result| !result.is_failure())
    }
}

/// Builds, oldest first, with the ids of their tests.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The ids that the builds' results refer to.
    pub test_ids: TestIdInterner,
    /// The builds.
    pub builds: Vec<Build>,
}

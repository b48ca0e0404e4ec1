//! One suite's builds and tests.

use serde::Serialize;
use tcst_core::display::{format_count, format_duration};
use tcst_features::{FeatureState, Shortfall};
use tcst_report::format_timestamp;
use tcst_store::BuildEntry;

use super::section::{Entry, Section, append_time};

/// After this many consecutive partial builds, a full one is overdue.
const MAX_PARTIAL_STREAK: usize = 50;

pub(super) fn has_failure(build: &BuildEntry) -> bool {
    build.headers().any(|header| header.failure_count > 0)
}

#[derive(Serialize)]
pub(super) struct BuildsStatus {
    #[serde(rename = "builds")]
    build_count: usize,
    #[serde(rename = "failing_builds")]
    failing_count: usize,
    #[serde(rename = "partial_builds")]
    partial_count: usize,
    #[serde(rename = "builds_with_unknown_change")]
    unknown_change_count: usize,
    #[serde(skip)]
    partial_streak: usize,
    newest_build: String,
    newest_build_time: Option<String>,
    #[serde(rename = "tests")]
    test_count: usize,
    /// The suite's expected duration, if any test has one.
    seconds: Option<f64>,
    #[serde(skip)]
    shortfall: Option<Shortfall>,
}

impl BuildsStatus {
    /// `builds` must not be empty.
    pub(super) fn new(builds: &[BuildEntry], state: &FeatureState) -> Self {
        let count_builds = |predicate: fn(&BuildEntry) -> bool| {
            builds.iter().filter(|build| predicate(build)).count()
        };
        let (tests, newest) = (state.list_current_tests(), builds[builds.len() - 1].info());
        let durations = tests.iter().filter_map(|&test| state.get_expected_seconds(test));
        Self {
            build_count: builds.len(),
            failing_count: count_builds(has_failure),
            partial_count: count_builds(|build| build.is_partial()),
            unknown_change_count: count_builds(|build| {
                build.headers().all(|header| header.changed_file_count.is_none())
            }),
            partial_streak: builds.iter().rev().take_while(|build| build.is_partial()).count(),
            newest_build: newest.id.clone(),
            newest_build_time: newest.time.and_then(format_timestamp),
            test_count: tests.len(),
            seconds: durations.reduce(|sum, seconds| sum + seconds),
            shortfall: state.shortfall(),
        }
    }
}

impl Section for BuildsStatus {
    fn list_entries(&self) -> Vec<Entry> {
        let Self { build_count, failing_count, partial_count, test_count, .. } = self;
        let tests = match self.seconds {
            Some(seconds) => format!("{test_count}, taking {}", format_duration(seconds)),
            None => test_count.to_string(),
        };
        vec![
            Entry::new(
                "builds",
                [format!("{build_count} ({failing_count} failing, {partial_count} partial)")],
            ),
            Entry::new(
                "newest",
                [append_time(self.newest_build.clone(), self.newest_build_time.as_deref())],
            ),
            Entry::new("tests", [tests]),
        ]
    }

    fn list_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.seconds.is_none() {
            warnings.push(
                "no durations are known, so a budget selects every test; record reports that have times".to_owned(),
            );
        }
        if self.failing_count == 0 {
            warnings.push(
                "no test has failed yet, so the order uses only names and durations".to_owned(),
            );
        }
        if self.unknown_change_count > 0 {
            let builds = format_count(self.unknown_change_count, "build");
            warnings.push(format!(
                "the change is unknown for {builds}; fetch more git history in CI, or pass --changed"
            ));
        }
        if self.partial_streak >= MAX_PARTIAL_STREAK.min(self.build_count) {
            let builds = format_count(self.partial_streak, "build");
            warnings.push(format!("the last {builds} ran only some tests; record a full run"));
        }
        if let Some(Shortfall { test_count, build_count, confirming_build_count }) = self.shortfall
        {
            warnings.push(format!(
                "the newest full build has only {test_count} of {}; the others count as deleted after {} of that size",
                format_count(self.test_count, "test"),
                format_count((confirming_build_count - build_count) as usize, "more build"),
            ));
        }
        warnings
    }
}

//! Explains each test's rank in words.

use foldhash::HashMap;
use tcst_core::display::format_count;
use tcst_core::{SelectionPriority, TestIndex};

use crate::failed_builds::weighting;
use crate::query_features::QueryFeatures;

/// A file with less weight in a past change is not named as the cause of its failures.
const MIN_FILE_WEIGHT: f32 = 0.05;
/// Below this failure rate in builds that changed the same files, no file is named.
const MIN_LINK_RATE: f32 = 0.02;
const MAX_FACTS: usize = 2;

/// The changed file with which a test has failed most often.
struct FileLink<'a> {
    path: &'a str,
    build_count: usize,
}

/// Explains the tests of one query.
pub struct ReasonExplainer<'a> {
    features: &'a QueryFeatures<'a>,
    row_by_test: HashMap<TestIndex, usize>,
    file_links: HashMap<TestIndex, FileLink<'a>>,
}

fn find_file_links<'a>(features: &QueryFeatures<'a>) -> HashMap<TestIndex, FileLink<'a>> {
    let files = &features.changed_files;
    let mut totals = HashMap::<_, (f32, usize)>::default();
    for build in &features.state.failed_builds.retained {
        for past in build.change.iter().filter(|past| past.weight >= MIN_FILE_WEIGHT) {
            let Ok(file) = files.binary_search_by_key(&past.key, |file| file.weighted.key) else {
                continue;
            };
            for failure in &build.failures {
                let (weight, build_count) = totals.entry((failure.test, file)).or_default();
                *weight += past.weight;
                *build_count += 1;
            }
        }
    }
    // Ascending, so that each test's heaviest link is inserted last.
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by(|(a, (a_weight, _)), (b, (b_weight, _))| {
        a_weight.total_cmp(b_weight).then(a.cmp(b))
    });
    totals
        .into_iter()
        .map(|((test, file), (_, build_count))| {
            (test, FileLink { path: files[file].path, build_count })
        })
        .collect()
}

impl<'a> ReasonExplainer<'a> {
    /// Creates an explainer for the query of `features`.
    pub fn new(features: &'a QueryFeatures<'a>) -> Self {
        let rows = features.table.rows.iter().enumerate().map(|(row, entry)| (entry.test, row));
        Self { features, row_by_test: rows.collect(), file_links: find_file_links(features) }
    }

    /// Describes the strongest evidence for running `test`, if there is any. `test` must be in the query.
    pub fn describe_evidence(&self, test: TestIndex) -> Option<String> {
        let row = self.row_by_test[&test];
        let describers = [
            Self::describe_skips,
            Self::describe_latest_failure,
            Self::describe_edit,
            Self::describe_file_link,
            Self::describe_name_similarity,
            Self::describe_past_failures,
            Self::describe_omissions,
        ];
        let facts: Vec<_> =
            describers.iter().filter_map(|describe| describe(self, row)).take(MAX_FACTS).collect();
        (!facts.is_empty()).then(|| facts.join("; "))
    }

    /// Returns [`Self::describe_evidence`], or else says that there is no evidence.
    pub fn explain_test(&self, test: TestIndex) -> String {
        self.describe_evidence(test).unwrap_or_else(|| {
            let table = &self.features.table;
            let seconds = table.rows[self.row_by_test[&test]].seconds;
            if table.has_durations && seconds < table.median_seconds {
                "nothing points to it, but it is quick".to_owned()
            } else {
                "nothing points to it".to_owned()
            }
        })
    }

    fn describe_skips(&self, row: usize) -> Option<String> {
        (self.features.count_skipped_builds(row) > 0)
            .then(|| "has long been skipped, so it should take no time".to_owned())
    }

    fn describe_latest_failure(&self, row: usize) -> Option<String> {
        let stats = self.features.get_stats(row);
        match (self.features.table.rows[row].priority, stats.failed_last(), stats.streak) {
            (SelectionPriority::Retry, ..) => Some("failed when it last ran on this branch".into()),
            (_, true, 1) => Some("failed in its last run".into()),
            (_, true, streak) => Some(format!("failed in its last {streak} runs")),
            _ => None,
        }
    }

    fn describe_edit(&self, row: usize) -> Option<String> {
        let QueryFeatures { table, state, .. } = self.features;
        if state.build_count() > 0 && !state.contains_test(table.history_sources[row]) {
            return Some("is new".into());
        }
        table.edited_paths[table.get_file_group(row)].map(|path| format!("its file {path} changed"))
    }

    fn describe_file_link(&self, row: usize) -> Option<String> {
        let link = self.file_links.get(&self.features.table.history_sources[row])?;
        (self.features.weighted_rates[row][weighting::SAME_FILES] > MIN_LINK_RATE).then(|| {
            format!(
                "failed in {} that changed {}",
                format_count(link.build_count, "build"),
                link.path
            )
        })
    }

    fn describe_name_similarity(&self, row: usize) -> Option<String> {
        let QueryFeatures { name_similarity, table, query, .. } = self.features;
        if let Some(path) = name_similarity.files[table.get_file_group(row)].subject_path {
            return Some(format!("is named after {path}"));
        }
        let path = name_similarity.find_closest_path(query.test_ids.get(table.rows[row].test))?;
        Some(format!("its name resembles {path}"))
    }

    fn describe_past_failures(&self, row: usize) -> Option<String> {
        let stats = self.features.get_stats(row);
        (stats.failure_count > 0 && !stats.failed_last()).then(|| {
            format!(
                "failed in {} of {}, last {} ago",
                stats.failure_count,
                format_count(stats.run_count as usize, "run"),
                format_count(stats.passes_since_failure() as usize + 1, "run")
            )
        })
    }

    fn describe_omissions(&self, row: usize) -> Option<String> {
        let count = self.features.table.rows[row].omission_count;
        (count > 1).then(|| format!("was left out of the last {count} budgeted runs"))
    }
}

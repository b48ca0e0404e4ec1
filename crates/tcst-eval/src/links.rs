//! Finds the changed files after which a test tends to start failing.

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use tcst_core::{Change, TestIdInterner, TestIndex};

/// A build with more (file, failure) pairs is too weak evidence about any of them to be counted.
const MAX_PAIRS_PER_BUILD: usize = 5_000;
const MIN_FAILURE_COUNT: usize = 2;
/// Added to the denominator of each rate, so that more observations make a stronger link.
const PSEUDOCOUNT: f64 = 2.0;

/// A file, and the test that its changes break most specifically.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileLink {
    /// The file's path.
    pub file: String,
    /// The test's id.
    pub test: String,
    /// The number of builds that changed the file.
    #[serde(rename = "changes")]
    pub change_count: usize,
    /// The number of those in which the test failed after not failing in its previous run.
    #[serde(rename = "first_failures")]
    pub first_failure_count: usize,
    /// The smoothed rate of those failures, less the rate in builds that did not change the file.
    pub strength: f64,
}

#[derive(Default)]
struct FileCounts {
    change_count: usize,
    first_failure_counts: HashMap<TestIndex, usize>,
}

#[derive(Default)]
pub(crate) struct LinkCounter {
    build_count: usize,
    first_failure_counts: HashMap<TestIndex, usize>,
    files: HashMap<String, FileCounts>,
}

impl LinkCounter {
    pub(crate) fn add_build(&mut self, change: &Change, first_failures: &[TestIndex]) {
        if change.files().len() * first_failures.len() > MAX_PAIRS_PER_BUILD {
            return;
        }
        let add_failures = |counts: &mut HashMap<TestIndex, usize>| {
            first_failures.iter().for_each(|&test| *counts.entry(test).or_default() += 1);
        };
        self.build_count += 1;
        add_failures(&mut self.first_failure_counts);
        for file in change.files() {
            let before_rename = file.old_path.as_ref().and_then(|path| self.files.remove(path));
            let counts = (self.files.entry(file.path.clone()))
                .or_insert_with(|| before_rename.unwrap_or_default());
            counts.change_count += 1;
            add_failures(&mut counts.first_failure_counts);
        }
    }

    /// Returns each file's strongest link to one of `tests`, strongest first.
    pub(crate) fn list_links(
        &self,
        test_ids: &TestIdInterner,
        tests: &[TestIndex],
    ) -> Vec<FileLink> {
        let tests: HashSet<_> = tests.iter().collect();
        let compute_rate = |count: usize, total: usize| count as f64 / (total as f64 + PSEUDOCOUNT);
        let mut links = Vec::new();
        for (path, FileCounts { change_count, first_failure_counts }) in &self.files {
            for (test, &count) in first_failure_counts {
                let other_rate = compute_rate(
                    self.first_failure_counts[test].saturating_sub(count),
                    self.build_count.saturating_sub(*change_count),
                );
                let strength = compute_rate(count, *change_count) - other_rate;
                if count >= MIN_FAILURE_COUNT && strength > 0.0 && tests.contains(test) {
                    links.push(FileLink {
                        file: path.clone(),
                        test: test_ids.get(*test).to_owned(),
                        change_count: *change_count,
                        first_failure_count: count,
                        strength,
                    });
                }
            }
        }
        links.sort_by(|a, b| {
            b.strength
                .total_cmp(&a.strength)
                .then_with(|| (&a.file, &a.test).cmp(&(&b.file, &b.test)))
        });
        let mut listed_files = HashSet::default();
        links.retain(|link| listed_files.insert(link.file.clone()));
        links
    }
}

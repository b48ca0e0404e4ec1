//! Joining records into builds.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use tcst_core::{Build, BuildInfo, Outcome, TestResult};

use crate::catalog::Catalog;
use crate::completeness;
use crate::record::{Record, RecordHeader, RecordOrder};

/// A build, as far as its records' headers describe it.
#[derive(Clone, Debug)]
pub struct BuildEntry<'a> {
    /// Its records, oldest first, each with the index of a pack that holds it.
    pub(crate) records: Vec<(&'a RecordHeader, usize)>,
    /// Imports of this build that another import hides. Merging two stores can produce them.
    hidden_imports: Vec<&'a RecordHeader>,
}

impl<'a> BuildEntry<'a> {
    /// Every build of `catalog`, oldest first. A record that two packs hold counts once.
    pub(crate) fn list_all(catalog: &'a Catalog) -> Vec<Self> {
        let packs = catalog.packs.iter().enumerate();
        let mut records: Vec<_> = packs
            .flat_map(|(index, pack)| pack.headers.iter().map(move |header| (header, index)))
            .filter(|(header, _)| !catalog.is_deleted(header))
            .collect();
        records.sort_unstable_by_key(|(header, _)| {
            (header.order, &header.build.id, &header.build.suite_key, header.id)
        });
        let mut builds = Vec::<Self>::with_capacity(records.len());
        let mut build_indices = HashMap::with_capacity(records.len());
        for (header, pack_index) in records {
            let key = (&header.build.id, &header.build.suite_key);
            let build_index = *build_indices.entry(key).or_insert(builds.len());
            match builds.get_mut(build_index) {
                Some(build) => build.add_record(header, pack_index),
                None => builds
                    .push(Self { records: vec![(header, pack_index)], hidden_imports: Vec::new() }),
            }
        }
        builds
    }

    fn add_record(&mut self, header: &'a RecordHeader, pack_index: usize) {
        if self.headers().any(|other| other.id == header.id) {
            return;
        }
        if header.is_imported && self.headers().any(|other| other.is_imported) {
            self.hidden_imports.push(header);
        } else {
            self.records.push((header, pack_index));
        }
    }

    /// Its id, time and suite key.
    pub fn info(&self) -> &'a BuildInfo {
        &self.records[0].0.build
    }

    /// Its position in the history, which is that of its oldest record.
    pub fn order(&self) -> RecordOrder {
        self.records[0].0.order
    }

    /// Its records' headers, oldest first.
    pub fn headers(&self) -> impl Iterator<Item = &'a RecordHeader> + Clone {
        self.records.iter().map(|&(header, _)| header)
    }

    /// Whether some part of its suite has no results.
    pub fn is_partial(&self) -> bool {
        completeness::is_partial(self.headers())
    }

    /// The id of every record that must be deleted to delete this build.
    pub(crate) fn list_record_ids(&self) -> impl Iterator<Item = u128> {
        let headers = self.headers().chain(self.hidden_imports.iter().copied());
        headers.flat_map(|header| header.replaced_ids.iter().copied().chain([header.id]))
    }

    /// Joins `records`, which are this entry's in the same order.
    pub(crate) fn join_records(&self, mut records: Vec<Record>) -> Build {
        let changes: Vec<_> = records.iter().filter_map(|record| record.change.as_ref()).collect();
        let change = (!changes.is_empty())
            .then(|| changes.iter().flat_map(|change| change.files()).cloned().collect());
        let results = match &mut records[..] {
            [record] => std::mem::take(&mut record.results),
            records => join_results(records),
        };
        let mut digests = self.headers().map(|header| header.run.as_ref()?.content_digest.clone());
        let content_digest = digests.next().flatten();
        let content_digest =
            content_digest.filter(|first| digests.all(|other| other.as_ref() == Some(first)));
        let info = BuildInfo { content_digest, ..self.info().clone() };
        Build { info, is_partial: self.is_partial(), change, results }
    }
}

/// Concatenates the jobs' results. Within a job, a later attempt replaces an earlier one.
fn join_results(records: &mut [Record]) -> Vec<TestResult> {
    records
        .sort_by(|a, b| (&a.header.job, a.header.attempt).cmp(&(&b.header.job, b.header.attempt)));
    let mut results = Vec::new();
    for job in records.chunk_by(|a, b| a.header.job == b.header.job) {
        let mut result_indices = HashMap::new();
        for attempt in job.chunk_by(|a, b| a.header.attempt == b.header.attempt) {
            for result in join_attempt_results(attempt) {
                let index = *result_indices.entry(result.test).or_insert(results.len());
                match results.get_mut(index) {
                    Some(earlier) => *earlier = merge_rerun(*earlier, result),
                    None => results.push(result),
                }
            }
        }
    }
    tcst_core::merge_repeats(&mut results);
    (0..).zip(results).map(|(position, result)| result.with_position(Some(position))).collect()
}

/// A report that is recorded again with new ones repeats its results exactly. They count once.
fn join_attempt_results(records: &[Record]) -> Vec<TestResult> {
    let mut seen = HashSet::new();
    let is_new = |result: &TestResult| {
        seen.insert((result.test, result.outcome(), result.seconds().map(f64::to_bits)))
    };
    let mut results =
        records.iter().flat_map(|record| &record.results).copied().filter(is_new).collect();
    tcst_core::merge_repeats(&mut results);
    results
}

fn merge_rerun(earlier: TestResult, later: TestResult) -> TestResult {
    match (earlier.outcome(), later.outcome()) {
        (_, Outcome::Skip) => earlier,
        (Outcome::Fail | Outcome::Flaky, Outcome::Pass) => later.with_outcome(Outcome::Flaky),
        _ => later,
    }
}

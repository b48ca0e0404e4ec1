//! Merges the reports of one build into one result per test.

use foldhash::{HashMap, HashSet};
use tcst_core::{
    Outcome, TestIdInterner, TestIdParts, TestResult, is_javascript_path, merge_repeats,
};

use super::bazel::FINAL_ATTEMPT;
use super::model::Report;

/// Merges `reports`. A copy of a report counts once, and so does a test that the runner reported
/// in two formats. The time is the latest one, because a cached report keeps its old time.
pub(crate) fn merge_reports(mut reports: Vec<Report>, test_ids: &TestIdInterner) -> Report {
    let mut seen = HashSet::default();
    reports.retain(|report| {
        let sequence = report.attempt.as_ref().map(|attempt| attempt.sequence);
        seen.insert((
            report.digest,
            report.target.clone(),
            sequence.filter(|n| *n != FINAL_ATTEMPT),
        ))
    });
    reports.sort_by_key(|report| report.rank);
    let mut merged = Report::default();
    for report in &mut reports {
        merged.is_interrupted |= report.is_interrupted;
        merged.time = merged.time.max(report.time);
        merged.digest ^= report.digest;
        for revision in report.revisions.drain(..) {
            if !merged.revisions.contains(&revision) {
                merged.revisions.push(revision);
            }
        }
    }
    for same_rank in reports.chunk_by_mut(|left, right| left.rank == right.rank) {
        let mut results = merge_retried_reports(same_rank);
        if !merged.results.is_empty() {
            let get_key = |result: &TestResult| get_format_neutral_key(test_ids.get(result.test));
            let known_keys: HashSet<_> = merged.results.iter().map(get_key).collect();
            results.retain(|result| !known_keys.contains(&get_key(result)));
        }
        merged.results.append(&mut results);
    }
    merge_repeats(&mut merged.results);
    assign_positions(&mut merged.results);
    merged
}

/// Merges the results of successive attempts. A failure that a later attempt passes is flaky.
pub(crate) fn merge_attempts(
    attempts: impl IntoIterator<Item = Vec<TestResult>>,
) -> Vec<TestResult> {
    let mut attempts = attempts.into_iter();
    let mut merged = attempts.next().unwrap_or_default();
    for mut results in attempts {
        merge_repeats(&mut merged);
        merge_repeats(&mut results);
        let indices: HashMap<_, _> = merged.iter().map(|result| result.test).zip(0..).collect();
        for later in results {
            match indices.get(&later.test) {
                Some(&index) => merged[index] = merge_retry(merged[index], later),
                None => merged.push(later),
            }
        }
        assign_positions(&mut merged);
    }
    merged
}

fn merge_retry(earlier: TestResult, later: TestResult) -> TestResult {
    let merged = earlier.merged_with(later);
    match (earlier.outcome(), later.outcome()) {
        (Outcome::Fail, Outcome::Pass | Outcome::Flaky) => merged.with_outcome(Outcome::Flaky),
        _ => merged,
    }
}

fn assign_positions(results: &mut [TestResult]) {
    for (position, result) in (0..).zip(results) {
        *result = result.with_position(Some(position));
    }
}

/// The results of `reports`, with the files that are attempts at the same test or target merged.
fn merge_retried_reports(reports: &mut [Report]) -> Vec<TestResult> {
    let mut groups = Vec::<Vec<(i64, Vec<TestResult>)>>::new();
    let mut group_indices = HashMap::default();
    for report in reports {
        let (index, sequence) = match report.attempt.take() {
            Some(attempt) => {
                (*group_indices.entry(attempt.key).or_insert(groups.len()), attempt.sequence)
            }
            None => (groups.len(), FINAL_ATTEMPT),
        };
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push((sequence, std::mem::take(&mut report.results)));
    }
    groups.iter_mut().for_each(|group| group.sort_by_key(|(sequence, _)| *sequence));
    // Allure's file names are random, so its sequence numbers, which are times, give the order.
    groups.sort_by_key(|group| group.last().map(|(sequence, _)| *sequence));
    let merge_group = |group: Vec<(i64, Vec<TestResult>)>| {
        // Bazel retries a whole target, so a last attempt that passes also clears an earlier crash.
        let has_target_passed = group.last().is_some_and(|(sequence, results)| {
            *sequence == FINAL_ATTEMPT && !results.iter().any(TestResult::is_failure)
        });
        merge_attempts(group.into_iter().map(|(_, results)| results)).into_iter().map(
            move |result| {
                let is_cleared = has_target_passed && result.is_failure();
                if is_cleared { result.with_outcome(Outcome::Flaky) } else { result }
            },
        )
    };
    groups.into_iter().flat_map(merge_group).collect()
}

/// The last two words of `id` before its arguments. Formats qualify and punctuate a test's name
/// differently, but agree on these.
fn get_format_neutral_key(id: &str) -> String {
    let parts = TestIdParts::parse(id);
    let name = parts.name.unwrap_or(id);
    let end = id.len() - name.len() + name.find(['(', '[']).unwrap_or(name.len());
    // Only some formats have the file of a JavaScript test.
    let start = if is_javascript_path(parts.scope) { id.len() - name.len() } else { 0 };
    let words =
        id[start..end].rsplit(|character: char| !character.is_alphanumeric() && character != '_');
    words.filter(|word| !word.is_empty()).take(2).collect::<Vec<_>>().join(" ")
}

//! Which builds a remote retains.

use std::collections::BTreeMap;

use crate::build_entry::BuildEntry;
use crate::deletions::DeletionLog;

/// By default a suite key retains this many rows, which a new job downloads: about 6 MB.
const RETAINED_ROWS: usize = 3_000_000;
/// A record's header takes about as many bytes as this many rows.
const ROWS_PER_HEADER: usize = 300;
/// The fewest builds retained by default, however large they are.
const MIN_RETAINED_BUILDS: usize = 200;
/// Builds expire in batches of this fraction of the limit, so that most jobs delete nothing.
const EXPIRY_BATCH_DIVISOR: usize = 8;
/// More tombstones than this before the oldest build are replaced by a cutoff.
const MAX_OLD_TOMBSTONES: usize = 5_000;

pub(crate) fn is_expired(build: &BuildEntry, deletions: &DeletionLog) -> bool {
    let suite = deletions.suites.get(&build.info().suite_key);
    Some(build.order()) < suite.and_then(|suite| suite.expired_before)
}

/// Advances the cutoff of each suite key that has too many of `builds`, and drops the tombstones
/// that a cutoff makes redundant.
pub(crate) fn advance_cutoffs(
    deletions: &mut DeletionLog,
    builds: &[BuildEntry],
    keep_count: Option<usize>,
) {
    let mut builds_by_key = BTreeMap::<_, Vec<_>>::new();
    for build in builds.iter().rev().filter(|build| !is_expired(build, deletions)) {
        builds_by_key.entry(&build.info().suite_key).or_default().push(build);
    }
    for (suite_key, newest_first) in builds_by_key {
        let keep_count = keep_count.unwrap_or_else(|| count_retained_builds(&newest_first)).max(1);
        if newest_first.len() > keep_count + keep_count / EXPIRY_BATCH_DIVISOR {
            let suite = deletions.suites.entry(suite_key.clone()).or_default();
            suite.expired_before = Some(newest_first[keep_count - 1].order());
        } else if let Some(suite) = deletions.suites.get_mut(suite_key)
            && let Some(oldest) = newest_first.last()
            && suite.records.range(..(oldest.order(), 0)).count() > MAX_OLD_TOMBSTONES
        {
            suite.expired_before = Some(oldest.order());
        }
    }
    for suite in deletions.suites.values_mut() {
        suite.records.retain(|(order, _)| Some(*order) >= suite.expired_before);
    }
}

fn count_retained_builds(newest_first: &[&BuildEntry]) -> usize {
    let mut row_count = 0;
    let is_within_limit = |build: &&&BuildEntry| {
        row_count +=
            build.headers().map(|header| header.row_count() + ROWS_PER_HEADER).sum::<usize>();
        row_count <= RETAINED_ROWS
    };
    newest_first.iter().take_while(is_within_limit).count().max(MIN_RETAINED_BUILDS)
}

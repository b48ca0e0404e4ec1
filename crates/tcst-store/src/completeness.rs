//! Whether a build's records cover its whole suite.

use crate::record::{Completeness, RecordHeader};

/// Whether the build with these `headers` lacks results for some part of its suite.
pub(crate) fn is_partial<'a>(headers: impl Iterator<Item = &'a RecordHeader> + Clone) -> bool {
    let unfiltered = headers.filter(|header| !header.is_filtered);
    let is_fully_recorded = |header: &RecordHeader, completeness| {
        let matching = unfiltered.clone().filter(|other| other.completeness == completeness);
        match header.shard {
            Some(shard) => (1..=shard.count).all(|index| {
                let mut shards = matching.clone().filter_map(|other| other.shard);
                shards.any(|other| other.index == index && other.count == shard.count)
            }),
            None => header.completeness == completeness,
        }
    };
    let is_covered = |header: &RecordHeader| {
        is_fully_recorded(header, Completeness::Full)
            || unfiltered.clone().any(|other| is_full_rerun(other, header))
    };
    let has_remainder =
        unfiltered.clone().any(|header| is_fully_recorded(header, Completeness::Remainder));
    let is_empty = unfiltered.clone().next().is_none();
    is_empty || !(has_remainder || unfiltered.clone().all(is_covered))
}

/// Whether `later` is a full, unsharded run of the job that wrote `earlier`.
fn is_full_rerun(later: &RecordHeader, earlier: &RecordHeader) -> bool {
    later.completeness == Completeness::Full
        && later.shard.is_none()
        && later.job == earlier.job
        && later.result_count >= earlier.result_count
        && (later.attempt, later.order) > (earlier.attempt, earlier.order)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Completeness::{Full, Partial, Remainder};
    use crate::record::ShardPosition;

    fn create_header(job: &str, completeness: Completeness) -> RecordHeader {
        RecordHeader { job: job.into(), completeness, ..RecordHeader::default() }
    }

    fn create_shard(index: usize, count: usize, completeness: Completeness) -> RecordHeader {
        let shard = Some(ShardPosition { index, count });
        RecordHeader { shard, ..create_header("sharded", completeness) }
    }

    #[test]
    fn is_partial_is_true_until_every_shard_is_full() {
        let mut headers = vec![create_shard(1, 2, Full), create_shard(1, 2, Full)];
        assert!(is_partial(headers.iter()));
        headers.push(create_shard(2, 2, Partial));
        assert!(is_partial(headers.iter()));
        headers.push(create_shard(2, 2, Full));
        assert!(!is_partial(headers.iter()));
    }

    #[test]
    fn is_partial_is_true_until_every_remainder_shard_is_recorded() {
        let mut headers = vec![create_header("quick", Partial), create_shard(2, 2, Remainder)];
        assert!(is_partial(headers.iter()));
        headers.push(create_shard(1, 3, Remainder));
        assert!(is_partial(headers.iter()));
        headers.push(create_shard(1, 2, Remainder));
        assert!(!is_partial(headers.iter()));
    }

    #[test]
    fn is_partial_ignores_filtered_records() {
        for completeness in [Full, Remainder] {
            let filtered =
                RecordHeader { is_filtered: true, attempt: 2, ..create_header("a", completeness) };
            assert!(is_partial([&filtered].into_iter()));
            assert!(is_partial([&create_header("a", Partial), &filtered].into_iter()));
            assert!(!is_partial([&create_header("b", Full), &filtered].into_iter()));
        }
    }

    #[test]
    fn is_partial_is_false_after_unsharded_remainder_or_full_rerun_with_earlier_clock() {
        let partial = RecordHeader { order: (9, 0), ..create_header("a", Partial) };
        let rerun = RecordHeader { attempt: 1, ..create_header("a", Full) };
        assert!(is_partial([&partial, &create_header("b", Full)].into_iter()));
        assert!(!is_partial([&partial, &create_header("b", Remainder)].into_iter()));
        assert!(!is_partial([&partial, &rerun].into_iter()));
    }
}

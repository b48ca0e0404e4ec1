//! Adding whole builds from another source, without adding to the values of a stored build.

use std::time::{SystemTime, UNIX_EPOCH};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use tcst_core::{Build, BuildInfo, History, TestIdInterner, TestResult};

use crate::build_entry::BuildEntry;
use crate::error::StoreError;
use crate::record::{Completeness, Record, RecordHeader};
use crate::snapshot::Snapshot;
use crate::store::{AddSummary, Store};

/// What an import does with a build that is stored with different values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConflictPolicy {
    /// Import nothing, and return [`StoreError::Conflict`]. Deleted builds stay deleted.
    Refuse,
    /// Replace the stored build. Deleted builds are imported again.
    Replace,
}

impl Store {
    /// Adds the builds of `history` that the store lacks, in their given order.
    pub fn import_builds(
        &self,
        mut history: History,
        on_conflict: ConflictPolicy,
    ) -> Result<AddSummary, StoreError> {
        let snapshot = self.read_snapshot()?;
        let (records, summary) =
            plan_import(&snapshot, &mut history.test_ids, history.builds, on_conflict)?;
        drop(snapshot);
        let AddSummary { errors, .. } = self.add_records(&history.test_ids, records)?;
        Ok(AddSummary { errors, ..summary })
    }

    /// What [`Self::import_builds`] would return. Writes nothing.
    pub fn preview_import(
        &self,
        history: &History,
        on_conflict: ConflictPolicy,
    ) -> Result<AddSummary, StoreError> {
        let History { mut test_ids, builds } = history.clone();
        Ok(plan_import(&self.read_snapshot()?, &mut test_ids, builds, on_conflict)?.1)
    }
}

/// The records that an import must add, and its summary.
fn plan_import(
    snapshot: &Snapshot,
    test_ids: &mut TestIdInterner,
    mut builds: Vec<Build>,
    on_conflict: ConflictPolicy,
) -> Result<(Vec<Record>, AddSummary), StoreError> {
    let stored_builds = snapshot.list_builds();
    adopt_stored_ids(&mut builds, &stored_builds);
    let mut candidates = create_records(snapshot, builds);
    candidates.par_iter_mut().for_each(|record| record.fill_derived_fields(test_ids));
    let stored_by_key: HashMap<_, _> = stored_builds
        .iter()
        .map(|entry| ((entry.info().id.as_str(), &entry.info().suite_key), entry))
        .collect();
    let (mut records, mut summary) = (Vec::new(), AddSummary::default());
    let (mut overlapping_entries, mut overlapping_records) = (Vec::new(), Vec::new());
    for mut record in candidates {
        let info = &record.header.build;
        if let Some(&entry) = stored_by_key.get(&(info.id.as_str(), &info.suite_key)) {
            overlapping_entries.push(entry.clone());
            overlapping_records.push(record);
        } else if !snapshot.catalog.is_deleted(&record.header) {
            records.push(record);
        } else if on_conflict == ConflictPolicy::Replace {
            // Each deleted id that it lists changes its own id.
            while snapshot.catalog.is_deleted(&record.header) {
                record.header.replaced_ids.push(record.header.id);
                record.fill_derived_fields(test_ids);
            }
            records.push(record);
        } else {
            summary.deleted_count += 1;
        }
    }

    let mut conflicts = Vec::new();
    let mut pairs = overlapping_entries.iter().zip(overlapping_records);
    snapshot.for_each_build(&overlapping_entries, test_ids, |_, stored| {
        let (entry, record) = pairs.next().expect("each entry has a record");
        let is_time_corrected =
            on_conflict == ConflictPolicy::Replace && record.header.build.time != stored.info.time;
        if is_duplicate(&record, entry, &stored) && !is_time_corrected {
            summary.duplicate_count += 1;
        } else {
            conflicts.push(create_replacement(record, entry));
        }
        Ok::<_, StoreError>(())
    })?;
    if on_conflict == ConflictPolicy::Refuse && !conflicts.is_empty() {
        let builds = conflicts.into_iter().map(|record| record.header.build).collect();
        return Err(StoreError::Conflict { builds });
    }
    summary.replaced_count = conflicts.len();
    records.append(&mut conflicts);
    summary.added_count = records.len();
    Ok((records, summary))
}

/// An archive's build `12` becomes `main/12` once another branch has a build 12 too. It keeps the
/// id under which it is stored, so that importing the grown archive does not add it twice.
fn adopt_stored_ids(builds: &mut [Build], stored_builds: &[BuildEntry]) {
    let get_key = |info: &BuildInfo| {
        let short_id = info.id.rsplit('/').next().unwrap_or_default().to_owned();
        (short_id, info.branch.clone(), info.commit.clone(), info.time, info.suite_key.clone())
    };
    let stored_ids: HashMap<_, _> =
        stored_builds.iter().map(|entry| (get_key(entry.info()), &entry.info().id)).collect();
    let offered_ids: HashSet<_> = builds.iter().map(|build| build.info.id.clone()).collect();
    let is_qualified = |id: &str, short_id: &str| id.ends_with(&format!("/{short_id}"));
    for Build { info, .. } in builds {
        if let Some(&stored_id) = stored_ids.get(&get_key(info))
            && (info.branch.is_some() || info.commit.is_some() || info.time.is_some())
            && (is_qualified(&info.id, stored_id) || is_qualified(stored_id, &info.id))
            && !offered_ids.contains(stored_id)
        {
            info.id.clone_from(stored_id);
        }
    }
}

/// One record per build, ordered as given whatever the builds' times are.
fn create_records(snapshot: &Snapshot, builds: Vec<Build>) -> Vec<Record> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as i64;
    let counters = assign_counters(snapshot, &builds);
    let mut latest_time = 0;
    let create_record = |(counter, build): (u64, Build)| {
        // A time in the future is wrong, and must not move the later builds after new records.
        latest_time = latest_time.max(build.info.time.filter(|time| *time <= now).unwrap_or(0));
        let header = RecordHeader {
            build: build.info,
            attempt: 1,
            completeness: if build.is_partial { Completeness::Partial } else { Completeness::Full },
            is_imported: true,
            order: (latest_time, counter),
            ..RecordHeader::default()
        };
        Record { header, change: build.change, results: build.results }
    };
    counters.into_iter().zip(builds).map(create_record).collect()
}

/// What orders `builds` where they have no times. Ascending build numbers do so in whatever order
/// they are imported. Other builds follow those of earlier imports.
fn assign_counters(snapshot: &Snapshot, builds: &[Build]) -> Vec<u64> {
    let parse_number = |id: &str| id.parse::<u64>().ok().filter(|number| *number < 1 << 53);
    let untimed_headers = || snapshot.catalog.headers().filter(|header| header.order.0 == 0);
    let is_store_numbered =
        untimed_headers().all(|header| parse_number(&header.build.id) == Some(header.order.1));
    let numbers: Option<Vec<_>> = builds.iter().map(|build| parse_number(&build.info.id)).collect();
    numbers.filter(|numbers| is_store_numbered && numbers.is_sorted()).unwrap_or_else(|| {
        let first = untimed_headers().map(|header| header.order.1 + 1).max().unwrap_or(0);
        (first..).take(builds.len()).collect()
    })
}

/// Whether the stored build already has the values of `record`. Times and positions are not
/// compared, since they vary with how the same reports were copied and listed.
fn is_duplicate(record: &Record, entry: &BuildEntry, stored: &Build) -> bool {
    let header = &record.header;
    let is_one_of_several_records =
        entry.records.len() > 1 && entry.headers().any(|other| other.id == header.id);
    let normalize_results = |results: &[TestResult]| {
        let mut results: Vec<_> = results.iter().map(|result| result.with_position(None)).collect();
        results.sort_by_key(|result| result.test);
        results
    };
    is_one_of_several_records
        || (record.change == stored.change
            && header.build.commit == stored.info.commit
            && header.build.branch == stored.info.branch
            && (header.completeness == Completeness::Partial) == stored.is_partial
            && normalize_results(&record.results) == normalize_results(&stored.results))
}

/// Makes `record` replace the build of `entry`, at the same position unless its time changed.
fn create_replacement(mut record: Record, entry: &BuildEntry) -> Record {
    let header = &mut record.header;
    header.replaced_ids = entry.list_record_ids().collect();
    if header.build.time.is_none() || header.build.time == entry.info().time {
        header.order = entry.order();
    }
    record
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use tcst_core::Outcome;

    use super::ConflictPolicy::{Refuse, Replace};
    use super::*;

    fn import(
        store: &Store,
        builds: &[(&str, f64)],
        on_conflict: ConflictPolicy,
    ) -> Result<AddSummary, StoreError> {
        let mut history = History::default();
        let test = history.test_ids.intern("test");
        for &(id, seconds) in builds {
            let results = vec![TestResult::new(test, Outcome::Pass, Some(seconds))];
            let mut build = Build { results, ..Build::default() };
            build.info.id = id.to_owned();
            history.builds.push(build);
        }
        store.import_builds(history, on_conflict)
    }

    fn read_durations(store: &Store) -> Vec<f64> {
        let builds = store.read_snapshot().unwrap().read_history().unwrap().builds;
        builds.iter().flat_map(|build| &build.results).filter_map(TestResult::seconds).collect()
    }

    #[test]
    fn import_builds_refuses_conflict_and_writes_nothing() {
        let root = tempfile::tempdir().unwrap();
        let store = Store::new(root.path());
        import(&store, &[("a", 1.0)], Refuse).unwrap();
        assert_matches!(
            import(&store, &[("a", 2.0), ("b", 3.0)], Refuse),
            Err(StoreError::Conflict { builds }) if builds.len() == 1 && builds[0].id == "a"
        );
        assert_eq!(read_durations(&store), [1.0]);
        let summary = import(&store, &[("a", 1.0), ("b", 3.0)], Refuse).unwrap();
        assert_eq!((summary.added_count, summary.duplicate_count), (1, 1));
    }

    #[test]
    fn import_builds_replaces_build_at_its_position_any_number_of_times() {
        let root = tempfile::tempdir().unwrap();
        let store = Store::new(root.path());
        import(&store, &[("c", 1.0), ("b", 2.0)], Refuse).unwrap();
        import(&store, &[("a", 3.0)], Refuse).unwrap();
        for seconds in [5.0, 2.0, 5.0] {
            assert_eq!(import(&store, &[("b", seconds)], Replace).unwrap().replaced_count, 1);
            assert_eq!(read_durations(&store), [1.0, seconds, 3.0]);
        }
    }

    #[test]
    fn import_builds_restores_deleted_build_only_when_replacing() {
        let root = tempfile::tempdir().unwrap();
        let store = Store::new(root.path());
        import(&store, &[("a", 1.0)], Refuse).unwrap();
        for _ in 0..2 {
            assert_eq!(store.delete_builds(|_| true).unwrap(), 1);
            assert_eq!(import(&store, &[("a", 1.0)], Refuse).unwrap().deleted_count, 1);
            assert_eq!(read_durations(&store), [0.0; 0]);
            import(&store, &[("a", 1.0)], Replace).unwrap();
            assert_eq!(read_durations(&store), [1.0]);
        }
    }

    #[test]
    fn merge_stores_does_not_sum_two_imports_of_one_build() {
        let root = tempfile::tempdir().unwrap();
        let [first, second] = ["first", "second"].map(|name| Store::new(root.path().join(name)));
        import(&first, &[("a", 1.0)], Refuse).unwrap();
        import(&second, &[("a", 2.0)], Refuse).unwrap();
        first.merge_stores(std::slice::from_ref(&second)).unwrap();
        assert_matches!(read_durations(&first)[..], [1.0 | 2.0]);
        import(&first, &[("a", 4.0)], Replace).unwrap();
        second.merge_stores(&[first]).unwrap();
        assert_eq!(read_durations(&second), [4.0]);
    }
}

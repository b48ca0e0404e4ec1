//! Puts the builds of an archive in order, oldest first.

use regex::regex;
use tcst_core::Build;

use super::error::ArchiveError;
use crate::time::MICROSECONDS_PER_HOUR;

/// Clocks and time zones may disagree by this much.
const CLOCK_TOLERANCE: i64 = 24 * MICROSECONDS_PER_HOUR;

/// What orders the builds of an archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildOrder {
    /// The ids, with the numbers in them compared by value.
    Name,
    /// The time in the reports or the path, and otherwise the commit's time.
    Time,
    /// The commit's time, and then its position in the git history.
    Commit,
}

pub(super) struct ArchivedBuild {
    pub(super) build: Build,
    /// The commit as the path spells it.
    pub(super) revision: Option<String>,
    pub(super) commit_time: Option<i64>,
    /// The commit's position in the git history, or the change and patchset numbers.
    pub(super) commit_position: (usize, usize),
}

impl ArchivedBuild {
    fn get_id(&self) -> String {
        self.build.info.id.clone()
    }

    /// The id with each number replaced by `#` and the commit by `@`, and those numbers.
    fn split_id(&self) -> (String, Vec<u128>) {
        let id = match &self.revision {
            Some(revision) => self.build.info.id.replace(revision, "@"),
            None => self.get_id(),
        };
        let digits = regex!("[0-9]+");
        let numbers =
            digits.find_iter(&id).map(|number| number.as_str().parse().unwrap_or(u128::MAX));
        (digits.replace_all(&id, "#").into_owned(), numbers.collect())
    }
}

/// Sorts `builds` by `requested_order`, or by the order that the evidence supports. Returns that
/// order, and the ids of the few builds whose position it leaves open.
pub(super) fn sort_builds(
    builds: &mut Vec<ArchivedBuild>,
    requested_order: Option<BuildOrder>,
) -> Result<(BuildOrder, Vec<String>), ArchiveError> {
    builds.sort_by_cached_key(|build| (build.split_id(), build.get_id()));
    let varying_number_count = count_varying_numbers(builds);
    match requested_order {
        Some(BuildOrder::Name) => return Ok((BuildOrder::Name, Vec::new())),
        Some(order) => return sort_by_requested_time(builds, order),
        None if varying_number_count == Some(1) => {
            ensure_times_agree(builds)?;
            return Ok((BuildOrder::Name, Vec::new()));
        }
        None => {}
    }
    let untimed_count = builds.iter().filter(|build| build.build.info.time.is_none()).count();
    if varying_number_count.is_some() && untimed_count > 0 {
        return Ok((BuildOrder::Name, Vec::new()));
    }
    // The commits' times are comparable with each other, but not with the times of runs.
    if builds.iter().all(|build| build.commit_time.is_some())
        && builds.iter().any(|build| build.build.info.time == build.commit_time)
    {
        return sort_by_requested_time(builds, BuildOrder::Commit);
    }
    let unordered_ids = sort_by_time(builds, |build| build.build.info.time);
    if 2 * unordered_ids.len() > builds.len()
        && let [first, second, ..] = &unordered_ids[..]
    {
        return Err(ArchiveError::UnknownOrder { first: first.clone(), second: second.clone() });
    }
    let is_by_commit = builds.iter().all(|build| build.build.info.time == build.commit_time);
    let order = if is_by_commit { BuildOrder::Commit } else { BuildOrder::Time };
    Ok((order, if builds.len() > 1 { unordered_ids } else { Vec::new() }))
}

fn sort_by_requested_time(
    builds: &mut Vec<ArchivedBuild>,
    order: BuildOrder,
) -> Result<(BuildOrder, Vec<String>), ArchiveError> {
    let (name, get_time): (_, fn(&ArchivedBuild) -> Option<i64>) = match order {
        BuildOrder::Commit => ("commit", |build| build.commit_time),
        _ => ("time", |build| build.build.info.time),
    };
    match builds.iter().find(|build| get_time(build).is_none()) {
        Some(build) => Err(ArchiveError::MissingOrderKey { order: name, build_id: build.get_id() }),
        None => Ok((order, sort_by_time(builds, get_time))),
    }
}

/// If the ids differ only in numbers that count up, how many of those numbers vary.
fn count_varying_numbers(builds: &[ArchivedBuild]) -> Option<usize> {
    let (template, first_numbers) = builds.first()?.split_id();
    // A number after a commit counts the runs of that commit, and 01-02-2026 does not sort by value.
    if !regex!("^[^@]*#").is_match(&template)
        || regex!(r"(^|\D)\d\d?[-_./]\d\d?[-_./]20\d\d").is_match(&builds[0].build.info.id)
    {
        return None;
    }
    let mut is_varying = vec![false; first_numbers.len()];
    for build in builds {
        let (other_template, numbers) = build.split_id();
        if other_template != template || numbers.len() != first_numbers.len() {
            return None;
        }
        for (index, number) in numbers.iter().enumerate() {
            is_varying[index] |= *number != first_numbers[index];
        }
    }
    Some(is_varying.into_iter().filter(|is_varying| *is_varying).count().max(1))
}

/// Rejects an order by number that the reports' timestamps contradict for over a tenth of the
/// builds, as when the numbering restarted. A build that was re-run later contradicts it only once.
fn ensure_times_agree(builds: &[ArchivedBuild]) -> Result<(), ArchiveError> {
    let timed: Vec<_> = (builds.iter())
        .filter(|build| build.build.info.time != build.commit_time)
        .filter_map(|build| Some((build.build.info.time?, build)))
        .collect();
    let count_displaced = |times: &mut dyn Iterator<Item = i64>| {
        let mut latest = i64::MIN;
        let is_displaced = |time: &i64| {
            latest = latest.max(*time);
            latest - time > CLOCK_TOLERANCE
        };
        times.filter(is_displaced).count()
    };
    let displaced_count = count_displaced(&mut timed.iter().map(|(time, _)| *time))
        .min(count_displaced(&mut timed.iter().rev().map(|(time, _)| -time)));
    match timed.windows(2).max_by_key(|pair| pair[0].0 - pair[1].0) {
        Some([(_, earlier), (_, later)]) if 10 * displaced_count > timed.len() => {
            Err(ArchiveError::ConflictingOrder {
                earlier: earlier.get_id(),
                later: later.get_id(),
                displaced_count,
            })
        }
        _ => Ok(()),
    }
}

/// Sorts `builds`, which are in name order, by time. Returns the ids of those that have no time, or
/// that nothing orders against a neighbour.
fn sort_by_time(
    builds: &mut Vec<ArchivedBuild>,
    get_time: fn(&ArchivedBuild) -> Option<i64>,
) -> Vec<String> {
    builds.sort_by_key(|build| build.commit_position);
    // A patchset that is missing from the repository follows the one that is numbered before it.
    let mut time = None;
    let mut keyed: Vec<_> = (builds.drain(..))
        .map(|build| {
            time = get_time(&build).or(time);
            (time, build)
        })
        .collect();
    keyed.sort_by_key(|(time, _)| *time);
    builds.extend(keyed.into_iter().map(|(_, build)| build));
    let is_tied = |left: &ArchivedBuild, right: &ArchivedBuild| {
        (get_time(left), left.commit_position) == (get_time(right), right.commit_position)
            && left.build.info.suite_key == right.build.info.suite_key
            && (left.revision != right.revision || left.split_id().0 != right.split_id().0)
    };
    let is_unordered = |index: usize| {
        let build = &builds[index];
        let mut neighbours =
            [index.wrapping_sub(1), index + 1].into_iter().flat_map(|other| builds.get(other));
        get_time(build).is_none() && build.commit_position == (0, 0)
            || neighbours.any(|other| is_tied(build, other))
    };
    (0..builds.len())
        .filter(|index| is_unordered(*index))
        .map(|index| builds[index].get_id())
        .collect()
}

//! Which of a listing's units belong to a job's shard, when it has no plan file.
//!
//! Shards share only the partition of the suite. Each then selects among its own units, so they
//! have no gap or overlap whatever history and budget each has.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;
use tcst_core::TestIdParts;
use tcst_engine::{Listing, UnitIndex};
use tcst_ingest::ci::CiSystem;
use tcst_predict::{PlannedTest, SavedPlan, Shard};

use super::job::Job;
use super::scoring::ScoredListing;
use crate::sync::{SharedPlan, share_plan};

/// A UUID, a hash or a timestamp, which may differ each time that a test is listed.
static VOLATILE_TEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9a-fA-F][0-9a-fA-F:.T-]{11,}").expect("the pattern is valid"));

/// The id without any random part, which is the same in every shard.
fn get_stable_id<'a>(job: &Job, id: &'a str) -> Cow<'a, str> {
    match job.request.plan.find_pin(id) {
        Some(_) => id.into(),
        None => VOLATILE_TEXT.replace_all(id, ""),
    }
}

/// The units of the job's shard, best first.
pub(crate) fn list_shard_units(
    job: &Job,
    listing: &Listing,
    scored: &ScoredListing,
) -> Vec<UnitIndex> {
    let mut units = scored.order.clone();
    let Some(shard) = job.request.plan.shard.filter(|shard| shard.count() > 1) else {
        return units;
    };
    let ids: Vec<_> = listing.units.iter().map(|unit| get_stable_id(job, &unit.id)).collect();
    let plan = match find_plan(job, shard, &ids, || create_plan(job, listing, scored, &ids)) {
        SharedPlan::Found(plan) => plan,
        SharedPlan::Unshared => Box::default(),
        SharedPlan::Unknown => return units,
    };
    let planned_ids: HashSet<_> = plan.ids().collect();
    let own_tests = plan.get_shard_tests(shard).into_iter().flatten();
    let own_ids: HashSet<_> = own_tests.map(|test| test.id.as_str()).collect();
    units.retain(|&unit| match &*ids[unit] {
        id if planned_ids.contains(id) => own_ids.contains(id),
        id => job.request.plan.is_in_shard(id),
    });
    units
}

fn find_plan(
    job: &Job,
    shard: Shard,
    ids: &[Cow<str>],
    create_plan: impl FnOnce() -> SavedPlan,
) -> SharedPlan {
    if job.project.remote.is_none() {
        return SharedPlan::Unshared;
    }
    let (suite_key, runs_remaining) = (&job.header.build.suite_key, job.request.runs_remaining);
    let key =
        [&identify_run(job), &suite_key.suite, &suite_key.variant].map(String::as_str).join("\n");
    let (key, own_plan) = (format!("{key}\n{} {runs_remaining}", shard.count()), create_plan());
    let shared = share_plan(job.project, &key, &own_plan);
    let SharedPlan::Found(plan) = &shared else { return shared };
    let planned_ids: HashSet<_> = plan.ids().collect();
    if 2 * ids.iter().filter(|id| planned_ids.contains(&***id)).count() >= ids.len() {
        return shared;
    }
    // The plan is for another command of this build, or for another runner of a wrapper.
    let scopes: BTreeSet<_> = ids.iter().map(|id| TestIdParts::parse(id).scope).collect();
    share_plan(job.project, &format!("{key}\n{}", Vec::from_iter(scopes).join("\n")), &own_plan)
}

/// A value that all shards of a run have in common. A build id is one only where the CI system
/// guarantees it. Otherwise it is the commit's tree, since each agent may make its own merge commit.
fn identify_run(job: &Job) -> String {
    let (ci, revision) = (&job.project.ci, &job.revision);
    if let Some(build_id) = &ci.build_id
        && !matches!(ci.system, Some(CiSystem::Jenkins | CiSystem::Other) | None)
    {
        return build_id.clone();
    }
    let get_tree_id =
        || job.project.repo.as_ref().ok()?.get_tree_id(revision.commit.as_ref()?).ok();
    match get_tree_id() {
        Some(tree_id) if revision.commits.len() <= 1 => tree_id.to_string(),
        _ => Vec::from_iter(revision.commits.values().map(String::as_str)).join(" "),
    }
}

/// A plan whose `tests` are the units that this job expects to run. They are divided evenly, and
/// so are the `rest`.
fn create_plan(
    job: &Job,
    listing: &Listing,
    scored: &ScoredListing,
    ids: &[Cow<str>],
) -> SavedPlan {
    let has_passed = job.plan_progress.find_passed_units(listing);
    let mut entries = Vec::<(bool, PlannedTest)>::new();
    let mut entry_indices = HashMap::default();
    for &unit in &scored.order {
        let score = &scored.scores[unit];
        let index = *entry_indices.entry(&ids[unit]).or_insert(entries.len());
        if let Some((_, entry)) = entries.get_mut(index) {
            entry.seconds += score.ranked.seconds;
            continue;
        }
        let is_eligible = score.is_required || scored.limits.is_eligible(score.ranked.test);
        let entry = PlannedTest {
            id: ids[unit].to_string(),
            seconds: score.ranked.seconds,
            value: score.ranked.value,
            pinned_shard: job.request.plan.find_pin(&ids[unit]),
            assigned_shard: None,
        };
        entries.push((is_eligible && !has_passed[unit], entry));
    }
    let mut plan = SavedPlan { version: SavedPlan::VERSION, ..SavedPlan::default() };
    for (is_expected, entry) in entries {
        if is_expected { plan.tests.push(entry) } else { plan.rest.push(entry) }
    }
    plan
}

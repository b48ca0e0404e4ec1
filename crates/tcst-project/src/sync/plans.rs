//! How the shards of a run agree on one plan.

use std::error::Error;

use tcst_predict::SavedPlan;
use tcst_store::remote::{Connection, PlanLookup};

use crate::project::Project;
use crate::remote::{Remote, WriteAccess};

/// How a shard finds its tests.
#[derive(Debug)]
pub enum SharedPlan {
    /// Every shard follows this plan.
    Found(Box<SavedPlan>),
    /// No shard can share a plan, so each test's shard follows from its id.
    Unshared,
    /// Other shards may follow a plan that this one cannot read. Only the whole suite leaves no gap.
    Unknown,
}

/// Offers `plan` under `key`, and returns the plan of whichever job offered one first.
pub fn share_plan(project: &Project, key: &str, plan: &SavedPlan) -> SharedPlan {
    let Some(remote) = &project.remote else { return SharedPlan::Unshared };
    let offer = (remote.write_access == WriteAccess::Automatic).then_some(plan);
    look_up_plan(remote, key, offer).unwrap_or_else(|error| {
        // The other shards are read-only too, so none of them has stored a plan.
        if offer.is_none() {
            return SharedPlan::Unshared;
        }
        remote.warn_once(format!(
            "cannot get the shards' plan, so this shard takes the whole suite: {error}"
        ));
        SharedPlan::Unknown
    })
}

fn look_up_plan(
    remote: &Remote,
    key: &str,
    offer: Option<&SavedPlan>,
) -> Result<SharedPlan, Box<dyn Error>> {
    let mut connection = Connection::open(&remote.options)?;
    let lookup = match offer {
        Some(plan) => connection.put_plan_if_absent(key, &serde_json::to_vec(plan)?)?,
        None => connection.get_plan(key)?,
    };
    match lookup {
        // The job that stored the plan parses it too, so that all shards see the same numbers.
        PlanLookup::Found(bytes) => Ok(SharedPlan::Found(serde_json::from_slice(&bytes)?)),
        PlanLookup::Absent => Ok(SharedPlan::Unshared),
        PlanLookup::Expired => Err("it has expired".into()),
    }
}

//! Plans on a remote: the first shard to store one decides it for all the others.

use std::thread;
use std::time::Duration;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::pack::compute_file_name;
use crate::remote::connection::{Connection, PLAN_INDEX, PLANS};
use crate::remote::error::RemoteError;

/// The number of plans that a remote retains.
const RETAINED_PLAN_COUNT: usize = 300;
/// The number of keys that the index retains, so that an expired plan is not silently replaced.
const INDEXED_PLAN_COUNT: usize = 5_000;
/// The index is updated when this many plans are new.
const INDEX_BATCH_SIZE: usize = 50;
/// The pauses between attempts to store a plan, while another job may be storing its own.
const RETRY_DELAYS: [Duration; 3] =
    [Duration::ZERO, Duration::from_millis(100), Duration::from_millis(400)];

/// What a remote holds under a plan's key.
#[derive(Debug, PartialEq, Eq)]
pub enum PlanLookup {
    /// The plan.
    Found(Vec<u8>),
    /// No plan was ever stored.
    Absent,
    /// A plan was stored and has been deleted. Other shards may have followed it.
    Expired,
}

fn get_object_name(key: &str) -> String {
    format!("{PLANS}/{:016x}", xxh3_64(key.as_bytes()))
}

impl Connection<'_> {
    /// The plan under `key`.
    pub fn get_plan(&mut self, key: &str) -> Result<PlanLookup, RemoteError> {
        let name = get_object_name(key);
        if self.contains(&name) {
            return self.download_plan(name);
        }
        if !self.read_plan_index()?.contains(&name) {
            return Ok(PlanLookup::Absent);
        }
        Ok(PlanLookup::Expired)
    }

    /// Stores `plan` under `key` unless one is there, and returns the one that is stored.
    /// [`PlanLookup::Absent`] means that there is none and that this job may not write.
    pub fn put_plan_if_absent(
        &mut self,
        key: &str,
        plan: &[u8],
    ) -> Result<PlanLookup, RemoteError> {
        match self.get_plan(key)? {
            PlanLookup::Absent => {}
            lookup => return Ok(lookup),
        }
        let (name, compressed) = (get_object_name(key), zstd::encode_all(plan, 0)?);
        let mut last_error = RemoteError::Timeout;
        for delay in RETRY_DELAYS {
            thread::sleep(delay);
            let Err(error) = self.create_object((name.clone(), compressed.clone())) else {
                return Ok(PlanLookup::Found(plan.to_vec()));
            };
            last_error = error;
            self.refresh_listing()?;
            if self.contains(&name) {
                return self.download_plan(name);
            }
        }
        // Only a job that cannot write at all may assume that its sibling shards cannot either.
        let probe_name = get_object_name(&format!(
            "{key} {} {:?}",
            std::process::id(),
            std::time::SystemTime::now()
        ));
        match self.put_objects(vec![(probe_name, Vec::new())]) {
            Err(RemoteError::Denied(_)) => Ok(PlanLookup::Absent),
            _ => Err(last_error),
        }
    }

    fn download_plan(&mut self, name: String) -> Result<PlanLookup, RemoteError> {
        let compressed = self.get_objects(std::slice::from_ref(&name))?.remove(0)?;
        let plan = zstd::decode_all(&compressed[..]);
        plan.map(PlanLookup::Found)
            .map_err(|error| RemoteError::UnreadableObject { name, cause: error.to_string() })
    }

    /// The names of the indexed plans, oldest first. An unreadable index is skipped: its plans are
    /// indexed again.
    fn read_plan_index(&mut self) -> Result<Vec<String>, RemoteError> {
        let contents = self.get_objects(&self.list_group(PLAN_INDEX))?;
        let text =
            String::from_utf8_lossy_owned(contents.into_iter().flatten().flatten().collect());
        let mut seen = HashSet::default();
        Ok(text.lines().filter(|name| seen.insert(*name)).map(str::to_owned).collect())
    }

    /// Deletes the oldest plans. Their age is the order in which they were indexed, not a time.
    pub(crate) fn expire_plans(&mut self) -> Result<(), RemoteError> {
        let mut plan_names = self.list_group(PLANS);
        let index_names = self.list_group(PLAN_INDEX);
        let counted_plans = index_names.iter().filter_map(|name| parse_plan_count(name)).max();
        if plan_names.len() < counted_plans.unwrap_or(0) + INDEX_BATCH_SIZE {
            return Ok(());
        }
        let mut index = self.read_plan_index()?;
        let indexed_names: HashSet<_> = index.iter().cloned().collect();
        index.extend(plan_names.iter().filter(|name| !indexed_names.contains(*name)).cloned());
        index.drain(..index.len().saturating_sub(INDEXED_PLAN_COUNT));
        let retained_names = &index[index.len().saturating_sub(RETAINED_PLAN_COUNT)..];
        let retained_count =
            plan_names.extract_if(.., |name| retained_names.contains(name)).count();
        let bytes = format!("{}\n", index.join("\n")).into_bytes();
        let new_name = format!("{PLAN_INDEX}/{retained_count}-{}", compute_file_name(&bytes, ""));
        plan_names.extend(index_names.into_iter().filter(|name| *name != new_name));
        self.put_objects(vec![(new_name, bytes)])?;
        self.delete_objects(&plan_names)
    }
}

/// An index's name starts with the number of plans that remained when it was written.
fn parse_plan_count(index_name: &str) -> Option<usize> {
    index_name.split_once('/')?.1.split_once('-')?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::remote::connection::RemoteOptions;
    use crate::remote::location::RemoteLocation;

    #[test]
    fn expire_plans_bounds_plan_count_and_never_replaces_expired_plan() {
        let root = tempfile::tempdir().unwrap();
        let options = RemoteOptions {
            location: RemoteLocation::parse("remote", root.path()).unwrap().unwrap(),
            repository_path: root.path().to_owned(),
            listing_timeout: Duration::from_mins(10),
            total_timeout: Duration::from_mins(10),
            keep_count: None,
        };
        let mut connection = Connection::open(&options).unwrap();
        for batch in 0..16 {
            for key in batch * 25..(batch + 1) * 25 {
                connection.put_plan_if_absent(&key.to_string(), b"first").unwrap();
            }
            connection.refresh_listing().unwrap();
            connection.expire_plans().unwrap();
        }
        assert_eq!(connection.list_group(PLANS).len(), RETAINED_PLAN_COUNT);
        assert_eq!(connection.list_group(PLAN_INDEX).len(), 1);
        let mut put_plan = |key| connection.put_plan_if_absent(key, b"second").unwrap();
        assert_eq!(put_plan("99"), PlanLookup::Expired);
        assert_eq!(put_plan("100"), PlanLookup::Found(b"first".to_vec()));
        assert_eq!(put_plan("400"), PlanLookup::Found(b"second".to_vec()));
    }
}

//! A plan in a file, so that shards, retries and a merge gate use the same selection.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use tcst_core::TestIndex;
use tcst_core::text::read_text;
use tcst_platform::files::write_output;
use xxhash_rust::xxh3::xxh3_64;

use crate::selector::{Item, seconds_to_nanos};
use crate::setup::SetupCosts;
use crate::shard::{Shard, assign_by_duration};

/// A plan file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum PlanError {
    #[error("the plan {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("the plan {}: {mismatch}; make it again with --save-plan", path.display())]
    Mismatch { path: PathBuf, mismatch: PlanMismatch },
}

/// Why a plan does not apply to a job.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum PlanMismatch {
    #[error("it has version {0}, and this tcst reads version {version}", version = SavedPlan::VERSION)]
    Version(u32),
    #[error("it is for {}, not for {}", describe_commit(planned), describe_commit(actual))]
    Commit { planned: Option<String>, actual: Option<String> },
    #[error(
        "it is for {} of the repository {repository}, not for {}",
        describe_commit(planned),
        describe_commit(actual)
    )]
    RepositoryCommit { repository: String, planned: Option<String>, actual: Option<String> },
    #[error("it names a test twice")]
    DuplicateTest,
    #[error("it is for another list of tests: it lacks {0}")]
    UnplannedTest(String),
    #[error("it is for another list of tests: the suite lacks {0}")]
    UnlistedTest(String),
}

fn describe_commit(commit: &Option<String>) -> &str {
    commit.as_deref().unwrap_or("no commit")
}

/// A test, file or class of a plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PlannedTest {
    /// Its id.
    pub id: String,
    /// Its expected duration.
    pub seconds: f64,
    /// The value of running it.
    pub value: f64,
    /// The index of the only shard that can run it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned_shard: Option<usize>,
    /// The index of its shard, if the plan is divided among [`SavedPlan::shard_count`] jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assigned_shard: Option<usize>,
}

/// A partition of a suite at one commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SavedPlan {
    /// [`Self::VERSION`] at the time of writing.
    pub version: u32,
    /// The id of the build that created it.
    pub build: String,
    /// The commit that it is for.
    pub commit: Option<String>,
    /// The commit of each repository, by its path, if the product has several.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub commits: BTreeMap<String, String>,
    /// Each job's wall-clock budget in seconds.
    pub budget: Option<f64>,
    /// The number of jobs that [`PlannedTest::assigned_shard`] refers to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard_count: Option<usize>,
    /// Whether the change reaches no test, so that an empty selection is correct.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_no_test: bool,
    /// The selection, in running order.
    pub tests: Vec<PlannedTest>,
    /// The omitted tests, in running order.
    pub rest: Vec<PlannedTest>,
}

impl SavedPlan {
    /// The version of the format.
    pub const VERSION: u32 = 1;

    /// Writes it to `path` atomically.
    pub fn save(&self, path: &Path) -> Result<(), PlanError> {
        let write = || write_output(path, (serde_json::to_string_pretty(self)? + "\n").as_bytes());
        write().map_err(|cause| PlanError::Io { path: path.to_owned(), cause })
    }

    /// Reads the plan at `path`. [`Self::validate`] says whether it applies to a job.
    pub fn read(path: &Path) -> Result<Self, PlanError> {
        let read = || Ok(serde_json::from_str(&read_text(File::open(path)?)?)?);
        read().map_err(|cause| PlanError::Io { path: path.to_owned(), cause })
    }

    /// Checks that the plan is for `commit`, or for the `commits` of several repositories, and for
    /// exactly the tests `listed_ids`.
    pub fn validate(
        &self,
        commit: Option<&str>,
        commits: &BTreeMap<String, String>,
        listed_ids: Option<&[&str]>,
    ) -> Result<(), PlanMismatch> {
        if self.version != Self::VERSION {
            return Err(PlanMismatch::Version(self.version));
        }
        self.validate_commits(commit, commits)?;
        let planned_ids: HashSet<_> = self.ids().collect();
        if planned_ids.len() < self.ids().count() {
            return Err(PlanMismatch::DuplicateTest);
        }
        let Some(listed_ids) = listed_ids else { return Ok(()) };
        if let Some(&id) = listed_ids.iter().find(|id| !planned_ids.contains(*id)) {
            return Err(PlanMismatch::UnplannedTest(id.to_owned()));
        }
        let listed_ids: HashSet<_> = listed_ids.iter().copied().collect();
        let unlisted = self.ids().find(|id| !listed_ids.contains(id));
        unlisted.map_or(Ok(()), |id| Err(PlanMismatch::UnlistedTest(id.to_owned())))
    }

    fn validate_commits(
        &self,
        commit: Option<&str>,
        commits: &BTreeMap<String, String>,
    ) -> Result<(), PlanMismatch> {
        // With several repositories, `commit` depends on the working directory.
        if self.commits.is_empty() {
            let (planned, actual) = (self.commit.clone(), commit.map(str::to_owned));
            return if planned == actual {
                Ok(())
            } else {
                Err(PlanMismatch::Commit { planned, actual })
            };
        }
        let mut repositories = self.commits.keys().chain(commits.keys());
        match repositories.find(|&path| self.commits.get(path) != commits.get(path)) {
            Some(path) => Err(PlanMismatch::RepositoryCommit {
                repository: path.clone(),
                planned: self.commits.get(path).cloned(),
                actual: commits.get(path).cloned(),
            }),
            None => Ok(()),
        }
    }

    /// The ids of the whole suite.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().chain(&self.rest).map(|test| test.id.as_str())
    }

    /// The id by which the records of its runs refer to it.
    pub fn compute_id(&self) -> String {
        let identity = [self.build.as_str(), self.commit.as_deref().unwrap_or_default()];
        let commits = self.commits.values().map(String::as_str);
        let lines: Vec<_> = identity.into_iter().chain(commits).chain(self.ids()).collect();
        format!("{:016x}", xxh3_64(lines.join("\n").as_bytes()))
    }

    /// The selected and the omitted tests of `shard`. They depend only on the plan.
    pub fn get_shard_tests(&self, shard: Shard) -> [Vec<&PlannedTest>; 2] {
        let is_assigned = self.shard_count == Some(shard.count());
        [&self.tests, &self.rest].map(|tests| {
            let to_item = |test: &PlannedTest| Item {
                test: TestIndex(0),
                value: test.value,
                nanos: seconds_to_nanos(test.seconds),
            };
            let items: Vec<_> = tests.iter().map(to_item).collect();
            let get_pin = |index: usize| {
                tests[index].assigned_shard.filter(|_| is_assigned).or(tests[index].pinned_shard)
            };
            let shards = assign_by_duration(&items, shard.count(), &SetupCosts::default(), get_pin);
            let assigned = tests.iter().zip(shards);
            assigned.filter(|(_, index)| *index == shard.index()).map(|(test, _)| test).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn validate_names_repository_whose_commit_differs() {
        let create_commits = |commit: &str| {
            BTreeMap::from([("app".into(), "a1".into()), ("lib".into(), commit.into())])
        };
        let plan = SavedPlan { version: 1, commits: create_commits("b1"), ..SavedPlan::default() };
        assert_eq!(plan.validate(Some("a1"), &create_commits("b1"), None), Ok(()));
        let error = plan.validate(None, &create_commits("b2"), None).unwrap_err();
        assert_eq!(error.to_string(), "it is for b1 of the repository lib, not for b2");
        assert!(plan.validate(None, &BTreeMap::new(), None).is_err());
    }
}

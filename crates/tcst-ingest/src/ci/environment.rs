//! The description of a CI job, whichever system runs it.

use std::fmt;

use crate::git::{BaseRule, Repo, is_conventional_default_branch};

/// A CI system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CiSystem {
    /// GitHub Actions.
    GitHub,
    /// GitLab CI.
    GitLab,
    /// Jenkins.
    Jenkins,
    /// CircleCI.
    CircleCi,
    /// Buildkite.
    Buildkite,
    /// Azure Pipelines.
    Azure,
    /// Bitbucket Pipelines.
    Bitbucket,
    /// A system whose variables tcst does not read, or a laptop that sets `CI=true`.
    Other,
}

impl fmt::Display for CiSystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GitHub => "GitHub Actions",
            Self::GitLab => "GitLab CI",
            Self::Jenkins => "Jenkins",
            Self::CircleCi => "CircleCI",
            Self::Buildkite => "Buildkite",
            Self::Azure => "Azure Pipelines",
            Self::Bitbucket => "Bitbucket Pipelines",
            Self::Other => "an unrecognised CI system",
        })
    }
}

/// A job's position among the parallel copies that the CI system started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CiShard {
    /// From 1 to `count`.
    pub index: usize,
    /// The number of copies, at least 2.
    pub count: usize,
}

/// The running job. Outside CI, every field has its default value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CiEnvironment {
    /// Whether this is a CI job, of a known system or not.
    pub is_detected: bool,
    /// The system that runs the job.
    pub system: Option<CiSystem>,
    /// The build's id, which all its jobs share.
    pub build_id: Option<String>,
    /// The job's name.
    pub job_name: Option<String>,
    /// A number that grows with each re-run.
    pub attempt: Option<u64>,
    /// The job's shard, if the system runs several copies of it.
    pub shard: Option<CiShard>,
    /// The commit under test.
    pub commit: Option<String>,
    /// The branch, or the change under review.
    pub branch: Option<String>,
    /// The repository's default branch.
    pub default_branch: Option<String>,
    /// Whether the job tests a pull request, a merge request or a Gerrit patchset.
    pub is_pull_request: bool,
    /// Whether the job tests a pull request from a fork.
    pub is_fork: bool,
    /// Whether the job tests an entry of a merge queue or merge train.
    pub is_merge_queue: bool,
    /// How to find the base revision.
    pub base_rule: BaseRule,
}

impl CiEnvironment {
    /// Whether the job tests the default branch itself. `repo` supplies what the variables lack.
    pub fn is_default_branch_build(&self, repo: Option<&Repo>) -> bool {
        if !self.is_detected || self.is_pull_request || self.is_merge_queue {
            return false;
        }
        let Some(branch) = self.branch.clone().or_else(|| repo?.get_current_branch()) else {
            return false;
        };
        match self.default_branch.clone().or_else(|| repo?.find_default_branch_name()) {
            Some(default_branch) => branch == default_branch,
            None => is_conventional_default_branch(&branch),
        }
    }
}

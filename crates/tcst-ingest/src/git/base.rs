//! Which revision a change is measured from. `docs/changes.md` has the rules as a table.

use std::fmt;

use git2::Oid;

use super::builds::{BuildSearchResult, BuiltCommit};
use super::error::GitError;
use super::remote::is_conventional_default_branch;
use super::repo::Repo;

/// The situation that decides the base.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum BaseRule {
    /// The user named this revision.
    Given(String),
    /// A pull request or an entry of a merge queue. With no target, the default branch is assumed.
    PullRequest {
        /// The commit that it would be merged into.
        target_commit: Option<String>,
        /// The branch that it would be merged into.
        target_branch: Option<String>,
        /// The request's own last commit, when the head may be a trial merge of it.
        source_commit: Option<String>,
    },
    /// A CI build of a branch.
    Push {
        /// The branch's commit before the push, if the CI system names it.
        previous_commit: Option<String>,
    },
    /// A Gerrit patchset.
    Patchset,
    /// A nightly or other scheduled build.
    Scheduled,
    /// A working tree outside CI.
    #[default]
    Local,
}

impl BaseRule {
    /// The rule for a pull request of which at most the target branch is known.
    pub(crate) fn from_target_branch(target_branch: Option<String>) -> Self {
        Self::PullRequest { target_commit: None, target_branch, source_commit: None }
    }
}

/// What some rules need besides the head.
#[derive(Clone, Copy, Default)]
pub struct BaseHints<'a> {
    /// The branch under test.
    pub branch: Option<&'a str>,
    /// The default branch's name, if CI gave it.
    pub default_branch: Option<&'a str>,
    /// The suite's builds, oldest first.
    pub builds: &'a [BuiltCommit],
    /// Whether tracked files have uncommitted edits that are part of the change.
    pub has_uncommitted_edits: bool,
}

/// The revision that a change is measured from, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaseRevision {
    /// `None` stands for the empty tree before a root commit.
    pub commit: Option<Oid>,
    /// The rule that chose it, in words.
    pub reason: String,
}

impl BaseRevision {
    fn new(commit: Oid, reason: impl Into<String>) -> Self {
        Self { commit: Some(commit), reason: reason.into() }
    }

    fn from_last_pass(result: BuildSearchResult) -> Option<Self> {
        match result {
            BuildSearchResult::Passed(commit) => {
                Some(Self::new(commit, "the last build that passed"))
            }
            BuildSearchResult::FailedThroughout(commit) => {
                Some(Self::new(commit, "an earlier full build; none has passed since"))
            }
            _ => None,
        }
    }

    /// `earlier_base` if it is another commit, else this base with its own reason.
    fn extended_to(self, earlier_base: Option<Self>) -> Self {
        earlier_base.filter(|earlier_base| earlier_base.commit != self.commit).unwrap_or(self)
    }
}

impl fmt::Display for BaseRevision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.commit {
            Some(commit) => write!(f, "{:.10} ({})", commit.to_string(), self.reason),
            None => write!(f, "the empty tree (a first commit)"),
        }
    }
}

/// The search for the base of one head.
struct BaseSearch<'a> {
    repo: &'a Repo,
    head: Oid,
    hints: BaseHints<'a>,
    default_branch: Option<String>,
}

impl Repo {
    /// The base of `head` under `rule`.
    pub fn find_base(
        &self,
        head: Oid,
        rule: &BaseRule,
        hints: BaseHints,
    ) -> Result<BaseRevision, GitError> {
        let default_branch =
            hints.default_branch.map(str::to_owned).or_else(|| self.find_default_branch_name());
        let search = BaseSearch { repo: self, head, hints, default_branch };
        match rule {
            BaseRule::Given(revision) => {
                search.find_merge_base(revision, self.resolve_commit(revision)?)
            }
            BaseRule::PullRequest { target_commit, target_branch, source_commit } => search
                .find_pull_request_base(
                    target_commit.as_deref(),
                    target_branch.as_deref(),
                    source_commit.as_deref(),
                ),
            BaseRule::Push { previous_commit } => search.find_push_base(previous_commit.as_deref()),
            BaseRule::Patchset => search.get_parent_base(),
            BaseRule::Scheduled => search.find_scheduled_base(),
            BaseRule::Local => search.find_local_base(),
        }
    }
}

impl BaseSearch<'_> {
    fn find_merge_base(&self, name: &str, commit: Oid) -> Result<BaseRevision, GitError> {
        let merge_base = self.repo.0.merge_base(self.head, commit);
        let merge_base = merge_base.map_err(|_| GitError::NoMergeBase(name.to_owned()))?;
        Ok(BaseRevision::new(merge_base, format!("the merge base with {name}")))
    }

    fn get_parent_base(&self) -> Result<BaseRevision, GitError> {
        let commit = self.repo.get_first_parent(self.head)?;
        Ok(BaseRevision { commit, reason: "the head's parent".into() })
    }

    fn find_pull_request_base(
        &self,
        target_commit: Option<&str>,
        target_branch: Option<&str>,
        source_commit: Option<&str>,
    ) -> Result<BaseRevision, GitError> {
        let parents: Vec<_> = self.repo.0.find_commit(self.head)?.parent_ids().collect();
        if let [target, source] = parents[..]
            && source_commit == Some(&source.to_string())
        {
            return Ok(BaseRevision::new(target, "the target of the trial merge"));
        }
        let target = target_commit
            .and_then(|name| Some((name.to_owned(), self.repo.resolve_commit(name).ok()?)))
            .or_else(|| self.repo.find_target_branch(target_branch?));
        match (target, target_commit.or(target_branch)) {
            (Some((name, commit)), _) => self.find_merge_base(&name, commit),
            (None, Some(name)) => Err(GitError::MissingRevision(name.to_owned())),
            (None, None) => self.find_fork_point()?.map_or_else(|| self.find_push_base(None), Ok),
        }
    }

    fn is_on_default_branch(&self) -> bool {
        self.hints.branch.is_some_and(|branch| match &self.default_branch {
            Some(default_branch) => branch == default_branch,
            None => is_conventional_default_branch(branch),
        })
    }

    /// Where the head left the default branch, or `None` if that branch contains the head.
    fn find_fork_point(&self) -> Result<Option<BaseRevision>, GitError> {
        let default_branch = self.default_branch.as_deref();
        let (name, commit) = default_branch
            .and_then(|branch| self.repo.find_branch(branch))
            .ok_or(GitError::NoDefaultBranch)?;
        Ok(Some(self.find_merge_base(&name, commit)?).filter(|base| base.commit != Some(self.head)))
    }

    /// Searches `start` and its ancestors for builds of `branches`.
    fn search_builds(&self, start: Oid, branches: &[Option<&str>]) -> BuildSearchResult {
        let is_included = |build: &&BuiltCommit| branches.contains(&build.branch.as_deref());
        self.repo.search_builds(start, self.head, self.hints.builds.iter().filter(is_included))
    }

    /// The last pass of the branch under test, at or before `start`.
    fn find_own_last_pass(&self, start: Oid) -> Option<BaseRevision> {
        BaseRevision::from_last_pass(self.search_builds(start, &[self.hints.branch]))
    }

    /// The last pass of this branch or the default one at or before `start`. Without a pass, the
    /// parent of the oldest build.
    fn find_last_pass(&self, start: Oid) -> Result<Option<BaseRevision>, GitError> {
        let default_branch = self.default_branch.as_deref().or(self.hints.branch);
        match self.search_builds(start, &[self.hints.branch, default_branch]) {
            BuildSearchResult::Truncated => Err(GitError::Shallow),
            BuildSearchResult::OldestFailed(commit) => Ok(Some(BaseRevision {
                commit: self.repo.get_first_parent(commit)?,
                reason: "the parent of the oldest recorded build".into(),
            })),
            result => Ok(BaseRevision::from_last_pass(result)),
        }
    }

    fn find_push_base(&self, previous_commit: Option<&str>) -> Result<BaseRevision, GitError> {
        let previous = previous_commit.map(|revision| self.repo.resolve_commit(revision));
        // No merge base here: after a force push, what the dropped commits touched has changed too.
        let pushed_base = match &previous {
            Some(Ok(commit)) if *commit == self.head => Some(self.get_parent_base()?),
            Some(Ok(commit)) => Some(BaseRevision::new(*commit, "the commit before the push")),
            _ => None,
        };
        // With an empty history no test is omitted, and no build can have been forgotten.
        let has_history = !self.hints.builds.is_empty();
        let start = pushed_base.as_ref().and_then(|base| base.commit).unwrap_or(self.head);
        let earlier_base = if pushed_base.is_some() && !has_history {
            None
        } else if self.is_on_default_branch() {
            self.find_last_pass(start)?
        } else if let Some(last_pass) = self.find_own_last_pass(start) {
            Some(last_pass)
        } else {
            self.find_fork_point()?
                .map_or_else(|| self.find_last_pass(start), |base| Ok(Some(base)))?
        };
        match (pushed_base, earlier_base, previous) {
            (Some(base), earlier_base, _) => Ok(base.extended_to(earlier_base)),
            (None, Some(base), _) => Ok(base),
            (None, None, Some(Err(missing_revision))) => Err(missing_revision),
            (None, None, _) => match self.get_parent_base()? {
                base if base.commit.is_none() || !has_history => Ok(base),
                _ => Err(GitError::NoEarlierBuild),
            },
        }
    }

    fn find_scheduled_base(&self) -> Result<BaseRevision, GitError> {
        let is_candidate = |build: &&BuiltCommit| {
            let branches = build.branch.as_deref().zip(self.hints.branch);
            build.is_full && branches.is_none_or(|(built, current)| built == current)
        };
        let last_full_build = self.hints.builds.iter().rfind(is_candidate);
        let revision = last_full_build.and_then(|build| build.commit.as_deref());
        let commit = match revision.map(|revision| self.repo.resolve_commit(revision)) {
            Some(Ok(commit)) => commit,
            Some(Err(_)) if self.repo.0.is_shallow() => return Err(GitError::Shallow),
            _ => return self.find_push_base(None),
        };
        let base = BaseRevision::new(commit, "the last full build");
        if last_full_build.is_some_and(|build| build.has_passed) {
            return Ok(base);
        }
        Ok(base.extended_to(self.find_last_pass(commit)?))
    }

    fn find_local_base(&self) -> Result<BaseRevision, GitError> {
        match self.find_fork_point() {
            Ok(Some(fork_point)) => return Ok(fork_point),
            // A shallow clone of one branch cannot show how many commits are the branch's own.
            Err(GitError::NoDefaultBranch) if self.repo.0.is_shallow() => {
                return Err(GitError::Shallow);
            }
            Ok(None) | Err(GitError::NoDefaultBranch) => {}
            Err(error) => return Err(error),
        }
        let base = if self.hints.has_uncommitted_edits {
            BaseRevision::new(self.head, "the last commit")
        } else {
            self.get_parent_base()?
        };
        let head_hash = Some(self.head.to_string());
        if self.hints.builds.iter().any(|build| build.has_passed && build.commit == head_hash) {
            return Ok(base);
        }
        let last_pass = base.commit.and_then(|start| self.find_own_last_pass(start));
        Ok(base.extended_to(last_pass))
    }
}

//! Finds the last build that passed among a commit's ancestors.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use git2::Oid;

use super::repo::Repo;

/// The most commits that are searched.
const MAX_SEARCHED_COMMITS: usize = 5_000;
/// On a branch that stays red the search ends at this many full builds, or the change would grow
/// without bound. Every test that passed in such a build did pass on that commit.
const MAX_FAILED_FULL_BUILDS: usize = 20;

/// A recorded build of the suite.
#[derive(Clone, Debug, Default)]
pub struct BuiltCommit {
    /// The commit that it tested, if that is known.
    pub commit: Option<String>,
    /// Its branch.
    pub branch: Option<String>,
    /// Whether every job of it finished and passed.
    pub has_passed: bool,
    /// Whether it ran the whole suite.
    pub is_full: bool,
}

/// The result of searching a commit and its ancestors for builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BuildSearchResult {
    /// The nearest commit whose build passed.
    Passed(Oid),
    /// The commit of the last of [`MAX_FAILED_FULL_BUILDS`] full builds that all failed.
    FailedThroughout(Oid),
    /// No build passed, and this is the most distant commit that has one.
    OldestFailed(Oid),
    /// The search reached the boundary of a shallow clone before it had seen every build.
    Truncated,
    /// No ancestor has a build.
    NotFound,
}

#[derive(Clone, Copy)]
struct CommitVerdict {
    has_passed: bool,
    has_full_build: bool,
}

impl Repo {
    /// Combines `builds`, oldest first, into one verdict per commit.
    fn collect_verdicts<'a>(
        &self,
        builds: impl Iterator<Item = &'a BuiltCommit>,
    ) -> HashMap<Oid, CommitVerdict> {
        let parse_hash = |hash| Oid::from_str_ext(hash, self.0.object_format()).ok();
        let mut verdicts = HashMap::default();
        for build in builds {
            let Some(commit) = build.commit.as_deref().and_then(parse_hash) else { continue };
            let verdict = verdicts
                .entry(commit)
                .or_insert(CommitVerdict { has_passed: true, has_full_build: false });
            // A selection that passes after a failure may have omitted the failing test.
            verdict.has_passed = build.has_passed && (verdict.has_passed || build.is_full);
            verdict.has_full_build |= build.is_full;
        }
        verdicts
    }

    /// Searches `start` and its ancestors, nearest first, so that no clock decides which build is the
    /// last. A pass of `head` is not accepted, so that every job of a build finds the same base.
    pub(super) fn search_builds<'a>(
        &self,
        start: Oid,
        head: Oid,
        builds: impl Iterator<Item = &'a BuiltCommit>,
    ) -> BuildSearchResult {
        let mut verdicts = self.collect_verdicts(builds);
        let (mut queue, mut visited) = (VecDeque::from([start]), HashSet::default());
        let (mut result, mut failed_full_count) = (BuildSearchResult::NotFound, 0);
        let mut has_reached_boundary = false;
        while let Some(commit) = queue.pop_front() {
            if let Some(verdict) = verdicts.remove(&commit) {
                if commit != head && verdict.has_passed {
                    return BuildSearchResult::Passed(commit);
                }
                failed_full_count += usize::from(commit != head && verdict.has_full_build);
                if failed_full_count == MAX_FAILED_FULL_BUILDS {
                    return BuildSearchResult::FailedThroughout(commit);
                }
                result = BuildSearchResult::OldestFailed(commit);
            }
            if verdicts.is_empty() || visited.len() >= MAX_SEARCHED_COMMITS {
                return result;
            }
            has_reached_boundary |= self.get_first_parent(commit).is_err();
            if let Ok(object) = self.0.find_commit(commit) {
                queue.extend(object.parent_ids().filter(|&parent| visited.insert(parent)));
            }
        }
        if has_reached_boundary { BuildSearchResult::Truncated } else { result }
    }
}

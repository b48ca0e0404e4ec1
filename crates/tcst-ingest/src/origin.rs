//! What git knows about the commit of an imported build.

use foldhash::HashMap;
use git2::{Oid, Sort};
use tcst_core::{BuildInfo, Change};

use crate::git::{GitError, Repo};

/// How many ancestors of a commit are searched for the commit that was built before it.
const MAX_PUSH_COMMITS: usize = 100;

/// What is known of an imported build apart from its results.
#[derive(Clone)]
pub struct BuildOrigin {
    /// Its commit, the commit's time and, for a patchset, its branch.
    pub info: BuildInfo,
    /// Orders the builds whose times are equal.
    pub sort_key: (usize, usize),
    /// Its change, or why that is unknown.
    pub change: Result<Change, String>,
}

impl BuildOrigin {
    pub(crate) fn unknown(reason: &str) -> Self {
        Self { info: BuildInfo::default(), sort_key: (0, 0), change: Err(reason.to_owned()) }
    }
}

/// The origin of each of `revisions` in `repo`. A build's change starts at the nearest ancestor
/// that was built too, as a push's does, and otherwise at the commit's parent.
pub(crate) fn find_commit_origins(
    revisions: &[&str],
    repo: &Repo,
) -> Result<Vec<BuildOrigin>, GitError> {
    let commits: Vec<_> = revisions.iter().map(|name| repo.find_commit(name).ok()).collect();
    let mut walk = repo.0.revwalk()?;
    walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME | Sort::REVERSE)?;
    let mut indices = HashMap::default();
    for commit in commits.iter().flatten() {
        walk.push(commit.id())?;
        indices.insert(commit.id(), 0);
    }
    for (index, commit) in walk.enumerate() {
        indices.entry(commit?).and_modify(|known| *known = index);
    }
    let find_change = |commit: Oid| {
        let parent = repo.get_first_parent(commit)?;
        let ancestors =
            std::iter::successors(parent, |&older| repo.get_first_parent(older).ok().flatten());
        let built = ancestors.take(MAX_PUSH_COMMITS).find(|older| indices.contains_key(older));
        repo.get_changed_files(built.or(parent), Some(commit))
    };
    let to_origin = |commit: Option<git2::Commit>| match commit {
        Some(commit) => BuildOrigin {
            info: BuildInfo {
                time: Some(commit.time().seconds() * 1_000_000),
                commit: Some(commit.id().to_string()),
                ..BuildInfo::default()
            },
            sort_key: (1 + indices[&commit.id()], 0),
            change: find_change(commit.id()).map_err(|error| error.to_string()),
        },
        None => BuildOrigin::unknown("the repository has no such commit; fetch it"),
    };
    Ok(commits.into_iter().map(to_origin).collect())
}

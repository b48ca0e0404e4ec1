//! The remote that a clone came from, and its default branch.

use git2::Oid;

use super::repo::Repo;

const CONVENTIONAL_DEFAULT_BRANCHES: [&str; 2] = ["main", "master"];

/// Whether `branch` is assumed to be the default branch where nothing names one.
pub fn is_conventional_default_branch(branch: &str) -> bool {
    CONVENTIONAL_DEFAULT_BRANCHES.contains(&branch)
}

impl Repo {
    /// `origin`, unless the clone has only remotes of other names.
    pub(super) fn get_remote_name(&self) -> String {
        let find_other_name = || {
            let remotes = self.0.remotes().ok()?;
            let first_name = remotes.iter_bytes().next()?;
            Some(String::from_utf8_lossy(first_name).into_owned())
        };
        let has_origin = self.0.find_remote("origin").is_ok();
        (!has_origin).then(find_other_name).flatten().unwrap_or_else(|| "origin".to_owned())
    }

    /// The name and commit of the remote's copy of `branch`, else of the local branch.
    pub(super) fn find_branch(&self, branch: &str) -> Option<(String, Oid)> {
        let remote_branch = format!("{}/{branch}", self.get_remote_name());
        let candidates = [("remotes", remote_branch), ("heads", branch.to_owned())];
        candidates.into_iter().find_map(|(namespace, name)| {
            let commit = self.0.refname_to_id(&format!("refs/{namespace}/{name}")).ok()?;
            Some((name, commit))
        })
    }

    /// As [`Self::find_branch`], for the target of a pull request. A local branch of that name that is
    /// checked out is the request itself, as from a fork's `main`.
    pub(super) fn find_target_branch(&self, branch: &str) -> Option<(String, Oid)> {
        self.find_branch(branch)
            .filter(|(name, _)| Some(name) != self.get_current_branch().as_ref())
    }

    /// The branch that the remote's `HEAD` names, else `main` or `master` if the clone has it.
    pub fn find_default_branch_name(&self) -> Option<String> {
        let prefix = format!("refs/remotes/{}/", self.get_remote_name());
        let read_remote_head = || {
            let reference = self.0.find_reference(&format!("{prefix}HEAD")).ok()?.resolve().ok()?;
            Some(reference.name().ok()?.strip_prefix(&prefix)?.to_owned())
        };
        read_remote_head().or_else(|| {
            [&prefix, "refs/heads/"].iter().find_map(|namespace| {
                let exists =
                    |name: &&str| self.0.refname_to_id(&format!("{namespace}{name}")).is_ok();
                CONVENTIONAL_DEFAULT_BRANCHES.into_iter().find(exists).map(str::to_owned)
            })
        })
    }
}

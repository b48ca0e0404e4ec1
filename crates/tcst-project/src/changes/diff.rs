//! Computes the change in a repository, a workspace or a set of mirrors.

use std::collections::BTreeMap;
use std::path::Path;

use tcst_core::{Change, SuiteKey, normalize_path};
use tcst_ingest::ci::CiSystem;
use tcst_ingest::git::{BaseHints, BaseRevision, BaseRule, GitError, Repo, WorkingTreeStatus};
use tcst_ingest::manifest::{ManifestError, Mirrors, Workspace};

use super::builds::load_built_commits;
use super::content::ContentListing;
use super::options::ChangeOptions;
use super::outputs::{OutputFilter, is_source_path};
use crate::project::Project;

/// Why git could not compute the change.
#[derive(Debug, thiserror::Error)]
pub(super) enum DiffError<'a> {
    #[error("{0}")]
    NoRepository(&'a GitError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Manifest(#[from] ManifestError),
}

/// What is learned while the change is computed. It is kept if a later step fails.
#[derive(Default)]
pub(super) struct DiffDetails {
    /// The base, if that is one commit of the current repository.
    pub(super) base: Option<BaseRevision>,
    /// The commit under test, if it is not the current repository's.
    pub(super) commit: Option<String>,
    /// Each repository's commit by its path, if there are several.
    pub(super) commits: BTreeMap<String, String>,
    /// The state of the working tree, if it had to be read.
    pub(super) listing: Option<ContentListing>,
}

/// The inputs of computing one change.
pub(super) struct DiffRequest<'a> {
    pub(super) options: &'a ChangeOptions,
    pub(super) project: &'a Project,
    pub(super) branch: Option<&'a str>,
    pub(super) suite_keys: &'a [SuiteKey],
    pub(super) output_filter: &'a OutputFilter,
}

fn merge_changes(changes: &[Change]) -> Change {
    changes.iter().flat_map(Change::files).cloned().collect()
}

impl<'a> DiffRequest<'a> {
    pub(super) fn compute_change(
        &self,
        details: &mut DiffDetails,
    ) -> Result<Change, DiffError<'a>> {
        if let Some(manifest) = &self.options.manifest {
            return Ok(self.compute_mirror_change(manifest, details)?);
        }
        match (&self.project.workspace, &self.project.repo) {
            (Some(workspace), _) => Ok(self.compute_workspace_change(workspace, details)?),
            (None, Ok(repo)) => match self.get_patchset() {
                Some(patchset) => Ok(self.compute_patchset_change(repo, patchset, details)?),
                None => Ok(self.compute_repository_change(repo, None, details)?),
            },
            (None, Err(error)) => Err(DiffError::NoRepository(error)),
        }
    }

    /// The Gerrit patchset that triggered the job, unless the user named a revision.
    fn get_patchset(&self) -> Option<&str> {
        let (ci, options) = (&self.project.ci, self.options);
        let applies =
            ci.base_rule == BaseRule::Patchset && options.base.is_none() && options.head.is_none();
        ci.commit.as_deref().filter(|_| applies)
    }

    /// An unrecognised CI system may be a laptop that sets `CI=true`, so its edits count too.
    fn includes_uncommitted(&self) -> bool {
        self.options.head.is_none()
            && matches!(self.project.ci.system, None | Some(CiSystem::Other))
    }

    /// Removes the untracked files that are outputs. In CI that is all but code and configuration.
    fn remove_untracked_outputs(&self, status: &mut WorkingTreeStatus) {
        let (root, filter) = (&self.project.root, self.output_filter);
        status.retain_untracked(&|file| {
            let relative_path = file.location.strip_prefix(root).unwrap_or(&file.location);
            let path = normalize_path(&relative_path.to_string_lossy());
            (!self.project.ci.is_detected || is_source_path(&path))
                && !filter.is_untracked_output(&path)
        });
    }

    fn compute_mirror_change(
        &self,
        manifest: &Path,
        details: &mut DiffDetails,
    ) -> Result<Change, ManifestError> {
        let mirrors = Mirrors::open(manifest, self.options.mirror_directory.as_deref())?;
        let names = self.options.head.as_deref().or(self.get_patchset()).unwrap_or("HEAD");
        let (mut changes, mut patchsets) = (Vec::new(), Vec::new());
        for name in names.split(',') {
            let revision = mirrors.find_revision(name.trim())?;
            details.commit.get_or_insert_with(|| revision.commit.to_string());
            changes.push(revision.change?);
            patchsets.extend(revision.patchsets);
        }
        details.commits = mirrors.list_commits(&patchsets)?;
        if let Some(base) = &self.options.base {
            changes.push(mirrors.diff_applied_manifest(base, &patchsets)?);
        }
        Ok(merge_changes(&changes))
    }

    fn compute_workspace_change(
        &self,
        workspace: &Workspace,
        details: &mut DiffDetails,
    ) -> Result<Change, ManifestError> {
        let mut checkouts = workspace.list_checkouts(self.includes_uncommitted())?;
        details.commits = checkouts
            .iter()
            .map(|checkout| (checkout.path.clone(), checkout.head.to_string()))
            .collect();
        details.listing =
            self.includes_uncommitted().then(|| ContentListing::from_checkouts(&checkouts));
        for status in checkouts.iter_mut().filter_map(|checkout| checkout.status.as_mut()) {
            self.remove_untracked_outputs(status);
        }
        workspace.get_change(&checkouts, self.options.base.as_deref(), self.get_patchset())
    }

    /// In a superproject, the patchset may be a submodule's, and the job may have checked out the other
    /// patchsets of its topic in other submodules.
    fn compute_patchset_change(
        &self,
        repo: &Repo,
        patchset: &str,
        details: &mut DiffDetails,
    ) -> Result<Change, ManifestError> {
        let root = &self.project.root;
        let own_change = if repo.resolve_commit(patchset).is_ok() {
            self.compute_repository_change(repo, Some(patchset), details)?
        } else {
            Mirrors::open(root, Some(root))?.find_revision(patchset)?.change?
        };
        if !root.join(".gitmodules").exists() {
            return Ok(own_change);
        }
        let mut status = repo.get_status()?;
        status.retain_untracked(&|_| false);
        Ok(merge_changes(&[own_change, repo.get_working_tree_change(status.head, &status)?]))
    }

    fn compute_repository_change(
        &self,
        repo: &Repo,
        patchset: Option<&str>,
        details: &mut DiffDetails,
    ) -> Result<Change, GitError> {
        let (ci, store, suite_keys) = (&self.project.ci, &self.project.store, self.suite_keys);
        let rule = self.options.base.clone().map_or(ci.base_rule.clone(), BaseRule::Given);
        let uses_builds =
            !matches!(rule, BaseRule::Given(_) | BaseRule::Patchset) && !suite_keys.is_empty();
        let (status, builds) = std::thread::scope(|scope| {
            let builds = uses_builds.then(|| scope.spawn(|| load_built_commits(store, suite_keys)));
            let status = self.includes_uncommitted().then(|| repo.get_status());
            (status, builds.and_then(|thread| thread.join().ok()).unwrap_or_default())
        });
        let mut status = status.transpose()?;
        if let Some(status) = &mut status {
            details.listing = Some(ContentListing::from_statuses([("", &*status)]));
            self.remove_untracked_outputs(status);
            if status.head.is_none() {
                details.base = Some(BaseRevision { commit: None, reason: String::new() });
                return repo.get_working_tree_change(None, status);
            }
        }
        let head =
            repo.resolve_commit(self.options.head.as_deref().or(patchset).unwrap_or("HEAD"))?;
        let hints = BaseHints {
            branch: self.branch,
            default_branch: ci.default_branch.as_deref(),
            builds: &builds,
            has_uncommitted_edits: status
                .as_ref()
                .is_some_and(WorkingTreeStatus::has_tracked_edits),
        };
        let base = if ci.is_detected {
            repo.fetch_base(head, &rule, hints)
        } else {
            repo.find_base(head, &rule, hints)
        }?;
        base.commit.inspect(|&base_commit| repo.fetch_changed_objects(base_commit, head));
        let change = match &status {
            Some(status) => repo.get_working_tree_change(base.commit, status),
            None => repo.get_changed_files(base.commit, Some(head)),
        }?;
        details.base = Some(base);
        Ok(change)
    }
}

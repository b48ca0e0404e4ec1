//! Resolves the options, the CI variables and the checkout to one revision.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tcst_core::{Change, SuiteKey};
use tcst_ingest::git::BaseRevision;
use tcst_ingest::lists::{self, ListError};
use tcst_ingest::manifest::Patchset;

use super::content::{ContentListing, ContentSnapshot};
use super::diff::{DiffDetails, DiffRequest};
use super::options::ChangeOptions;
use super::outputs::OutputFilter;
use crate::project::Project;
use crate::text::format_count;

/// The state of the source under test.
pub struct Revision {
    /// The commit's hash.
    pub commit: Option<String>,
    /// The commit of each repository, by its path. A single repository has the path `.`.
    pub commits: BTreeMap<String, String>,
    /// The branch, or the change under review.
    pub branch: Option<String>,
    /// The changed files, or why they are unknown and how to fix that.
    pub change: Result<Change, String>,
    /// The base of the diff, if git computed the change in one repository.
    pub base: Option<BaseRevision>,
    listing: Option<ContentListing>,
    declared_outputs: Vec<PathBuf>,
}

impl Revision {
    /// The content on disk, which is what a run tests whatever `--head` says. Call this before the run.
    /// `None` if git fails, or outside git in a very large directory.
    pub fn capture_content(&self, project: &Project) -> Option<ContentSnapshot> {
        let listing = self.listing.clone().or_else(|| ContentListing::read(project))?;
        Some(ContentSnapshot::new(project, listing, &self.declared_outputs))
    }
}

impl ChangeOptions {
    /// Determines the revision, and logs its base. The change extends back to the last build of
    /// `suite_keys` that passed. `outputs` are files of the run itself, which are not part of it.
    pub fn resolve_revision(
        &self,
        project: &Project,
        suite_keys: &[SuiteKey],
        outputs: &[PathBuf],
    ) -> Result<Revision, ListError> {
        let (commit, branch) = self.identify_head(project);
        let mut details = DiffDetails::default();
        let change = match &self.changed_list {
            Some(list) => Ok(lists::read_change_list(list, &project.root)?),
            None => {
                let output_filter = &OutputFilter::new(project, outputs);
                let request = DiffRequest {
                    options: self,
                    project,
                    branch: branch.as_deref(),
                    suite_keys,
                    output_filter,
                };
                let change =
                    request.compute_change(&mut details).map_err(|error| error.to_string());
                let change = change.map(|change| remove_own_files(&change, output_filter));
                change.inspect(|change| log_change(change, details.base.as_ref()))
            }
        };
        let DiffDetails { base, commit: other_commit, mut commits, listing } = details;
        let commit = other_commit.or(commit);
        if commits.is_empty() {
            commits = list_checked_out_commits(project, commit.as_deref());
        }
        Ok(Revision {
            commit,
            commits,
            branch,
            change,
            base,
            listing,
            declared_outputs: outputs.to_vec(),
        })
    }

    /// The commit and the branch under test.
    fn identify_head(&self, project: &Project) -> (Option<String>, Option<String>) {
        let repo = project.repo.as_ref().ok().filter(|_| self.manifest.is_none());
        let resolve = |revision: &str| Some(repo?.resolve_commit(revision).ok()?.to_string());
        // A job may check out another commit than the one that started it; the checkout is tested.
        let commit = match &self.head {
            Some(head) => resolve(head).or(Some(head.clone())),
            None => resolve("HEAD").or(project.ci.commit.clone()),
        };
        let get_reviewed_change = || {
            let names = self.head.as_deref().filter(|_| self.manifest.is_some())?;
            Some(format!("change/{}", Patchset::parse(names.split(',').next()?)?.change_number))
        };
        let get_checked_out_branch =
            || repo?.get_current_branch().filter(|_| commit == resolve("HEAD"));
        let branch = (self.branch.clone())
            .or_else(get_reviewed_change)
            .or(project.ci.branch.clone())
            .or_else(get_checked_out_branch);
        (commit, branch)
    }
}

fn list_checked_out_commits(project: &Project, commit: Option<&str>) -> BTreeMap<String, String> {
    match project.workspace.as_ref().and_then(|workspace| workspace.list_checkouts(false).ok()) {
        Some(checkouts) => checkouts
            .into_iter()
            .map(|checkout| (checkout.path, checkout.head.to_string()))
            .collect(),
        None => commit.map(|commit| (".".to_owned(), commit.to_owned())).into_iter().collect(),
    }
}

fn remove_own_files(change: &Change, filter: &OutputFilter) -> Change {
    change.files().iter().filter(|file| !filter.is_own_file(&file.path)).cloned().collect()
}

fn log_change(change: &Change, base: Option<&BaseRevision>) {
    let scope = base.map_or("across the repositories".to_owned(), |base| format!("since {base}"));
    log::info!("{} changed {scope}", format_count(change.files().len(), "file"));
}

//! A checkout that the `repo` tool made.

use std::fs;
use std::path::{Path, PathBuf};

use git2::Oid;
use rayon::prelude::*;
use tcst_core::Change;

use super::error::ManifestError;
use super::mirrors::Mirrors;
use super::parse::ManifestSource;
use super::projects::{Manifest, ManifestProject};
use crate::git::{BaseHints, BaseRule, Repo, WorkingTreeStatus};

/// The directory that contains `.repo`.
pub struct Workspace {
    /// That directory.
    pub root: PathBuf,
}

/// A project that is checked out in a workspace.
pub struct Checkout {
    /// Its path from the workspace's root.
    pub path: String,
    /// The commit that is checked out.
    pub head: Oid,
    /// Its uncommitted work, if that was requested.
    pub status: Option<WorkingTreeStatus>,
    project: ManifestProject,
}

impl Workspace {
    /// The workspace that contains `directory`.
    pub fn discover(directory: &Path) -> Option<Self> {
        directory
            .ancestors()
            .find(|root| root.join(".repo/manifests").is_dir())
            .map(|root| Self { root: root.to_owned() })
    }

    /// The manifest that `repo init` chose, which `.repo/manifest.xml` includes or links to.
    fn find_manifest_file(&self) -> String {
        let pointer = self.root.join(".repo/manifest.xml");
        let linked_file = fs::read_link(&pointer)
            .ok()
            .and_then(|target| Some(target.strip_prefix("manifests").ok()?.to_str()?.to_owned()));
        let find_included_file = || {
            let text = fs::read_to_string(&pointer).ok()?;
            let document = roxmltree::Document::parse(&text).ok()?;
            let include = document.descendants().find(|node| node.has_tag_name("include"))?;
            Some(include.attribute("name")?.to_owned())
        };
        linked_file.or_else(find_included_file).unwrap_or_else(|| "default.xml".to_owned())
    }

    /// The manifest as it is on disk, with the local manifests.
    pub fn read_manifest(&self) -> Result<Manifest, ManifestError> {
        let repo_directory = self.root.join(".repo");
        let entries =
            repo_directory.join("local_manifests").read_dir().into_iter().flatten().flatten();
        let mut local_files: Vec<_> = entries
            .map(|entry| format!("local_manifests/{}", entry.file_name().to_string_lossy()))
            .filter(|file| file.ends_with(".xml"))
            .collect();
        local_files.sort();
        // `repo` resolves a local manifest's includes from `.repo`, not from the manifest repository.
        let load_main_file = &|file: &str| fs::read(repo_directory.join("manifests").join(file));
        let load_local_file = &|file: &str| fs::read(repo_directory.join(file));
        let main_file = self.find_manifest_file();
        let mut sources = vec![ManifestSource { file: &main_file, load_file: load_main_file }];
        sources.extend(
            local_files.iter().map(|file| ManifestSource { file, load_file: load_local_file }),
        );
        Manifest::read(&sources)
    }

    /// The projects that are checked out, with their status if `includes_uncommitted`.
    pub fn list_checkouts(
        &self,
        includes_uncommitted: bool,
    ) -> Result<Vec<Checkout>, ManifestError> {
        let manifest = self.read_manifest()?;
        let project_roots: foldhash::HashSet<_> =
            manifest.0.keys().map(|path| self.root.join(path)).collect();
        let read_checkout = |(path, project): (&String, &ManifestProject)| {
            let repo = Repo::open(&self.root.join(path))?;
            let mut status = includes_uncommitted.then(|| repo.get_status()).transpose()?;
            // To the project around it, a nested project looks like an untracked file.
            if let Some(status) = &mut status {
                status.retain_untracked(&|file| !project_roots.contains(&file.location));
            }
            let head = repo.resolve_commit("HEAD")?;
            Ok(Checkout { path: path.clone(), head, status, project: project.clone() })
        };
        // Groups leave some projects out of a workspace.
        let projects =
            manifest.0.par_iter().filter(|(path, _)| self.root.join(path).join(".git").exists());
        projects.map(read_checkout).collect()
    }

    /// How far `checkout` has moved from the manifest's revision.
    fn get_checkout_change(&self, checkout: &Checkout) -> Result<Change, ManifestError> {
        let repo = Repo::open(&self.root.join(&checkout.path))?;
        let rule = BaseRule::Given(checkout.project.resolve_revision(&repo)?.to_string());
        let base = repo.find_base(checkout.head, &rule, BaseHints::default())?.commit;
        let change = match &checkout.status {
            Some(status) => repo.get_working_tree_change(base, status)?,
            None => repo.get_changed_files(base, Some(checkout.head))?,
        };
        Ok(change.prefixed_with(&checkout.path).collect())
    }

    /// How far `checkouts` have moved from the manifest, and the manifest from `base` (else from its
    /// upstream branch), together with the Gerrit `patchset` that triggered the build. So every
    /// patchset that the job downloaded counts.
    pub fn get_change(
        &self,
        checkouts: &[Checkout],
        base: Option<&str>,
        patchset: Option<&str>,
    ) -> Result<Change, ManifestError> {
        let mut changes: Vec<_> = checkouts
            .par_iter()
            .map(|checkout| self.get_checkout_change(checkout))
            .collect::<Result<_, _>>()?;
        let mirrors = Mirrors::new(
            Repo::open(&self.root.join(".repo/manifests"))?,
            self.find_manifest_file(),
            self.root.clone(),
            Some(self.read_manifest()?),
        );
        let exists = |revision: &&str| mirrors.repo().resolve_commit(revision).is_ok();
        if let Some(base) =
            base.or_else(|| ["default@{upstream}", "origin/HEAD"].into_iter().find(exists))
        {
            changes
                .push(mirrors.diff_manifests_since(base, mirrors.repo().resolve_commit("HEAD")?)?);
        }
        if let Some(patchset) = patchset {
            changes.push(mirrors.find_revision(patchset)?.change?);
        }
        let change: Change = changes.iter().flat_map(Change::files).cloned().collect();
        // Branches move without the manifest, so a clean workspace does not show that nothing changed.
        if change.files().is_empty() && patchset.is_none() {
            return Err(ManifestError::NoChange);
        }
        Ok(change)
    }
}

//! Resolves a manifest's elements to its projects, as the `repo` tool does.

use std::collections::BTreeMap;

use git2::Oid;
use tcst_core::normalize_path;

use super::error::{ManifestError, ManifestFault};
use super::parse::{Element, ManifestSource, expand_elements};
use crate::git::Repo;

/// One checkout in a workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ManifestProject {
    /// The repository's name, which is also its Gerrit project.
    pub name: String,
    /// A branch, tag or commit.
    pub revision: String,
    /// The name of the checkout's git remote: the alias of the manifest's remote, else its name.
    pub remote: String,
}

impl ManifestProject {
    /// The commit that the revision names in `clone`, which may be a mirror or a checkout.
    pub(super) fn resolve_revision(&self, clone: &Repo) -> Result<Oid, ManifestError> {
        let branch = self.revision.trim_prefix("refs/heads/");
        let candidates = [
            format!("refs/remotes/{}/{branch}", self.remote),
            self.revision.clone(),
            format!("refs/remotes/origin/{branch}"),
        ];
        let commit = candidates.iter().find_map(|revision| clone.resolve_commit(revision).ok());
        commit.ok_or_else(|| ManifestError::MissingRevision {
            name: self.name.clone(),
            revision: self.revision.clone(),
        })
    }
}

/// The `<default>` and `<remote>` elements, which apply wherever they stand.
struct Defaults<'a>(Vec<&'a Element>);

impl Defaults<'_> {
    fn get_default(&self, attribute: &str) -> Option<&str> {
        self.0
            .iter()
            .filter(|element| element.tag == "default")
            .find_map(|element| element.get(attribute))
    }

    fn get_remote_attribute(&self, remote: &str, attribute: &str) -> Option<&str> {
        let mut remotes = self.0.iter().filter(|element| element.tag == "remote");
        remotes.find(|element| element.get("name") == Some(remote))?.get(attribute)
    }

    fn get_git_remote(&self, remote: &str) -> String {
        self.get_remote_attribute(remote, "alias").unwrap_or(remote).to_owned()
    }

    fn create_project(&self, element: &Element) -> Result<ManifestProject, ManifestError> {
        let name = element.get_name()?.to_owned();
        let remote = element.get("remote").or(self.get_default("remote")).unwrap_or_default();
        let revision = element
            .get("revision")
            .or(self.get_remote_attribute(remote, "revision"))
            .or(self.get_default("revision"))
            .ok_or_else(|| {
                element.create_error(ManifestFault::MissingProjectRevision(name.clone()))
            })?;
        Ok(ManifestProject {
            name,
            revision: revision.to_owned(),
            remote: self.get_git_remote(remote),
        })
    }
}

/// The projects by path. Names may repeat; paths cannot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest(pub BTreeMap<String, ManifestProject>);

impl Manifest {
    /// Reads `sources` in order, as one manifest.
    pub fn read(sources: &[ManifestSource]) -> Result<Self, ManifestError> {
        let elements = expand_elements(sources)?;
        let is_default = |element: &&Element| matches!(&*element.tag, "default" | "remote");
        let defaults = Defaults(elements.iter().filter(is_default).collect());
        let mut manifest = Self::default();
        for element in &elements {
            match element.tag.as_str() {
                "project" => {
                    let path = element.get("path").unwrap_or(element.get_name()?);
                    manifest.insert_project(element, path, defaults.create_project(element)?)?;
                }
                "extend-project" => manifest.extend_project(element, &defaults)?,
                "remove-project" => drop(manifest.remove_matches(element)?),
                _ => {}
            }
        }
        Ok(manifest)
    }

    fn insert_project(
        &mut self,
        element: &Element,
        path: &str,
        project: ManifestProject,
    ) -> Result<(), ManifestError> {
        let path = normalize_path(path);
        let leads_outside =
            |text: &str| text.starts_with('/') || text.split('/').any(|part| part == "..");
        if leads_outside(&path) || leads_outside(&project.name) {
            let fault = ManifestFault::OutsideWorkspace { name: project.name, path };
            return Err(element.create_error(fault));
        }
        match self.0.insert(path.clone(), project) {
            Some(_) => Err(element.create_error(ManifestFault::DuplicatePath(path))),
            None => Ok(()),
        }
    }

    /// Removes and returns the projects that `element` names.
    fn remove_matches(
        &mut self,
        element: &Element,
    ) -> Result<Vec<(String, ManifestProject)>, ManifestError> {
        let (name, path) = (element.get("name"), element.get("path").map(normalize_path));
        let Some(selector) = name.or(element.get("path")) else {
            return Err(
                element.create_error(ManifestFault::MissingNameAndPath(element.tag.clone()))
            );
        };
        let is_match = |project_path: &String, project: &mut ManifestProject| {
            name.is_none_or(|name| name == project.name)
                && path.as_ref().is_none_or(|path| path == project_path)
        };
        let matches: Vec<_> = self.0.extract_if(.., is_match).collect();
        let is_optional = element
            .get("optional")
            .is_some_and(|word| ["true", "yes", "1"].contains(&word.to_lowercase().as_str()));
        // `repo` lets the path of an extension match nothing, so long as its name does.
        let extends_other_path = element.tag == "extend-project"
            && self.0.values().any(|project| project.name == selector);
        if matches.is_empty() && !is_optional && !extends_other_path {
            let (tag, name) = (element.tag.clone(), selector.to_owned());
            return Err(element.create_error(ManifestFault::UnknownProject { tag, name }));
        }
        Ok(matches)
    }

    fn extend_project(
        &mut self,
        element: &Element,
        defaults: &Defaults,
    ) -> Result<(), ManifestError> {
        for (path, mut project) in self.remove_matches(element)? {
            project.revision = element.get("revision").map_or(project.revision, str::to_owned);
            project.remote = element
                .get("remote")
                .map_or(project.remote, |remote| defaults.get_git_remote(remote));
            self.insert_project(element, element.get("dest-path").unwrap_or(&path), project)?;
        }
        Ok(())
    }
}

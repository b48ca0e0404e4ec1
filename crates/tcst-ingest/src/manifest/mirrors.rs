//! Changes that are found in a manifest repository and its projects' clones, without a checkout.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use git2::Oid;
use tcst_core::{Change, ChangedFile, normalize_path};

use super::error::{ManifestError, ManifestFault};
use super::gerrit::{Patchset, TopicMembership, read_topic_memberships};
use super::parse::ManifestSource;
use super::projects::{Manifest, ManifestProject};
use crate::git::{BaseHints, BaseRule, GitError, Repo};

/// The path under which the manifest repository's commit is listed.
const MANIFEST_REPOSITORY_PATH: &str = ".";

/// A commit of the manifest repository or of a project.
pub struct MirrorRevision {
    /// The commit.
    pub commit: Oid,
    /// Its time, in seconds since 1970.
    pub time_seconds: i64,
    /// What it and the other patchsets of its Gerrit topic change from their parents.
    pub change: Result<Change, ManifestError>,
    /// It and those patchsets, each with the path of its project.
    pub patchsets: Vec<(String, Oid)>,
}

/// A repository that may hold a commit under review.
struct Member {
    repo: Rc<Repo>,
    /// Where it is checked out. The manifest repository has no path.
    project_paths: Vec<String>,
    topics: OnceCell<Vec<TopicMembership>>,
}

impl Member {
    fn get_topics(&self) -> &[TopicMembership] {
        self.topics.get_or_init(|| read_topic_memberships(&self.repo))
    }
}

/// The repositories of a manifest, after the manifest repository itself.
struct Members {
    members: Vec<Member>,
    missing_clones: Vec<String>,
}

/// The result of each search for a project's clone.
type CloneCache = HashMap<(String, String), Option<Rc<Repo>>>;

/// A manifest repository, or a superproject, with the directory of its projects' clones.
pub struct Mirrors {
    repo: Rc<Repo>,
    manifest_file: String,
    directory: PathBuf,
    /// The manifest whose projects are searched for commits, if not that of the repository's head.
    searched_manifest: Option<Manifest>,
    clones: RefCell<CloneCache>,
    members: OnceCell<Members>,
}

impl Mirrors {
    /// `manifest` is the repository, whose manifest is then `default.xml`, or a manifest file in it.
    /// Without a `directory`, clones are looked for inside and beside the repository.
    pub fn open(manifest: &Path, directory: Option<&Path>) -> Result<Self, ManifestError> {
        let repo =
            if manifest.is_file() { Repo::discover(manifest)? } else { Repo::open(manifest)? };
        let location = repo.root().unwrap_or_else(|| repo.0.path().components().collect());
        let find_relative_path = || {
            let path = manifest.canonicalize().ok().filter(|path| path.is_file())?;
            Some(normalize_path(
                &path.strip_prefix(location.canonicalize().ok()?).ok()?.to_string_lossy(),
            ))
        };
        let manifest_file = find_relative_path().unwrap_or_else(|| "default.xml".to_owned());
        let directory = directory.or(location.parent()).unwrap_or(&location).to_owned();
        Ok(Self::new(repo, manifest_file, directory, None))
    }

    pub(super) fn new(
        repo: Repo,
        manifest_file: String,
        directory: PathBuf,
        searched_manifest: Option<Manifest>,
    ) -> Self {
        let (clones, members) = (RefCell::default(), OnceCell::new());
        Self { repo: Rc::new(repo), manifest_file, directory, searched_manifest, clones, members }
    }

    pub(super) fn repo(&self) -> &Repo {
        &self.repo
    }

    fn open_clone(&self, path: &str, project: &ManifestProject) -> Result<Rc<Repo>, ManifestError> {
        let open = || {
            // A submodule's name is its URL, of which a mirror's directory keeps some suffix.
            let url_suffixes = project
                .name
                .match_indices(['/', ':'])
                .map(|(index, _)| &project.name[index + 1..])
                .filter(|_| project.remote.is_empty());
            let names = [project.name.as_str(), path].into_iter().chain(url_suffixes);
            names
                .filter(|name| !name.starts_with(['/', '.']))
                .flat_map(|name| [format!("{name}.git"), name.to_owned()])
                .find_map(|name| Repo::open(&self.directory.join(name)).ok())
                .or_else(|| self.repo.open_submodule(path))
                .map(Rc::new)
        };
        let key = (path.to_owned(), project.name.clone());
        let clone = self.clones.borrow_mut().entry(key).or_insert_with(open).clone();
        clone.ok_or_else(|| ManifestError::MissingRepository {
            name: project.name.clone(),
            directory: self.directory.clone(),
        })
    }

    fn has_manifest(&self, commit: Oid) -> bool {
        self.repo.read_file(commit, &self.manifest_file).is_ok()
    }

    /// The projects at `commit`: those of its manifest file, or else its submodules.
    fn read_manifest(&self, commit: Option<Oid>) -> Result<Manifest, ManifestError> {
        let Some(commit) = commit else { return Ok(Manifest::default()) };
        if self.has_manifest(commit) {
            let load_file =
                &|file: &str| self.repo.read_file(commit, file).map_err(std::io::Error::other);
            return Manifest::read(&[ManifestSource { file: &self.manifest_file, load_file }]);
        }
        let projects = self.repo.list_submodules(commit)?.into_iter().map(|submodule| {
            let name = submodule.url.trim_end_matches('/').trim_suffix(".git").to_owned();
            let revision = submodule.commit.to_string();
            (submodule.path, ManifestProject { name, revision, remote: String::new() })
        });
        Ok(Manifest(projects.collect()))
    }

    /// A bare mirror's `HEAD` may name a branch that does not exist.
    fn find_manifest_head(&self) -> Option<Oid> {
        ["HEAD", "main", "master"].iter().find_map(|name| self.repo.resolve_commit(name).ok())
    }

    /// The files that differ in every project whose revision moved between two commits of the
    /// manifest repository. A superproject's own files count too.
    pub fn diff_manifests(&self, base: Option<Oid>, head: Oid) -> Result<Change, ManifestError> {
        let (before, after) = (self.read_manifest(base)?.0, self.read_manifest(Some(head))?.0);
        let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let mut files = Vec::<ChangedFile>::new();
        let mut add_files = |path: &str, old: Option<&ManifestProject>, new: &ManifestProject| {
            let clone = self.open_clone(path, new)?;
            let old_commit = old.map(|project| project.resolve_revision(&clone)).transpose()?;
            let change =
                clone.get_changed_files(old_commit, Some(new.resolve_revision(&clone)?))?;
            files.extend(change.prefixed_with(path));
            Ok::<_, ManifestError>(())
        };
        for path in &paths {
            match (before.get(*path), after.get(*path)) {
                (Some(old), Some(new)) if old.name == new.name && old.revision == new.revision => {}
                (Some(old), Some(new)) if old.name == new.name => add_files(path, Some(old), new)?,
                // Every file of a project that is added or removed has changed.
                (old, new) => old
                    .into_iter()
                    .chain(new)
                    .try_for_each(|project| add_files(path, None, project))?,
            }
        }
        if !self.has_manifest(head) {
            if paths.is_empty() && base.is_some_and(|base| self.has_manifest(base)) {
                let (file, fault) =
                    (self.manifest_file.clone(), ManifestFault::MissingAtCommit(head));
                return Err(ManifestError::Invalid { file, fault });
            }
            let own_change = self.repo.get_changed_files(base, Some(head))?;
            files.extend(
                own_change.files().iter().filter(|file| !paths.contains(&file.path)).cloned(),
            );
        }
        Ok(files.into_iter().collect())
    }

    /// As [`Self::diff_manifests`], from the merge base of the revision `base` and `head`.
    pub(super) fn diff_manifests_since(
        &self,
        base: &str,
        head: Oid,
    ) -> Result<Change, ManifestError> {
        let rule = BaseRule::Given(base.to_owned());
        self.diff_manifests(self.repo.find_base(head, &rule, BaseHints::default())?.commit, head)
    }

    fn get_members(&self) -> Result<&Members, ManifestError> {
        if let Some(members) = self.members.get() {
            return Ok(members);
        }
        let manifest = match &self.searched_manifest {
            Some(manifest) => manifest.clone(),
            None => self.read_manifest(self.find_manifest_head())?,
        };
        // One repository may be checked out at several paths, each with its own refs.
        let mut paths_by_name = HashMap::<_, Vec<_>>::new();
        for (path, project) in &manifest.0 {
            paths_by_name.entry(&project.name).or_default().push(path.clone());
        }
        let create_member =
            |repo, project_paths| Member { repo, project_paths, topics: OnceCell::new() };
        let mut members = vec![create_member(self.repo.clone(), Vec::new())];
        let mut missing_clones = Vec::new();
        for (path, project) in &manifest.0 {
            match self.open_clone(path, project) {
                Ok(clone) => {
                    members.push(create_member(clone, paths_by_name[&project.name].clone()))
                }
                Err(_) => missing_clones.push(project.name.clone()),
            }
        }
        Ok(self.members.get_or_init(|| Members { members, missing_clones }))
    }

    /// What `commit` of `member` changes from its parent.
    fn get_commit_change(&self, member: &Member, commit: Oid) -> Result<Change, ManifestError> {
        let parent = member.repo.get_first_parent(commit)?;
        if member.project_paths.is_empty() {
            return self.diff_manifests(parent, commit);
        }
        let change = member.repo.get_changed_files(parent, Some(commit))?;
        Ok(member.project_paths.iter().flat_map(|path| change.prefixed_with(path)).collect())
    }

    /// Finds `name`, which is `CHANGE_PATCHSET` or a git revision, in the manifest repository or else
    /// in a project.
    pub fn find_revision(&self, name: &str) -> Result<MirrorRevision, ManifestError> {
        let reference = Patchset::parse(name).map_or(name.to_owned(), Patchset::to_reference);
        let Members { members, missing_clones } = self.get_members()?;
        let (owner, commit) = members
            .iter()
            .find_map(|member| Some((member, member.repo.find_commit(&reference).ok()?)))
            .ok_or_else(|| ManifestError::MissingRef {
                reference,
                missing_clones: missing_clones.clone(),
            })?;
        let mut patchsets = vec![(owner, commit.id())];
        for own in owner.get_topics().iter().filter(|own| own.commit == commit.id()) {
            for member in members {
                let others =
                    member.get_topics().iter().filter(|other| own.is_concurrent_with(other));
                patchsets.extend(others.map(|other| (member, other.commit)));
            }
        }
        let changes =
            patchsets.iter().map(|&(member, commit)| self.get_commit_change(member, commit));
        let changes: Result<Vec<_>, _> = changes.collect();
        let get_path = |member: &Member| {
            member.project_paths.first().map_or(MANIFEST_REPOSITORY_PATH, String::as_str).to_owned()
        };
        Ok(MirrorRevision {
            commit: commit.id(),
            time_seconds: commit.time().seconds(),
            change: changes
                .map(|changes| changes.iter().flat_map(Change::files).cloned().collect()),
            patchsets: patchsets
                .iter()
                .map(|&(member, commit)| (get_path(member), commit))
                .collect(),
        })
    }

    /// The manifest repository's commit among `patchsets`, else its head.
    fn find_applied_manifest(&self, patchsets: &[(String, Oid)]) -> Option<Oid> {
        let own_patchset = patchsets.iter().find(|(path, _)| path == MANIFEST_REPOSITORY_PATH);
        own_patchset.map(|(_, commit)| *commit).or_else(|| self.find_manifest_head())
    }

    /// How far the manifest has moved from the revision `base`, once `patchsets` are applied.
    pub fn diff_applied_manifest(
        &self,
        base: &str,
        patchsets: &[(String, Oid)],
    ) -> Result<Change, ManifestError> {
        let head = self.find_applied_manifest(patchsets);
        self.diff_manifests_since(base, head.ok_or(GitError::MissingRevision("HEAD".into()))?)
    }

    /// The commit of the manifest repository and of each project, by path, once `patchsets` are
    /// applied. The commits of several patchsets of one project are joined with `+`.
    pub fn list_commits(
        &self,
        patchsets: &[(String, Oid)],
    ) -> Result<BTreeMap<String, String>, ManifestError> {
        let mut applied = BTreeMap::<&str, BTreeSet<Oid>>::new();
        for (path, commit) in patchsets {
            applied.entry(path).or_default().insert(*commit);
        }
        let manifest_commit = self.find_applied_manifest(patchsets);
        let manifest = self.read_manifest(manifest_commit)?;
        let project_commits = manifest.0.iter().filter_map(|(path, project)| {
            Some((
                path.as_str(),
                project.resolve_revision(&*self.open_clone(path, project).ok()?).ok()?,
            ))
        });
        let own_commit = manifest_commit.map(|commit| (MANIFEST_REPOSITORY_PATH, commit));
        for (path, commit) in project_commits.chain(own_commit) {
            applied.entry(path).or_insert_with(|| BTreeSet::from([commit]));
        }
        let join =
            |commits: BTreeSet<Oid>| Vec::from_iter(commits.iter().map(Oid::to_string)).join("+");
        Ok(applied.into_iter().map(|(path, commits)| (path.to_owned(), join(commits))).collect())
    }
}

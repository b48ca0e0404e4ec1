//! Where an import looks up commits: in one repository, in the mirrors of a manifest, or nowhere.

use foldhash::HashMap;

use crate::git::{GitError, Repo};
use crate::manifest::{Mirrors, Patchset};
use crate::origin::{BuildOrigin, find_commit_origins};

/// Where an import looks up commits.
#[derive(Clone, Copy)]
pub enum CommitSource<'a> {
    /// The import runs outside a repository, so no change can be computed.
    None,
    /// The repository that the builds tested.
    Repository(&'a Repo),
    /// The repositories of a manifest or a superproject.
    Mirrors(&'a Mirrors),
}

/// A build whose commit is named, but whose change could not be computed.
#[derive(Debug)]
pub struct UnknownChange {
    /// The build's id.
    pub build_id: String,
    /// Why the change is unknown.
    pub reason: String,
}

impl CommitSource<'_> {
    pub(crate) fn has_revision(self, revision: &str) -> bool {
        match self {
            Self::None => false,
            Self::Repository(repo) => repo.find_commit(revision).is_ok(),
            Self::Mirrors(mirrors) => mirrors.find_origins(&[revision])[0].info.commit.is_some(),
        }
    }

    pub(crate) fn has_tag(self, name: &str) -> bool {
        self.has_reference(&format!("refs/tags/{name}"))
    }

    pub(crate) fn has_branch(self, name: &str) -> bool {
        ["refs/heads", "refs/remotes/origin"]
            .iter()
            .any(|prefix| self.has_reference(&format!("{prefix}/{name}")))
    }

    fn has_reference(self, name: &str) -> bool {
        matches!(self, Self::Repository(repo) if repo.0.find_reference(name).is_ok())
    }

    /// Whether `name` is `CHANGE_PATCHSET`, rather than two numbers with another meaning.
    pub(crate) fn is_patchset(self, name: &str) -> bool {
        matches!(self, Self::Mirrors(_)) && Patchset::parse(name).is_some()
    }

    /// The repository as a set of mirrors, if it has a Gerrit patchset that one of `names` names.
    pub(crate) fn open_gerrit_repository<'a>(
        self,
        names: impl Iterator<Item = &'a str>,
    ) -> Option<Mirrors> {
        let Self::Repository(repo) = self else { return None };
        let mut patchsets = names.filter(|name| Patchset::parse(name).is_some()).peekable();
        patchsets.peek()?;
        let mirrors = Mirrors::open(&repo.root()?, None).ok()?;
        patchsets.any(|name| CommitSource::Mirrors(&mirrors).has_revision(name)).then_some(mirrors)
    }

    /// The origin of each of `revisions`, by revision.
    pub(crate) fn find_origins<'a>(
        self,
        revisions: impl Iterator<Item = &'a str>,
    ) -> Result<HashMap<String, BuildOrigin>, GitError> {
        let mut revisions: Vec<_> = revisions.collect();
        revisions.sort_unstable();
        revisions.dedup();
        let origins = match self {
            Self::None => {
                let reason = "there is no repository; run the import inside the one that was tested, or pass --manifest";
                vec![BuildOrigin::unknown(reason); revisions.len()]
            }
            Self::Repository(repo) => find_commit_origins(&revisions, repo)?,
            Self::Mirrors(mirrors) => mirrors.find_origins(&revisions),
        };
        Ok(revisions.into_iter().map(str::to_owned).zip(origins).collect())
    }
}

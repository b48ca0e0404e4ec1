//! Fetches what a CI job's clone lacks: branches, history and, in a partial clone, objects.

use std::time::{Duration, Instant};

use git2::Oid;

use super::base::{BaseHints, BaseRevision, BaseRule};
use super::error::GitError;
use super::remote::is_conventional_default_branch;
use super::repo::Repo;

/// The time allowed for all fetches of one search.
const FETCH_TIMEOUT: Duration = Duration::from_secs(60);
/// The number of commits that each successive fetch adds to a shallow clone.
const DEEPEN_STEPS: [u32; 4] = [32, 256, 2_048, 16_384];

fn is_commit_hash(text: &str) -> bool {
    text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Fetches into one clone, until a deadline.
struct Fetcher<'a> {
    repo: &'a Repo,
    remote: String,
    deadline: Instant,
}

impl Fetcher<'_> {
    fn run(&self, arguments: &[&str]) -> Option<String> {
        self.repo.create_program().run_until(arguments, self.deadline)
    }

    /// Returns whether the fetch succeeded.
    fn fetch(&self, depth_option: Option<&str>, refspec: Option<&str>) -> bool {
        let mut arguments = vec!["-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch"];
        arguments.extend(["--quiet", "--no-tags", "--no-recurse-submodules"]);
        // A pipeline may still need what its own fetch left in FETCH_HEAD.
        arguments.push("--append");
        arguments.extend(depth_option.into_iter().chain(["--", &self.remote]).chain(refspec));
        self.run(&arguments).is_some()
    }

    /// A depth would make a complete clone shallow.
    fn fetch_tip(&self, refspec: &str) -> bool {
        self.fetch(self.repo.0.is_shallow().then_some("--depth=1"), Some(refspec))
    }

    fn fetch_commit(&self, hash: &str) {
        if is_commit_hash(hash) && self.repo.resolve_commit(hash).is_err() {
            self.fetch_tip(hash);
        }
    }

    fn fetch_branch(&self, branch: &str) {
        let destination = format!("refs/remotes/{}/{branch}", self.remote);
        if git2::Reference::is_valid_name(&destination)
            && self.repo.find_target_branch(branch).is_none()
        {
            self.fetch_tip(&format!("+refs/heads/{branch}:{destination}"));
        }
    }

    fn query_default_branch(&self) -> Option<String> {
        let listing = self.run(&["ls-remote", "--symref", "--", &self.remote, "HEAD"])?;
        let branch = listing
            .lines()
            .find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"))?;
        Some(branch.to_owned())
    }

    /// Fetches the commits and branches that `rule` names, and returns the default branch's name.
    fn fetch_targets(&self, rule: &BaseRule, hints: BaseHints) -> Option<String> {
        match rule {
            BaseRule::Given(revision) => {
                self.fetch_commit(revision);
                if self.repo.resolve_commit(revision).is_err() {
                    self.fetch_branch(revision.trim_prefix(&format!("{}/", self.remote)));
                }
                return None;
            }
            BaseRule::PullRequest { target_commit, target_branch, .. }
                if target_commit.is_some() || target_branch.is_some() =>
            {
                target_commit.iter().for_each(|hash| self.fetch_commit(hash));
                if target_commit.as_ref().is_none_or(|hash| self.repo.resolve_commit(hash).is_err())
                {
                    target_branch.iter().for_each(|branch| self.fetch_branch(branch));
                }
                return None;
            }
            BaseRule::Patchset => return None,
            BaseRule::Push { previous_commit: Some(hash) } => self.fetch_commit(hash),
            _ => {}
        }
        let default_branch = (hints.default_branch.map(str::to_owned))
            .or_else(|| self.repo.find_default_branch_name())
            .or(hints.branch.filter(|name| is_conventional_default_branch(name)).map(str::to_owned))
            .or_else(|| self.query_default_branch())?;
        if hints.branch != Some(&default_branch) {
            self.fetch_branch(&default_branch);
        }
        Some(default_branch)
    }

    /// Extends every shallow boundary. The remote knows no `head` that the job merged itself.
    fn deepen(&self, head: Oid, commit_count: u32) -> bool {
        let option = format!("--deepen={commit_count}");
        self.fetch(Some(&option), Some(&head.to_string())) || self.fetch(Some(&option), None)
    }
}

impl Repo {
    /// As [`Self::find_base`], but fetches from the remote until the clone has the base.
    pub fn fetch_base(
        &self,
        head: Oid,
        rule: &BaseRule,
        hints: BaseHints,
    ) -> Result<BaseRevision, GitError> {
        let result = self.find_base(head, rule, hints);
        let remote = self.get_remote_name();
        if !is_incomplete_clone(&result) || self.0.find_remote(&remote).is_err() {
            return result;
        }
        let fetcher = Fetcher { repo: self, remote, deadline: Instant::now() + FETCH_TIMEOUT };
        let default_branch = fetcher.fetch_targets(rule, hints);
        let hints = BaseHints {
            default_branch: default_branch.as_deref().or(hints.default_branch),
            ..hints
        };
        let mut steps = DEEPEN_STEPS.into_iter();
        loop {
            // libgit2 keeps the shallow boundary that it read when it opened the repository.
            let result = Self::open(self.0.path())?.find_base(head, rule, hints);
            // Deepening cannot find a branch that the remote lacks.
            let needs_history = is_incomplete_clone(&result)
                && !matches!(result, Err(GitError::NoDefaultBranch))
                && self.0.is_shallow();
            if !needs_history || !steps.next().is_some_and(|count| fetcher.deepen(head, count)) {
                return result;
            }
        }
    }

    /// In a partial clone, has git fetch the trees and file contents that differ between two commits,
    /// which libgit2 cannot do. If that fails, reading them reports it.
    pub fn fetch_changed_objects(&self, base: Oid, head: Oid) {
        if self.is_partial_clone() {
            let arguments =
                ["diff-tree", "-r", "--shortstat", &base.to_string(), &head.to_string()];
            self.create_program().run_until(&arguments, Instant::now() + FETCH_TIMEOUT);
        }
    }

    fn is_partial_clone(&self) -> bool {
        self.0.config().is_ok_and(|config| {
            let promisor_keys = r"^(remote\..*\.promisor|extensions\.partialclone)$";
            config.entries(Some(promisor_keys)).is_ok_and(|mut entries| entries.next().is_some())
        })
    }
}

fn is_incomplete_clone(result: &Result<BaseRevision, GitError>) -> bool {
    matches!(
        result,
        Err(GitError::MissingRevision(_)
            | GitError::NoMergeBase(_)
            | GitError::Shallow
            | GitError::NoDefaultBranch)
    )
}

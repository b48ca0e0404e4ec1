//! A remote in a git repository: one ref under `refs/tcst/` for each object.
//!
//! A ref points to a parentless commit with one file, so writers never contend and a deleted object
//! becomes garbage. The `git` program runs in the project's repository, whose configuration has the
//! credentials, but it writes to a temporary object directory and changes no local ref.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use tcst_platform::subprocess::run_until;
use tempfile::TempDir;

use crate::remote::backend::interface::{Backend, Object};
use crate::remote::error::RemoteError;

const REF_PREFIX: &str = "refs/tcst/";
const FILE_NAME: &str = "object";
/// A remote that exists only in these commands, so that the refspecs, mirror mode and partial-clone
/// filter of `origin` do not apply.
const REMOTE_NAME: &str = "tcst-shared-history";
/// Keeps a command line below the limit of Windows.
const MAX_REFS_PER_PUSH: usize = 200;
const CONFIGURATION: [&str; 7] = [
    // The objects are already compressed, and have no useful deltas.
    "core.compression=0",
    "pack.window=0",
    "fetch.negotiationAlgorithm=noop",
    "fetch.unpackLimit=1",
    "fetch.writeCommitGraph=false",
    "push.negotiate=false",
    "protocol.version=2",
];

pub(crate) struct GitBackend {
    repository_path: PathBuf,
    object_directory: TempDir,
    /// Variables for every command. URLs are passed this way, to keep them out of process listings.
    variables: Vec<(&'static str, String)>,
    /// The commit of each object in the last listing.
    commit_ids: BTreeMap<String, String>,
}

impl GitBackend {
    /// Uses the repository at `url`, or else the `origin` of the one at `repository_path`.
    pub(crate) fn open(
        repository_path: &Path,
        url: Option<&str>,
        deadline: Instant,
    ) -> Result<Self, RemoteError> {
        let run_git = |arguments: &[&str]| {
            let mut command = Command::new("git");
            command.current_dir(repository_path).args(arguments);
            run_command(command, b"", deadline).map(parse_line)
        };
        let objects_path =
            run_git(&["rev-parse", "--path-format=absolute", "--git-path", "objects"])?;
        let (fetch_url, push_url) = match url {
            Some(url) => (url.to_owned(), url.to_owned()),
            None => (
                run_git(&["remote", "get-url", "origin"])?,
                run_git(&["remote", "get-url", "--push", "origin"])?,
            ),
        };
        let object_directory = TempDir::with_prefix("tcst-objects-")?;
        std::fs::create_dir(object_directory.path().join("info"))?;
        std::fs::write(object_directory.path().join("info/alternates"), objects_path)?;
        Ok(Self {
            repository_path: repository_path.to_owned(),
            object_directory,
            variables: vec![("TCST_GIT_URL", fetch_url), ("TCST_GIT_PUSH_URL", push_url)],
            commit_ids: BTreeMap::new(),
        })
    }

    fn create_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(&self.repository_path)
            .args(CONFIGURATION.iter().flat_map(|setting| ["-c", setting]))
            .arg(format!("--config-env=remote.{REMOTE_NAME}.url=TCST_GIT_URL"))
            .arg(format!("--config-env=remote.{REMOTE_NAME}.pushurl=TCST_GIT_PUSH_URL"))
            .args(arguments)
            .envs(self.variables.iter().cloned())
            .env("GIT_OBJECT_DIRECTORY", self.object_directory.path())
            .envs([("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never")]);
        command
    }

    /// Writes a commit that holds `bytes`. Equal bytes give the same commit on every machine.
    fn create_commit(&self, bytes: &[u8], deadline: Instant) -> Result<String, RemoteError> {
        let hash_object = self.create_command(&["hash-object", "-w", "--no-filters", "--stdin"]);
        let blob_id = parse_line(run_command(hash_object, bytes, deadline)?);
        let entry = format!("100644 blob {blob_id}\t{FILE_NAME}\n");
        let mktree = self.create_command(&["mktree"]);
        let tree_id = parse_line(run_command(mktree, entry.as_bytes(), deadline)?);
        let signature = "tcst <tcst@example.invalid> 946684800 +0000";
        let commit =
            format!("tree {tree_id}\nauthor {signature}\ncommitter {signature}\n\nTest history\n");
        let hash_commit = self.create_command(&["hash-object", "-w", "-t", "commit", "--stdin"]);
        run_command(hash_commit, commit.as_bytes(), deadline).map(parse_line)
    }

    fn push_refs(&self, refspecs: &[String], deadline: Instant) -> Result<(), RemoteError> {
        refspecs.chunks(MAX_REFS_PER_PUSH).try_for_each(|refspecs| {
            // A pre-push hook checks the user's commits, and may run the tests.
            let mut push = self.create_command(&["push", "--quiet", "--no-verify", "--no-signed"]);
            push.args(["--no-follow-tags", "--recurse-submodules=no", REMOTE_NAME]).args(refspecs);
            // git's exit code does not tell a refusal from other failures.
            run_command(push, b"", deadline).map(drop).map_err(|error| match error {
                RemoteError::Transport(message) => RemoteError::Denied(message),
                error => error,
            })
        })
    }
}

impl Backend for GitBackend {
    fn list_objects(&mut self, deadline: Instant) -> Result<Vec<String>, RemoteError> {
        let pattern = format!("{REF_PREFIX}*");
        let ls_remote = self.create_command(&["ls-remote", "--refs", REMOTE_NAME, &pattern]);
        let output = String::from_utf8_lossy_owned(run_command(ls_remote, b"", deadline)?);
        let parse_ref = |line: &str| {
            let (commit_id, ref_name) = line.split_once('\t')?;
            Some((ref_name.strip_prefix(REF_PREFIX)?.to_owned(), commit_id.to_owned()))
        };
        self.commit_ids = output.lines().filter_map(parse_ref).collect();
        Ok(self.commit_ids.keys().cloned().collect())
    }

    fn get_objects(
        &mut self,
        names: &[String],
        deadline: Instant,
    ) -> Result<Vec<Vec<u8>>, RemoteError> {
        let commit_ids: Option<Vec<_>> =
            names.iter().map(|name| self.commit_ids.get(name)).collect();
        let commit_ids =
            commit_ids.ok_or_else(|| RemoteError::Transport("a ref is not listed".to_owned()))?;
        let format_lines = |suffix: &str| {
            commit_ids.iter().map(|id| format!("{id}{suffix}\n")).collect::<String>().into_bytes()
        };
        let mut fetch = self.create_command(&["fetch", "--quiet", "--no-tags", "--no-prune"]);
        fetch.args(["--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"]);
        fetch.args(["--stdin", REMOTE_NAME]);
        run_command(fetch, &format_lines(""), deadline)?;
        let cat_file = self.create_command(&["cat-file", "--batch=%(objectsize)"]);
        let output = run_command(cat_file, &format_lines(&format!(":{FILE_NAME}")), deadline)?;
        parse_blobs(&output)
            .ok_or_else(|| RemoteError::Transport(format!("its commit has no file `{FILE_NAME}`")))
    }

    fn put_objects(&mut self, objects: Vec<Object>, deadline: Instant) -> Result<(), RemoteError> {
        let create_refspec = |(name, bytes): &Object| {
            Ok(format!("+{}:{REF_PREFIX}{name}", self.create_commit(bytes, deadline)?))
        };
        let refspecs =
            objects.iter().map(create_refspec).collect::<Result<Vec<_>, RemoteError>>()?;
        // A push fails if another job creates one of its refs meanwhile. The retry finds it there.
        self.push_refs(&refspecs, deadline).or_else(|_| self.push_refs(&refspecs, deadline))
    }

    fn create_object(&mut self, object: Object, deadline: Instant) -> Result<(), RemoteError> {
        let (name, bytes) = object;
        // The empty lease requires that the ref does not exist.
        let lease = format!("--force-with-lease={REF_PREFIX}{name}:");
        let refspec = format!("{}:{REF_PREFIX}{name}", self.create_commit(&bytes, deadline)?);
        self.push_refs(&[lease, refspec], deadline)
    }

    fn delete_objects(&mut self, names: &[String], deadline: Instant) -> Result<(), RemoteError> {
        let refspecs: Vec<_> = names.iter().map(|name| format!(":{REF_PREFIX}{name}")).collect();
        self.push_refs(&refspecs, deadline).or_else(|_| self.push_refs(&refspecs, deadline))
    }
}

/// Runs `command` with `input`, and returns its standard output.
fn run_command(command: Command, input: &[u8], deadline: Instant) -> Result<Vec<u8>, RemoteError> {
    let output = run_until(command, input, deadline)
        .map_err(|error| RemoteError::Transport(format!("cannot run `git`: {error}")))?
        .ok_or(RemoteError::Timeout)?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy_owned(output.stderr);
        return Err(RemoteError::Transport(format!("`git` failed: {}", stderr.trim())));
    }
    Ok(output.stdout)
}

fn parse_line(output: Vec<u8>) -> String {
    String::from_utf8_lossy_owned(output).trim_end_matches(['\r', '\n']).to_owned()
}

/// Splits the output of `git cat-file --batch=%(objectsize)`. `None` if an object is missing.
fn parse_blobs(mut output: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut blobs = Vec::new();
    while let Some(newline_index) = output.iter().position(|&byte| byte == b'\n') {
        let size = str::from_utf8(&output[..newline_index]).ok()?.parse().ok()?;
        let (blob, rest) = output[newline_index + 1..].split_at_checked(size)?;
        blobs.push(blob.to_vec());
        output = rest.get(1..)?;
    }
    Some(blobs)
}

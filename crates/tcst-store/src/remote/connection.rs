//! Requests to a remote of any kind, with a time limit and with credentials removed from errors.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::directory::{DELETIONS, HISTORY};
use crate::remote::backend::bucket::BucketBackend;
use crate::remote::backend::directory::DirectoryBackend;
use crate::remote::backend::git::GitBackend;
use crate::remote::backend::interface::{Backend, Object};
use crate::remote::error::RemoteError;
use crate::remote::location::{LocationKind, RemoteLocation};

pub(crate) const FILES: &str = "files";
pub(crate) const PLANS: &str = "plans";
pub(crate) const PLAN_INDEX: &str = "plan-index";
const GROUPS: [&str; 5] = [HISTORY, DELETIONS, FILES, PLANS, PLAN_INDEX];

/// How to reach a remote, and what it retains.
#[derive(Clone, Debug)]
pub struct RemoteOptions {
    /// Where the remote is.
    pub location: RemoteLocation,
    /// The repository whose git configuration a `git` remote uses.
    pub repository_path: PathBuf,
    /// The limit for one listing, which detects an unresponsive remote early.
    pub listing_timeout: Duration,
    /// The limit for all requests of one connection together.
    pub total_timeout: Duration,
    /// How many builds of each suite key to retain. By default it follows from their size.
    pub keep_count: Option<usize>,
}

/// An open remote with its last listing.
pub struct Connection<'a> {
    pub(crate) options: &'a RemoteOptions,
    backend: Box<dyn Backend>,
    remaining_time: Duration,
    listing: BTreeSet<String>,
}

impl<'a> Connection<'a> {
    /// Opens the remote and lists its objects.
    pub fn open(options: &'a RemoteOptions) -> Result<Self, RemoteError> {
        let backend = open_backend(options).map_err(|error| redact_error(error, options))?;
        let remaining_time = options.total_timeout;
        let mut connection = Self { options, backend, remaining_time, listing: BTreeSet::new() };
        connection.refresh_listing()?;
        Ok(connection)
    }

    fn send_request<T>(
        &mut self,
        timeout: Duration,
        request: impl FnOnce(&mut dyn Backend, Instant) -> Result<T, RemoteError>,
    ) -> Result<T, RemoteError> {
        if self.remaining_time.is_zero() {
            return Err(RemoteError::Timeout);
        }
        let start = Instant::now();
        let result = request(&mut *self.backend, start + timeout.min(self.remaining_time));
        self.remaining_time = self.remaining_time.saturating_sub(start.elapsed());
        result.map_err(|error| redact_error(error, self.options))
    }

    pub(crate) fn refresh_listing(&mut self) -> Result<(), RemoteError> {
        let timeout = self.options.listing_timeout;
        let names =
            self.send_request(timeout, |backend, deadline| backend.list_objects(deadline))?;
        self.listing = names.into_iter().filter(|name| is_valid_name(name)).collect();
        Ok(())
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.listing.contains(name)
    }

    /// The names of the objects in `group`, sorted.
    pub(crate) fn list_group(&self, group: &str) -> Vec<String> {
        let is_in_group = |name: &&String| name.split('/').next() == Some(group);
        self.listing.iter().filter(is_in_group).cloned().collect()
    }

    /// Downloads objects. One that cannot be read does not keep the others from being returned.
    pub(crate) fn get_objects(
        &mut self,
        names: &[String],
    ) -> Result<Vec<Result<Vec<u8>, RemoteError>>, RemoteError> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        match self
            .send_request(Duration::MAX, |backend, deadline| backend.get_objects(names, deadline))
        {
            Ok(contents) => Ok(contents.into_iter().map(Ok).collect()),
            Err(RemoteError::Timeout) => Err(RemoteError::Timeout),
            Err(error) if let [name] = names => {
                let (name, cause) = (name.clone(), error.to_string());
                Ok(vec![Err(RemoteError::UnreadableObject { name, cause })])
            }
            Err(_) => {
                let (first_half, second_half) = names.split_at(names.len() / 2);
                let mut results = self.get_objects(first_half)?;
                results.append(&mut self.get_objects(second_half)?);
                Ok(results)
            }
        }
    }

    pub(crate) fn put_objects(&mut self, objects: Vec<Object>) -> Result<(), RemoteError> {
        let names: Vec<_> = objects.iter().map(|(name, _)| name.clone()).collect();
        if !objects.is_empty() {
            self.send_request(Duration::MAX, |backend, deadline| {
                backend.put_objects(objects, deadline)
            })?;
        }
        self.listing.extend(names);
        Ok(())
    }

    pub(crate) fn create_object(&mut self, object: Object) -> Result<(), RemoteError> {
        self.send_request(Duration::MAX, |backend, deadline| {
            backend.create_object(object, deadline)
        })
    }

    pub(crate) fn delete_objects(&mut self, names: &[String]) -> Result<(), RemoteError> {
        if !names.is_empty() {
            self.send_request(Duration::MAX, |backend, deadline| {
                backend.delete_objects(names, deadline)
            })?;
        }
        self.listing.retain(|name| !names.contains(name));
        Ok(())
    }
}

fn open_backend(options: &RemoteOptions) -> Result<Box<dyn Backend>, RemoteError> {
    Ok(match &options.location.kind {
        LocationKind::Git(url) => {
            let deadline = Instant::now() + options.total_timeout;
            Box::new(GitBackend::open(&options.repository_path, url.as_deref(), deadline)?)
        }
        LocationKind::Bucket(bucket) => Box::new(BucketBackend::open(bucket)?),
        LocationKind::Directory(path) => {
            Box::new(DirectoryBackend { root: path.clone(), groups: &GROUPS })
        }
    })
}

fn redact_error(error: RemoteError, options: &RemoteOptions) -> RemoteError {
    match error {
        RemoteError::Denied(text) => RemoteError::Denied(options.location.redact_message(&text)),
        RemoteError::Transport(text) => {
            RemoteError::Transport(options.location.redact_message(&text))
        }
        error => error,
    }
}

/// Names become local paths, so any other object on the remote is ignored.
fn is_valid_name(name: &str) -> bool {
    name.split_once('/').is_some_and(|(group, file_name)| {
        GROUPS.contains(&group)
            && file_name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && file_name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_valid_name_rejects_paths_outside_the_groups() {
        assert!(is_valid_name("history/0a.parquet"));
        for name in ["history/..", "history/a/../../b", "history/a\\b", "history/", "other/a", "a"]
        {
            assert!(!is_valid_name(name), "{name}");
        }
    }
}

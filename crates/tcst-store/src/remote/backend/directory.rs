//! A remote in a directory, usually on a network file system.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Instant;
use std::{fs, thread};

use tcst_platform::files::{TEMPORARY_PREFIX, write_atomically};

use crate::directory::{list_file_names, remove_stale_temporary_files};
use crate::remote::backend::interface::{Backend, Object};
use crate::remote::error::RemoteError;

pub(crate) struct DirectoryBackend {
    pub(crate) root: PathBuf,
    /// The subdirectories that hold objects.
    pub(crate) groups: &'static [&'static str],
}

impl DirectoryBackend {
    /// Runs `operation` on another thread, since a call to an unresponsive mount blocks forever.
    fn run_until<T: Send + 'static>(
        &self,
        deadline: Instant,
        operation: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, RemoteError> {
        let (root, (sender, receiver)) = (self.root.clone(), mpsc::channel());
        thread::spawn(move || sender.send(operation(&root)));
        let timeout = deadline.saturating_duration_since(Instant::now());
        let result = receiver.recv_timeout(timeout).map_err(|_| RemoteError::Timeout)?;
        Ok(result?)
    }

    fn write_until(
        &self,
        deadline: Instant,
        operation: impl FnOnce(&Path) -> io::Result<()> + Send + 'static,
    ) -> Result<(), RemoteError> {
        self.run_until(deadline, move |root| Ok(operation(root)))?.map_err(|error| {
            match error.kind() {
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                    RemoteError::Denied(error.to_string())
                }
                _ => error.into(),
            }
        })
    }
}

/// As [`write_atomically`], but fails if `path` exists.
fn create_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let directory = path.parent().expect("an object is in a group");
    fs::create_dir_all(directory)?;
    let temporary_path =
        tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(directory)?.into_temp_path();
    write_atomically(&temporary_path, bytes)?;
    Ok(temporary_path.persist_noclobber(path)?)
}

impl Backend for DirectoryBackend {
    fn list_objects(&mut self, deadline: Instant) -> Result<Vec<String>, RemoteError> {
        let groups = self.groups;
        self.run_until(deadline, move |root| {
            let mut names = Vec::new();
            for group in groups {
                let file_names = list_file_names(&root.join(group), "")?;
                names.extend(file_names.iter().map(|name| format!("{group}/{name}")));
            }
            Ok(names)
        })
    }

    fn get_objects(
        &mut self,
        names: &[String],
        deadline: Instant,
    ) -> Result<Vec<Vec<u8>>, RemoteError> {
        let names = names.to_vec();
        self.run_until(deadline, move |root| {
            names.iter().map(|name| fs::read(root.join(name))).collect()
        })
    }

    fn put_objects(&mut self, objects: Vec<Object>, deadline: Instant) -> Result<(), RemoteError> {
        self.write_until(deadline, move |root| {
            objects.iter().try_for_each(|(name, bytes)| write_atomically(&root.join(name), bytes))
        })
    }

    fn create_object(&mut self, object: Object, deadline: Instant) -> Result<(), RemoteError> {
        let (name, bytes) = object;
        self.write_until(deadline, move |root| create_atomically(&root.join(name), &bytes))
    }

    fn delete_objects(&mut self, names: &[String], deadline: Instant) -> Result<(), RemoteError> {
        let (names, groups) = (names.to_vec(), self.groups);
        self.write_until(deadline, move |root| {
            groups.iter().for_each(|group| remove_stale_temporary_files(&root.join(group)));
            names.iter().try_for_each(|name| match fs::remove_file(root.join(name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                result => result,
            })
        })
    }
}

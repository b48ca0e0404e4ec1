//! The files that a build changed.

use serde::{Deserialize, Serialize};

/// One changed file, relative to the repository's root and with forward slashes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ChangedFile {
    /// Its path now, or its last path if it was deleted.
    pub path: String,
    /// Its path before a rename.
    pub old_path: Option<String>,
}

impl ChangedFile {
    /// A file that kept its name.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into(), old_path: None }
    }
}

/// A set of changed files, sorted by path. An unknown change is `None`, never an empty `Change`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change(Vec<ChangedFile>);

impl Change {
    /// The files.
    pub fn files(&self) -> &[ChangedFile] {
        &self.0
    }

    /// Every path that counts as changed: both names of a renamed file do.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .flat_map(|file| [Some(file.path.as_str()), file.old_path.as_deref()])
            .flatten()
    }

    /// The files as seen from a repository that has this one in `directory`.
    pub fn prefixed_with(&self, directory: &str) -> impl Iterator<Item = ChangedFile> {
        let add_prefix = move |path: &String| normalize_path(&format!("{directory}/{path}"));
        self.0.iter().map(move |file| ChangedFile {
            path: add_prefix(&file.path),
            old_path: file.old_path.as_ref().map(add_prefix),
        })
    }

    /// A change of files that kept their names.
    pub fn from_paths<S: Into<String>>(paths: impl IntoIterator<Item = S>) -> Self {
        paths.into_iter().map(ChangedFile::new).collect()
    }
}

impl FromIterator<ChangedFile> for Change {
    fn from_iter<I: IntoIterator<Item = ChangedFile>>(files: I) -> Self {
        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_unstable();
        files.dedup();
        Self(files)
    }
}

/// A typed path as git would name it: forward slashes, with no `./` and no doubled slash.
pub fn normalize_path(path: &str) -> String {
    let parts = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.collect::<Vec<_>>().join("/"))
}

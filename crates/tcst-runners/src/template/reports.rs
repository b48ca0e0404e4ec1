//! Finding the reports that a process wrote, and preserving those that it overwrote.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tcst_ingest::report::find_reports;
use tcst_platform::files::write_cache;

use crate::error::RunnerError;

/// The report files that a file, directory or glob stood for at one time.
#[derive(Default)]
pub(super) struct Snapshot {
    modification_times: BTreeMap<PathBuf, Option<SystemTime>>,
    /// The contents of the files to preserve.
    saved_contents: BTreeMap<PathBuf, Vec<u8>>,
}

/// `path` with the lowest number before its extension that names no file.
fn find_unused_path(path: &Path) -> PathBuf {
    let extension = path.extension().unwrap_or_default().display();
    let mut candidates = (1..).map(|number| path.with_extension(format!("{number}.{extension}")));
    candidates.find(|candidate| !candidate.exists()).unwrap_or_default()
}

impl Snapshot {
    pub(super) fn take(pattern: &Path, should_preserve: impl Fn(&Path) -> bool) -> Self {
        let mut snapshot = Self::default();
        for path in find_reports(pattern).unwrap_or_default() {
            if should_preserve(&path) {
                snapshot
                    .saved_contents
                    .extend(fs::read(&path).map(|contents| (path.clone(), contents)));
            }
            let time = fs::metadata(&path).and_then(|file| file.modified()).ok();
            snapshot.modification_times.insert(path, time);
        }
        snapshot
    }

    /// The files that have been written since the snapshot.
    pub(super) fn find_written(&self, pattern: &Path) -> Vec<PathBuf> {
        let current = Self::take(pattern, |_| false).modification_times.into_iter();
        current
            .filter(|(path, time)| self.modification_times.get(path) != Some(time))
            .map(|(path, _)| path)
            .collect()
    }

    /// Writes back each saved file that is gone, and returns the paths. One that is among
    /// `overwritten` gets a numbered name.
    pub(super) fn restore(self, overwritten: &[PathBuf]) -> Result<Vec<PathBuf>, RunnerError> {
        let mut restored = Vec::new();
        for (path, contents) in self.saved_contents {
            let path = if overwritten.contains(&path) { find_unused_path(&path) } else { path };
            if !path.exists() {
                write_cache(&path, &contents).map_err(RunnerError::for_file("restore", &path))?;
                restored.push(path);
            }
        }
        Ok(restored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn restore_brings_back_a_deleted_report_and_renames_an_overwritten_one() {
        let directory = tempfile::tempdir().unwrap();
        let [first, second] = ["a.xml", "b.xml"].map(|name| directory.path().join(name));
        fs::write(&first, "old a").and_then(|()| fs::write(&second, "old b")).unwrap();
        let snapshot = Snapshot::take(directory.path(), |_| true);
        fs::write(&first, "new a").and_then(|()| fs::remove_file(&second)).unwrap();
        snapshot.restore(&[first]).unwrap();
        let read_file = |name| fs::read_to_string(directory.path().join(name)).unwrap();
        assert_eq!(["a.xml", "a.1.xml", "b.xml"].map(read_file), ["new a", "old a", "old b"]);
    }
}

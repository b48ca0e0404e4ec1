//! Reads the files in zip, tar and gzip containers as streams. Nothing is extracted to disk.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;
use zip::result::ZipError;

/// A container may expand to this many bytes, plus [`MAX_EXPANSION_RATIO`] times its own size.
pub const BASE_EXPANSION_BYTES: u64 = 256 << 20;
/// See [`BASE_EXPANSION_BYTES`].
pub const MAX_EXPANSION_RATIO: u64 = 200;
/// The deepest nesting of containers. A `.tar.gz` file counts as two.
const MAX_NESTING_DEPTH: usize = 5;
/// A zip file inside another container is held in memory, because its index is at its end.
const MAX_NESTED_ZIP_BYTES: u64 = 1 << 30;
const CONTAINER_EXTENSIONS: [&str; 4] = ["zip", "tar", "tgz", "gz"];

/// Why a file or a container could not be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ContainerError {
    #[error(
        "the container expands past its limit of {} MiB ({} MiB plus {MAX_EXPANSION_RATIO} times its size); if it is intact, extract it and pass the directory",
        .limit_bytes >> 20,
        BASE_EXPANSION_BYTES >> 20
    )]
    ExpansionLimit { limit_bytes: u64 },
    #[error("containers are nested deeper than the limit of {MAX_NESTING_DEPTH}")]
    TooDeep,
    #[error("the nested zip file is larger than the limit of {} MiB", MAX_NESTED_ZIP_BYTES >> 20)]
    NestedZipTooLarge,
    #[error("the zip file is corrupt, truncated or unsupported ({0})")]
    Zip(#[from] ZipError),
    #[error("the container is corrupt or truncated ({0})")]
    Corrupt(#[from] io::Error),
    #[error("{0}")]
    Open(io::Error),
}

/// Selects and reads the files that [`read_entries`] finds.
pub(crate) trait EntryReader {
    type Output;

    /// Whether to read a file at `path` inside a container.
    fn accepts(&self, path: &Path) -> bool;

    fn read_entry(&mut self, path: &Path, contents: &mut dyn Read) -> Self::Output;
}

/// A file that was read, or a container that could not be. Its path continues through containers,
/// as in `builds.zip/12/report.xml`.
pub(crate) type Entry<T> = (PathBuf, Result<T, ContainerError>);

/// The lowercase extension of `path`.
pub(crate) fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether `path` is named like a container.
pub(crate) fn is_container(path: &Path) -> bool {
    CONTAINER_EXTENSIONS.contains(&get_extension(path).as_str())
}

/// `name` without its container extensions: `12` for `12.tar.gz`.
pub(crate) fn strip_container_extensions(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, _)) if is_container(Path::new(name)) => strip_container_extensions(stem),
        _ => name,
    }
}

/// Whether `path` is, or may contain, a file that `accepts` selects.
pub(crate) fn may_contain(path: &Path, accepts: &dyn Fn(&Path) -> bool) -> bool {
    // macOS adds a `._NAME` file with extended attributes beside each file that it archives.
    if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._")) {
        return false;
    }
    match get_extension(path).as_str() {
        "gz" => may_contain(&path.with_extension(""), accepts),
        _ => is_container(path) || accepts(path),
    }
}

/// Reads the file at `path` or, if it is a container, its accepted files in the order of their
/// paths. A container that cannot be read to its end gives one error and none of its files.
pub(crate) fn read_entries<R: EntryReader>(path: &Path, reader: &mut R) -> Vec<Entry<R::Output>> {
    let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let (byte_count, mut file) = match opened {
        Ok(opened) => opened,
        Err(error) => return vec![(path.to_owned(), Err(ContainerError::Open(error)))],
    };
    let budget = ExpansionBudget {
        limit_bytes: BASE_EXPANSION_BYTES + MAX_EXPANSION_RATIO * byte_count,
        used_bytes: Cell::new(0),
    };
    let mut scanner = Scanner { reader, budget: &budget, entries: Vec::new(), depth: 0 };
    let status = match get_extension(path).as_str() {
        "zip" => scanner.read_zip(path, BufReader::new(file)),
        _ => scanner.read_stream(path, &mut file),
    };
    match budget.ensure_available(0).and(status) {
        Ok(()) => {
            scanner.entries.sort_by(|left, right| left.0.cmp(&right.0));
            scanner.entries
        }
        Err(error) => vec![(path.to_owned(), Err(error))],
    }
}

/// Counts the decompressed bytes of one container, nested containers included.
struct ExpansionBudget {
    limit_bytes: u64,
    used_bytes: Cell<u64>,
}

impl ExpansionBudget {
    fn ensure_available(&self, byte_count: u64) -> Result<(), ContainerError> {
        if self.used_bytes.get().saturating_add(byte_count) > self.limit_bytes {
            self.used_bytes.set(u64::MAX);
            return Err(ContainerError::ExpansionLimit { limit_bytes: self.limit_bytes });
        }
        Ok(())
    }
}

/// Charges what it reads to a budget, since the sizes that a container declares may be false.
struct BudgetedReader<'a, R> {
    source: R,
    budget: &'a ExpansionBudget,
}

impl<R: Read> Read for BudgetedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.source.read(buffer)?;
        self.budget.ensure_available(byte_count as u64).map_err(io::Error::other)?;
        self.budget.used_bytes.update(|used_bytes| used_bytes + byte_count as u64);
        Ok(byte_count)
    }
}

struct Scanner<'a, R: EntryReader> {
    reader: &'a mut R,
    budget: &'a ExpansionBudget,
    entries: Vec<Entry<R::Output>>,
    depth: usize,
}

impl<R: EntryReader> Scanner<'_, R> {
    fn read_stream(&mut self, path: &Path, source: &mut dyn Read) -> Result<(), ContainerError> {
        if !is_container(path) {
            let output = self.reader.read_entry(path, source);
            self.entries.push((path.to_owned(), Ok(output)));
            return Ok(());
        }
        if self.depth == MAX_NESTING_DEPTH {
            return Err(ContainerError::TooDeep);
        }
        self.depth += 1;
        let status = match get_extension(path).as_str() {
            "zip" => self.read_nested_zip(path, source),
            "tar" => self.read_tar(path, source),
            "tgz" => self.read_gzip(&path.with_extension("tar"), source),
            _ => self.read_gzip(&path.with_extension(""), source),
        };
        self.depth -= 1;
        status
    }

    fn read_gzip(&mut self, path: &Path, source: &mut dyn Read) -> Result<(), ContainerError> {
        let mut contents =
            BudgetedReader { source: MultiGzDecoder::new(source), budget: self.budget };
        self.read_stream(path, &mut contents)?;
        if is_container(path) {
            // The checksum follows the end of the tar file.
            io::copy(&mut contents, &mut io::sink())?;
        }
        Ok(())
    }

    fn read_tar(&mut self, path: &Path, source: &mut dyn Read) -> Result<(), ContainerError> {
        for entry in tar::Archive::new(BufReader::with_capacity(1 << 16, source)).entries()? {
            let mut entry = entry?;
            self.budget.ensure_available(entry.size())?;
            let entry_path = join_entry_name(path, &entry.path_bytes());
            if entry.header().entry_type().is_file() && self.accepts(&entry_path) {
                self.read_member(entry_path, &mut entry)?;
            }
        }
        Ok(())
    }

    fn read_nested_zip(
        &mut self,
        path: &Path,
        source: &mut dyn Read,
    ) -> Result<(), ContainerError> {
        let mut bytes = Vec::new();
        if source.take(MAX_NESTED_ZIP_BYTES).read_to_end(&mut bytes)? as u64 == MAX_NESTED_ZIP_BYTES
        {
            return Err(ContainerError::NestedZipTooLarge);
        }
        self.read_zip(path, Cursor::new(bytes))
    }

    fn read_zip(&mut self, path: &Path, source: impl Read + Seek) -> Result<(), ContainerError> {
        let mut archive = ZipArchive::new(source)?;
        let (mut members, mut declared_bytes) = (Vec::new(), 0_u64);
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index)?;
            let entry_path = join_entry_name(path, entry.name()?.as_bytes());
            if entry.is_file() && self.accepts(&entry_path) {
                declared_bytes = declared_bytes.saturating_add(entry.size());
                members.push((index, entry_path));
            }
        }
        self.budget.ensure_available(declared_bytes)?;
        for (index, entry_path) in members {
            let source = archive.by_index(index)?;
            self.read_member(entry_path, &mut BudgetedReader { source, budget: self.budget })?;
        }
        Ok(())
    }

    fn accepts(&self, path: &Path) -> bool {
        may_contain(path, &|path| self.reader.accepts(path))
    }

    /// An unreadable nested container costs only its own files, unless the budget is exhausted.
    fn read_member(&mut self, path: PathBuf, source: &mut dyn Read) -> Result<(), ContainerError> {
        let entry_count = self.entries.len();
        if let Err(error) = self.read_stream(&path, source) {
            self.entries.truncate(entry_count);
            self.entries.push((path, Err(error)));
        }
        self.budget.ensure_available(0)
    }
}

/// Appends an entry's name to its container's path. The name cannot replace or leave that path.
fn join_entry_name(container_path: &Path, name: &[u8]) -> PathBuf {
    let name = String::from_utf8_lossy(name);
    let components = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | ".."));
    let mut path = container_path.as_os_str().to_owned();
    for component in components {
        path.push("/");
        path.push(component.replace(char::is_control, "\u{fffd}"));
    }
    path.into()
}

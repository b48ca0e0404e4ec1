//! Finds the files of a history's tables in a directory, a container or one flat file.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::error::{TableError, TableErrorKind};
use crate::container::{
    EntryReader, get_extension, is_container, read_entries, strip_container_extensions,
};

/// How a table is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableFileFormat {
    /// Apache Parquet.
    Parquet,
    /// Comma-separated text.
    Csv,
}

impl TableFileFormat {
    pub(super) fn get_extension(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Csv => "csv",
        }
    }

    fn from_path(path: &Path) -> Option<Self> {
        match get_extension(path).as_str() {
            "parquet" => Some(Self::Parquet),
            "csv" | "tsv" => Some(Self::Csv),
            _ => None,
        }
    }
}

pub(super) const TABLE_NAMES: [&str; 3] = ["builds", "changes", "results"];

/// The file of one table.
pub(super) struct TableFile {
    pub(super) path: PathBuf,
    pub(super) format: TableFileFormat,
    /// The contents, if the file is in a container.
    pub(super) bytes: Option<Vec<u8>>,
}

impl TableFile {
    fn has_name(&self, table_name: &str) -> bool {
        self.path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(table_name))
    }
}

/// The table files of one history.
pub struct TableFiles {
    pub(super) source: PathBuf,
    files: Vec<TableFile>,
}

impl TableFiles {
    /// Whether `path` is a table file, which may be compressed, or a directory that contains any of
    /// the three tables.
    pub fn exist_at(path: &Path) -> bool {
        if path.is_dir() { !list_table_paths(path).is_empty() } else { is_table_file(path) }
    }

    /// The tables at `source`: a directory, a table file or a container. `None` if it has none.
    pub fn open(source: &Path) -> Result<Option<Self>, TableError> {
        let paths =
            if source.is_dir() { list_table_paths(source) } else { vec![source.to_owned()] };
        let mut files = Vec::new();
        for path in paths {
            if is_container(&path) {
                for (path, entry) in read_entries(&path, &mut TableEntryReader) {
                    let bytes = entry.map_err(|error| TableError::new(&path, error))?;
                    let bytes = bytes.map_err(|error| TableError::new(&path, error))?;
                    files.extend(create_table_file(path, Some(bytes)));
                }
            } else {
                files.extend(create_table_file(path, None));
            }
        }
        Ok((!files.is_empty()).then(|| Self { source: source.to_owned(), files }))
    }

    /// The file of the table `table_name`. A source that is one file is a flat results table.
    pub(super) fn find(&self, table_name: &'static str) -> Result<Option<&TableFile>, TableError> {
        if let [only] = &self.files[..]
            && !self.source.is_dir()
        {
            return Ok((table_name == "results").then_some(only));
        }
        let mut files = self.files.iter().filter(|file| file.has_name(table_name));
        match (files.next(), files.next()) {
            (file, None) => Ok(file),
            _ => Err(TableError::new(&self.source, TableErrorKind::DuplicateTable(table_name))),
        }
    }
}

fn create_table_file(path: PathBuf, bytes: Option<Vec<u8>>) -> Option<TableFile> {
    Some(TableFile { format: TableFileFormat::from_path(&path)?, path, bytes })
}

fn get_uncompressed_name(path: &Path) -> PathBuf {
    strip_container_extensions(&path.file_name().unwrap_or_default().to_string_lossy()).into()
}

fn is_table_file(path: &Path) -> bool {
    TableFileFormat::from_path(&get_uncompressed_name(path)).is_some()
}

/// The files in `directory` that are named after one of the three tables, in any letter case.
pub(super) fn list_table_paths(directory: &Path) -> Vec<PathBuf> {
    let is_table = |path: &PathBuf| {
        create_table_file(get_uncompressed_name(path), None)
            .is_some_and(|file| TABLE_NAMES.iter().any(|name| file.has_name(name)))
    };
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(is_table).collect()
}

struct TableEntryReader;

impl EntryReader for TableEntryReader {
    type Output = io::Result<Vec<u8>>;

    fn accepts(&self, path: &Path) -> bool {
        TableFileFormat::from_path(path).is_some()
    }

    fn read_entry(&mut self, _path: &Path, contents: &mut dyn Read) -> Self::Output {
        let mut bytes = Vec::new();
        contents.read_to_end(&mut bytes).map(|_| bytes)
    }
}

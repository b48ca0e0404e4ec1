//! From tables to a history.

use std::path::PathBuf;

use foldhash::HashSet;
use rayon::prelude::*;
use tcst_core::{
    Change, ChangedFile, History, SCOPE_SEPARATOR, TestIdInterner, TestIndex, TestResult,
    merge_repeats, normalize_path,
};

use super::builds::BuildRows;
use super::chunk::{Chunk, is_missing_value};
use super::columns::{BUILD_COLUMNS, CHANGE_COLUMNS, ColumnMapping, RESULT_COLUMNS, TableSchema};
use super::error::{TableError, TableErrorKind};
use super::files::{TableFile, TableFiles};
use crate::commits::{CommitSource, UnknownChange};
use crate::outcome::parse_outcome;

/// The history in a set of tables, and how it was read.
#[derive(Default)]
pub struct TableHistory {
    /// The builds, oldest first.
    pub history: History,
    /// What orders the builds: `seq`, `time`, `build number` or `commit`.
    pub order_key: &'static str,
    /// The columns that were not imported, by file.
    pub unknown_columns: Vec<(PathBuf, Vec<String>)>,
    /// The builds whose commit was not found.
    pub unknown_changes: Vec<UnknownChange>,
}

/// Reads `files`. Without a `changes` table, a build's change is that of its commit in `commits`.
pub fn read_tables(
    files: &TableFiles,
    mappings: &[ColumnMapping],
    commits: CommitSource,
) -> Result<TableHistory, TableError> {
    let results_file = (files.find("results")?)
        .ok_or_else(|| TableError::new(&files.source, TableErrorKind::MissingResults))?;
    let (builds_file, changes_file) = (files.find("builds")?, files.find("changes")?);
    let mut reader = HistoryReader { mappings, ..HistoryReader::default() };
    if let Some(file) = builds_file {
        reader.read_table(file, BUILD_COLUMNS.to_vec(), &["build"], |reader, chunk| {
            reader.builds.add_builds(chunk)
        })?;
    }
    let is_flat = builds_file.is_none();
    let names = [RESULT_COLUMNS, if is_flat { &BUILD_COLUMNS[1..] } else { &[] }].concat();
    let unknown_headers = reader.read_table(
        results_file,
        names,
        &["build", "test", "outcome"],
        |reader, chunk| {
            let build_indices = is_flat.then(|| reader.builds.add_flat_rows(chunk)).transpose()?;
            reader.add_results(chunk, build_indices.as_deref())
        },
    )?;
    (reader.merge_repeated_tests(unknown_headers))
        .map_err(|cause| TableError::new(&results_file.path, cause))?;
    if let Some(file) = changes_file {
        reader.read_changes(file)?;
    }
    let to_error = |cause| TableError::new(&builds_file.unwrap_or(results_file).path, cause);
    if let Some(mapping) = (mappings.iter())
        .find(|mapping| !reader.headers.iter().any(|header| mapping.matches(header)))
    {
        let cause = TableErrorKind::MissingSource(mapping.source.clone());
        return Err(TableError::new(&files.source, cause));
    }
    if changes_file.is_none() || !reader.builds.has_seq() {
        reader.find_origins(commits).map_err(to_error)?;
    }
    reader.output.order_key = reader.builds.sort().map_err(to_error)?;
    Ok(reader.finish(changes_file.is_some()))
}

#[derive(Default)]
struct HistoryReader<'a> {
    mappings: &'a [ColumnMapping],
    builds: BuildRows,
    test_ids: TestIdInterner,
    /// The headers of every table.
    headers: Vec<String>,
    output: TableHistory,
}

impl HistoryReader<'_> {
    /// Calls `visit` with each chunk of `file`, and returns the headers that are not among `names`.
    fn read_table(
        &mut self,
        file: &TableFile,
        names: Vec<&'static str>,
        required_names: &[&'static str],
        mut visit: impl FnMut(&mut Self, &Chunk) -> Result<(), TableError>,
    ) -> Result<Vec<String>, TableError> {
        let schema = TableSchema { names, required_names, mappings: self.mappings };
        let headers = file.for_each_chunk(&schema, &mut |chunk| visit(self, chunk))?;
        self.headers.extend(headers.all);
        if !headers.unknown.is_empty() {
            self.output.unknown_columns.push((file.path.clone(), headers.unknown.clone()));
        }
        Ok(headers.unknown)
    }

    /// Adds the results in `chunk`. A flat table has `build_indices`, one per row.
    fn add_results(
        &mut self,
        chunk: &Chunk,
        build_indices: Option<&[Option<usize>]>,
    ) -> Result<(), TableError> {
        let [ids, classes, tests, words] =
            ["build", "classname", "test", "outcome"].map(|name| chunk.get_strings(name));
        let (ids, classes, tests, words) = (ids?, classes?, tests?, words?);
        let (durations, positions) = (chunk.get_durations()?, chunk.get_numbers("position")?);
        let (mut previous_build, mut previous_test) = (None, TestIndex(0));
        let rows = ids.iter().zip(classes.iter()).zip(tests.iter()).zip(words.iter());
        for (row, (((id, class), test), word)) in rows.enumerate() {
            if (id, test, word) == (None, None, None) {
                continue;
            }
            let to_error = |cause| chunk.create_error(row, cause);
            let build_index = match (build_indices.and_then(|indices| indices[row]), previous_build)
            {
                (Some(index), _) => index,
                (None, Some((previous_id, index))) if previous_id == id => index,
                _ => self.builds.find_indices(id).map_err(to_error)?[0],
            };
            previous_build = Some((id, build_index));
            let test = test.ok_or(TableErrorKind::EmptyCell("test")).map_err(to_error)?;
            // Ids are printed one per line, so a line break is escaped as in a report.
            let test: &str = if test.contains('\n') { &test.replace('\n', "\\n") } else { test };
            previous_test = match class.filter(|class| !is_qualified(test, class)) {
                Some(class) => self.test_ids.intern(&[class, test].join(SCOPE_SEPARATOR)),
                None => self.test_ids.intern_after(previous_test, test),
            };
            let result = create_result(previous_test, word.unwrap_or_default(), durations[row]);
            let position = positions[row].filter(|index| *index >= 0.0).map(|index| index as u32);
            let results = &mut self.builds.rows[build_index].build.results;
            results.push(result.map_err(to_error)?.with_position(position));
        }
        Ok(())
    }

    /// Leaves one result per test and build, unless one of `unknown_headers` may tell two tests apart.
    fn merge_repeated_tests(&mut self, unknown_headers: Vec<String>) -> Result<(), TableErrorKind> {
        for row in self.builds.rows.iter().filter(|_| !unknown_headers.is_empty()) {
            let mut seen = HashSet::default();
            if let Some(repeat) = row.build.results.iter().find(|result| !seen.insert(result.test))
            {
                return Err(TableErrorKind::AmbiguousRepeat {
                    test_id: self.test_ids.get(repeat.test).to_owned(),
                    build_id: row.build.info.id.clone(),
                    headers: unknown_headers,
                });
            }
        }
        self.builds.rows.par_iter_mut().for_each(|row| {
            merge_repeats(&mut row.build.results);
            row.build.results.shrink_to_fit();
        });
        Ok(())
    }

    fn read_changes(&mut self, file: &TableFile) -> Result<(), TableError> {
        let mut changed_files = vec![Vec::new(); self.builds.rows.len()];
        self.read_table(file, CHANGE_COLUMNS.to_vec(), &["build", "path"], |reader, chunk| {
            let (ids, paths, old_paths) = (
                chunk.get_strings("build")?,
                chunk.get_strings("path")?,
                chunk.get_strings("old_path")?,
            );
            let rows = ids.iter().zip(paths.iter()).zip(old_paths.iter());
            for (row, ((id, path), old_path)) in rows.enumerate() {
                let Some(path) = path.map(normalize_path) else { continue };
                let old_path = old_path.filter(|text| !is_missing_value(text)).map(normalize_path);
                let indices = reader.builds.find_indices(id);
                for &index in indices.map_err(|cause| chunk.create_error(row, cause))? {
                    changed_files[index]
                        .push(ChangedFile { path: path.clone(), old_path: old_path.clone() });
                }
            }
            Ok(())
        })?;
        for (row, files) in self.builds.rows.iter_mut().zip(changed_files) {
            row.build.change = (!files.is_empty()).then(|| files.into_iter().collect());
        }
        Ok(())
    }

    fn find_origins(&mut self, commits: CommitSource) -> Result<(), TableErrorKind> {
        let rows = &mut self.builds.rows;
        let origins =
            commits.find_origins(rows.iter().filter_map(|row| row.build.info.commit.as_deref()))?;
        for row in rows {
            row.origin = row.build.info.commit.as_ref().map(|commit| origins[commit].clone());
        }
        Ok(())
    }

    fn finish(mut self, has_changes_table: bool) -> TableHistory {
        let output = &mut self.output;
        for row in self.builds.rows {
            let mut build = row.build;
            match (row.is_change_known, row.origin.filter(|_| !has_changes_table)) {
                _ if build.change.is_some() => {}
                (Some(false), _) => {}
                (_, Some(origin)) => match origin.change {
                    Ok(change) => {
                        (build.change, build.info.commit) = (Some(change), origin.info.commit)
                    }
                    Err(reason) => {
                        let build_id = build.info.id.clone();
                        output.unknown_changes.push(UnknownChange { build_id, reason });
                    }
                },
                (is_known, None) => {
                    build.change = is_known.unwrap_or(has_changes_table).then(Change::default);
                }
            }
            output.history.builds.push(build);
        }
        output.history.test_ids = self.test_ids;
        self.output
    }
}

/// Whether the id `test` already has its class.
fn is_qualified(test: &str, class: &str) -> bool {
    test.strip_prefix(class)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(SCOPE_SEPARATOR))
}

fn create_result(
    test: TestIndex,
    word: &str,
    seconds: Option<f64>,
) -> Result<TestResult, TableErrorKind> {
    let to_error = |name, text, expected| TableErrorKind::InvalidCell { name, text, expected };
    let outcome = parse_outcome(word)
        .ok_or_else(|| to_error("outcome", word.to_owned(), "pass, fail, flaky or skip"))?;
    match seconds {
        Some(seconds) if !(0.0..f64::INFINITY).contains(&seconds) => Err(to_error(
            "duration",
            seconds.to_string(),
            "a number that is not negative, or nothing",
        )),
        _ => Ok(TestResult::new(test, outcome, seconds)),
    }
}

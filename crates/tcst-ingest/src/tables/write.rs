//! From builds to the three tables, one build at a time.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use polars::io::csv::write::BatchedWriter as CsvBatches;
use polars::io::parquet::write::BatchedWriter as ParquetBatches;
use polars::prelude::*;
use tcst_core::spreadsheet::escape_formula;
use tcst_core::{Build, TestIdInterner, TestResult};
use tcst_platform::files::TEMPORARY_PREFIX;

use super::error::{TableError, TableErrorKind};
use super::files::{TABLE_NAMES, TableFileFormat, list_table_paths};
use crate::container::get_extension;

/// Rows buffered before they are written: enough to compress well.
const BATCH_ROWS: usize = 1 << 18;

enum BatchWriter {
    Parquet(Box<ParquetBatches<File>>),
    Csv(Box<CsvBatches<File>>),
}

/// One table, written under a temporary name until it is complete.
struct TableSink {
    path: PathBuf,
    temporary_path: PathBuf,
    writer: BatchWriter,
    pending_rows: DataFrame,
}

impl TableSink {
    fn new(
        directory: &Path,
        table: &str,
        format: TableFileFormat,
        empty_frame: DataFrame,
    ) -> PolarsResult<Self> {
        let name = format!("{table}.{}", format.get_extension());
        let temporary_path = directory.join(format!("{TEMPORARY_PREFIX}-{name}"));
        let file = File::create(&temporary_path)?;
        let writer = match format {
            TableFileFormat::Parquet => BatchWriter::Parquet(Box::new(
                ParquetWriter::new(file).batched(empty_frame.schema())?,
            )),
            TableFileFormat::Csv => {
                BatchWriter::Csv(Box::new(CsvWriter::new(file).batched(empty_frame.schema())?))
            }
        };
        Ok(Self { path: directory.join(name), temporary_path, writer, pending_rows: empty_frame })
    }

    fn push(&mut self, rows: &DataFrame) -> PolarsResult<()> {
        self.pending_rows.vstack_mut(rows)?;
        if self.pending_rows.height() >= BATCH_ROWS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> PolarsResult<()> {
        self.pending_rows.rechunk_mut();
        match &mut self.writer {
            BatchWriter::Parquet(writer) => writer.write_batch(&self.pending_rows)?,
            BatchWriter::Csv(writer) => writer.write_batch(&self.pending_rows)?,
        }
        self.pending_rows = self.pending_rows.clear();
        Ok(())
    }

    fn finish(mut self) -> PolarsResult<()> {
        self.flush()?;
        match &mut self.writer {
            BatchWriter::Parquet(writer) => drop(writer.finish()?),
            BatchWriter::Csv(writer) => writer.finish()?,
        }
        Ok(fs::rename(self.temporary_path, self.path)?)
    }
}

/// Writes builds as the three tables.
pub struct TableWriter {
    directory: PathBuf,
    format: TableFileFormat,
    sinks: Vec<TableSink>,
    build_ids: HashSet<String>,
}

impl TableWriter {
    /// Starts the tables in `directory`. Tables of the same format there are replaced at the end.
    pub fn create(directory: &Path, format: TableFileFormat) -> Result<Self, TableError> {
        let table_paths = list_table_paths(directory);
        if let Some(other) =
            table_paths.iter().find(|path| get_extension(path) != format.get_extension())
        {
            return Err(TableError::new(other, TableErrorKind::MixedFormats));
        }
        let create_sinks = || {
            fs::create_dir_all(directory)?;
            let tables = TABLE_NAMES.into_iter().zip(build_frames(
                format,
                "",
                0,
                &TestIdInterner::default(),
                &Build::default(),
            )?);
            tables
                .map(|(table, frame)| TableSink::new(directory, table, format, frame.clear()))
                .collect::<PolarsResult<_>>()
        };
        let sinks = create_sinks().map_err(|error| TableError::new(directory, error))?;
        Ok(Self { directory: directory.to_owned(), format, sinks, build_ids: HashSet::new() })
    }

    /// Adds the next build. The tables key on the id alone, so where one CI build ran in several
    /// suites or variants, the later ones get those appended to the id.
    pub fn push(&mut self, test_ids: &TestIdInterner, build: &Build) -> Result<(), TableError> {
        let mut id = build.info.id.clone();
        while !self.build_ids.insert(id.clone()) {
            id = format!("{id}/{}/{}", build.info.suite_key.suite, build.info.suite_key.variant);
        }
        build_frames(self.format, &id, self.build_ids.len() - 1, test_ids, build)
            .and_then(|frames| {
                self.sinks.iter_mut().zip(&frames).try_for_each(|(sink, rows)| sink.push(rows))
            })
            .map_err(|error| TableError::new(&self.directory, error))
    }

    /// Completes the tables.
    pub fn finish(self) -> Result<(), TableError> {
        self.sinks
            .into_iter()
            .try_for_each(TableSink::finish)
            .map_err(|error| TableError::new(&self.directory, error))
    }
}

fn build_frames(
    format: TableFileFormat,
    id: &str,
    seq: usize,
    test_ids: &TestIdInterner,
    build: &Build,
) -> PolarsResult<[DataFrame; 3]> {
    let create_text_column = |name: &str, cells: &mut dyn Iterator<Item = Option<&str>>| {
        let cells = cells.map(|cell| {
            cell.map(|text| {
                if format == TableFileFormat::Csv { escape_formula(text) } else { Cow::from(text) }
            })
        });
        StringChunked::from_iter_options(name.into(), cells).into_column()
    };
    let create_single_cell = |name, cell: Option<&str>| {
        create_text_column(name, &mut [cell.filter(|text| !text.is_empty())].into_iter())
    };
    let repeat_id = |row_count| create_single_cell("build", Some(id)).new_from_index(0, row_count);
    let info = &build.info;
    let time = match format {
        TableFileFormat::Parquet => Int64Chunked::new("time".into(), [info.time])
            .into_datetime(TimeUnit::Microseconds, Some(TimeZone::UTC))
            .into_column(),
        TableFileFormat::Csv => create_single_cell(
            "time",
            info.time
                .and_then(|time| Timestamp::from_microsecond(time).ok())
                .map(|time| time.to_string())
                .as_deref(),
        ),
    };
    let builds = vec![
        repeat_id(1),
        Column::new("seq".into(), [seq as i64]),
        time,
        create_single_cell("commit", info.commit.as_deref()),
        create_single_cell("branch", info.branch.as_deref()),
        create_single_cell("suite", Some(&info.suite_key.suite)),
        create_single_cell("variant", Some(&info.suite_key.variant)),
        Column::new("partial".into(), [build.is_partial]),
        Column::new("changes_known".into(), [build.change.is_some()]),
    ];
    let files = build.change.as_ref().map_or(&[][..], |change| change.files());
    let changes = vec![
        repeat_id(files.len()),
        create_text_column("path", &mut files.iter().map(|file| Some(file.path.as_str()))),
        create_text_column("old_path", &mut files.iter().map(|file| file.old_path.as_deref())),
    ];
    let rows = build.results.iter();
    let results = vec![
        repeat_id(rows.len()),
        create_text_column("test", &mut rows.clone().map(|result| Some(test_ids.get(result.test)))),
        create_text_column(
            "outcome",
            &mut rows.clone().map(|result| Some(result.outcome().as_str())),
        ),
        Float64Chunked::from_iter_options("duration".into(), rows.clone().map(TestResult::seconds))
            .into_column(),
        Int64Chunked::from_iter_options(
            "position".into(),
            rows.map(|result| result.position().map(i64::from)),
        )
        .into_column(),
    ];
    Ok([
        DataFrame::new_infer_height(builds)?,
        DataFrame::new_infer_height(changes)?,
        DataFrame::new_infer_height(results)?,
    ])
}

//! Reads one table, Parquet or CSV, in chunks.

use std::fs::File;
use std::io::Cursor;

use csv::StringRecord;
use polars::io::mmap::MmapBytesReader;
use polars::prelude::*;
use tcst_core::spreadsheet::unescape_formula;
use tcst_core::text::read_text;

use super::chunk::Chunk;
use super::columns::{ResolvedColumn, TableSchema};
use super::csv_text::CsvText;
use super::error::{TableError, TableErrorKind};
use super::files::{TableFile, TableFileFormat};

/// Bounds the memory that the columns of a large table take while it is read.
const CHUNK_ROWS: usize = 1 << 20;

type ChunkVisitor<'a> = dyn FnMut(&Chunk) -> Result<(), TableError> + 'a;

/// The headers of a table that has been read.
pub(super) struct TableHeaders {
    pub(super) all: Vec<String>,
    pub(super) unknown: Vec<String>,
}

impl TableFile {
    /// Calls `visit` with each chunk of rows, whose columns have the names of `schema`.
    pub(super) fn for_each_chunk(
        &self,
        schema: &TableSchema,
        visit: &mut ChunkVisitor,
    ) -> Result<TableHeaders, TableError> {
        let (all, columns) = match self.format {
            TableFileFormat::Csv => self.read_csv(schema, visit)?,
            TableFileFormat::Parquet => self.read_parquet(schema, visit)?,
        };
        Ok(TableHeaders { unknown: schema.find_unknown_headers(&all, &columns), all })
    }

    fn to_error(&self, cause: impl Into<TableErrorKind>) -> TableError {
        TableError::new(&self.path, cause)
    }

    fn open(&self) -> Result<Box<dyn MmapBytesReader + '_>, TableError> {
        Ok(match &self.bytes {
            Some(bytes) => Box::new(Cursor::new(bytes)),
            None => Box::new(File::open(&self.path).map_err(|error| self.to_error(error))?),
        })
    }

    fn read_parquet(
        &self,
        schema: &TableSchema,
        visit: &mut ChunkVisitor,
    ) -> Result<(Vec<String>, Vec<ResolvedColumn>), TableError> {
        let mut reader = ParquetReader::new(self.open()?);
        let metadata = reader.get_metadata().map_err(|error| self.to_error(error))?.clone();
        let file_schema = reader.schema().map_err(|error| self.to_error(error))?;
        let headers: Vec<_> = file_schema.iter_names().map(ToString::to_string).collect();
        let columns = schema.resolve(&headers).map_err(|cause| self.to_error(cause))?;
        for start in (0..metadata.num_rows).step_by(CHUNK_ROWS) {
            let mut reader = ParquetReader::new(self.open()?).with_slice(Some((start, CHUNK_ROWS)));
            reader.set_metadata(metadata.clone());
            let frame = reader.finish().map_err(|error| self.to_error(error))?;
            visit(&Chunk {
                path: &self.path,
                values: columns
                    .iter()
                    .map(|column| frame.columns()[column.index].clone())
                    .collect(),
                columns: &columns,
                row_numbers: (start + 1..=start + frame.height()).collect(),
                has_decimal_comma: false,
            })?;
        }
        Ok((headers, columns))
    }

    fn read_csv(
        &self,
        schema: &TableSchema,
        visit: &mut ChunkVisitor,
    ) -> Result<(Vec<String>, Vec<ResolvedColumn>), TableError> {
        let mut text = read_text(self.open()?)
            .map_err(|error| self.to_error(TableErrorKind::Encoding(error)))?;
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let mut csv = CsvText::open(&self.path, &text, schema)?;
        let columns = schema.resolve(&csv.headers).map_err(|cause| self.to_error(cause))?;
        let mut record = StringRecord::new();
        loop {
            let mut builders: Vec<_> = columns
                .iter()
                .map(|column| StringChunkedBuilder::new(column.name.into(), 0))
                .collect();
            let mut row_numbers = Vec::new();
            while row_numbers.len() < CHUNK_ROWS
                && let Some(line) = csv.read_row(&mut record)?
            {
                row_numbers.push(line);
                for (builder, column) in builders.iter_mut().zip(&columns) {
                    builder.append_option(record.get(column.index).map(unescape_formula));
                }
            }
            if row_numbers.is_empty() {
                return Ok((csv.headers, columns));
            }
            visit(&Chunk {
                path: &self.path,
                values: builders
                    .into_iter()
                    .map(|builder| builder.finish().into_column())
                    .collect(),
                columns: &columns,
                row_numbers,
                has_decimal_comma: csv.separator == b';',
            })?;
        }
    }
}

//! Splits CSV text into a header and rows, as spreadsheets and people write it.

use std::path::Path;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::columns::TableSchema;
use super::error::{TableError, TableErrorKind};

const SEPARATORS: &[u8] = b",;\t|";
/// How many lines are searched for the header.
const MAX_PREAMBLE_LINES: usize = 100;

pub(super) struct CsvText<'a> {
    path: &'a Path,
    /// The text from the header on, with line feeds as line endings.
    text: &'a str,
    reader: Reader<&'a [u8]>,
    preamble_line_count: usize,
    header: StringRecord,
    pub(super) headers: Vec<String>,
    pub(super) separator: u8,
}

fn create_reader(text: &str, separator: u8) -> Reader<&[u8]> {
    (ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true))
        .from_reader(text.as_bytes())
}

fn split_header(line: &str, separator: u8) -> Vec<String> {
    let record = create_reader(line, separator).into_records().flatten().next().unwrap_or_default();
    record.iter().map(|cell| cell.trim().to_owned()).collect()
}

impl<'a> CsvText<'a> {
    /// The header is the first line that has the most columns of `schema`, whatever its separator.
    pub(super) fn open(
        path: &'a Path,
        text: &'a str,
        schema: &TableSchema,
    ) -> Result<Self, TableError> {
        let lines = text.lines().take(MAX_PREAMBLE_LINES).enumerate();
        let (preamble_line_count, line, separator, headers) = lines
            .filter(|(_, line)| !line.trim().is_empty())
            .flat_map(|(index, line)| {
                SEPARATORS
                    .iter()
                    .map(move |&separator| (index, line, separator, split_header(line, separator)))
            })
            .min_by_key(|(.., headers)| {
                let known_count = schema.count_known_columns(headers);
                std::cmp::Reverse((known_count, headers.len().min(2)))
            })
            .ok_or_else(|| TableError::new(path, TableErrorKind::MissingHeader))?;
        let text = &text[text.substr_range(line).expect("the line is part of the text").start..];
        let (mut reader, mut header) = (create_reader(text, separator), StringRecord::new());
        reader.read_record(&mut header).map_err(|error| TableError::new(path, error))?;
        Ok(Self { path, text, reader, preamble_line_count, header, headers, separator })
    }

    /// Reads the next row into `record`, and returns its line number. Blank rows, and the repeated
    /// headers of concatenated files, are skipped.
    pub(super) fn read_row(
        &mut self,
        record: &mut StringRecord,
    ) -> Result<Option<usize>, TableError> {
        while self.reader.read_record(record).map_err(|error| TableError::new(self.path, error))? {
            let position = record.position().expect("the reader sets the position");
            let (start, end) = (position.byte() as usize, self.reader.position().byte() as usize);
            let raw_row = self.text[start..end].trim_start_matches('\n');
            let blank_line_count = end - start - raw_row.len();
            let line = self.preamble_line_count + position.line() as usize + blank_line_count;
            let is_blank = |cell: &str| cell.trim().is_empty();
            // An unclosed quote makes the rest of the file one cell.
            let is_unclosed = end == self.text.len()
                && raw_row.matches('"').count() % 2 == 1
                && record.iter().any(|cell| cell.contains('\n'));
            if is_unclosed {
                return Err(TableError::at_row(self.path, line, TableErrorKind::UnclosedQuote));
            }
            let header_count = self.headers.len();
            if !record.iter().skip(header_count).all(is_blank) {
                let cause = TableErrorKind::ExtraCells { cell_count: record.len(), header_count };
                return Err(TableError::at_row(self.path, line, cause));
            }
            if !record.iter().all(is_blank) && *record != self.header {
                return Ok(Some(line));
            }
        }
        Ok(None)
    }
}

//! A pack: records in one Parquet file. `docs/store.md` specifies the columns.

use std::fs::{self, File};
use std::io::Cursor;
use std::path::Path;

use polars::io::mmap::MmapBytesReader;
use polars::prelude::*;
use polars_utils::compression::ZstdLevel;
use tcst_core::{ChangedFile, Outcome, TestIdInterner, TestIndex, TestResult};
use xxhash_rust::xxh3::xxh3_128;

use crate::error::StoreError;
use crate::record::{Record, RecordHeader};

/// The newest pack format that this version reads, and the one that it writes.
pub const FORMAT_VERSION: u32 = 1;
pub(crate) const EXTENSION: &str = ".parquet";
const VERSION_KEY: &str = "tcst.format";
const HEADERS_KEY: &str = "tcst.records";
const SOURCES_KEY: &str = "tcst.sources";

/// A record with the JSON of its header. Rewriting a pack copies that JSON verbatim, which
/// preserves the fields that only another version of tcst knows.
pub(crate) struct StoredRecord {
    pub(crate) record: Record,
    header_json: String,
}

impl StoredRecord {
    pub(crate) fn new(record: Record) -> Self {
        let header_json = serde_json::to_string(&record.header).expect("a header serializes");
        Self { record, header_json }
    }

    pub(crate) fn header(&self) -> &RecordHeader {
        &self.record.header
    }
}

/// The name of an immutable file with the content `bytes`.
pub(crate) fn compute_file_name(bytes: &[u8], extension: &str) -> String {
    format!("{:032x}{extension}", xxh3_128(bytes))
}

/// Fails unless the file at `path` is named after `bytes`.
pub(crate) fn verify_file_name(
    path: &Path,
    bytes: &[u8],
    extension: &str,
) -> Result<(), StoreError> {
    path.ends_with(compute_file_name(bytes, extension))
        .ok_or_else(|| StoreError::corrupt(path, "its content does not match the hash in its name"))
}

/// Encodes `records` as a pack. `sources_hash` identifies the packs that it replaces, if any.
pub(crate) fn encode_pack(
    test_ids: &TestIdInterner,
    records: &[StoredRecord],
    sources_hash: Option<u128>,
) -> PolarsResult<Vec<u8>> {
    let headers: Vec<_> = records.iter().map(|record| record.header_json.as_str()).collect();
    let mut metadata = vec![
        (VERSION_KEY.to_owned(), FORMAT_VERSION.to_string()),
        (HEADERS_KEY.to_owned(), format!("[{}]", headers.join(","))),
    ];
    metadata.extend(sources_hash.map(|hash| (SOURCES_KEY.to_owned(), format!("{hash:032x}"))));
    // A single record is written while a pipeline waits, and is soon compacted.
    let level = ZstdLevel::try_new(if records.len() == 1 { 1 } else { 3 })?;
    let mut bytes = Vec::new();
    ParquetWriter::new(&mut bytes)
        .with_compression(ParquetCompression::Zstd(Some(level)))
        .with_statistics(StatisticsOptions::empty())
        .with_row_group_size(Some(1 << 20))
        .with_key_value_metadata(Some(KeyValueMetadata::from_static(metadata)))
        .finish(&mut encode_rows(test_ids, records)?)?;
    Ok(bytes)
}

/// Builds repeat their list of tests, so each id is written once, and later rows hold the delta
/// from the previous row. The deltas are nearly constant, and compress to almost nothing.
fn encode_rows(test_ids: &TestIdInterner, records: &[StoredRecord]) -> PolarsResult<DataFrame> {
    let row_count = records.iter().map(|record| record.header().row_count()).sum();
    let mut names = StringChunkedBuilder::new("name".into(), row_count);
    let mut old_names = StringChunkedBuilder::new("old_name".into(), row_count);
    let mut seconds = PrimitiveChunkedBuilder::<Float64Type>::new("seconds".into(), row_count);
    let mut shifts = PrimitiveChunkedBuilder::<Int32Type>::new("shift".into(), row_count);
    let (mut steps, mut outcomes) = (Vec::with_capacity(row_count), Vec::with_capacity(row_count));
    let mut pack_indices = vec![None; test_ids.len()];
    let (mut test_count, mut previous_index) = (0, 0);
    for StoredRecord { record, .. } in records {
        let mut previous_position = 0;
        for result in &record.results {
            let pack_index = &mut pack_indices[result.test.index()];
            names.append_option(pack_index.is_none().then(|| test_ids.get(result.test)));
            let index = *pack_index.get_or_insert_with(|| {
                test_count += 1;
                test_count - 1
            });
            old_names.append_null();
            steps.push(index - std::mem::replace(&mut previous_index, index));
            outcomes.push(result.outcome() as i32);
            seconds.append_option(result.seconds());
            shifts.append_option(result.position().map(|position| {
                position as i32 - std::mem::replace(&mut previous_position, position as i32)
            }));
        }
        for file in record.change.iter().flat_map(|change| change.files()) {
            names.append_value(&file.path);
            old_names.append_option(file.old_path.as_deref());
            steps.push(0);
            outcomes.push(0);
            seconds.append_null();
            shifts.append_null();
        }
    }
    DataFrame::new_infer_height(vec![
        names.finish().into_column(),
        old_names.finish().into_column(),
        Int32Chunked::from_vec("step".into(), steps).into_column(),
        Int32Chunked::from_vec("outcome".into(), outcomes).into_column(),
        seconds.finish().into_column(),
        shifts.finish().into_column(),
    ])
}

/// A pack whose content matches its name and whose format is supported.
pub(crate) struct Pack<'a> {
    path: &'a Path,
    reader: ParquetReader<Cursor<Vec<u8>>>,
    headers_json: String,
}

impl<'a> Pack<'a> {
    pub(crate) fn open(path: &'a Path) -> Result<Self, StoreError> {
        let bytes = fs::read(path).map_err(StoreError::io("read", path))?;
        let verified = verify_file_name(path, &bytes, EXTENSION);
        let mut reader = ParquetReader::new(Cursor::new(bytes));
        let headers_json = match read_headers_json(&mut reader, path) {
            // A later format may name its files differently.
            Err(error @ StoreError::UnsupportedFormat { .. }) => return Err(error),
            headers_json => verified.and(headers_json)?,
        };
        Ok(Self { path, reader, headers_json })
    }

    pub(crate) fn parse_headers(&self) -> Result<Vec<RecordHeader>, StoreError> {
        serde_json::from_str(&self.headers_json)
            .map_err(|error| StoreError::corrupt(self.path, error))
    }

    /// Decodes the records, and interns their tests in `test_ids`.
    pub(crate) fn read_records(
        self,
        test_ids: &mut TestIdInterner,
    ) -> Result<Vec<StoredRecord>, StoreError> {
        let mut records = split_headers(&self.headers_json)
            .map_err(|error| StoreError::corrupt(self.path, error))?;
        self.reader
            .finish()
            .and_then(|frame| decode_rows(frame, &mut records, test_ids))
            .map_err(|error| StoreError::corrupt(self.path, error))?;
        Ok(records)
    }
}

/// Reads only the footer of a pack whose hash has already been verified.
pub(crate) fn read_verified_headers(path: &Path) -> Result<Vec<RecordHeader>, StoreError> {
    let file = File::open(path).map_err(StoreError::io("read", path))?;
    let json = read_headers_json(&mut ParquetReader::new(file), path)?;
    serde_json::from_str(&json).map_err(|error| StoreError::corrupt(path, error))
}

fn read_headers_json(
    reader: &mut ParquetReader<impl MmapBytesReader>,
    path: &Path,
) -> Result<String, StoreError> {
    let metadata = reader.get_metadata().map_err(|error| StoreError::corrupt(path, error))?;
    let get_value = |key| {
        let pairs = metadata.key_value_metadata.as_ref()?;
        pairs.iter().find(|pair| pair.key == key)?.value.as_deref()
    };
    match get_value(VERSION_KEY).and_then(|text| text.parse().ok()) {
        Some(version) if version > FORMAT_VERSION => Err(StoreError::UnsupportedFormat {
            path: path.to_owned(),
            version,
            max_version: FORMAT_VERSION,
        }),
        Some(_) => Ok(get_value(HEADERS_KEY).unwrap_or_default().to_owned()),
        None => Err(StoreError::corrupt(path, "it has no format version")),
    }
}

/// Parses a JSON array of headers into records without rows, keeping each element's text.
fn split_headers(json: &str) -> serde_json::Result<Vec<StoredRecord>> {
    let mut records = Vec::new();
    let mut rest = json.trim_end().trim_suffix(']');
    loop {
        rest = rest.trim_start().trim_prefix(['[', ',']);
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter();
        let Some(header) = stream.next().transpose()? else { return Ok(records) };
        let header_json;
        (header_json, rest) = rest.split_at(stream.byte_offset());
        let record = Record { header, ..Record::default() };
        records.push(StoredRecord { record, header_json: header_json.to_owned() });
    }
}

fn decode_rows(
    mut frame: DataFrame,
    records: &mut [StoredRecord],
    test_ids: &mut TestIdInterner,
) -> PolarsResult<()> {
    let mismatch = || PolarsError::ComputeError("its rows do not match its headers".into());
    if records.iter().map(|record| record.header().row_count()).sum::<usize>() != frame.height() {
        return Err(mismatch());
    }
    frame.rechunk_mut();
    let get_strings = |name| PolarsResult::Ok(frame.column(name)?.str()?.downcast_as_array());
    let get_integers = |name| PolarsResult::Ok(frame.column(name)?.i32()?.downcast_as_array());
    let (names, old_names) = (get_strings("name")?, get_strings("old_name")?);
    let (steps, outcomes) = (get_integers("step")?.values(), get_integers("outcome")?.values());
    let shifts = get_integers("shift")?;
    let seconds = frame.column("seconds")?.f64()?.downcast_as_array();
    let mut tests = Vec::new();
    let (mut start_row, mut pack_index) = (0, 0i32);
    for StoredRecord { record: Record { header, change, results }, .. } in records {
        results.reserve_exact(header.result_count);
        let first_file_row = start_row + header.result_count;
        let mut previous_position = 0i32;
        for row in start_row..first_file_row {
            if let Some(id) = names.get(row) {
                let previous_test = tests.last().copied().unwrap_or(TestIndex(0));
                tests.push(test_ids.intern_after(previous_test, id));
            }
            pack_index = pack_index.wrapping_add(steps[row]);
            let test = *tests.get(pack_index as usize).ok_or_else(mismatch)?;
            let outcome = *Outcome::ALL.get(outcomes[row] as usize).ok_or_else(mismatch)?;
            let position = shifts.get(row).map(|shift| {
                previous_position = previous_position.wrapping_add(shift);
                previous_position as u32
            });
            results.push(TestResult::new(test, outcome, seconds.get(row)).with_position(position));
        }
        let decode_file = |row| ChangedFile {
            path: names.get(row).unwrap_or_default().to_owned(),
            old_path: old_names.get(row).map(str::to_owned),
        };
        start_row += header.row_count();
        *change = header
            .changed_file_count
            .map(|_| (first_file_row..start_row).map(decode_file).collect());
    }
    Ok(())
}

#[cfg(test)]
impl StoredRecord {
    /// A record without rows, as a later version of tcst might write it.
    pub(crate) fn from_header_json(json: &str) -> Self {
        split_headers(&format!("[{json}]")).unwrap().remove(0)
    }
}

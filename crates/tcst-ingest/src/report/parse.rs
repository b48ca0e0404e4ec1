//! Recognises the format of one report and reads it.

use std::io::{self, Read};

use tcst_core::{TestIdBuilder, TestIdInterner};
use xxhash_rust::xxh3::Xxh3;

use super::bazel;
use super::builder::ReportBuilder;
use super::document::Document;
use super::error::ReportErrorKind;
use super::formats::FORMATS;
use super::model::Report;

struct HashingReader<R> {
    source: R,
    hasher: Xxh3,
}

impl<R: Read> Read for HashingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.source.read(buffer)?;
        self.hasher.update(&buffer[..byte_count]);
        Ok(byte_count)
    }
}

/// Reads one report in any supported format. `path` may be empty; Bazel and Jenkins put information in it.
pub fn parse_report(
    source: impl Read,
    path: &str,
    id_builder: &TestIdBuilder,
    test_ids: &mut TestIdInterner,
) -> Result<Report, ReportErrorKind> {
    let path = path.replace('\\', "/");
    let mut source = HashingReader { source, hasher: Xxh3::new() };
    let mut document = Document::open(&mut source, &path)?;
    let Some(index) = FORMATS.iter().position(|format| format.matches(&document)) else {
        return Err(match document.get_name() {
            "" if path.ends_with(".xml") || path.ends_with(".trx") => ReportErrorKind::NotXml,
            "" => ReportErrorKind::UnknownJson,
            root_name => ReportErrorKind::UnknownRoot(root_name.chars().take(80).collect()),
        });
    };
    let (attempt, target) = bazel::parse_path(&path).unzip();
    // TestNG writes a second copy of Surefire's results to `junitreports`.
    let is_copy = path.contains("/junitreports/");
    let report = Report {
        format_name: FORMATS[index].get_name(),
        rank: 2 * index + usize::from(is_copy),
        attempt,
        target: target.flatten(),
        ..Report::default()
    };
    let mut builder = ReportBuilder::new(report, id_builder, test_ids);
    FORMATS[index].read(&mut document, &mut builder)?;
    // Invalid bytes matter only in an id, where replacing them would rename the test.
    if let Some(id) = builder.id_with_replacement.filter(|_| document.has_invalid_bytes()) {
        return Err(ReportErrorKind::Encoding(id));
    }
    Ok(Report { digest: source.hasher.digest128(), ..builder.report })
}

//! Parsers for the reports of coverage tools. The format is detected from the content.

mod go;
mod json;
mod lcov;
mod report;
mod xml;

pub use report::{CoverageReport, CoverageReportError, FileHits, HitContext};

/// Parses a report in any supported format.
pub fn parse_report(text: &str) -> Result<CoverageReport, CoverageReportError> {
    let trimmed = text
        .trim_start_matches(|character: char| character.is_whitespace() || character == '\u{feff}');
    let mut lines = report::enumerate_lines(trimmed).map(|(_, line)| line);
    match lines.find(|line| !line.starts_with('#')).ok_or(CoverageReportError::Empty)? {
        line if line.starts_with('{') => json::parse_json(trimmed),
        line if line.starts_with('<') => xml::parse_xml(trimmed),
        line if line.starts_with("mode:") => go::parse_profile(text),
        line if line.starts_with("TN:") || line.starts_with("SF:") => lcov::parse_tracefile(text),
        _ => Err(CoverageReportError::Unknown),
    }
}

//! LCOV tracefiles, whose `TN:` records may name the tests.

use super::report::{
    CoverageReport, CoverageReportError, FileHits, HitContext, enumerate_lines, is_executed,
};

/// Parses `line,count[,checksum]`. The count may be negative, fractional or beyond 64 bits.
fn parse_line_data(value: &str) -> Option<(u32, bool)> {
    let mut fields = value.split(',').map(str::trim);
    Some((fields.next()?.parse().ok()?, is_executed(fields.next()?.parse().ok()?)))
}

pub fn parse_tracefile(text: &str) -> Result<CoverageReport, CoverageReportError> {
    let (mut report, mut context) = (CoverageReport::default(), HitContext::Unnamed);
    let mut open_file = None::<FileHits>;
    for (line_number, line) in enumerate_lines(text) {
        let to_error = |cause: &str| CoverageReportError::Line(line_number, cause.into());
        let (key, value) = line.split_once(':').unwrap_or((line, ""));
        match (key, &mut open_file) {
            ("TN", _) if value.is_empty() => context = HitContext::Unnamed,
            ("TN", _) => context = HitContext::Test(value.into()),
            ("SF", None) => {
                open_file = Some(FileHits { context: context.clone(), ..FileHits::new(value) })
            }
            ("SF", Some(_)) => return Err(to_error("no `end_of_record` precedes it")),
            ("DA", Some(hits)) => {
                let (line, was_executed) =
                    parse_line_data(value).ok_or_else(|| to_error("expected `DA:line,count`"))?;
                hits.mark_lines(line, line, was_executed)?;
            }
            ("DA", None) => return Err(to_error("no `SF:` record precedes it")),
            ("end_of_record", _) => report.hits.extend(open_file.take()),
            // The other records differ between versions of LCOV, and have no line coverage.
            _ => {}
        }
    }
    open_file.map_or(Ok(report), |_| Err(CoverageReportError::Truncated))
}

//! Go's cover profiles: `path:line.column,line.column statements count`.

use super::report::{CoverageReport, CoverageReportError, FileHits, enumerate_lines, is_executed};

/// Returns the path, the first and last line, and whether they were executed.
fn parse_block(line: &str) -> Option<(&str, u32, u32, bool)> {
    let (path, rest) = line.rsplit_once(':')?;
    let fields: Vec<_> =
        rest.split(['.', ',', ' ', '\t']).filter(|field| !field.is_empty()).collect();
    let [first, _, last, _, _, count] = fields[..] else { return None };
    Some((path, first.parse().ok()?, last.parse().ok()?, is_executed(count.parse().ok()?)))
}

pub fn parse_profile(text: &str) -> Result<CoverageReport, CoverageReportError> {
    let mut report = CoverageReport::default();
    for (line_number, line) in enumerate_lines(text).filter(|(_, line)| !line.starts_with("mode:"))
    {
        let cause = "expected `path:line.column,line.column statements count`";
        let (path, first, last, was_executed) = parse_block(line)
            .ok_or_else(|| CoverageReportError::Line(line_number, cause.into()))?;
        match report.hits.last_mut().filter(|hits| hits.path == path) {
            Some(hits) => hits.mark_lines(first, last, was_executed)?,
            None => {
                report.hits.push_mut(FileHits::new(path)).mark_lines(first, last, was_executed)?
            }
        }
    }
    Ok(report)
}

//! Cobertura, Clover and JaCoCo XML.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::report::{CoverageReport, CoverageReportError, FileHits, is_executed};

fn to_report_error(error: impl ToString) -> CoverageReportError {
    CoverageReportError::Invalid(format!("its XML is not well-formed: {}", error.to_string()))
}

fn get_attribute(tag: &BytesStart, name: &str) -> Result<String, CoverageReportError> {
    let attribute = tag.try_get_attribute(name).map_err(to_report_error)?.ok_or_else(|| {
        CoverageReportError::Invalid(format!("a <{}> has no `{name}` attribute", tag.name().0))
    })?;
    let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(to_report_error)?;
    Ok(value.trim().to_owned())
}

fn parse_attribute<T: std::str::FromStr>(
    tag: &BytesStart,
    name: &str,
) -> Result<T, CoverageReportError> {
    let value = get_attribute(tag, name)?;
    value
        .parse()
        .map_err(|_| CoverageReportError::Invalid(format!("`{name}=\"{value}\"` is not a number")))
}

#[derive(Clone, Copy, Default)]
enum XmlFormat {
    #[default]
    Cobertura,
    Clover,
    Jacoco,
}

impl XmlFormat {
    /// The line number and the hit count of a `<line>` element.
    fn parse_line(self, tag: &BytesStart) -> Result<(u32, f64), CoverageReportError> {
        let (number_name, count_name) = match self {
            Self::Cobertura => ("number", "hits"),
            Self::Jacoco => ("nr", "ci"),
            // OpenClover's conditional lines have a count for each outcome, and no total.
            Self::Clover if get_attribute(tag, "count").is_err() => {
                let [true_count, false_count] =
                    ["truecount", "falsecount"].map(|name| parse_attribute::<f64>(tag, name));
                return Ok((parse_attribute(tag, "num")?, true_count?.abs() + false_count?.abs()));
            }
            Self::Clover => ("num", "count"),
        };
        Ok((parse_attribute(tag, number_name)?, parse_attribute(tag, count_name)?))
    }
}

#[derive(Default)]
struct XmlReportParser {
    report: CoverageReport,
    format: XmlFormat,
    package: String,
}

impl XmlReportParser {
    fn enter_element(&mut self, tag: &BytesStart, depth: usize) -> Result<(), CoverageReportError> {
        let files = &mut self.report.hits;
        match (tag.local_name().into_inner(), self.format) {
            ("report", _) if depth == 0 => self.format = XmlFormat::Jacoco,
            ("coverage", _) if depth == 0 => {}
            _ if depth == 0 => return Err(CoverageReportError::Unknown),
            // Clover and Cobertura have the same root element.
            ("project", XmlFormat::Cobertura) if depth == 1 => self.format = XmlFormat::Clover,
            ("package", XmlFormat::Jacoco) => self.package = get_attribute(tag, "name")?,
            ("sourcefile", XmlFormat::Jacoco) => {
                let path = format!("{}/{}", self.package, get_attribute(tag, "name")?);
                files.push(FileHits::new(path.trim_start_matches('/')));
            }
            ("class", XmlFormat::Cobertura) => {
                files.push(FileHits::new(&get_attribute(tag, "filename")?))
            }
            ("file", XmlFormat::Clover) => {
                let path = get_attribute(tag, "path").or_else(|_| get_attribute(tag, "name"))?;
                files.push(FileHits::new(&path));
            }
            ("line", format) => {
                let (line, hit_count) = format.parse_line(tag)?;
                let hits = files.last_mut().ok_or(CoverageReportError::Unknown)?;
                hits.mark_lines(line, line, is_executed(hit_count))?;
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn parse_xml(text: &str) -> Result<CoverageReport, CoverageReportError> {
    let (mut reader, mut parser) = (Reader::from_str(text), XmlReportParser::default());
    let (mut depth, mut has_root) = (0, false);
    loop {
        match reader.read_event().map_err(to_report_error)? {
            Event::Start(tag) if depth > 0 && tag.local_name().into_inner() == "source" => {
                let escaped = reader.read_text(tag.name()).map_err(to_report_error)?;
                let root = quick_xml::escape::unescape(&escaped).map_err(to_report_error)?;
                parser.report.roots.push(root.trim().to_owned());
            }
            Event::Start(tag) => {
                parser.enter_element(&tag, depth)?;
                (depth, has_root) = (depth + 1, true);
            }
            Event::Empty(tag) => {
                parser.enter_element(&tag, depth)?;
                has_root = true;
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Eof if depth == 0 && has_root => return Ok(parser.report),
            Event::Eof => return Err(CoverageReportError::Truncated),
            _ => {}
        }
    }
}

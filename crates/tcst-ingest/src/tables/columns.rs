//! Which column of a file supplies which column of the history: by its header, or by `--column`.

use std::str::FromStr;

use regex::regex;

use super::error::TableErrorKind;
use crate::time::DateOrder;

pub(super) const BUILD_COLUMNS: &[&str] =
    &["build", "seq", "time", "commit", "branch", "suite", "variant", "partial", "changes_known"];
pub(super) const CHANGE_COLUMNS: &[&str] = &["build", "path", "old_path"];
pub(super) const RESULT_COLUMNS: &[&str] =
    &["build", "test", "classname", "outcome", "duration", "position"];
/// The name that maps a column to nothing.
const IGNORE: &str = "ignore";

/// How to read the values of a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    /// A duration in seconds is the value, times the first number, divided by the second. Dividing
    /// keeps 1100 ms at exactly 1.1 s.
    Seconds(f64, f64),
    Date(DateOrder),
}

fn parse_duration_unit(text: &str) -> Option<Unit> {
    Some(match text {
        "ns" | "nanos" | "nanoseconds" => Unit::Seconds(1.0, 1e9),
        "us" | "µs" | "micros" | "microseconds" => Unit::Seconds(1.0, 1e6),
        "ms" | "msec" | "millis" | "milliseconds" => Unit::Seconds(1.0, 1e3),
        "s" | "sec" | "secs" | "seconds" => Unit::Seconds(1.0, 1.0),
        "min" | "mins" | "minutes" => Unit::Seconds(60.0, 1.0),
        "h" | "hours" => Unit::Seconds(3600.0, 1.0),
        _ => return None,
    })
}

/// Splits `150 ms` into the number and its unit.
pub(super) fn split_duration_unit(text: &str) -> (&str, Option<Unit>) {
    let number = text.trim_end_matches(char::is_alphabetic);
    match parse_duration_unit(&text[number.len()..]) {
        Some(unit) => (number.trim_end(), Some(unit)),
        None => (text, None),
    }
}

/// `NAME=SOURCE[:UNIT]`: the column `NAME` of the history is the column `SOURCE` of the file.
#[derive(Clone, Debug)]
pub struct ColumnMapping {
    name: &'static str,
    pub(super) source: String,
    unit: Option<Unit>,
}

/// An invalid column mapping.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ColumnMappingError {
    #[error("write NAME=SOURCE, such as duration=elapsed:ms")]
    Syntax,
    #[error("{0:?} is not a column of the history; use one of {names}", names = list_names().join(", "))]
    UnknownName(String),
    #[error(
        "{0:?} is not a unit; use ns, us, ms, s, min or h for duration, and dmy or mdy for time"
    )]
    UnknownUnit(String),
}

fn list_names() -> Vec<&'static str> {
    [BUILD_COLUMNS, &CHANGE_COLUMNS[1..], &RESULT_COLUMNS[1..], &[IGNORE]].concat()
}

impl FromStr for ColumnMapping {
    type Err = ColumnMappingError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, source) = (text.split_once('='))
            .filter(|(_, source)| !source.is_empty())
            .ok_or(ColumnMappingError::Syntax)?;
        let name = (list_names().into_iter())
            .find(|known| normalize_header(known) == normalize_header(name))
            .ok_or_else(|| ColumnMappingError::UnknownName(name.to_owned()))?;
        let Some((source, unit_name)) =
            source.rsplit_once(':').filter(|_| matches!(name, "duration" | "time"))
        else {
            return Ok(Self { name, source: source.to_owned(), unit: None });
        };
        let unit = match (name, unit_name) {
            ("time", "dmy") => Some(Unit::Date(DateOrder::DayFirst)),
            ("time", "mdy") => Some(Unit::Date(DateOrder::MonthFirst)),
            // The size of a Unix time shows its unit.
            ("time", "s" | "ms") => None,
            _ => Some(
                (parse_duration_unit(unit_name).filter(|_| name == "duration"))
                    .ok_or_else(|| ColumnMappingError::UnknownUnit(unit_name.to_owned()))?,
            ),
        };
        Ok(Self { name, source: source.to_owned(), unit })
    }
}

impl ColumnMapping {
    pub(super) fn matches(&self, header: &str) -> bool {
        normalize_header(header) == normalize_header(&self.source)
    }
}

/// The letters and digits of `header`, in lowercase: `Old Path` and `old_path` are the same column.
fn normalize_header(header: &str) -> String {
    header.to_lowercase().chars().filter(|character| character.is_alphanumeric()).collect()
}

/// The unit at the end of a header such as `Duration (s)` or `elapsed_ms`, and what precedes it.
fn split_header_unit(header: &str) -> Option<(String, Unit)> {
    let captures = regex!(r"^(.*?)(?:[\W_]+(?:in\W)?(\pL+)|([A-Z][a-z]+))\W*$").captures(header)?;
    let unit_name = captures.get(2).or(captures.get(3))?.as_str().to_lowercase();
    Some((normalize_header(&captures[1]), parse_duration_unit(&unit_name)?))
}

/// The column of a file that supplies one column of the history.
#[derive(Clone, Debug)]
pub(super) struct ResolvedColumn {
    pub(super) name: &'static str,
    pub(super) index: usize,
    pub(super) unit: Option<Unit>,
    /// Whether `--column` chose it.
    pub(super) is_mapped: bool,
}

/// What a table needs and accepts.
pub(super) struct TableSchema<'a> {
    pub(super) names: Vec<&'static str>,
    pub(super) required_names: &'a [&'static str],
    pub(super) mappings: &'a [ColumnMapping],
}

impl TableSchema<'_> {
    /// The candidates among `headers` for the column `name`.
    fn find_columns(&self, name: &'static str, headers: &[String]) -> Vec<ResolvedColumn> {
        let mapping = (self.mappings.iter()).rfind(|mapping| {
            mapping.name == name && headers.iter().any(|header| mapping.matches(header))
        });
        // The build's id may double as its commit, time or seq. Any other source has one meaning.
        let is_taken = |header: &str| {
            self.mappings.iter().any(|mapping| mapping.name != "build" && mapping.matches(header))
        };
        let resolve = |(index, header): (usize, &String)| {
            let header_unit = split_header_unit(header).filter(|_| name == "duration");
            let is_match = match (mapping, &header_unit) {
                (Some(mapping), _) => mapping.matches(header),
                _ if is_taken(header) => false,
                (None, Some((stem, _))) => stem == name,
                (None, None) => {
                    let key = normalize_header(header);
                    key == normalize_header(name) || (name, key.as_str()) == ("classname", "class")
                }
            };
            let unit =
                mapping.and_then(|mapping| mapping.unit).or(header_unit.map(|(_, unit)| unit));
            is_match.then_some(ResolvedColumn { name, index, unit, is_mapped: mapping.is_some() })
        };
        headers.iter().enumerate().filter_map(resolve).collect()
    }

    /// How many of the schema's columns `headers` has.
    pub(super) fn count_known_columns(&self, headers: &[String]) -> usize {
        self.names.iter().filter(|name| !self.find_columns(name, headers).is_empty()).count()
    }

    pub(super) fn resolve(
        &self,
        headers: &[String],
    ) -> Result<Vec<ResolvedColumn>, TableErrorKind> {
        let mut columns = Vec::new();
        for &name in &self.names {
            match &self.find_columns(name, headers)[..] {
                [] if self.required_names.contains(&name) => {
                    return Err(TableErrorKind::MissingColumn { name, headers: headers.to_vec() });
                }
                [] => {}
                [column] => columns.push(column.clone()),
                [first, second, ..] => {
                    let (first, second) =
                        (headers[first.index].clone(), headers[second.index].clone());
                    return Err(TableErrorKind::DuplicateColumn { name, first, second });
                }
            }
        }
        Ok(columns)
    }

    /// The headers that are neither in `columns`, nor ignored by a mapping, nor a data frame's index.
    pub(super) fn find_unknown_headers(
        &self,
        headers: &[String],
        columns: &[ResolvedColumn],
    ) -> Vec<String> {
        let is_unknown = |(index, header): &(usize, &String)| {
            !columns.iter().any(|column| column.index == *index)
                && !self
                    .mappings
                    .iter()
                    .any(|mapping| mapping.name == IGNORE && mapping.matches(header))
                && !regex!(r"^(|Unnamed: \d+|__index_level_\d+__)$").is_match(header)
        };
        headers.iter().enumerate().filter(is_unknown).map(|(_, header)| header.clone()).collect()
    }
}

//! Some rows of a table, with typed access to their columns.

use std::path::Path;

use polars::prelude::*;

use super::columns::{ResolvedColumn, Unit, split_duration_unit};
use super::error::{TableError, TableErrorKind};
use crate::number::{has_ambiguous_comma, parse_decimal};
use crate::time::{DateOrder, parse_clock_duration, parse_timestamp};

pub(super) struct Chunk<'a> {
    pub(super) path: &'a Path,
    pub(super) columns: &'a [ResolvedColumn],
    /// The values of each of `columns`.
    pub(super) values: Vec<Column>,
    /// The number that messages give each row.
    pub(super) row_numbers: Vec<usize>,
    /// Whether the file's separator shows that a comma in a number is a decimal one.
    pub(super) has_decimal_comma: bool,
}

/// A column as text. An empty cell, like every cell of an absent column, is `None`.
pub(super) struct StringColumn(StringChunked);

impl StringColumn {
    pub(super) fn iter(&self) -> impl Iterator<Item = Option<&str>> {
        self.0.iter().map(|cell| cell.filter(|text| !text.is_empty()))
    }
}

/// Whether `text` is a word that tools write for a missing value.
pub(super) fn is_missing_value(text: &str) -> bool {
    ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
}

fn get_ticks_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Nanoseconds => 1_000_000_000,
        TimeUnit::Microseconds => 1_000_000,
        TimeUnit::Milliseconds => 1_000,
    }
}

fn convert_to_seconds(value: f64, unit: Option<Unit>) -> f64 {
    match unit {
        Some(Unit::Seconds(factor, divisor)) => value * factor / divisor,
        _ => value,
    }
}

impl Chunk<'_> {
    pub(super) fn create_error(&self, row: usize, cause: TableErrorKind) -> TableError {
        TableError::at_row(self.path, self.row_numbers[row], cause)
    }

    pub(super) fn find_column(&self, name: &str) -> Option<(&ResolvedColumn, &Column)> {
        self.columns.iter().zip(&self.values).find(|(column, _)| column.name == name)
    }

    fn get_type(&self, name: &str) -> Option<&DataType> {
        self.find_column(name).map(|(_, values)| values.dtype())
    }

    fn cast_column(&self, name: &str, data_type: &DataType) -> Result<Column, TableError> {
        match self.find_column(name) {
            Some((_, values)) => {
                values.cast(data_type).map_err(|error| TableError::new(self.path, error))
            }
            None => Ok(Column::full_null(name.into(), self.row_numbers.len(), data_type)),
        }
    }

    pub(super) fn get_strings(&self, name: &str) -> Result<StringColumn, TableError> {
        let values = self.cast_column(name, &DataType::String)?;
        Ok(StringColumn(values.str().expect("the column was cast to text").clone()))
    }

    fn parse_cells<T: Copy>(
        &self,
        name: &'static str,
        expected: &'static str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Vec<Option<T>>, TableError> {
        let strings = self.get_strings(name)?;
        let (mut values, mut previous_cell) = (Vec::with_capacity(self.row_numbers.len()), None);
        for (row, cell) in strings.iter().enumerate() {
            values.push(match cell.filter(|text| !is_missing_value(text)) {
                None => None,
                // A flat table repeats a build's values in all of its rows.
                Some(_) if cell == previous_cell => values[row - 1],
                Some(text) => Some(parse(text).ok_or_else(|| {
                    let text = text.to_owned();
                    self.create_error(row, TableErrorKind::InvalidCell { name, text, expected })
                })?),
            });
            previous_cell = cell;
        }
        Ok(values)
    }

    fn parse_number(&self, text: &str) -> Option<f64> {
        parse_decimal(text).filter(|_| self.has_decimal_comma || !has_ambiguous_comma(text))
    }

    fn get_floats(&self, name: &str, unit: Option<Unit>) -> Result<Vec<Option<f64>>, TableError> {
        let values = self.cast_column(name, &DataType::Float64)?;
        let cells = values.f64().expect("the column was cast to numbers").iter();
        let convert = |value: f64| (!value.is_nan()).then(|| convert_to_seconds(value, unit));
        Ok(cells.map(|cell| cell.and_then(convert)).collect())
    }

    pub(super) fn get_numbers(&self, name: &'static str) -> Result<Vec<Option<f64>>, TableError> {
        match self.get_type(name) {
            Some(data_type) if data_type.is_primitive_numeric() => self.get_floats(name, None),
            _ => self.parse_cells(name, "a plain number, such as 1234.5", |text| {
                self.parse_number(text)
            }),
        }
    }

    /// The `duration` column in seconds.
    pub(super) fn get_durations(&self) -> Result<Vec<Option<f64>>, TableError> {
        let unit = self.find_column("duration").and_then(|(column, _)| column.unit);
        match self.get_type("duration") {
            Some(DataType::Duration(time_unit)) => {
                let unit = Unit::Seconds(1.0, get_ticks_per_second(*time_unit) as f64);
                self.get_floats("duration", Some(unit))
            }
            Some(data_type) if data_type.is_primitive_numeric() => {
                self.get_floats("duration", unit)
            }
            _ => self.parse_cells("duration", "a plain number, such as 1234.5", |text| {
                let (number, cell_unit) = split_duration_unit(text);
                match self.parse_number(number) {
                    Some(value) => Some(convert_to_seconds(value, cell_unit.or(unit))),
                    None => parse_clock_duration(text),
                }
            }),
        }
    }

    pub(super) fn get_booleans(&self, name: &'static str) -> Result<Vec<Option<bool>>, TableError> {
        self.parse_cells(name, "true or false", |text| match text.to_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "1" | "1.0" => Some(true),
            "false" | "f" | "no" | "n" | "0" | "0.0" => Some(false),
            _ => None,
        })
    }

    /// The `time` column in microseconds since the Unix epoch.
    pub(super) fn get_timestamps(&self) -> Result<Vec<Option<i64>>, TableError> {
        if let Some(DataType::Datetime(unit, _)) = self.get_type("time") {
            let ticks_per_second = i128::from(get_ticks_per_second(*unit));
            let to_microseconds = |ticks| (i128::from(ticks) * 1_000_000 / ticks_per_second) as i64;
            let ticks = self.cast_column("time", &DataType::Int64)?;
            let cells = ticks.i64().expect("the column was cast to integers").iter();
            return Ok(cells.map(|cell| cell.map(to_microseconds)).collect());
        }
        let parse_column = |order| {
            let expected = "a time such as 2026-03-01T14:30:00Z, or seconds since 1970";
            self.parse_cells("time", expected, |text| parse_timestamp(text, Some(order)))
        };
        if let Some(Unit::Date(order)) =
            self.find_column("time").and_then(|(column, _)| column.unit)
        {
            return parse_column(order);
        }
        // One date such as 13/04/2026 settles the order of the whole column.
        match (parse_column(DateOrder::DayFirst), parse_column(DateOrder::MonthFirst)) {
            (Ok(day_first), Ok(month_first)) => {
                let Some(row) =
                    day_first.iter().zip(&month_first).position(|(left, right)| left != right)
                else {
                    return Ok(day_first);
                };
                let text = self
                    .get_strings("time")?
                    .iter()
                    .nth(row)
                    .flatten()
                    .map_or_default(str::to_owned);
                Err(self.create_error(row, TableErrorKind::AmbiguousDate(text)))
            }
            (Err(first), Err(second)) => {
                Err(std::cmp::max_by_key(first, second, |error| error.row))
            }
            (day_first, month_first) => day_first.or(month_first),
        }
    }
}

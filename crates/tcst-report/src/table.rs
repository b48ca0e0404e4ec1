//! Tables whose cells are formatted for people, and written as plain numbers to CSV.

use std::fmt;

use comfy_table::{CellAlignment, presets};
use tcst_core::display::{format_duration, format_percent};
use tcst_core::spreadsheet::escape_formula;
use tcst_eval::Estimate;

/// The unit of a number, which determines its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    /// From 0 to 1, shown as a percentage.
    Share,
    /// The same, with two decimals.
    Probability,
    Seconds,
    /// A factor.
    Ratio,
    /// A plain number with this many decimals.
    Decimals(usize),
}

impl Unit {
    pub(crate) fn format_value(self, value: f64) -> String {
        match self {
            _ if value.is_nan() => "-".to_owned(),
            Self::Share => format_percent(value),
            Self::Probability => format!("{:.2}%", 100.0 * value),
            Self::Seconds => format_duration(value),
            Self::Ratio => format!("{value:.2}x"),
            Self::Decimals(precision) => format!("{value:.precision$}"),
        }
    }

    pub(crate) fn format_interval(self, interval: [f64; 2]) -> String {
        interval.map(|bound| self.format_value(bound)).join(" to ")
    }
}

/// One value of a table. NaN stands for a number that does not exist.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell {
    /// A name or label.
    Text(String),
    /// A number.
    Number(f64, Unit),
    /// A number with its 95% interval.
    Estimate(Estimate, Unit),
}

impl Cell {
    pub(crate) fn from_share(share: f64) -> Self {
        Self::Number(share, Unit::Share)
    }

    pub(crate) fn from_count(count: usize) -> Self {
        Self::Number(count as f64, Unit::Decimals(0))
    }

    pub(crate) fn from_text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    fn to_csv_fields(&self) -> Vec<String> {
        let format_number =
            |value: f64| if value.is_nan() { String::new() } else { value.to_string() };
        match self {
            Self::Text(text) => vec![escape_formula(text).into_owned()],
            Self::Number(value, _) => vec![format_number(*value)],
            Self::Estimate(Estimate { value, interval: [low, high] }, _) => {
                [*value, *low, *high].map(format_number).into()
            }
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Number(value, unit) => f.write_str(&unit.format_value(*value)),
            Self::Estimate(Estimate { value, interval }, unit) => {
                write!(f, "{} ({})", unit.format_value(*value), unit.format_interval(*interval))
            }
        }
    }
}

/// Rows under a header. All cells of a column have the same variant.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    /// The stem of its CSV file.
    pub(crate) name: String,
    /// The caption.
    pub(crate) title: String,
    /// The column names.
    pub(crate) header: Vec<String>,
    /// The cells, by row and column.
    pub(crate) rows: Vec<Vec<Cell>>,
}

impl Table {
    pub(crate) fn new(
        name: impl Into<String>,
        title: impl Into<String>,
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        Self {
            name: name.into(),
            title: title.into(),
            header: header.into_iter().map(Into::into).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    /// Removes the columns in seconds, unless `has_durations`.
    pub(crate) fn with_durations(mut self, has_durations: bool) -> Self {
        for column in (0..self.header.len()).rev().filter(|_| !has_durations) {
            if let Some(Cell::Number(_, Unit::Seconds)) = self.rows.first().map(|row| &row[column])
            {
                self.header.remove(column);
                self.rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }

    pub(crate) fn is_text_column(&self, column: usize) -> bool {
        self.rows.first().is_none_or(|row| matches!(row[column], Cell::Text(_)))
    }

    /// An estimate takes three columns: its value and the two bounds.
    pub(crate) fn to_csv(&self) -> Vec<u8> {
        let header = self.header.iter().enumerate().flat_map(|(column, name)| {
            let name = escape_formula(name);
            match self.rows.first().map(|row| &row[column]) {
                Some(Cell::Estimate(..)) => {
                    vec![name.to_string(), format!("{name} low"), format!("{name} high")]
                }
                _ => vec![name.to_string()],
            }
        });
        let rows = self.rows.iter().map(|row| row.iter().flat_map(Cell::to_csv_fields).collect());
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in [header.collect::<Vec<_>>()].into_iter().chain(rows) {
            writer.write_record(record).expect("the rows are as wide as the header");
        }
        writer.into_inner().expect("writing to memory cannot fail")
    }
}

impl fmt::Display for Table {
    /// Writes the title and aligned columns, for a terminal.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::to_string));
        table.load_style(presets::NOTHING).set_header(&self.header).add_rows(rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            let alignment =
                if self.is_text_column(index) { CellAlignment::Left } else { CellAlignment::Right };
            column.set_padding((0, 2)).set_cell_alignment(alignment);
        }
        write!(f, "{}:\n{}", self.title, table.trim_fmt())
    }
}

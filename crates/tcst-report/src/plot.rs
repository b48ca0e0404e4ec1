//! Draws plots as SVG. They are narrow, so that their text is legible on a phone.

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use tcst_eval::Estimate;

use crate::table::{Cell, Table, Unit};

const WIDTH: u32 = 440;
const CHART_HEIGHT: u32 = 320;
const FONT: (&str, u32) = ("sans-serif", 17);
const LEGEND_ROW_HEIGHT: u32 = 24;
const MAX_LABEL_LENGTH: usize = 20;
/// An upper bound on the mean width of a character of [`FONT`], in pixels.
const CHARACTER_WIDTH: u32 = 9;
/// The Okabe-Ito palette for colour-blind readers, with grey and brown in place of its yellow.
const COLORS: [RGBColor; 9] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(153, 153, 153),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(0, 0, 0),
    RGBColor(86, 180, 233),
    RGBColor(136, 86, 50),
];

type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub(crate) struct Series {
    pub(crate) name: String,
    pub(crate) points: Vec<(f64, f64)>,
}

/// An axis from zero to `max`.
pub(crate) struct Axis {
    pub(crate) label: &'static str,
    pub(crate) max: f64,
}

impl Axis {
    /// Creates an axis with some room beyond the largest of `values`.
    pub(crate) fn from_values(label: &'static str, values: impl Iterator<Item = f64>) -> Self {
        Self { label, max: values.fold(1e-3, f64::max) * 1.05 }
    }
}

pub(crate) enum PlotData {
    Lines(Axis, Vec<Series>),
    Scatter(Axis, Series),
    /// Horizontal bars with error bars.
    Bars(Vec<(String, Estimate)>),
}

pub(crate) struct Plot {
    /// The stem of its files.
    pub(crate) name: String,
    pub(crate) caption: String,
    pub(crate) x_axis: Axis,
    pub(crate) data: PlotData,
}

fn format_tick(value: &f64) -> String {
    ((value * 1e4).round() / 1e4).to_string()
}

/// Shortens a long `name` in the middle, since options that differ tend to be at its end.
fn shorten_label(name: &str) -> String {
    let characters: Vec<_> = name.chars().collect();
    if characters.len() <= MAX_LABEL_LENGTH {
        return name.to_owned();
    }
    let (head, tail) = (&characters[..6], &characters[characters.len() + 7 - MAX_LABEL_LENGTH..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

fn get_color(series: usize) -> RGBColor {
    COLORS[series % COLORS.len()]
}

fn get_line_style(series: usize) -> ShapeStyle {
    get_color(series).stroke_width(if series == 0 { 4 } else { 2 })
}

/// Draws two columns below the chart, where they cannot cover a line.
fn draw_legend(area: &Area, series: &[Series]) -> DrawResult {
    for (index, Series { name, .. }) in series.iter().enumerate() {
        let x = (12 + index as u32 % 2 * WIDTH / 2) as i32;
        let y = (index as u32 / 2 * LEGEND_ROW_HEIGHT + 4) as i32;
        area.draw(&PathElement::new([(x, y + 7), (x + 20, y + 7)], get_line_style(index)))?;
        area.draw(&Text::new(shorten_label(name), (x + 26, y), FONT))?;
    }
    Ok(())
}

fn draw_bars(chart: &mut Chart, bars: &[(String, Estimate)]) -> DrawResult {
    for (index, (_, Estimate { value, interval })) in bars.iter().enumerate() {
        let y = index as f64;
        let corners = [(0.0, y - 0.3), (*value, y + 0.3)];
        chart.draw_series([Rectangle::new(corners, get_color(index).mix(0.6).filled())])?;
        chart.draw_series([PathElement::new(interval.map(|x| (x, y)), BLACK.stroke_width(2))])?;
    }
    Ok(())
}

impl Plot {
    pub(crate) fn render_svg(&self) -> String {
        let legend_rows = match &self.data {
            PlotData::Lines(_, series) => series.len().div_ceil(2) as u32,
            PlotData::Scatter(..) | PlotData::Bars(_) => 0,
        };
        let mut svg = String::new();
        let size = (WIDTH, CHART_HEIGHT + legend_rows * LEGEND_ROW_HEIGHT);
        self.draw(&SVGBackend::with_string(&mut svg, size).into_drawing_area())
            .expect("drawing into a string cannot fail");
        svg
    }

    /// Returns the plotted numbers.
    pub(crate) fn to_table(&self) -> Table {
        let (unit, x_label) = (Unit::Decimals(4), self.x_axis.label);
        let (y_axis, series) = match &self.data {
            PlotData::Lines(y_axis, series) => (y_axis, series.as_slice()),
            PlotData::Scatter(y_axis, series) => (y_axis, std::slice::from_ref(series)),
            PlotData::Bars(bars) => {
                let rows = bars.iter().map(|(name, estimate)| {
                    vec![Cell::from_text(name), Cell::Estimate(*estimate, unit)]
                });
                return Table::new(&self.name, &self.caption, ["series", x_label], rows);
            }
        };
        let rows = series.iter().flat_map(|Series { name, points }| {
            points.iter().map(move |&(x, y)| {
                vec![Cell::from_text(name), Cell::Number(x, unit), Cell::Number(y, unit)]
            })
        });
        Table::new(&self.name, &self.caption, ["series", x_label, y_axis.label], rows)
    }

    fn draw(&self, area: &Area) -> DrawResult {
        area.fill(&WHITE)?;
        let (chart_area, legend_area) = area.split_vertically(CHART_HEIGHT);
        let mut chart = self.draw_axes(&chart_area)?;
        match &self.data {
            PlotData::Lines(_, series) => {
                // In reverse, so that the first series is on top.
                for (index, Series { points, .. }) in series.iter().enumerate().rev() {
                    chart.draw_series(LineSeries::new(
                        points.iter().copied(),
                        get_line_style(index),
                    ))?;
                }
                draw_legend(&legend_area, series)?;
            }
            PlotData::Scatter(_, Series { points, .. }) => {
                let style = get_color(0).mix(0.5).filled();
                chart.draw_series(points.iter().map(|point| Circle::new(*point, 2, style)))?;
            }
            PlotData::Bars(bars) => draw_bars(&mut chart, bars)?,
        }
        area.present()
    }

    fn draw_axes<'a, 'b>(
        &self,
        area: &'a Area<'b>,
    ) -> Result<Chart<'a, 'b>, DrawingAreaErrorKind<std::io::Error>> {
        let (y_label, y_range, bar_labels) = match &self.data {
            PlotData::Lines(axis, _) | PlotData::Scatter(axis, _) => {
                (axis.label, 0.0..axis.max, Vec::new())
            }
            PlotData::Bars(bars) => {
                let labels = bars.iter().map(|(name, _)| shorten_label(name)).collect();
                ("", bars.len() as f64 - 0.5..-0.5, labels)
            }
        };
        let max_label_length = bar_labels.iter().map(|label| label.chars().count() as u32).max();
        let format_y_tick = |y: &f64| match bar_labels.get(y.round() as usize) {
            Some(label) => label.clone(),
            None => format_tick(y),
        };
        let mut chart = ChartBuilder::on(area)
            .margin(8)
            .margin_right(20)
            .x_label_area_size(48)
            .y_label_area_size(max_label_length.map_or(64, |length| length * CHARACTER_WIDTH + 8))
            .build_cartesian_2d(0.0..self.x_axis.max, y_range)?;
        chart
            .configure_mesh()
            .x_desc(self.x_axis.label)
            .y_desc(y_label)
            .x_labels(6)
            .y_labels(if bar_labels.is_empty() { 6 } else { bar_labels.len() })
            .x_label_formatter(&format_tick)
            .y_label_formatter(&format_y_tick)
            .label_style(FONT)
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .draw()?;
        Ok(chart)
    }
}

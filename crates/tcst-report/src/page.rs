//! The HTML page. maud escapes every value, so a test's name stays text.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use tcst_core::display::{format_count, format_duration, format_percent};
use tcst_eval::{BuildKind, ComparisonOutcome, ConfidenceOutcome};
use tcst_predict::confidence::get_min_build_count;
use tcst_train::experiment::EvaluatedModel;

use crate::figures::{plot_file_test_pairs, plot_losses};
use crate::metric_tables::tabulate_confidences;
use crate::plot::Plot;
use crate::report::{Report, TCST_VERSION, format_timestamp};
use crate::table::{Cell, Table};
use crate::{glossary, test_tables};

/// The number of rows of a list of tests that are visible before it is expanded.
const PREVIEW_ROW_COUNT: usize = 10;
/// Rows beyond this number are only in the CSV file, which keeps the page small.
const MAX_PAGE_ROW_COUNT: usize = 1_000;
/// On a phone, a table with more columns shows each row as a block of labelled values.
const MAX_NARROW_COLUMN_COUNT: usize = 4;

pub(crate) struct RenderedPage {
    pub(crate) html: String,
    /// The name and contents of each SVG and CSV file.
    pub(crate) attachments: Vec<(String, Vec<u8>)>,
}

pub(crate) fn render_page(report: &Report) -> RenderedPage {
    let mut renderer = PageRenderer { report, attachments: Vec::new() };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "tcst: " (report.title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "Test selection on " (report.title) }
                @for caveat in report.list_caveats() { p.caveat { (caveat) } }
                (renderer.render_headline())
                (renderer.render_conclusions())
                (renderer.render_run_details())
                (renderer.render_orders())
                (renderer.render_budgets())
                (renderer.render_tests())
                (renderer.render_models())
                h2 id="definitions" { "Definitions" }
                (render_definitions(glossary::METRICS))
                h3 { "Baselines" }
                (render_definitions(glossary::BASELINES))
            }
        }
    };
    RenderedPage { html: page.into_string(), attachments: renderer.attachments }
}

fn render_definitions(
    entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Markup {
    html! { dl { @for (term, definition) in entries { dt { (term.as_ref()) } dd { (definition.as_ref()) } } } }
}

fn render_rows(table: &Table, rows: &[Vec<Cell>]) -> Markup {
    html! {
        table.wide[table.header.len() > MAX_NARROW_COLUMN_COUNT] {
            thead { tr { @for (column, name) in table.header.iter().enumerate() {
                th.text[table.is_text_column(column)] scope="col" { (name) }
            } } }
            tbody { @for row in rows { tr { @for (cell, name) in row.iter().zip(&table.header) {
                @match cell {
                    Cell::Text(text) => td.text data-label=(name) { (text) },
                    Cell::Number(..) => td data-label=(name) { (cell.to_string()) },
                    Cell::Estimate(estimate, unit) => td data-label=(name) {
                        (unit.format_value(estimate.value)) " " small { "(" (unit.format_interval(estimate.interval)) ")" }
                    },
                }
            } } } }
        }
    }
}

fn render_model(model: &EvaluatedModel) -> Markup {
    let training = &model.instances[0].training;
    let mut details = vec![("outcome".to_owned(), training.summary.clone())];
    if let Some(path) = &model.saved_path {
        details.push(("file".to_owned(), path.display().to_string()));
        let time =
            training.provenance.as_ref().and_then(|provenance| format_timestamp(provenance.time));
        details.extend(time.map(|time| ("trained".to_owned(), time)));
    }
    if let Some(provenance) = &training.provenance {
        details.push(("settings".to_owned(), provenance.format_settings()));
    }
    html! { h3 { (model.name) } (render_definitions(details)) }
}

struct PageRenderer<'a> {
    report: &'a Report<'a>,
    attachments: Vec<(String, Vec<u8>)>,
}

impl PageRenderer<'_> {
    fn attach_csv(&mut self, table: &Table) -> Markup {
        let file_name = format!("{}.csv", table.name);
        let link = html! { a.data href=(file_name) { "CSV" } };
        self.attachments.push((file_name, table.to_csv()));
        link
    }

    fn render_plot(&mut self, plot: Plot) -> Markup {
        let svg = plot.render_svg();
        let markup = html! {
            figure {
                figcaption { (plot.caption) " " (self.attach_csv(&plot.to_table())) }
                div role="img" aria-label=(plot.caption) { (PreEscaped(&svg)) }
            }
        };
        self.attachments.push((format!("{}.svg", plot.name), svg.into_bytes()));
        markup
    }

    /// Shows the first `visible_count` rows, and the others when expanded.
    fn render_collapsible_table(&mut self, table: Table, visible_count: usize) -> Markup {
        let page_rows = &table.rows[..table.rows.len().min(MAX_PAGE_ROW_COUNT)];
        let (visible, collapsed) = page_rows.split_at(page_rows.len().min(visible_count));
        html! {
            figure.table {
                figcaption { (table.title) " " (self.attach_csv(&table)) }
                @if visible.is_empty() { p.note { "None." } } @else { (render_rows(&table, visible)) }
                @if !collapsed.is_empty() {
                    details { summary { (format_count(collapsed.len(), "more row")) } (render_rows(&table, collapsed)) }
                }
                @if page_rows.len() < table.rows.len() { p.note { "The CSV file has all " (table.rows.len()) " rows." } }
            }
        }
    }

    fn render_table(&mut self, table: Table) -> Markup {
        self.render_collapsible_table(table, MAX_PAGE_ROW_COUNT)
    }

    fn render_budget_card(&self, outcome: &ConfidenceOutcome) -> Markup {
        let Report { experiment, analysis, .. } = self.report;
        let suite_seconds =
            analysis.get_kind(BuildKind::All).set.compute_mean(|build| build.seconds);
        let needed_budgets = experiment.primary_model().training.needed_budgets.iter();
        let known_count = needed_budgets.map(|(_, budgets)| budgets.len()).max().unwrap_or(0);
        html! {
            div.card {
                p { "To catch " b { (format!("{:.0}%", 100.0 * outcome.requested)) } " of failing builds, run" }
                p.big { (format_percent(outcome.budget)) }
                @if outcome.has_estimate {
                    p {
                        @if experiment.evaluation.has_durations {
                            "of the suite: " (format_duration(outcome.budget * suite_seconds)) " of " (format_duration(suite_seconds)) "."
                        } @else { "of the tests." }
                    }
                    p { "In the replay, that caught" }
                    ul { @for kind in analysis.list_failure_kinds() {
                        @let caught = if kind == BuildKind::Repeats { outcome.caught_repeats } else { outcome.caught_first_failures };
                        li.worse[caught < outcome.requested] { b { (format_percent(caught)) } " of " (analysis.get_kind(kind).describe_builds()) }
                    } }
                } @else {
                    p {
                        "of the suite. Choosing a smaller budget takes " (get_min_build_count(outcome.requested))
                        " held-out failing builds, and training had " (known_count) "."
                    }
                }
            }
        }
    }

    fn render_headline(&self) -> Markup {
        html! {
            h2 { "Budgets chosen in advance" }
            p {
                "Each budget was chosen for " b { (self.report.analysis.get_method_name(0)) } " from the training builds alone, and then tried on the later ones. "
                "A " i { "first failure" } " is a newly broken build; in a " i { "repeat" } ", a test fails again. "
                a href="#definitions" { "Definitions" }
            }
            div.cards { @for outcome in &self.report.confidences { (self.render_budget_card(outcome)) } }
        }
    }

    fn render_conclusions(&self) -> Markup {
        let analysis = &self.report.analysis;
        let name = analysis.get_method_name(0);
        html! {
            h2 { "Does " (name) " find failures sooner?" }
            ul.conclusions { @for clauses in analysis.list_conclusions() { li {
                (name) " "
                @for (index, clause) in clauses.iter().enumerate() {
                    @if index > 0 { ", and " }
                    span.better[clause.outcome == ComparisonOutcome::Better].worse[clause.outcome == ComparisonOutcome::Worse] { (clause.text) }
                }
                "."
            } } }
        }
    }

    fn render_run_details(&self) -> Markup {
        let report = self.report;
        let mut details = report.list_run_details();
        details.push(("Created", format!("{} by tcst {TCST_VERSION}", report.created)));
        details.push(("Command", report.command.clone()));
        html! { h2 { "This experiment" } (render_definitions(details)) }
    }

    fn render_orders(&mut self) -> Markup {
        let Report { analysis, experiment, .. } = self.report;
        let (kinds, seeds) =
            (analysis.list_failure_kinds(), analysis.tabulate_seeds(&experiment.seeds));
        html! {
            h2 { "Time to the first failing test" }
            div.columns { @for &kind in &kinds { (self.render_plot(analysis.plot_waits(kind))) } }
            @for kind in analysis.list_distinct_kinds() { (self.render_table(analysis.tabulate_orders(kind))) }
            (self.render_table(analysis.tabulate_comparisons()))
            @if !seeds.rows.is_empty() { (self.render_table(seeds)) }
            p.note { "The metrics of every build, order and seed are in " a href="metrics.csv" { "metrics.csv" } "." }
            h2 { "By change size" }
            @for &kind in &kinds { (self.render_table(analysis.tabulate_change_sizes(kind))) }
        }
    }

    fn render_budgets(&mut self) -> Markup {
        let Report { analysis, confidences, .. } = self.report;
        let kinds = analysis.list_failure_kinds();
        html! {
            h2 { "By budget" }
            div.columns { @for &kind in &kinds { (self.render_plot(analysis.plot_caught(kind))) } }
            @for &kind in &kinds { (self.render_table(analysis.tabulate_budgets(kind))) }
            (self.render_table(tabulate_confidences(confidences)))
            h2 { "Naive against knapsack" }
            p {
                "The naive selector cuts the order where the budget ends. The knapsack picks the set of greatest value. "
                "This section, the budgets chosen in advance and the probabilities use the first seed."
            }
            div.columns { @for &kind in &kinds { (self.render_plot(analysis.plot_selections(kind))) } }
            @for &kind in &kinds { (self.render_table(analysis.tabulate_selections(kind))) }
        }
    }

    fn render_tests(&mut self) -> Markup {
        let Report { experiment, confidences, .. } = self.report;
        let (history, evaluation) = (&experiment.history, &experiment.evaluation);
        let mut tables = vec![
            test_tables::tabulate_missed_builds(evaluation, &confidences[0], &history.test_ids),
            test_tables::tabulate_flaky_tests(history),
        ];
        tables.extend(evaluation.has_durations.then(|| test_tables::tabulate_slow_tests(history)));
        html! {
            h2 { "Builds and tests" }
            @for table in tables { (self.render_collapsible_table(table, PREVIEW_ROW_COUNT)) }
        }
    }

    fn render_models(&mut self) -> Markup {
        let Report { experiment, analysis, .. } = self.report;
        let loss_plots = (1..).zip(&experiment.models).filter_map(|(number, model)| {
            let epochs = &model.instances[0].training.epochs;
            let name = if number == 1 { "loss".to_owned() } else { format!("loss-{number}") };
            (!epochs.is_empty()).then(|| plot_losses(name, &model.name, epochs))
        });
        html! {
            h2 { "Models" }
            @for model in &experiment.models { (render_model(model)) }
            div.columns { @for plot in loss_plots { (self.render_plot(plot)) } }
            div.columns { @for kind in [BuildKind::FirstFailures, BuildKind::Repeats] {
                (self.render_table(analysis.tabulate_reliability(kind)))
            } }
            @if let Some(sample) = &experiment.synthetic_sample {
                h2 { "Real and synthetic builds" }
                p { "Each dot is a changed file and a test that failed in the same build." }
                div.columns { @for plot in plot_file_test_pairs(sample) { (self.render_plot(plot)) } }
            }
        }
    }
}

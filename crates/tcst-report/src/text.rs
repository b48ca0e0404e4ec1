//! The report for a terminal.

use tcst_core::display::format_count;
use tcst_eval::Evaluation;

use crate::analysis::Analysis;
use crate::metric_tables::tabulate_confidences;
use crate::report::Report;

/// Describes the `evaluation` of a newly trained model on its newest held-out builds.
pub fn describe_validation(evaluation: &Evaluation) -> String {
    if evaluation.builds.is_empty() {
        return "the newest builds have no full run with both failing and passing tests to compare on".to_owned();
    }
    let analysis = Analysis::new(evaluation);
    let heading = format!(
        "On the {} among the newest {}, after training on the builds before them.",
        format_count(evaluation.builds.len(), "failing build"),
        evaluation.replayed_count,
    );
    let tables = analysis
        .list_failure_kinds()
        .into_iter()
        .map(|kind| analysis.tabulate_orders(kind).to_string());
    [heading].into_iter().chain(tables).collect::<Vec<_>>().join("\n\n")
}

impl Report<'_> {
    /// Returns the conclusions and the tables, separated by blank lines.
    pub fn to_text(&self) -> String {
        let analysis = &self.analysis;
        let caveats = self.list_caveats().into_iter().map(str::to_owned);
        let details =
            self.list_run_details().into_iter().map(|(label, value)| format!("{label}: {value}."));
        let models =
            self.experiment.models.iter().map(|model| {
                format!("Model {}: {}.", model.name, model.instances[0].training.summary)
            });
        let conclusions = analysis.list_conclusions().into_iter().map(|clauses| {
            let clauses: Vec<_> = clauses.into_iter().map(|clause| clause.text).collect();
            format!("{} {}.", analysis.get_method_name(0), clauses.join(", and "))
        });

        let failure_kinds = analysis.list_failure_kinds();
        let mut tables = vec![tabulate_confidences(&self.confidences)];
        tables.extend(
            analysis.list_distinct_kinds().into_iter().map(|kind| analysis.tabulate_orders(kind)),
        );
        tables.extend([
            analysis.tabulate_comparisons(),
            analysis.tabulate_seeds(&self.experiment.seeds),
        ]);
        tables.extend(failure_kinds.iter().map(|&kind| analysis.tabulate_budgets(kind)));
        tables.extend(failure_kinds.iter().map(|&kind| analysis.tabulate_change_sizes(kind)));
        tables.extend(failure_kinds.iter().map(|&kind| analysis.tabulate_selections(kind)));
        tables.extend(failure_kinds.iter().map(|&kind| analysis.tabulate_reliability(kind)));

        let mut paragraphs = vec![
            caveats.chain(details).chain(models).collect::<Vec<_>>().join("\n"),
            conclusions.collect::<Vec<_>>().join("\n"),
        ];
        paragraphs
            .extend(tables.iter().filter(|table| !table.rows.is_empty()).map(ToString::to_string));
        paragraphs.join("\n\n")
    }
}

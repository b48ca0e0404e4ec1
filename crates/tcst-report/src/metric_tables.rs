//! The tables of metrics, which the terminal, the page and the CSV files share.

use std::ops::RangeInclusive;

use tcst_core::display::format_duration;
use tcst_eval::{BuildKind, ConfidenceOutcome, ScoredBuild, SelectorKind};
use tcst_predict::Budget;

use crate::analysis::Analysis;
use crate::table::{Cell, Table, Unit};

/// The classes of change size, by number of changed files. `None` is an unknown change.
pub(crate) const CHANGE_SIZES: [(&str, Option<RangeInclusive<usize>>); 6] = [
    ("no files", Some(0..=0)),
    ("1 file", Some(1..=1)),
    ("2 to 5 files", Some(2..=5)),
    ("6 to 20 files", Some(6..=20)),
    ("over 20 files", Some(21..=usize::MAX)),
    ("unknown", None),
];

pub(crate) fn has_change_size(build: &ScoredBuild, size: &Option<RangeInclusive<usize>>) -> bool {
    match (size, build.changed_file_count) {
        (Some(range), Some(count)) => range.contains(&count),
        (size, count) => size.is_none() && count.is_none(),
    }
}

/// Formats `budget` as it would be typed.
pub(crate) fn format_budget(budget: Budget) -> String {
    match budget {
        Budget::Share(share) => format!("{}%", (share * 1e6).round() / 1e4),
        Budget::Seconds(seconds) => format_duration(seconds),
    }
}

impl Analysis<'_> {
    /// Returns a row for each method: its name, followed by `get_cells` of its index.
    fn map_methods(&self, get_cells: impl Fn(usize) -> Vec<Cell>) -> Vec<Vec<Cell>> {
        let to_row = |method| {
            [vec![Cell::from_text(self.get_method_name(method))], get_cells(method)].concat()
        };
        (0..self.evaluation.methods.len()).map(to_row).collect()
    }

    /// Each method's metrics, as in Tables 4.1 and 4.2 of the thesis.
    pub(crate) fn tabulate_orders(&self, kind: BuildKind) -> Table {
        let analysis = self.get_kind(kind);
        let rows = self.map_methods(|method| {
            let summary = analysis.set.summarize_method(method);
            vec![
                Cell::Estimate(analysis.waits.estimate_wait(method), Unit::Share),
                Cell::Number(summary.wait_seconds, Unit::Seconds),
                Cell::Number(summary.apfdc, Unit::Decimals(3)),
                Cell::from_share(summary.caught),
                Cell::from_share(summary.test_coverage),
                Cell::from_share(summary.failure_inclusion),
            ]
        });
        let header =
            ["order", "wait", "TUFFTC", "APFDc", "caught", "test coverage", "failure inclusion"];
        let title = format!("Each order on {}", analysis.describe_builds());
        Table::new(analysis.qualify_name("orders"), title, header, rows)
            .with_durations(self.evaluation.has_durations)
    }

    /// Each model's speedup over each later method.
    pub(crate) fn tabulate_comparisons(&self) -> Table {
        let kinds = self.list_distinct_kinds();
        let rows = self.list_method_pairs().map(|(model, other)| {
            let names = [model, other].map(|method| Cell::from_text(self.get_method_name(method)));
            let speedups = kinds.iter().map(|&kind| {
                Cell::Estimate(
                    self.get_kind(kind).waits.compare_methods(model, other).speedup,
                    Unit::Ratio,
                )
            });
            names.into_iter().chain(speedups).collect()
        });
        let header = ["model", "against"].into_iter().chain(kinds.iter().map(|kind| kind.label()));
        Table::new("comparisons", "Speedup, with paired 95% intervals", header, rows)
    }

    /// The wait of each of `seeds`, for the models that have several.
    pub(crate) fn tabulate_seeds(&self, seeds: &[u64]) -> Table {
        let (kinds, mut rows) = (self.list_distinct_kinds(), Vec::new());
        let methods = self.evaluation.methods.iter().enumerate();
        for (method, info) in methods.filter(|(_, info)| info.seed_count > 1) {
            let waits: Vec<_> = kinds
                .iter()
                .map(|&kind| self.get_kind(kind).set.compute_waits_by_seed(method))
                .collect();
            for (index, seed) in seeds.iter().enumerate() {
                let labels = [Cell::from_text(&info.name), Cell::from_text(seed.to_string())];
                let cells = waits.iter().map(|waits| Cell::from_share(waits[index]));
                rows.push(labels.into_iter().chain(cells).collect());
            }
        }
        let header = ["model", "seed"].into_iter().chain(kinds.iter().map(|kind| kind.label()));
        Table::new("seeds", "Wait of each seed", header, rows)
    }

    /// The share of builds that each method catches within each budget.
    pub(crate) fn tabulate_budgets(&self, kind: BuildKind) -> Table {
        let (analysis, budgets) = (self.get_kind(kind), &self.evaluation.budgets);
        let rows = self.map_methods(|method| {
            let shares =
                budgets.iter().map(|&budget| analysis.set.compute_caught_share(method, budget));
            shares.map(Cell::from_share).collect()
        });
        let header =
            ["order".to_owned()].into_iter().chain(budgets.iter().copied().map(format_budget));
        let title = format!("Caught within each budget, on {}", analysis.describe_builds());
        Table::new(analysis.qualify_name("budgets"), title, header, rows)
    }

    /// Each method's wait for each class of change size that occurred.
    pub(crate) fn tabulate_change_sizes(&self, kind: BuildKind) -> Table {
        let analysis = self.get_kind(kind);
        let classes: Vec<_> = (CHANGE_SIZES.iter())
            .map(|(label, size)| {
                (label, analysis.set.filter_builds(|build| has_change_size(build, size)))
            })
            .filter(|(_, set)| !set.builds.is_empty())
            .collect();
        let rows = self.map_methods(|method| {
            classes
                .iter()
                .map(|(_, set)| Cell::from_share(set.summarize_method(method).wait))
                .collect()
        });
        let columns =
            classes.iter().map(|(label, set)| format!("{label} (n={})", set.builds.len()));
        let title = format!("Wait by change size, on {}", analysis.describe_builds());
        Table::new(
            analysis.qualify_name("change-sizes"),
            title,
            ["order".to_owned()].into_iter().chain(columns),
            rows,
        )
    }

    /// The naive selector against the knapsack, as in Table 4.3 of the thesis.
    pub(crate) fn tabulate_selections(&self, kind: BuildKind) -> Table {
        let analysis = self.get_kind(kind);
        let rows = self.evaluation.budgets.iter().enumerate().flat_map(|(index, &budget)| {
            SelectorKind::ALL.map(|selector| {
                let summary = analysis.set.summarize_selections(index, selector);
                vec![
                    Cell::from_text(format!("{} {}", format_budget(budget), selector.name())),
                    Cell::Number(summary.test_count, Unit::Decimals(1)),
                    Cell::Number(summary.seconds, Unit::Seconds),
                    Cell::from_share(summary.caught),
                    Cell::from_share(summary.test_coverage),
                    Cell::from_share(summary.failure_inclusion),
                ]
            })
        });
        let header = ["budget", "tests", "time", "caught", "test coverage", "failure inclusion"];
        let title =
            format!("What {} selects, on {}", self.get_method_name(0), analysis.describe_builds());
        Table::new(analysis.qualify_name("selections"), title, header, rows)
            .with_durations(self.evaluation.has_durations)
    }

    /// Predicted against observed failure rates.
    pub(crate) fn tabulate_reliability(&self, kind: BuildKind) -> Table {
        let bins = self.evaluation.get_reliability(kind).0.iter().filter(|bin| bin.test_count > 0);
        let rows = bins.map(|bin| {
            let to_rate =
                |count: f64| Cell::Number(count / bin.test_count as f64, Unit::Probability);
            vec![
                Cell::from_text(Unit::Share.format_interval(bin.range)),
                Cell::from_count(bin.test_count),
                to_rate(bin.expected_failure_count),
                to_rate(bin.failure_count as f64),
            ]
        });
        let tests = match kind {
            BuildKind::FirstFailures => "tests that had not failed in their previous run",
            BuildKind::Repeats => "tests that had failed in their previous run",
            BuildKind::All => "all tests",
        };
        let name = self.get_kind(kind).qualify_name("reliability");
        let header = ["probability", "tests", "predicted", "failed"];
        Table::new(name, format!("Failure probabilities of {tests}"), header, rows)
    }
}

/// The budgets that were chosen before the replay, and what they caught.
pub(crate) fn tabulate_confidences(outcomes: &[ConfidenceOutcome]) -> Table {
    let rows = outcomes.iter().map(|outcome| {
        let ConfidenceOutcome {
            requested,
            budget,
            caught_first_failures,
            caught_repeats,
            hindsight,
            ..
        } = outcome;
        [requested, budget, caught_first_failures, caught_repeats, hindsight]
            .map(|share| Cell::from_share(*share))
            .into()
    });
    let header = [
        "confidence",
        "budget in advance",
        "first failures caught",
        "repeats caught",
        "budget in hindsight",
    ];
    Table::new("confidence", "Budgets chosen from the training builds alone", header, rows)
}

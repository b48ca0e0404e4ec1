//! The data of each plot on the page.

use std::collections::BTreeSet;

use tcst_core::dataset::BitRow;
use tcst_eval::{BuildKind, Estimate, SelectorKind};
use tcst_model::EpochLoss;
use tcst_predict::Budget;
use tcst_train::gan::SyntheticSample;

use crate::analysis::Analysis;
use crate::plot::{Axis, Plot, PlotData, Series};

/// A scatter plot with more points is subsampled.
const MAX_POINTS: usize = 3_000;
const BUDGET_LABEL: &str = "budget (% of the suite)";

impl Analysis<'_> {
    pub(crate) fn plot_caught(&self, kind: BuildKind) -> Plot {
        let analysis = self.get_kind(kind);
        let to_series = |method: usize| {
            let to_point = |percent: f64| {
                (
                    percent,
                    100.0
                        * analysis.set.compute_caught_share(method, Budget::Share(percent / 100.0)),
                )
            };
            let points = (0..=200).map(|step| to_point(f64::from(step) / 2.0)).collect();
            Series { name: self.get_method_name(method).to_owned(), points }
        };
        let series = (0..self.evaluation.methods.len()).map(to_series).collect();
        Plot {
            name: analysis.qualify_name("caught"),
            caption: format!("Caught within each budget, on {}", analysis.describe_builds()),
            x_axis: Axis { label: BUDGET_LABEL, max: 100.0 },
            data: PlotData::Lines(Axis { label: "builds caught (%)", max: 101.0 }, series),
        }
    }

    pub(crate) fn plot_waits(&self, kind: BuildKind) -> Plot {
        let analysis = self.get_kind(kind);
        let to_bar = |method: usize| {
            let Estimate { value, interval } = analysis.waits.estimate_wait(method);
            let percent =
                Estimate { value: 100.0 * value, interval: interval.map(|bound| 100.0 * bound) };
            (self.get_method_name(method).to_owned(), percent)
        };
        let bars: Vec<_> = (0..self.evaluation.methods.len()).map(to_bar).collect();
        Plot {
            name: analysis.qualify_name("wait"),
            caption: format!("Wait with 95% intervals, on {}", analysis.describe_builds()),
            x_axis: Axis::from_values(
                "wait (% of the suite)",
                bars.iter().map(|(_, wait)| wait.interval[1]),
            ),
            data: PlotData::Bars(bars),
        }
    }

    /// An absolute budget is plotted at its mean share of the suite's time.
    pub(crate) fn plot_selections(&self, kind: BuildKind) -> Plot {
        let analysis = self.get_kind(kind);
        let to_series = |selector: SelectorKind| {
            let to_point = |(index, budget): (usize, &Budget)| {
                let share = match *budget {
                    Budget::Share(share) => share,
                    Budget::Seconds(seconds) => {
                        analysis.set.compute_mean(|build| (seconds / build.seconds).min(1.0))
                    }
                };
                (
                    100.0 * share,
                    100.0 * analysis.set.summarize_selections(index, selector).failure_inclusion,
                )
            };
            let budgets = self.evaluation.budgets.iter().enumerate();
            let mut points: Vec<_> =
                [(0.0, 0.0)].into_iter().chain(budgets.map(to_point)).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            Series { name: selector.name().to_owned(), points }
        };
        let series = [SelectorKind::Knapsack, SelectorKind::Naive].map(to_series);
        Plot {
            name: analysis.qualify_name("knapsack"),
            caption: format!("Failure inclusion, on {}", analysis.describe_builds()),
            x_axis: Axis::from_values(
                BUDGET_LABEL,
                series[0].points.iter().map(|&(budget, _)| budget),
            ),
            data: PlotData::Lines(
                Axis { label: "failure inclusion (%)", max: 101.0 },
                series.into(),
            ),
        }
    }
}

/// Plots the `epochs` of the model called `model_name`, under the file stem `name`.
pub(crate) fn plot_losses(name: String, model_name: &str, epochs: &[EpochLoss]) -> Plot {
    let to_series = |name: &str, get_loss: fn(&EpochLoss) -> Option<f32>| {
        let to_point = |(number, epoch)| Some((f64::from(number), get_loss(epoch)?.into()));
        Series {
            name: name.to_owned(),
            points: (1u32..).zip(epochs).filter_map(to_point).collect(),
        }
    };
    let mut series = vec![
        to_series("training", |epoch| Some(epoch.training)),
        to_series("validation", |epoch| epoch.validation),
    ];
    series.retain(|series| !series.points.is_empty());
    let losses = series.iter().flat_map(|series| &series.points).map(|&(_, loss)| loss);
    Plot {
        name,
        caption: format!("Loss of {model_name} after each epoch"),
        x_axis: Axis { label: "epoch", max: epochs.len() as f64 },
        data: PlotData::Lines(Axis::from_values("loss", losses), series),
    }
}

/// Figure 3.2 of the thesis: the pairs of a changed file and a failed test, real and generated.
pub(crate) fn plot_file_test_pairs(
    SyntheticSample { real, generated, .. }: &SyntheticSample,
) -> [Plot; 2] {
    let failed_tests =
        Vec::from_iter(real.rows.iter().flat_map(|row| &row.failed).collect::<BTreeSet<_>>());
    let plot_rows = |name: &str, caption: &str, rows: &[BitRow]| {
        let pair_count: usize = rows.iter().map(|row| row.files.len() * row.failed.len()).sum();
        let pairs = rows.iter().flat_map(|row| {
            row.files.iter().flat_map(|file| row.failed.iter().map(move |test| (*file, test)))
        });
        let distinct_pairs: BTreeSet<_> = pairs
            .step_by(pair_count.div_ceil(MAX_POINTS).max(1))
            .map(|(file, test)| (file, failed_tests.partition_point(|other| *other < test)))
            .collect();
        let points = distinct_pairs
            .into_iter()
            .map(|(file, test)| (f64::from(file + 1), test as f64 + 1.0))
            .collect();
        let y_axis = Axis { label: "failed test (number)", max: failed_tests.len() as f64 + 1.0 };
        Plot {
            name: name.to_owned(),
            caption: caption.to_owned(),
            x_axis: Axis { label: "changed file (number)", max: real.files.len() as f64 + 1.0 },
            data: PlotData::Scatter(y_axis, Series { name: name.to_owned(), points }),
        }
    };
    [
        plot_rows("real", "Real builds", &real.rows),
        plot_rows("synthetic", "Builds from WGAN-GP", generated),
    ]
}

//! Times the two parts that `scripts/benchmark_speed.py` compares with libraries, not with commands.
//!
//! `time_parts pom TABLES` prints the median seconds of an epoch. `time_parts knapsack FILE` reads
//! `[capacity, [[value, weight], ...]]` and prints the median seconds and the value found.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

// For its allocator.
use anyhow::Context;
use tcst as _;
use tcst_core::TestIndex;
use tcst_ingest::commits::CommitSource;
use tcst_ingest::tables::{TableFiles, read_tables};
use tcst_predict::{Item, Knapsack, Selector};
use tcst_train::{ModelMethod, TrainingOptions, train_model};

fn compute_median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

fn time_pom_epoch(tables: &Path) -> anyhow::Result<()> {
    let files = TableFiles::open(tables)?.context("the directory has no tables")?;
    let history = read_tables(&files, &[], CommitSource::None)?.history;
    let options = TrainingOptions { method: Some(ModelMethod::Pom), ..TrainingOptions::default() };
    let mut epoch_ends = Vec::new();
    train_model(&history, &options.resolve()?, 0, &mut |_| epoch_ends.push(Instant::now()))?;
    let durations = epoch_ends.array_windows().map(|[start, end]| (*end - *start).as_secs_f64());
    println!("{}", compute_median(durations.collect()));
    Ok(())
}

fn time_knapsack(path: &Path) -> anyhow::Result<()> {
    let (capacity, items): (u64, Vec<(f64, u64)>) = serde_json::from_slice(&std::fs::read(path)?)?;
    let items: Vec<_> =
        items.into_iter().map(|(value, nanos)| Item { test: TestIndex(0), value, nanos }).collect();
    let time_selection = |_| {
        let start = Instant::now();
        black_box(Knapsack.select(&items, capacity));
        start.elapsed().as_secs_f64()
    };
    let selection = items.iter().zip(Knapsack.select(&items, capacity));
    let value: f64 =
        selection.filter(|(_, is_selected)| *is_selected).map(|(item, _)| item.value).sum();
    println!("{} {value}", compute_median((0..9).map(time_selection).collect()));
    Ok(())
}

fn main() -> anyhow::Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [part, tables] if part == "pom" => time_pom_epoch(tables.as_ref()),
        [part, path] if part == "knapsack" => time_knapsack(path.as_ref()),
        _ => anyhow::bail!("usage: time_parts pom TABLES | knapsack FILE"),
    }
}

//! How long a batch takes: `startup + (slowdown × recorded + overhead) / workers`.

use foldhash::HashMap;
use tcst_core::{BatchLog, RunLog};

use crate::listing::{BatchMode, Listing};

/// How many of the newest batches the statistics cover.
const MAX_BATCH_COUNT: usize = 30;
/// The slowdown factor of earlier runs weighs as much as this many seconds of this run's tests.
pub(crate) const PRIOR_SECONDS: f64 = 0.2;

/// The mean and standard deviation of a measurement.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Distribution {
    pub(crate) mean: f64,
    deviation: f64,
}

impl Distribution {
    fn from_samples(samples: impl Iterator<Item = f64> + Clone, default: f64) -> Self {
        let count = samples.clone().count() as f64;
        if count == 0.0 {
            return Self { mean: default, deviation: 0.0 };
        }
        let mean = samples.clone().sum::<f64>() / count;
        let squared_error: f64 = samples.map(|sample| (sample - mean).powi(2)).sum();
        Self { mean, deviation: (squared_error / count).sqrt() }
    }

    /// A value that it seldom exceeds. The cap keeps one cold build from shrinking later budgets.
    pub(crate) fn get_upper_bound(self) -> f64 {
        self.mean + (2.0 * self.deviation).min(self.mean)
    }
}

/// The speed of one runner on this machine: from earlier runs at first, then from this run.
#[derive(Clone, Debug, PartialEq)]
pub struct DurationEstimator {
    /// The seconds before a batch's first unit starts.
    pub(crate) startup: Distribution,
    /// The seconds after the last batch.
    pub(crate) shutdown: Distribution,
    /// Measured durations over recorded ones.
    pub(crate) slowdown_factor: Distribution,
    prior_slowdown_factor: f64,
    /// The seconds per unit beyond what the runner reports, such as for loading a file.
    overhead: f64,
    pub(crate) worker_count: usize,
    /// The newest duration of each slow fixture, by name.
    fixture_seconds: HashMap<String, f64>,
}

impl DurationEstimator {
    /// From `runs`, newest first. `listing_seconds` stands in for a start-up that was never measured.
    pub fn new(runs: &[RunLog], listing: &Listing, listing_seconds: f64) -> Self {
        let runs = || runs.iter().filter(|run| run.runner == listing.runner);
        let batches: Vec<_> = runs().flat_map(|run| &run.batches).take(MAX_BATCH_COUNT).collect();
        let factors = batches.iter().filter_map(|batch| batch.slowdown_factor);
        let mut slowdown_factor = Distribution::from_samples(factors, 1.0);
        // The recorded durations have since moved towards what those runs measured.
        slowdown_factor.mean = slowdown_factor.mean.clamp(1.0 / 3.0, 3.0);
        let (overhead_seconds, unit_count) = batches
            .iter()
            .filter_map(|batch| Some((batch.overhead?, batch.finished_count as f64)))
            .fold((0.0, 0.0), |sum, (overhead, count)| (sum.0 + overhead * count, sum.1 + count));
        // A batch shows all the workers only if it had more units than that.
        let saturated = batches.iter().find(|batch| batch.finished_count > batch.worker_count);
        let measured_workers = saturated.or(batches.first()).map(|batch| batch.worker_count);
        let restarts = listing.traits.batch_mode == BatchMode::Restart;
        let startups = batches.iter().filter_map(|batch| batch.startup);
        let shutdowns = runs().filter_map(|run| run.shutdown_seconds).take(MAX_BATCH_COUNT);
        let fixtures = runs().rev().flat_map(|run| &run.fixtures);
        Self {
            startup: Distribution::from_samples(
                startups,
                if restarts { listing_seconds } else { 0.0 },
            ),
            shutdown: Distribution::from_samples(shutdowns, 0.0),
            slowdown_factor,
            prior_slowdown_factor: slowdown_factor.mean,
            overhead: overhead_seconds / f64::max(unit_count, 1.0),
            worker_count: listing.traits.worker_count.or(measured_workers).unwrap_or(1).max(1),
            fixture_seconds: fixtures.map(|log| (log.name.clone(), log.seconds)).collect(),
        }
    }

    /// The same fixtures at their recorded speed, on one worker and with no overhead.
    pub fn to_nominal(&self) -> Self {
        Self {
            startup: Distribution::default(),
            shutdown: Distribution::default(),
            slowdown_factor: Distribution { mean: 1.0, deviation: 0.0 },
            overhead: 0.0,
            worker_count: 1,
            ..self.clone()
        }
    }

    /// How long a worker needs for a unit whose recorded duration is `seconds`.
    pub fn estimate_unit(&self, seconds: f64) -> f64 {
        self.slowdown_factor.mean * seconds + self.overhead
    }

    /// The wall-clock time of units with these recorded durations, without start-up.
    pub fn estimate_wall_time(&self, recorded_seconds: impl IntoIterator<Item = f64>) -> f64 {
        let costs = recorded_seconds.into_iter().map(|seconds| self.estimate_unit(seconds));
        let (sum, max) = costs.fold((0.0, 0.0), |(sum, max), cost| (sum + cost, cost.max(max)));
        f64::max(sum / self.worker_count as f64, max)
    }

    /// The seconds to reserve before a batch and after the last.
    pub fn get_reserved_seconds(&self) -> f64 {
        self.startup.get_upper_bound() + self.shutdown.get_upper_bound()
    }

    /// The recorded duration of the fixture `name`, if it is slow. A file's own set-up has its id.
    pub(crate) fn get_fixture_seconds(&self, name: &str) -> Option<f64> {
        self.fixture_seconds.get(name).copied()
    }

    /// Learns from the newest `batch`, and from this session's total `measured` and `recorded` seconds.
    pub(crate) fn update(&mut self, batch: &BatchLog, measured: f64, recorded: f64) {
        self.slowdown_factor.mean =
            (self.prior_slowdown_factor * PRIOR_SECONDS + measured) / (PRIOR_SECONDS + recorded);
        self.overhead = batch.overhead.unwrap_or(self.overhead);
        self.startup.mean = batch.startup.unwrap_or(self.startup.mean);
        if batch.finished_count > batch.worker_count || batch.worker_count > self.worker_count {
            self.worker_count = batch.worker_count;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimator_combines_slowdown_overhead_and_workers_of_earlier_batches() {
        let batch = BatchLog {
            finished_count: 4,
            startup: Some(3.0),
            overhead: Some(1.0),
            slowdown_factor: Some(2.0),
            worker_count: 2,
            ..BatchLog::default()
        };
        let batches = vec![BatchLog { startup: Some(2.0), ..batch.clone() }, batch];
        let runs = [RunLog { batches, ..RunLog::default() }];
        let estimator = DurationEstimator::new(&runs, &Listing::default(), 0.0);
        assert_eq!(estimator.startup, Distribution { mean: 2.5, deviation: 0.5 });
        assert_eq!(estimator.estimate_wall_time([1.5; 4]), 8.0);
        assert_eq!(estimator.to_nominal().estimate_wall_time([1.5; 4]), 6.0);
    }
}

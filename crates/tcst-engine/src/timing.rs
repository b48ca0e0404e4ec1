//! Measuring one batch.

use tcst_core::BatchLog;

use crate::estimator::PRIOR_SECONDS;

/// The times of one batch's events.
#[derive(Clone, Debug, Default)]
pub(crate) struct BatchTiming {
    pub(crate) selected_count: usize,
    pub(crate) expected_seconds: f64,
    /// When it was requested, or when the batch before it ended if that was later.
    pub(crate) begin: f64,
    /// When the first and the last unit started.
    starts: Option<(f64, f64)>,
    finishes: Vec<f64>,
    max_running_count: usize,
    /// The durations that the runner reported, fixtures included.
    pub(crate) reported_seconds: f64,
    /// The durations of the passing units that have a recorded one, and those recorded ones.
    pub(crate) measured_seconds: f64,
    pub(crate) recorded_seconds: f64,
}

impl BatchTiming {
    pub(crate) fn new(selected_count: usize, expected_seconds: f64, now: f64) -> Self {
        Self { selected_count, expected_seconds, begin: now, ..Self::default() }
    }

    pub(crate) fn add_start(&mut self, now: f64, running_count: usize) {
        self.starts = Some((self.starts.map_or(now, |(first, _)| first), now));
        self.max_running_count = self.max_running_count.max(running_count);
    }

    pub(crate) fn add_finish(&mut self, now: f64) {
        self.finishes.push(now);
    }

    pub(crate) fn get_last_finish(&self) -> Option<f64> {
        self.finishes.last().copied()
    }

    /// What the batch has measured until `now`.
    pub(crate) fn to_log(&self, now: f64) -> BatchLog {
        let finished_count = self.finishes.len();
        let end = self.get_last_finish().filter(|_| finished_count == self.selected_count);
        let seconds = end.unwrap_or(now) - self.begin;
        let mut log = BatchLog {
            selected_count: self.selected_count,
            finished_count,
            expected_seconds: self.expected_seconds,
            seconds,
            slowdown_factor: (self.recorded_seconds >= PRIOR_SECONDS)
                .then(|| self.measured_seconds / self.recorded_seconds),
            worker_count: self.max_running_count.max(1),
            ..BatchLog::default()
        };
        if finished_count == 0 {
            return log;
        }
        let Some((first_start, last_start)) = self.starts else {
            // A runner that reports only at its end shows its workers through their total time.
            log.worker_count = ((self.reported_seconds / seconds.max(1e-3)).ceil() as usize).max(1);
            log.startup =
                Some((seconds - self.reported_seconds / log.worker_count as f64).max(0.0));
            return log;
        };
        // Every worker is busy until the last unit starts; after that, only those that still run.
        let tail_seconds: f64 = self.finishes.iter().map(|end| (end - last_start).max(0.0)).sum();
        let busy_seconds = log.worker_count as f64 * (last_start - first_start) + tail_seconds;
        let has_running_units = end.is_none() && log.worker_count > 1;
        log.overhead = (!has_running_units)
            .then(|| (busy_seconds - self.reported_seconds).max(0.0) / finished_count as f64);
        log.startup = Some((first_start - self.begin).max(0.0));
        log
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn to_log_measures_startup_slowdown_workers_and_overhead() {
        // After 2 s, two workers each run two tests of 3 s, with 1 s of overhead each.
        let mut timing = BatchTiming::new(4, 0.0, 0.0);
        for start in [2.0, 6.0] {
            (1..=2).for_each(|running_count| timing.add_start(start, running_count));
            (1..=2).for_each(|_| timing.add_finish(start + 4.0));
        }
        (timing.reported_seconds, timing.measured_seconds) = (12.0, 12.0);
        timing.recorded_seconds = 6.0;
        let log = timing.to_log(11.0);
        assert_eq!((log.startup, log.slowdown_factor), (Some(2.0), Some(2.0)));
        assert_eq!((log.overhead, log.worker_count, log.seconds), (Some(1.0), 2, 10.0));
    }
}

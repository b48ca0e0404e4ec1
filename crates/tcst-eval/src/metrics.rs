//! The metrics of one order on one build.

/// The share of the suite's time at which `caught` and failure inclusion are measured.
pub const CAUGHT_BUDGET: f64 = 0.1;

/// The metrics of one order on one build. Shares are of the suite's time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BuildMetrics {
    /// The seconds before the first failing test starts: the thesis's TUFFTC.
    pub wait_seconds: f64,
    /// The same, as a share.
    pub wait: f64,
    /// The share at which the first failing test has finished.
    pub caught_at: f64,
    /// Cost-aware APFD, with one fault per failing test.
    pub apfdc: f64,
    /// With `k` failures, the number of them among the first `k` tests.
    pub top_k_failure_count: usize,
    /// The number of failing tests that finish within [`CAUGHT_BUDGET`].
    pub included_failure_count: usize,
}

struct FailedTest {
    position: usize,
    start_seconds: f64,
    end_seconds: f64,
}

impl BuildMetrics {
    /// `order` gives (has failed, seconds) for each test, and must contain a failure.
    pub(crate) fn from_order(order: impl IntoIterator<Item = (bool, f64)>) -> Self {
        let (mut elapsed, mut failures) = (0.0, Vec::new());
        for (position, (has_failed, seconds)) in order.into_iter().enumerate() {
            if has_failed {
                failures.push(FailedTest {
                    position,
                    start_seconds: elapsed,
                    end_seconds: elapsed + seconds,
                });
            }
            elapsed += seconds;
        }
        let midpoint_sum: f64 =
            failures.iter().map(|test| (test.start_seconds + test.end_seconds) / 2.0).sum();
        Self {
            wait_seconds: failures[0].start_seconds,
            wait: failures[0].start_seconds / elapsed,
            caught_at: failures[0].end_seconds / elapsed,
            apfdc: 1.0 - midpoint_sum / failures.len() as f64 / elapsed,
            top_k_failure_count: failures.partition_point(|test| test.position < failures.len()),
            included_failure_count: failures
                .partition_point(|test| test.end_seconds <= CAUGHT_BUDGET * elapsed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_order_matches_worked_example() {
        let expected = BuildMetrics {
            wait_seconds: 1.0,
            wait: 0.05,
            caught_at: 0.1,
            apfdc: 1.0 - (1.5 + 18.0) / 2.0 / 20.0,
            top_k_failure_count: 1,
            included_failure_count: 1,
        };
        let order = [(false, 1.0), (true, 1.0), (false, 14.0), (true, 4.0)];
        assert_eq!(BuildMetrics::from_order(order), expected);
    }
}

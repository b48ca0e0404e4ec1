//! One test's history, in a fixed number of bytes.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Deserializer, Serializer};
use tcst_core::{MIN_SECONDS, TestResult};

/// The smoothing factor of each of [`TestStats::failure_rates`].
const RATE_SMOOTHING_FACTORS: [f32; 4] = [0.5, 0.2, 0.05, 0.01];
const FIRST_FAILURE_SMOOTHING_FACTOR: f32 = 0.05;
const DURATION_SMOOTHING_FACTOR: f64 = 0.3;

/// Build numbers start at 1, so that 0 means never.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct TestStats {
    pub(crate) run_count: u32,
    pub(crate) failure_count: u32,
    /// The number of failures that did not follow a failure.
    pub(crate) first_failure_count: u32,
    /// One bit per run, set for a failure. The lowest bit is the newest run.
    pub(crate) outcome_bits: u32,
    /// The number of consecutive runs with the newest outcome.
    pub(crate) streak: u32,
    pub(crate) first_build: u32,
    pub(crate) last_run: u32,
    /// The last build that listed it, even as skipped.
    pub(crate) last_listed: u32,
    /// The suite's number of partial builds when it was last listed.
    pub(crate) partial_build_count: u32,
    /// The suite's number of failing builds when it last failed.
    pub(crate) last_failed_build: u32,
    /// The number of failures in that build.
    pub(crate) last_failed_build_size: u32,
    pub(crate) failure_rates: [f32; 4],
    pub(crate) first_failure_rate: f32,
    /// The expected duration, or zero if none was measured.
    seconds: f64,
    pub(crate) last_seconds: f32,
    pub(crate) timed_pass_count: u32,
}

impl TestStats {
    /// Makes every past run a pass.
    pub(crate) fn clear_failures(&mut self) {
        (self.failure_count, self.first_failure_count, self.outcome_bits) = (0, 0, 0);
        (self.last_failed_build, self.last_failed_build_size) = (0, 0);
        (self.failure_rates, self.first_failure_rate) = ([0.0; 4], 0.0);
        self.streak = self.run_count;
    }

    pub(crate) fn failed_last(&self) -> bool {
        self.outcome_bits & 1 == 1
    }

    pub(crate) fn passes_since_failure(&self) -> u32 {
        if self.failed_last() { 0 } else { self.streak }
    }

    pub(crate) fn seconds(&self) -> Option<f64> {
        (self.seconds > 0.0).then_some(self.seconds)
    }

    pub(crate) fn add_run(&mut self, result: &TestResult, build_number: u32) {
        let is_failure = result.is_failure();
        let is_first_failure = is_failure && !self.failed_last();
        self.streak = if is_failure == self.failed_last() { self.streak + 1 } else { 1 };
        self.run_count += 1;
        self.failure_count += u32::from(is_failure);
        self.first_failure_count += u32::from(is_first_failure);
        self.outcome_bits = self.outcome_bits << 1 | u32::from(is_failure);
        self.last_run = build_number;
        if self.first_build == 0 {
            self.first_build = build_number;
        }
        for (rate, factor) in self.failure_rates.iter_mut().zip(RATE_SMOOTHING_FACTORS) {
            update_moving_average(rate, is_failure, factor);
        }
        update_moving_average(
            &mut self.first_failure_rate,
            is_first_failure,
            FIRST_FAILURE_SMOOTHING_FACTOR,
        );

        let Some(seconds) = result.seconds().map(|seconds| seconds.max(MIN_SECONDS)) else {
            return;
        };
        self.last_seconds = seconds as f32;
        if self.timed_pass_count == 0 {
            self.seconds = seconds;
        } else if !is_first_failure {
            // A first failure's duration is excluded, because it may be a crash or a timeout.
            let factor = DURATION_SMOOTHING_FACTOR.max(1.0 / f64::from(self.timed_pass_count + 1));
            self.seconds += factor * (seconds - self.seconds);
        }
        self.timed_pass_count += u32::from(!is_failure);
    }
}

/// Writes `tests` as raw bytes, which is several times as fast as writing each field.
pub(crate) fn serialize<S: Serializer>(
    tests: &[TestStats],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytemuck::cast_slice(tests))
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<TestStats>, D::Error> {
    <&[u8]>::deserialize(deserializer).map(bytemuck::pod_collect_to_vec)
}

/// Adds `observation`, as 1 or 0, to the exponential moving average `rate`.
pub(crate) fn update_moving_average(rate: &mut f32, observation: bool, smoothing_factor: f32) {
    *rate += smoothing_factor * (f32::from(observation) - *rate);
    // Otherwise the rate would become subnormal, which makes arithmetic very slow.
    if *rate < 1e-12 {
        *rate = 0.0;
    }
}

//! Decides which full builds redefine the suite.
//!
//! A build that was recorded as full may have been aborted. If it lacks many tests, they stay in the
//! suite until its change or later builds confirm that they were deleted.

use serde::{Deserialize, Serialize};

/// Two test counts are similar if the smaller is at least this share of the larger.
const SIMILAR_COUNT_RATIO: f64 = 0.9;
/// In a small suite, up to this many missing tests are deletions whatever their share.
const MAX_TOLERATED_MISSING: usize = 2;
/// The number of consecutive builds that confirm a smaller suite.
const CONFIRMING_BUILDS: u32 = 3;
/// The same, when more than half of the suite is missing.
const CONFIRMING_BUILDS_FOR_MAJORITY: u32 = 5;

/// The newest full builds have far fewer tests than the suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortfall {
    /// The number of tests in the newest one.
    pub test_count: usize,
    /// The number of consecutive full builds with about that many tests.
    pub build_count: u32,
    /// The `build_count` at which the missing tests leave the suite.
    pub confirming_build_count: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SuiteMembership {
    /// The suite is every test that was listed in this build or a later one.
    defining_build: u32,
    defining_test_count: usize,
    pub(crate) shortfall: Option<Shortfall>,
}

fn is_far_fewer(count: usize, reference: usize) -> bool {
    count + MAX_TOLERATED_MISSING < reference
        && (count as f64) < SIMILAR_COUNT_RATIO * reference as f64
}

impl SuiteMembership {
    /// Whether the suite contains a test that was last listed in build number `last_listed`.
    pub(crate) fn contains(&self, last_listed: u32) -> bool {
        last_listed >= self.defining_build.max(1)
    }

    /// Whether a full build of `test_count` tests has far fewer than the suite.
    pub(crate) fn is_short(&self, test_count: usize) -> bool {
        is_far_fewer(test_count, self.defining_test_count)
    }

    /// Adds a full build of `test_count` tests, whose change explains the absence of `deleted_count`
    /// others. Returns whether the build now defines the suite.
    pub(crate) fn observe_full_build(
        &mut self,
        build_number: u32,
        test_count: usize,
        deleted_count: usize,
    ) -> bool {
        if self.is_short(test_count + deleted_count) {
            let shortfall = self.extend_shortfall(test_count);
            if shortfall.build_count < shortfall.confirming_build_count {
                self.shortfall = Some(shortfall);
                return false;
            }
        }
        *self =
            Self { defining_build: build_number, defining_test_count: test_count, shortfall: None };
        true
    }

    /// Aborted runs tend to stop at different tests, so only a similar `test_count` extends the streak.
    fn extend_shortfall(&self, test_count: usize) -> Shortfall {
        let previous = self.shortfall.filter(|previous| {
            !is_far_fewer(test_count.min(previous.test_count), test_count.max(previous.test_count))
        });
        Shortfall {
            test_count,
            build_count: previous.map_or(0, |previous| previous.build_count) + 1,
            confirming_build_count: if 2 * test_count < self.defining_test_count {
                CONFIRMING_BUILDS_FOR_MAJORITY
            } else {
                CONFIRMING_BUILDS
            },
        }
    }
}

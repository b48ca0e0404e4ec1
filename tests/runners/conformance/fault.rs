//! The ways in which a project fails. `hook.sh` injects all but the build error.

/// Each fault is in the group `beta`, and in its test `second` if it belongs to a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    None,
    Test,
    Setup,
    Teardown,
    Load,
    /// The group's file has a syntax error.
    Build,
    Crash,
    Hang,
    /// The test passes, but causes an error outside any test.
    StrayError,
    /// The test passes only directly after `first`, as in the plain command.
    OrderDependency,
    /// The test fails only the first time in a scenario.
    Flaky,
}

impl Fault {
    pub const ALL: [Self; 11] = [
        Self::None,
        Self::Test,
        Self::Setup,
        Self::Teardown,
        Self::Load,
        Self::Build,
        Self::Crash,
        Self::Hang,
        Self::StrayError,
        Self::OrderDependency,
        Self::Flaky,
    ];

    /// Whether the plain command passes.
    pub fn is_harmless(self) -> bool {
        matches!(self, Self::None | Self::OrderDependency)
    }

    /// Whether the process ends early, so that the order decides which other tests run.
    pub fn ends_process(self) -> bool {
        matches!(self, Self::Crash | Self::Hang)
    }
}

//! Exit codes. `docs/commands.md` lists them.

/// An exit code. tcst's own start at 10, above those that test runners use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    /// The arguments are invalid.
    pub const USAGE: Self = Self(2);
    /// An input or a file could not be used.
    pub const ERROR: Self = Self(10);
    /// Some inputs were skipped, and the others were stored.
    pub const INCOMPLETE: Self = Self(11);
    /// The suite has tests, but none fits the budget.
    pub const NOTHING_SELECTED: Self = Self(12);
    /// Under `--strict`, tcst had too little data to omit any test.
    pub const INSUFFICIENT_DATA: Self = Self(13);

    /// Success, unless an input was skipped.
    pub fn from_incomplete(is_incomplete: bool) -> Self {
        if is_incomplete { Self::INCOMPLETE } else { Self::SUCCESS }
    }
}

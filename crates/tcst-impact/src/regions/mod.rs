//! Maps the edits of a changed file to regions of its coverage.

mod locate;
mod region;

pub use locate::locate_changes;
pub use region::{
    ChangedRegion, EditExposure, ExecutionProfile, FileImpact, Proximity, UncoveredCode,
};

//! The three kinds of remote, behind one interface.

pub(crate) mod bucket;
pub(crate) mod directory;
pub(crate) mod git;
pub(crate) mod interface;

//! Maven Surefire: a selection is a file of classes for `-Dsurefire.includesFile`.

use tcst_core::TestIdParts;
use tcst_engine::Granularity;

use crate::runner::{Control, Runner, SelectionFormat};

/// Maven Surefire.
pub static RUNNER: Runner = Runner {
    name: "surefire",
    min_version: "2.22",
    detect: |_| None,
    control: Control::None,
    format: &SurefireFormat,
    coverage: None,
};

struct SurefireFormat;

impl SelectionFormat for SurefireFormat {
    fn get_aliases(&self) -> &'static [&'static str] {
        &["maven"]
    }

    fn get_granularity(&self) -> Granularity {
        Granularity::File
    }

    fn get_unit_id<'a>(&self, id: &'a str) -> &'a str {
        TestIdParts::parse(id).outer_scope()
    }
}

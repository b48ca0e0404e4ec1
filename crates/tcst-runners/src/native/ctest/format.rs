//! The output of `ctest -N`, and a file for `--tests-from-file`.

use std::sync::LazyLock;

use regex::Regex;
use tcst_core::{CaseName, TestIdBuilder};

use crate::error::RunnerError;
use crate::runner::{NamedUnit, SelectionFormat};

static TEST_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^ *Test +#\d+: (.*?)(?: \(Disabled\))?$").expect("the pattern is valid")
});

pub(super) struct CtestFormat;

impl SelectionFormat for CtestFormat {
    fn parse_listing(
        &self,
        lines: &[&str],
        ids: &TestIdBuilder,
    ) -> Result<Vec<NamedUnit>, RunnerError> {
        let units =
            lines.iter().filter_map(|line| TEST_LINE.captures(line)).map(|test| NamedUnit {
                id: ids.build_id(CaseName { name: &test[1], ..CaseName::default() }),
                selector: test[1].to_owned(),
            });
        Ok(units.collect())
    }
}

//! The output of `cargo nextest list -T oneline`, and a filterset for `-E`.

use std::path::Path;

use tcst_core::{CaseName, SCOPE_SEPARATOR, TestIdBuilder};

use super::filterset::{escape_pattern, format_equality, format_union};
use crate::error::RunnerError;
use crate::runner::{NamedUnit, SelectionFormat};

pub(super) struct NextestFormat;

/// The binary's id ends at the first or the second `::`, and nextest refuses a filterset that matches
/// no binary, so one pattern stands for both.
fn build_selector(id: &str) -> Option<String> {
    let split_at = |(end, _)| {
        let name = &id[end + SCOPE_SEPARATOR.len()..];
        (escape_pattern(&id[..end]), format!("test({})", format_equality(name)))
    };
    let (binaries, tests): (Vec<_>, Vec<_>) =
        id.match_indices(SCOPE_SEPARATOR).take(2).map(split_at).unzip();
    (!tests.is_empty())
        .then(|| format!("binary_id(/^({})$/) & ({})", binaries.join("|"), tests.join(" | ")))
}

impl SelectionFormat for NextestFormat {
    fn parse_listing(
        &self,
        lines: &[&str],
        ids: &TestIdBuilder,
    ) -> Result<Vec<NamedUnit>, RunnerError> {
        let build_unit = |(class, name)| NamedUnit {
            id: ids.build_id(CaseName { class, name, ..CaseName::default() }),
            selector: format!(
                "binary_id({}) & test({})",
                format_equality(class),
                format_equality(name)
            ),
        };
        Ok(lines.iter().filter_map(|line| line.split_once(' ')).map(build_unit).collect())
    }

    fn find_selectors(&self, unit_ids: &[&str], _root: &Path) -> Vec<Option<String>> {
        unit_ids.iter().map(|id| build_selector(id)).collect()
    }

    fn format_selection(&self, selectors: &[&str]) -> String {
        format_union(selectors)
    }
}

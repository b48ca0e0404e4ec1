//! The output of `go test -list`, and a pattern for `-run`.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tcst_core::{CaseName, TestIdBuilder, TestIdParts};

use super::pattern::build_exact_pattern;
use crate::error::RunnerError;
use crate::runner::{NamedUnit, SelectionFormat};

/// In a test's name, the prefix is not followed by a lower-case letter.
static TEST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(Test|Example|Fuzz)([\w--\p{Ll}]\w*)?$").expect("the pattern is valid")
});

pub(super) struct GoFormat;

impl SelectionFormat for GoFormat {
    fn get_unit_id<'a>(&self, id: &'a str) -> &'a str {
        TestIdParts::parse(id).top_level_test()
    }

    fn parse_listing(
        &self,
        lines: &[&str],
        ids: &TestIdBuilder,
    ) -> Result<Vec<NamedUnit>, RunnerError> {
        let (mut units, mut names) = (Vec::new(), Vec::new());
        for line in lines {
            // Each package's line follows its tests.
            if let Some(summary) = line.strip_prefix("ok ") {
                let class = summary.split_whitespace().next().unwrap_or_default();
                units.extend(names.drain(..).map(|name: &str| NamedUnit {
                    id: ids.build_id(CaseName { class, name, ..CaseName::default() }),
                    selector: name.to_owned(),
                }));
            } else if TEST_NAME.is_match(line) && *line != "TestMain" {
                names.push(line);
            }
        }
        Ok(units)
    }

    fn find_selectors(&self, unit_ids: &[&str], _root: &Path) -> Vec<Option<String>> {
        unit_ids.iter().map(|id| TestIdParts::parse(id).name.map(str::to_owned)).collect()
    }

    fn format_selection(&self, selectors: &[&str]) -> String {
        build_exact_pattern(selectors)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_listing_assigns_tests_to_the_next_package_and_ignores_other_output() {
        let lines = [
            "Testing",
            "TestMain",
            "TestA",
            "ok  \tshop/a\t0.1s",
            "Example_b",
            "ok  \tshop/b\t0.1s",
        ];
        let units = GoFormat.parse_listing(&lines, &TestIdBuilder::new("/r".as_ref())).unwrap();
        assert_eq!(
            units.iter().map(|unit| &*unit.id).collect::<Vec<_>>(),
            ["shop/a::TestA", "shop/b::Example_b"]
        );
    }
}

//! Gradle: a selection is an init script that filters every test task by class.

use tcst_core::TestIdParts;
use tcst_engine::Granularity;

use crate::runner::{Control, Runner, SelectionFormat};

/// Gradle.
pub static RUNNER: Runner = Runner {
    name: "gradle",
    min_version: "4.4",
    detect: |_| None,
    control: Control::None,
    format: &GradleFormat,
    coverage: None,
};

struct GradleFormat;

impl SelectionFormat for GradleFormat {
    fn get_granularity(&self) -> Granularity {
        Granularity::File
    }

    fn get_unit_id<'a>(&self, id: &'a str) -> &'a str {
        TestIdParts::parse(id).outer_scope()
    }

    fn format_selection(&self, selectors: &[&str]) -> String {
        let include_with_nested = |class: &&str| {
            let class = class.replace('\\', r"\\").replace('\'', r"\'");
            format!(
                "    filter.includeTestsMatching '{class}'\n    filter.includeTestsMatching '{class}$*'\n"
            )
        };
        format!(
            "allprojects {{\n  tasks.withType(Test) {{\n    filter.failOnNoMatchingTests = false\n{}  }}\n}}",
            selectors.iter().map(include_with_nested).collect::<String>()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_selection_escapes_quotes_and_includes_nested_classes() {
        let script =
            GradleFormat.format_selection(&[GradleFormat.get_unit_id("a.It's$Inner::test")]);
        assert!(
            script.contains(r"Matching 'a.It\'s'") && script.contains(r"Matching 'a.It\'s$*'"),
            "{script}"
        );
    }
}

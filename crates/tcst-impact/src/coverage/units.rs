//! Finds the coverage unit that applies to a test.

use std::sync::OnceLock;

use foldhash::HashMap;
use tcst_core::TestIdParts;

use super::map::Coverage;

/// Qualified names have few components; the rest of a long id is its title.
const MAX_ID_PARTS: usize = 16;

/// Units by name, independent of the separators that a tool uses.
pub struct UnitIndex<'a> {
    coverage: &'a Coverage,
    by_dotted_name: OnceLock<HashMap<String, u32>>,
}

impl<'a> UnitIndex<'a> {
    /// Indexes the units of `coverage`.
    pub fn new(coverage: &'a Coverage) -> Self {
        Self { coverage, by_dotted_name: OnceLock::new() }
    }

    /// The unit named by the whole `id`, else by its longest prefix (a file, a class, or Go's
    /// parent test), else by a sequence of its later components (a class without its package).
    pub fn find_unit(&self, id: &str) -> Option<u32> {
        self.coverage
            .get_unit_index(id)
            .or_else(|| self.find_by_dotted_name(TestIdParts::parse(id)))
    }

    fn find_by_dotted_name(&self, id: TestIdParts) -> Option<u32> {
        let units = self.by_dotted_name.get_or_init(|| {
            let names = self
                .coverage
                .units
                .iter()
                .map(|unit| TestIdParts::parse(&unit.name).to_dotted_form());
            names.zip(0..).collect()
        });
        let name = id.to_dotted_form();
        // An id has no scope if that equals the test's name.
        let find_unscoped = || units.get(&format!("{name}.{name}")).filter(|_| id.name.is_none());
        units.get(&name).or_else(find_unscoped).copied().or_else(|| {
            let separators = name.match_indices(['.', '[', '(']).map(|(offset, _)| offset);
            let ends: Vec<_> = separators.take(MAX_ID_PARTS).chain([name.len()]).collect();
            let mut starts = [0].into_iter().chain(ends.iter().map(|end| end + 1));
            starts.find_map(|start| {
                let mut parts = ends.iter().rev().filter_map(|&end| name.get(start..end));
                parts.find_map(|part| units.get(part).copied())
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::coverage::CoverageUnit;

    #[test]
    fn find_unit_matches_tests_files_classes_and_parents() {
        let names = [
            "t/test_a.py::K::t[a/b]",
            "[t]/a.test.js",
            "m/p::TestX",
            "CartTest",
            "t/test_b.py",
            "test_c.py::test_c",
        ];
        let units = names
            .map(|name| CoverageUnit { name: name.into(), ..CoverageUnit::default() })
            .to_vec();
        let coverage = Coverage { units, ..Coverage::default() };
        let index = UnitIndex::new(&coverage);
        for (id, expected) in [
            ("t.test_a.K::t[a/b]", Some(0)),
            ("t.test_a.K::t[a.b]", None),
            ("[t]/a.test.js::adds 1.5 [x]", Some(1)),
            ("[t]/a.test.jsx::adds", None),
            ("m/p::TestX/sub", Some(2)),
            ("m/p::TestXY", None),
            ("org.shop.CartTest$Empty::adds()", Some(3)),
            ("t.test_b::test_é", Some(4)),
            ("test_c", Some(5)),
        ] {
            assert_eq!(index.find_unit(id), expected, "{id}");
        }
    }
}

//! Finds the id that a test had before its file was renamed.

use foldhash::HashMap;
use tcst_core::{Change, TestIdInterner, TestIndex};

use crate::paths::{PathParts, TestScope};

/// The renamed files of a change as (new path, old path), keyed by the new file's stem.
pub(crate) struct RenamedFiles<'a>(HashMap<&'a str, Vec<(&'a str, &'a str)>>);

impl<'a> RenamedFiles<'a> {
    pub(crate) fn from_change(change: Option<&'a Change>) -> Self {
        let mut renames_by_stem = HashMap::<_, Vec<_>>::default();
        for file in change.into_iter().flat_map(Change::files) {
            if let Some(old_path) = &file.old_path {
                renames_by_stem
                    .entry(PathParts::parse(&file.path).stem)
                    .or_default()
                    .push((file.path.as_str(), old_path.as_str()));
            }
        }
        Self(renames_by_stem)
    }

    /// Returns the test whose history `test` inherits, if it has none of its own.
    pub(crate) fn find_previous_test(
        &self,
        test_ids: &TestIdInterner,
        test: TestIndex,
        has_history: impl Fn(TestIndex) -> bool,
    ) -> Option<TestIndex> {
        if self.0.is_empty() || has_history(test) {
            return None;
        }
        let id = test_ids.get(test);
        let scope = TestScope::from_test_id(id);
        let (_, old_path) =
            self.0.get(scope.stem)?.iter().find(|(path, _)| scope.matches_path(path))?;
        let old_file = PathParts::parse(old_path);
        let directories = old_file.directory.split('/').filter(|part| !part.is_empty());
        let components: Vec<_> = directories.chain([old_file.stem]).collect();
        // An id contains some suffix of the path, joined by slashes or by dots.
        let mut candidates = (0..components.len())
            .flat_map(|start| ["/", "."].map(|separator| components[start..].join(separator)));
        candidates.find_map(|file| {
            let previous = test_ids.find(&format!("{file}{}", &id[scope.file.len()..]))?;
            has_history(previous).then_some(previous)
        })
    }
}

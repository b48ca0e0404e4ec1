//! Classifies changed paths, and matches them to the files that test ids name.

use tcst_core::{JAVASCRIPT_EXTENSIONS, TestIdParts};

const SCOPE_SEPARATORS: [char; 4] = ['.', '/', '\\', ':'];
const TEST_SUFFIXES: [&str; 11] =
    ["_test", "-test", ".test", "_tests", "_spec", "-spec", ".spec", "Test", "Tests", "Spec", "IT"];
const DOCUMENT_EXTENSIONS: [&str; 9] =
    ["md", "rst", "adoc", "rdoc", "markdown", "png", "jpg", "svg", "gif"];
/// The extensions of test files, besides JavaScript's and TypeScript's.
const TEST_FILE_EXTENSIONS: [&str; 14] =
    ["py", "rb", "feature", "php", "go", "rs", "java", "kt", "cs", "cpp", "cc", "c", "exs", "t"];

fn is_test_file_stem(stem: &str) -> bool {
    stem.starts_with("test")
        || stem.starts_with("Test")
        || TEST_SUFFIXES.iter().any(|suffix| stem.ends_with(suffix))
}

fn is_test_file_extension(extension: &str) -> bool {
    TEST_FILE_EXTENSIONS.contains(&extension) || JAVASCRIPT_EXTENSIONS.contains(&extension)
}

/// The role of a changed file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// Code, data or configuration.
    Source,
    /// Tests and their helpers.
    Test,
    /// Documentation and images.
    Document,
}

impl FileKind {
    /// Classifies the file at `path` by its name.
    pub fn from_path(path: &str) -> Self {
        PathParts::parse(path).kind()
    }
}

/// The components of a path.
#[derive(Clone, Copy)]
pub(crate) struct PathParts<'a> {
    pub(crate) directory: &'a str,
    pub(crate) stem: &'a str,
    extension: &'a str,
}

impl<'a> PathParts<'a> {
    pub(crate) fn parse(path: &'a str) -> Self {
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        Self { directory, stem, extension }
    }

    /// The stem, or the directory's name for a file such as `__init__.py`.
    pub(crate) fn module_name(&self) -> &'a str {
        match self.stem {
            "__init__" | "mod" | "index" | "lib" => {
                self.directory.rsplit('/').find(|part| *part != "src").unwrap_or("")
            }
            stem => stem,
        }
    }

    pub(crate) fn kind(&self) -> FileKind {
        let is_under = |names: &[&str]| self.directory.split('/').any(|part| names.contains(&part));
        if is_test_file_stem(self.stem)
            || is_under(&["test", "tests", "spec", "__tests__"])
            || self.extension == "feature"
        {
            FileKind::Test
        } else if DOCUMENT_EXTENSIONS.contains(&self.extension)
            || is_under(&["doc", "docs"])
            || (self.extension.is_empty() && !self.stem.contains(char::is_lowercase))
        {
            FileKind::Document
        } else {
            FileKind::Source
        }
    }
}

/// The file or module that a test id names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestScope<'a> {
    /// The prefix of the id that ends with the file's or module's name, without an extension.
    pub file: &'a str,
    /// The directories or packages before that name.
    pub package: &'a str,
    /// The file's or module's own name.
    pub stem: &'a str,
}

impl<'a> TestScope<'a> {
    /// Parses an id without its last part: `tests/test_a.py::K`, `tests.test_a.K` or `org.a.BTest$C`.
    pub fn parse(class: &'a str) -> Self {
        let first_part = TestIdParts::parse(class).scope;
        let (file, separators): (_, &[char]) = match first_part.rsplit_once('.') {
            Some((path, extension)) if is_test_file_extension(extension) => (path, &['/', '\\']),
            _ => (find_module_prefix(class), &SCOPE_SEPARATORS),
        };
        let (package, stem) = file.rsplit_once(separators).unwrap_or(("", file));
        Self { file, package: package.trim_end_matches(':'), stem }
    }

    /// Parses a whole test id.
    pub(crate) fn from_test_id(test_id: &'a str) -> Self {
        Self::parse(TestIdParts::parse(test_id).split_function().0)
    }

    /// Whether `path` is this scope's own file, judged by the names alone.
    pub fn matches_path(&self, path: &str) -> bool {
        let file = PathParts::parse(path);
        let packages = self.package.rsplit(SCOPE_SEPARATORS).filter(|part| !part.is_empty());
        file.stem == self.stem
            && file.kind() != FileKind::Document
            && packages
                .zip(file.directory.rsplit(['/', '.']))
                .all(|(package, directory)| package == directory)
    }
}

/// The module is the first part of `class` that is named like a test file. Class names follow it.
fn find_module_prefix(class: &str) -> &str {
    let part_ends = class.match_indices(['.', '/', '\\', ':', '$']).map(|(index, _)| index);
    let ends_with_module = |prefix: &&str| {
        let part = prefix.rsplit(SCOPE_SEPARATORS).next().unwrap_or_default();
        is_test_file_stem(part) && !matches!(part, "test" | "tests" | "testing" | "Tests")
    };
    part_ends.map(|end| &class[..end]).find(ends_with_module).unwrap_or(class)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_path_finds_own_file_for_ids_of_each_runner() {
        for (id, path) in [
            ("tests/test_a.py::K::test_p[x::y/z]", "tests/test_a.py"),
            ("tests.test_a.TestK::test_p", "tests/test_a.py"),
            ("tests.unit::test_a::test_p", "tests/unit/test_a.py"),
            ("org.shop.CartTest$Empty::adds(int)", "core/src/test/java/org/shop/CartTest.java"),
            ("src/cart.test.ts::Cart > adds", "web/src/cart.test.ts"),
            ("features/login.feature", "features/login.feature"),
            ("CartTest", "src/test/CartTest.java"),
        ] {
            assert!(TestScope::from_test_id(id).matches_path(path), "{id}");
        }
    }

    #[test]
    fn matches_path_rejects_same_stem_in_other_package() {
        assert!(!TestScope::parse("tests.unit.test_a").matches_path("tests/e2e/test_a.py"));
    }
}

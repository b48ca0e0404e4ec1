//! The structure of a test id: `scope::name[parameters]`.

/// The separator between the scope and the name.
pub const SCOPE_SEPARATOR: &str = "::";

/// The file extensions of JavaScript and TypeScript modules.
pub const JAVASCRIPT_EXTENSIONS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

/// Whether `path` has one of the [`JAVASCRIPT_EXTENSIONS`].
pub fn is_javascript_path(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| JAVASCRIPT_EXTENSIONS.contains(&extension))
}

/// A test id, split at its first `::`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestIdParts<'a> {
    /// The whole id.
    pub id: &'a str,
    /// The file, module, class or package. It is the whole id if there is no separator.
    pub scope: &'a str,
    /// The text after the separator, parameters included.
    pub name: Option<&'a str>,
}

impl<'a> TestIdParts<'a> {
    /// Splits `id`.
    pub fn parse(id: &'a str) -> Self {
        match id.split_once(SCOPE_SEPARATOR) {
            Some((scope, name)) => Self { id, scope, name: Some(name) },
            None => Self { id, scope: id, name: None },
        }
    }

    /// The id before its `[parameters]`, and the parameters. Brackets in the scope belong to a path.
    pub fn split_parameters(self) -> (&'a str, &'a str) {
        let parameter_length = self.name.and_then(|name| Some(name.len() - name.find('[')?));
        self.id.split_at(self.id.len() - parameter_length.unwrap_or(0))
    }

    /// Splits `a.py::K::t[x]` into the class `a.py::K` and the function `t`. Without a separator,
    /// the class is the id before its parameters, and the function is empty.
    pub fn split_function(self) -> (&'a str, &'a str) {
        let id = self.id;
        let name_start = id.find(':').unwrap_or(0);
        let parameters = memchr::memchr2(b'[', b'(', &id.as_bytes()[name_start..]);
        let path = parameters.map_or(id, |index| &id[..name_start + index]);
        // Searching for one byte is several times as fast as searching for the separator.
        let mut colons = memchr::memrchr_iter(b':', path.as_bytes());
        let Some(colon) = colons.find(|&index| path[..index].ends_with(':')) else {
            return (path, "");
        };
        let (class, name) = (&path[..colon - 1], &path[colon + 1..]);
        (class, name.split_once('/').map_or(name, |(function, _)| function))
    }

    /// The scope without any nested class: `a.Outer` for `a.Outer$Inner::test`.
    pub fn outer_scope(self) -> &'a str {
        self.scope.split_once('$').map_or(self.scope, |(outer, _)| outer)
    }

    /// The id without any subtest: `pkg::TestA` for `pkg::TestA/case`.
    pub fn top_level_test(self) -> &'a str {
        let subtest_length = self.name.and_then(|name| Some(name.len() - name.find('/')?));
        &self.id[..self.id.len() - subtest_length.unwrap_or(0)]
    }

    /// The id, then each id that could contain the test, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = &'a str> {
        let scopes = self.id.rmatch_indices(SCOPE_SEPARATOR).map(move |(end, _)| &self.id[..end]);
        [self.id, self.top_level_test()].into_iter().chain(scopes).chain([self.outer_scope()])
    }

    /// The form in which `tests/test_a.py::K::t` and `tests.test_a.K::t` are both
    /// `tests.test_a.K.t`. Parameters are unchanged.
    pub fn to_dotted_form(self) -> String {
        let (path, parameters) = self.split_parameters();
        let path = path.strip_suffix(".py").unwrap_or(path).replace(".py::", SCOPE_SEPARATOR);
        path.replace(SCOPE_SEPARATOR, ".").replace(['/', '\\', '$', '#'], ".") + parameters
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_parameters_ignores_brackets_in_the_scope() {
        let parts = TestIdParts::parse("pages/[id].test.js::renders[a::b]");
        assert_eq!(parts.split_parameters(), ("pages/[id].test.js::renders", "[a::b]"));
        assert_eq!(TestIdParts::parse("[id].js").split_parameters(), ("[id].js", ""));
    }

    #[test]
    fn split_function_excludes_parameters_and_subtests() {
        for (id, expected) in [
            ("a.py::K::t[x::y]", ("a.py::K", "t")),
            ("shop/cart::TestAdd/empty", ("shop/cart", "TestAdd")),
            ("[id].js::adds(int)", ("[id].js", "adds")),
            ("smoke[1]", ("smoke", "")),
        ] {
            assert_eq!(TestIdParts::parse(id).split_function(), expected);
        }
    }

    #[test]
    fn ancestors_include_the_parent_test_and_the_outer_class() {
        let get_ancestors = |id| {
            let mut ancestors: Vec<_> = TestIdParts::parse(id).ancestors().collect();
            ancestors.dedup();
            ancestors
        };
        assert_eq!(get_ancestors("a/b::T/case"), ["a/b::T/case", "a/b::T", "a/b"]);
        assert_eq!(get_ancestors("a.B$C::t"), ["a.B$C::t", "a.B$C", "a.B"]);
    }

    #[test]
    fn to_dotted_form_equates_node_ids_and_report_ids() {
        for id in ["tests/test_a.py::K::t[x/y]", "tests.test_a.K::t[x/y]"] {
            assert_eq!(TestIdParts::parse(id).to_dotted_form(), "tests.test_a.K.t[x/y]");
        }
    }
}

//! The ids of JavaScript tests, equal to those that `tcst record` reads from JUnit reports.

use tcst_core::{CaseName, TestIdBuilder};

/// The id of the test `name` under the suite titles `class`. With neither, the id of `file`.
pub(super) fn build_test_id(ids: &TestIdBuilder, file: &str, class: &str, name: &str) -> String {
    let join = |class, name| ids.build_id(CaseName { class, name, ..CaseName::default() });
    let file_id = join(file, "");
    let id = ids.build_id(CaseName { suite: "", class, name, file: &file_id });
    // Reports omit a file whose extension is not JavaScript's, but a case has to name its unit.
    if id.starts_with(&file_id) { id } else { join(&file_id, &id) }
}

/// The id of a plugin's `selector`: a file, or a file, suite titles and a title joined by NUL.
pub(super) fn build_selector_id(ids: &TestIdBuilder, selector: &str) -> String {
    let mut parts = selector.splitn(3, '\0');
    let [file, class, name] = [(); 3].map(|()| parts.next().unwrap_or_default());
    build_test_id(ids, file, class, name)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn build_selector_id_starts_with_the_file_whatever_its_extension() {
        let ids = TestIdBuilder::new(Path::new("/checkout"));
        for (selector, expected) in [
            ("test/a.js", "test/a.js"),
            ("/checkout/test/a.js\0Cart\0adds", "test/a.js::Cart adds"),
            ("/checkout/test/a.coffee\0Cart\0adds", "test/a.coffee::Cart::adds"),
        ] {
            assert_eq!(build_selector_id(&ids, selector), expected);
        }
    }
}

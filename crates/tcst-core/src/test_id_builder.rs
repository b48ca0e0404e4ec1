//! From the attributes of a report's test case to an id that is the same on every machine.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::Regex;

use crate::change::normalize_path;
use crate::secrets::Secrets;
use crate::test_id::{SCOPE_SEPARATOR, is_javascript_path};

/// How a report names a test case. Missing parts are empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct CaseName<'a> {
    /// The innermost suite's name, which stands in for a missing class.
    pub suite: &'a str,
    /// The `classname` attribute.
    pub class: &'a str,
    /// The `name` attribute.
    pub name: &'a str,
    /// The `file` attribute of the case or its suite.
    pub file: &'a str,
}

/// Builds ids of the form `scope::name`, free of the checkout's location, memory addresses, control
/// characters and the values of secret variables.
#[derive(Clone)]
pub struct TestIdBuilder {
    root: PathBuf,
    root_prefix: Finder<'static>,
    python_address: Finder<'static>,
    secrets: Secrets,
}

/// Default `repr` and `toString` output, which parametrised tests put in their names.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"( at 0x)[0-9a-fA-F]{6,16}(>)|((?:\.[A-Z][A-Za-z0-9_$/]*;?|\[[A-Z])@)[0-9a-f]{5,8}(?-u:\b)")
        .expect("the pattern is valid")
});

/// Terminal escape sequences, and the control characters that XML cannot hold.
static CONTROL_SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f]")
        .expect("the pattern is valid")
});

fn is_absolute(path: &str) -> bool {
    matches!(path.as_bytes(), [b'/', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}

impl TestIdBuilder {
    /// For a checkout at the absolute path `root`.
    pub fn new(root: &Path) -> Self {
        let prefix = match root.parent() {
            Some(_) => format!("{}{}", root.display(), std::path::MAIN_SEPARATOR),
            // Removing the file system's root would remove every slash.
            None => "\0".to_owned(),
        };
        Self {
            root: root.to_owned(),
            root_prefix: Finder::new(&prefix).into_owned(),
            python_address: Finder::new(" at 0x").into_owned(),
            secrets: Secrets::from_environment(),
        }
    }

    /// `text` without the values of secret variables.
    pub fn mask_secrets(&self, text: &str) -> String {
        self.secrets.mask(text).into_owned()
    }

    /// The id of `case`; empty if the case has no name of any kind.
    pub fn build_id(&self, case: CaseName) -> String {
        let mut id = String::new();
        self.write_id(case, &mut id);
        id
    }

    /// As [`Self::build_id`], into a reusable buffer.
    pub fn write_id(&self, case: CaseName, id: &mut String) {
        let (class, name) =
            (self.to_portable_path(case.class.trim()), self.to_portable_path(case.name.trim()));
        let (scope, name) = if is_javascript_path(case.file) {
            // JavaScript titles do not name their module, and repeat from file to file.
            let file = normalize_path(&self.to_portable_path(case.file));
            let has_titles = class == file || name.starts_with(&*class) || name.ends_with(&*class);
            (file.into(), if has_titles { name } else { format!("{class} {name}").into() })
        } else if class.is_empty() {
            (self.to_portable_path(case.suite.trim()), name)
        } else {
            (class, name)
        };
        id.clear();
        id.push_str(&scope);
        if scope != name {
            id.push_str(if scope.is_empty() || name.is_empty() { "" } else { SCOPE_SEPARATOR });
            id.push_str(&name);
        }
        self.remove_volatile_parts(id);
    }

    fn remove_volatile_parts(&self, id: &mut String) {
        if let Cow::Owned(masked) = self.secrets.mask(id) {
            *id = masked;
        }
        if self.root_prefix.find(id.as_bytes()).is_some() {
            *id = id.replace(&*String::from_utf8_lossy(self.root_prefix.needle()), "");
        }
        if id.contains('@') || self.python_address.find(id.as_bytes()).is_some() {
            *id = ADDRESS.replace_all(id, "${1}${2}${3}").into_owned();
        }
        // Lists of ids have one per line.
        if id.bytes().fold(false, |has_control, byte| has_control | (byte < b' ')) {
            *id = CONTROL_SEQUENCE.replace_all(id, "").replace('\n', "\\n").replace('\r', "\\r");
        }
    }

    /// An absolute path, this machine's or another's, becomes its longest suffix that is a file of
    /// the checkout. Any other text stays as it is.
    pub fn to_portable_path<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !is_absolute(text) {
            return text.into();
        }
        if self.root_prefix.find(text.as_bytes()) == Some(0) {
            return normalize_path(&text[self.root_prefix.needle().len()..]).into();
        }
        let path = normalize_path(text);
        let mut suffixes = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        let suffix = suffixes.find(|suffix| self.root.join(suffix).is_file());
        suffix.map_or(text.into(), |suffix| suffix.to_owned().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(root: &str, suite: &str, class: &str, name: &str, file: &str) -> String {
        TestIdBuilder::new(Path::new(root)).build_id(CaseName { suite, class, name, file })
    }

    #[test]
    fn build_id_joins_the_scope_and_the_name() {
        assert_eq!(build("/r", "s", "a.B", "t", "a.py"), "a.B::t");
        assert_eq!(build("/r", "s", "", "t", ""), "s::t");
        assert_eq!(build("/r", "s", " t", " t", ""), "t");
        assert_eq!(build("/", "", "a/b", "x\ny", ""), "a/b::x\\ny");
    }

    #[test]
    fn build_id_is_equal_for_every_javascript_reporter() {
        let expected = "t/a.test.js::Cart adds";
        assert_eq!(build("/r", "", "Cart adds", "Cart adds", "t/a.test.js"), expected);
        assert_eq!(build("/r", "", "Cart", "adds", "/r/t/a.test.js"), expected);
        assert_eq!(build("/r", "", "adds", "Cart adds", "t\\a.test.js"), expected);
    }

    #[test]
    fn build_id_removes_paths_addresses_and_escape_sequences() {
        assert_eq!(build("/r", "", "m", "\x1b[31mred\x1b[0m\x07", ""), "m::red");
        assert_eq!(build("/ci/7", "", "m", "t[/ci/7/x.txt]", ""), "m::t[x.txt]");
        assert_eq!(build("/r", "", "m", "t[<f at 0x7f3a9c0012e0>]", ""), "m::t[<f at 0x>]");
        assert_eq!(build("/r", "", "m", "t[a.Box@6d06d69c]", ""), "m::t[a.Box@]");
        assert_eq!(
            build("/r", "", "m", "t[0xdeadbeef-me@abcdef.org]", ""),
            "m::t[0xdeadbeef-me@abcdef.org]"
        );
    }

    #[test]
    fn build_id_maps_another_machines_path_into_the_checkout() {
        let root = env!("CARGO_MANIFEST_DIR");
        assert_eq!(build(root, "", r"D:\a\p\src\lib.rs", "t", ""), "src/lib.rs::t");
        assert_eq!(build(root, "", "/api/users", "t", ""), "/api/users::t");
    }
}

//! Which changed files cannot affect a test that does not read them.

use tcst_features::FileKind;

const PROSE_EXTENSIONS: [&str; 5] = ["md", "rst", "adoc", "rdoc", "markdown"];
const ILLUSTRATION_EXTENSIONS: [&str; 6] = ["txt", "png", "jpg", "jpeg", "svg", "gif"];
const DOCUMENTATION_DIRECTORIES: [&str; 4] = ["doc", "docs", "changelog.d", ".changeset"];
const CONVENTIONAL_STEMS: [&str; 10] = [
    "README",
    "LICENSE",
    "COPYING",
    "NOTICE",
    "AUTHORS",
    "CONTRIBUTORS",
    "CONTRIBUTING",
    "CHANGELOG",
    "CHANGES",
    "CODEOWNERS",
];

/// Whether `path` is documentation. Prose elsewhere in the tree may be a template or a fixture.
pub fn is_documentation(path: &str) -> bool {
    let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_prose = PROSE_EXTENSIONS.contains(&extension);
    let is_in_documentation =
        directory.split('/').any(|part| DOCUMENTATION_DIRECTORIES.contains(&part));
    FileKind::from_path(path) != FileKind::Test
        && (is_prose && matches!(directory, "" | ".github")
            || is_in_documentation && (is_prose || ILLUSTRATION_EXTENSIONS.contains(&extension))
            || CONVENTIONAL_STEMS.contains(&stem) && (is_prose || matches!(extension, "" | "txt")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_documentation_excludes_code_fixtures_and_templates() {
        for path in
            ["README.md", "DESIGN.rst", "LICENSE", "web/README.md", "docs/a/b.md", "docs/logo.png"]
        {
            assert!(is_documentation(path), "{path}");
        }
        for path in [
            "VERSION",
            "requirements.txt",
            "docs/conf.py",
            "tests/README.md",
            "src/mail/body.md",
            "logo.svg",
        ] {
            assert!(!is_documentation(path), "{path}");
        }
    }
}

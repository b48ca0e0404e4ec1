//! The patterns of `tcst.toml` that name tests and paths.
//!
//! In a list of either kind, a pattern that starts with `!` excludes, and the last match decides.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;
use serde::Deserialize;
use tcst_core::{TestIdParts, normalize_path};

/// Why a list of patterns is invalid.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum PatternError {
    #[error("a pattern is empty")]
    Empty,
    #[error("{0:?} excludes nothing, since no pattern precedes it; start the list with \"*\"")]
    LeadingExclusion(String),
    #[error(transparent)]
    Glob(#[from] globset::Error),
    #[error(transparent)]
    Regex(#[from] regex::Error),
}

#[derive(Clone, Debug)]
struct Pattern<Matcher> {
    text: String,
    is_exclusion: bool,
    matcher: Matcher,
}

fn parse_patterns<Matcher>(
    texts: Vec<String>,
    compile: impl Fn(&str) -> Result<Matcher, PatternError>,
) -> Result<Vec<Pattern<Matcher>>, PatternError> {
    let parse = |(index, text): (usize, String)| {
        let excluded = text.trim().strip_prefix('!');
        let body = excluded.unwrap_or(&text).trim();
        if body.is_empty() {
            return Err(PatternError::Empty);
        } else if excluded.is_some() && index == 0 {
            return Err(PatternError::LeadingExclusion(text));
        }
        let unescaped = body.strip_prefix('\\').filter(|rest| rest.starts_with(['!', '#']));
        let matcher = compile(unescaped.unwrap_or(body))?;
        Ok(Pattern { is_exclusion: excluded.is_some(), matcher, text })
    };
    texts.into_iter().enumerate().map(parse).collect()
}

fn is_included<Matcher>(patterns: &[Pattern<Matcher>], matches: impl Fn(&Matcher) -> bool) -> bool {
    let last_match = patterns.iter().rfind(|pattern| matches(&pattern.matcher));
    last_match.is_some_and(|pattern| !pattern.is_exclusion)
}

/// Patterns that each name a test, or the directory, file, class or function that contains several.
/// `*` matches any text.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct TestPatterns(Vec<Pattern<Regex>>);

/// The form of the test `id` that patterns are matched against, in which a pytest node id equals
/// its report's id. An id with no name can be a test whose scope and name are equal.
fn to_match_subject(id: &str) -> String {
    let parts = TestIdParts::parse(id);
    let dotted = parts.to_dotted_form();
    if parts.name.is_some() || dotted != id { dotted } else { format!("{id}.{id}") }
}

impl TryFrom<Vec<String>> for TestPatterns {
    type Error = PatternError;

    fn try_from(texts: Vec<String>) -> Result<Self, PatternError> {
        let compile = |text: &str| {
            let (path, parameters) = TestIdParts::parse(text).split_parameters();
            let dotted = TestIdParts::parse(&normalize_path(path)).to_dotted_form() + parameters;
            let literals: Vec<_> = dotted.split('*').map(regex::escape).collect();
            Ok(Regex::new(&format!(r"^{}($|[.\[(])", literals.join(".*")))?)
        };
        parse_patterns(texts, compile).map(Self)
    }
}

impl TestPatterns {
    /// Whether the list has no pattern.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the list includes the test `id`.
    pub fn matches(&self, id: &str) -> bool {
        !self.is_empty() && {
            let subject = to_match_subject(id);
            is_included(&self.0, |regex| regex.is_match(&subject))
        }
    }

    /// The text of each pattern that is not an exclusion and matches none of `ids`.
    pub fn find_unmatched<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Vec<&str> {
        let mut unmatched: Vec<_> = self.0.iter().filter(|pattern| !pattern.is_exclusion).collect();
        let mut subjects = ids.into_iter().map(to_match_subject);
        while !unmatched.is_empty()
            && let Some(subject) = subjects.next()
        {
            unmatched.retain(|pattern| !pattern.matcher.is_match(&subject));
        }
        unmatched.into_iter().map(|pattern| pattern.text.as_str()).collect()
    }
}

#[derive(Clone, Debug)]
struct PathMatcher {
    glob: GlobMatcher,
    matches_only_directories: bool,
}

/// Files and directories, in the syntax of `.gitignore`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct PathPatterns(Vec<Pattern<PathMatcher>>);

impl TryFrom<Vec<String>> for PathPatterns {
    type Error = PatternError;

    fn try_from(texts: Vec<String>) -> Result<Self, PatternError> {
        let compile = |text: &str| {
            let path = normalize_path(text);
            let is_anchored = text.trim_end_matches(['/', '\\']).contains(['/', '\\']);
            let prefix = if is_anchored { "" } else { "**/" };
            let glob = format!("{prefix}{}", path.trim_start_matches('/'));
            Ok(PathMatcher {
                glob: GlobBuilder::new(&glob).literal_separator(true).build()?.compile_matcher(),
                matches_only_directories: text.ends_with(['/', '\\']),
            })
        };
        parse_patterns(texts, compile).map(Self)
    }
}

impl PathPatterns {
    /// Whether the list includes the file `path`, which is relative to the repository's root.
    pub fn matches(&self, path: &str) -> bool {
        is_included(&self.0, |matcher| {
            let ancestors = Path::new(path).ancestors().filter(|ancestor| !ancestor.is_empty());
            let mut candidates = ancestors.skip(matcher.matches_only_directories.into());
            candidates.any(|candidate| matcher.glob.is_match(candidate))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse<T: TryFrom<Vec<String>>>(texts: &[&str]) -> Result<T, T::Error> {
        Vec::from_iter(texts.iter().map(ToString::to_string)).try_into()
    }

    #[test]
    fn path_patterns_follow_gitignore_syntax() {
        for (patterns, path, expected) in [
            (&[".github/*", "!.github/CODEOWNERS"][..], ".github/CODEOWNERS", false),
            (&[".github/*", "!.github/CODEOWNERS"], ".github/workflows/ci.yml", true),
            (&["ci/", "!*.md", "ci/README.md"], "ci/notes.md", false),
            (&["ci/", "!*.md", "ci/README.md"], "ci/README.md", true),
            (&["*.lock"], "web/yarn.lock", true),
            (&["/setup.py"], "web/setup.py", false),
            (&["./setup.py"], "web/setup.py", false),
            (&["build/"], "tools/build", false),
            (&["build/"], "tools/build/rules.mk", true),
            (&[r"db\*.sql"], "db/schema.sql", true),
            (&[r"\!important"], "!important", true),
        ] {
            let actual = parse::<PathPatterns>(patterns).unwrap().matches(path);
            assert_eq!(actual, expected, "{patterns:?} on {path}");
        }
    }

    #[test]
    fn test_patterns_match_node_ids_and_apply_exclusions() {
        let patterns: TestPatterns =
            parse(&["tests/db", "!*::test_slow", "test_login.py::test_login", "absent"]).unwrap();
        assert!(patterns.matches("tests.db.test_rows::test_insert[1]"));
        assert!(patterns.matches("test_login"));
        assert!(!patterns.matches("tests.db.test_rows::test_slow"));
        assert!(!patterns.matches("tests.dbus::test_send"));
        assert_eq!(patterns.find_unmatched(["tests.db::test_a", "test_login"]), ["absent"]);
    }

    #[test]
    fn parsing_rejects_empty_pattern_and_leading_exclusion() {
        assert!(matches!(parse::<PathPatterns>(&["a", " "]), Err(PatternError::Empty)));
        assert!(matches!(parse::<TestPatterns>(&["!a"]), Err(PatternError::LeadingExclusion(_))));
    }
}

//! nextest's filter expressions.

use std::collections::BTreeMap;

/// Keeps a regular expression well within the size that nextest compiles.
const NAMES_PER_PATTERN: usize = 300;

/// `text` as the argument of an equality matcher.
pub(super) fn format_equality(text: &str) -> String {
    let escape = |character: char| match character {
        '\\' | ')' | ',' | '/' => format!("\\{character}"),
        _ if character.is_control() => character.escape_unicode().to_string(),
        _ => character.to_string(),
    };
    format!("={}", text.chars().map(escape).collect::<String>())
}

/// `text` as a literal in a regular expression between slashes.
pub(super) fn escape_pattern(text: &str) -> String {
    regex::escape(text).replace('/', r"\x2f")
}

/// The union of `filtersets`, as a balanced tree: a long chain overflows nextest's stack.
pub(super) fn format_union<S: AsRef<str>>(filtersets: &[S]) -> String {
    if filtersets.len() <= 16 {
        return filtersets.iter().map(S::as_ref).collect::<Vec<_>>().join(" | ");
    }
    let (first, second) = filtersets.split_at(filtersets.len() / 2);
    format!("({}) | ({})", format_union(first), format_union(second))
}

/// Filtersets whose union is `tests`, given as binary ids and names. nextest evaluates each one on
/// each test, so names share patterns.
pub(super) fn build_terms<'a>(tests: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    let mut names_by_binary = BTreeMap::<_, Vec<_>>::new();
    for (binary_id, name) in tests {
        names_by_binary.entry(binary_id).or_default().push(escape_pattern(name));
    }
    let terms = names_by_binary.iter().flat_map(|(binary_id, names)| {
        names.chunks(NAMES_PER_PATTERN).map(|names| {
            format!("binary_id({}) & test(/^(?:{})$/)", format_equality(binary_id), names.join("|"))
        })
    });
    terms.collect()
}

//! The patterns of `-run` and `-skip`.

use regex::Regex;

/// A pattern that matches the top-level tests `names` and no others.
pub(super) fn build_exact_pattern(names: &[&str]) -> String {
    format!("^({})$", names.iter().map(|name| regex::escape(name)).collect::<Vec<_>>().join("|"))
}

/// The alternatives of `pattern`, each as its top level and its `/subtest` levels.
fn split_alternatives(pattern: &str) -> Vec<(&str, &str)> {
    let (mut alternatives, mut start, mut first_slash) = (Vec::new(), 0, None);
    let (mut depth, mut is_in_class, mut is_escaped) = (0, false, false);
    for (index, character) in pattern.char_indices() {
        match character {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '[' | ']' => is_in_class = character == '[',
            _ if is_in_class => {}
            '(' => depth += 1,
            ')' => depth -= 1,
            '/' if depth == 0 => first_slash = first_slash.or(Some(index)),
            '|' if depth == 0 => {
                let top_length = first_slash.take().unwrap_or(index) - start;
                alternatives.push(pattern[start..index].split_at(top_length));
                start = index + 1;
            }
            _ => {}
        }
    }
    alternatives.push(pattern[start..].split_at(first_slash.unwrap_or(pattern.len()) - start));
    alternatives
}

/// For each alternative, the expression for top-level tests and the text of its subtest levels.
fn compile_alternatives(pattern: &str) -> Result<Vec<(Regex, String)>, regex::Error> {
    let compile = |(top, levels): (&str, &str)| Ok((Regex::new(top)?, levels.to_owned()));
    split_alternatives(pattern).into_iter().map(compile).collect()
}

/// The user's `-run` and `-skip`. Go and the regex crate both follow RE2's syntax.
#[derive(Default)]
pub(super) struct NameFilter {
    run: Vec<(Regex, String)>,
    skip: Vec<(Regex, String)>,
}

impl NameFilter {
    /// An empty pattern is an absent option.
    pub(super) fn new(run: &str, skip: &str) -> Result<Self, regex::Error> {
        let skip = if skip.is_empty() { Vec::new() } else { compile_alternatives(skip)? };
        Ok(Self { run: compile_alternatives(run)?, skip })
    }

    /// Whether the top-level test `name` runs.
    pub(super) fn matches(&self, name: &str) -> bool {
        self.run.iter().any(|(top, _)| top.is_match(name))
            && !self.skip.iter().any(|(top, levels)| levels.is_empty() && top.is_match(name))
    }

    /// The `-run` pattern for `names` that keeps the user's choice of subtests.
    pub(super) fn narrow_to(&self, names: &[&str]) -> String {
        let alternatives = self.run.iter().filter_map(|(top, levels)| {
            let matching: Vec<_> =
                names.iter().copied().filter(|name| top.is_match(name)).collect();
            (!matching.is_empty()).then(|| build_exact_pattern(&matching) + levels)
        });
        alternatives.collect::<Vec<_>>().join("|")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_alternatives_ignores_separators_in_groups_classes_and_escapes() {
        assert_eq!(
            split_alternatives(r"A/b/c|(D|E/f)|[/|]\|"),
            [("A", "/b/c"), ("(D|E/f)", ""), (r"[/|]\|", "")]
        );
        assert_eq!(split_alternatives(""), [("", "")]);
    }

    #[test]
    fn name_filter_keeps_the_subtest_levels_of_each_alternative() {
        let filter = NameFilter::new("A/x|B", "BB|B/y").unwrap();
        assert_eq!(
            ["TestA", "TestB", "TestBB", "TestC"].map(|name| filter.matches(name)),
            [true, true, false, false]
        );
        assert_eq!(filter.narrow_to(&["TestA", "TestB"]), "^(TestA)$/x|^(TestB)$");
    }
}

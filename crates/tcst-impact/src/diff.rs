//! The edits to the code of one file.

use std::ops::Range;

use tcst_core::ChangedFile;
use tcst_features::FileKind;

use crate::code::{Code, is_inert_line, is_word_character, split_words};
use crate::coverage::align::{compute_fingerprints, compute_hunks};

/// The weight of a file in which only comments or blank lines changed. An edited line weighs 1.
const NO_CODE_WEIGHT: f32 = 0.001;
/// The weight of a changed document or image.
const DOCUMENT_WEIGHT: f32 = 0.02;
/// The words of a longer edit are too many to be informative.
const MAX_LINES_FOR_WORDS: usize = 40;

/// One version of a file.
#[derive(Default)]
pub struct FileVersion {
    pub code: Code,
    pub fingerprints: Vec<u16>,
}

/// Consecutive changed lines, as indices into the [`Code`] of each version.
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Edit {
    /// A long edit is likelier than a short one to contain a fault, but not in proportion.
    pub fn compute_weight(&self) -> f32 {
        (self.old.len().max(self.new.len()) as f32).sqrt()
    }
}

/// How one file changed.
pub struct FileDiff {
    pub(crate) file: ChangedFile,
    pub(crate) old: FileVersion,
    pub(crate) new: FileVersion,
    /// `None` if the texts are unknown, or the file changed as a whole.
    pub(crate) edits: Option<Vec<Edit>>,
    /// Every changed line is blank, or is only a comment that no tool interprets.
    pub(crate) is_inert: bool,
}

fn to_indices(line_numbers: Range<u32>) -> Range<usize> {
    line_numbers.start as usize - 1..line_numbers.end as usize - 1
}

fn changes_only_inert_lines(old: &str, new: &str) -> bool {
    let [old_lines, new_lines] =
        [old, new].map(|text| text.lines().filter(|line| !is_inert_line(line)).map(str::trim_end));
    old_lines.eq(new_lines)
}

impl FileDiff {
    /// From the file's `texts` before and after, if those are known. A missing file's text is empty.
    pub fn new(file: &ChangedFile, texts: Option<(&str, &str)>) -> Self {
        let parse_version = |text: &str| FileVersion {
            code: Code::parse(&file.path, text),
            fingerprints: compute_fingerprints(text.as_bytes()),
        };
        let (old, new) =
            texts.map_or_default(|(old, new)| (parse_version(old), parse_version(new)));
        let edits: Vec<_> = compute_hunks(old.code.iter_texts(), new.code.iter_texts())
            .into_iter()
            .map(|hunk| Edit { old: to_indices(hunk.old), new: to_indices(hunk.new) })
            .collect();
        // A rename, a deletion or a mode change affects every user of the file, whatever its lines are.
        let is_whole_file = |(old, new): (&str, &str)| {
            old == new || new.is_empty() || (file.old_path.is_some() && edits.is_empty())
        };
        let edits = (!texts.is_none_or(is_whole_file)).then_some(edits);
        let is_inert = edits.as_ref().is_some_and(Vec::is_empty)
            && texts.is_some_and(|(old, new)| {
                old.lines().ne(new.lines()) && changes_only_inert_lines(old, new)
            });
        Self { file: file.clone(), old, new, edits, is_inert }
    }

    /// Its path before a rename, and its current path.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.file.old_path.as_deref().into_iter().chain([self.file.path.as_str()])
    }

    /// Whether the file is new.
    pub(crate) fn is_added(&self) -> bool {
        self.edits.is_some() && self.old.fingerprints.is_empty()
    }

    /// The sum of the weights of its edits; 1 if it changed as a whole.
    pub(crate) fn sum_edit_weights(&self) -> f32 {
        self.edits.as_ref().map_or(1.0, |edits| edits.iter().map(Edit::compute_weight).sum())
    }

    /// The relative likelihood that this file's change breaks a test, without regard to coverage.
    pub(crate) fn compute_weight(&self) -> f32 {
        match &self.edits {
            Some(edits) if edits.is_empty() => NO_CODE_WEIGHT,
            _ if FileKind::from_path(&self.file.path) == FileKind::Document => DOCUMENT_WEIGHT,
            _ => self.sum_edit_weights(),
        }
    }

    /// Whether more than comments, blank lines or prose changed.
    pub(crate) fn changes_code(&self) -> bool {
        self.compute_weight() >= 1.0
    }

    /// Whether the outermost lines of `edit` all declare a function or class, or import a module.
    pub(crate) fn changes_only_declarations(&self, edit: &Edit) -> bool {
        self.old.code.has_only_declarations(edit.old.clone())
            && self.new.code.has_only_declarations(edit.new.clone())
    }

    fn get_sides<'a>(&'a self, edit: &Edit) -> [(&'a Code, Range<usize>); 2] {
        let truncate_range =
            |lines: &Range<usize>| lines.start..lines.end.min(lines.start + MAX_LINES_FOR_WORDS);
        [(&self.old.code, truncate_range(&edit.old)), (&self.new.code, truncate_range(&edit.new))]
    }

    /// The old and the new lines of `edit`.
    pub(crate) fn get_edit_lines<'a>(
        &'a self,
        edit: &Edit,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        self.get_sides(edit)
            .into_iter()
            .flat_map(|(code, lines)| &code.0[lines])
            .map(|line| &*line.text)
    }

    /// Those lines, and the headers of the blocks that contain them.
    pub(crate) fn get_edit_context<'a>(
        &'a self,
        edit: &Edit,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let iter_headers = |(code, lines): (&'a Code, Range<usize>)| {
            lines
                .take(1)
                .flat_map(|first| code.iter_enclosing(first).skip(1))
                .map(|index| &*code.0[index].text)
        };
        self.get_edit_lines(edit).chain(self.get_sides(edit).into_iter().flat_map(iter_headers))
    }

    /// The words that `edit` removes or adds; if it changes only operators, the adjacent words.
    pub(crate) fn find_changed_words(&self, edit: &Edit) -> Vec<&str> {
        fn collect_words<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
            tokens.iter().flat_map(|token| split_words(token)).collect()
        }
        let [old, new] = self.get_sides(edit).map(|(code, lines)| {
            let texts = code.0[lines].iter().map(|line| &line.text);
            texts
                .flat_map(|text| text.split_inclusive(|character| !is_word_character(character)))
                .collect::<Vec<_>>()
        });
        let prefix_length = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let suffix_length = (old[prefix_length..].iter().rev())
            .zip(new[prefix_length..].iter().rev())
            .take_while(|(old, new)| old == new)
            .count();
        let changed = [&old, &new]
            .map(|tokens| collect_words(&tokens[prefix_length..tokens.len() - suffix_length]));
        if changed.iter().all(Vec::is_empty) {
            let [before, after] =
                [&old[..prefix_length], &old[old.len() - suffix_length..]].map(collect_words);
            return before.last().into_iter().chain(after.first()).copied().collect();
        }
        changed.concat()
    }

    /// The file's stem and its directory's name, which tests are often named after.
    pub(crate) fn get_name_parts(&self) -> impl Iterator<Item = &str> {
        let path = &self.file.path;
        path.rsplit_once('.').map_or(path.as_str(), |(stem, _)| stem).rsplit('/').take(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_changed_words_returns_differing_or_adjacent_words() {
        for (old, new, expected) in [
            ("f(a, 'red', b)", "f(a, 'blue', b)", &["red", "blue"][..]),
            ("if low < high:", "if low >= high:", &["low", "high"]),
            ("if not (ready):", "if (ready):", &["not"]),
            ("a\nb", "a\nc(d)\nb", &["c", "d"]),
        ] {
            let diff = FileDiff::new(&ChangedFile::new("a.py"), Some((old, new)));
            assert_eq!(
                diff.find_changed_words(&diff.edits.as_ref().unwrap()[0]),
                expected,
                "{old}"
            );
        }
    }

    #[test]
    fn diff_is_inert_only_for_whole_line_comments_that_no_tool_reads() {
        for (path, old, new, expected) in [
            ("a.py", "x = 1\n", "# why\n\nx = 1\n", true),
            ("a.js", "f();\n", "/**\n * Why.\n */\nf();\n", true),
            ("a.py", "s = '''\n# a\n'''\n", "s = '''\n# b\n'''\n", false),
            ("a.py", "'''>>> 1'''\n", "'''>>> 2'''\n", false),
            ("a.rs", "/// assert!(a);\nfn f() {}\n", "/// assert!(b);\nfn f() {}\n", false),
            ("a.go", "//go:embed a\nvar s string\n", "//go:embed b\nvar s string\n", false),
            ("a.jsx", "<a>http://x</a>\n", "<a>http://y</a>\n", false),
        ] {
            assert_eq!(
                FileDiff::new(&ChangedFile::new(path), Some((old, new))).is_inert,
                expected,
                "{new}"
            );
        }
    }
}

//! A file's lines without its comments and blank lines.
//!
//! Parsing both versions of every changed file would take longer than all the rest of a
//! prediction. A scan for quotes and comment delimiters is enough for ranking; a change is only
//! ignored if [`is_inert_line`] agrees.

use std::ops::Range;

use tcst_core::is_javascript_path;

/// Words that start a statement without naming what it defines.
const KEYWORDS: [&str; 20] = [
    "async", "class", "const", "def", "default", "export", "exports", "final", "func", "function",
    "let", "module", "private", "public", "static", "var", "fn", "pub", "self", "this",
];
/// Keywords that open a block inside a function.
const CONTROL_KEYWORDS: [&str; 16] = [
    "case", "catch", "default", "do", "elif", "else", "except", "finally", "for", "if", "loop",
    "match", "switch", "try", "while", "with",
];
/// Keywords that start the header of a function.
const FUNCTION_KEYWORDS: [&str; 4] = ["def", "fn", "func", "function"];
/// Keywords that start a line which declares a name and computes no value.
const DECLARATION_KEYWORDS: [&str; 11] = [
    "def",
    "fn",
    "func",
    "function",
    "class",
    "import",
    "from",
    "use",
    "impl",
    "interface",
    "type",
];
const MODIFIER_KEYWORDS: [&str; 5] = ["async", "default", "export", "pub", "crate"];
/// Parts of a name which suggest that code is executed only for the first caller.
const CACHE_WORDS: [&str; 6] = ["cache", "memoi", "lazy", "once", "singleton", "fixture(scope"];
/// Parts of a comment that a compiler or a test runner interprets.
const DIRECTIVE_MARKERS: [&str; 10] =
    ["///", "//!", "#!", "//go:", "+build", "#cgo", "coding", "-environment", "@ts-", "@jsx"];
/// Searching further back for every edit of a long file would take quadratic time.
const MAX_HEADER_DISTANCE: usize = 1_000;

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Python,
    /// `#` comments.
    Hash,
    /// `//` and `/* */` comments.
    Slash,
}

impl Syntax {
    fn from_path(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "py" | "pyi" => Some(Self::Python),
            "rb" | "ex" | "exs" => Some(Self::Hash),
            "go" | "rs" | "java" | "kt" | "scala" | "cs" | "c" | "h" | "cc" | "cpp" | "hpp"
            | "swift" | "php" | "dart" => Some(Self::Slash),
            _ => is_javascript_path(path).then_some(Self::Slash),
        }
    }

    /// If a string or comment starts `rest`: the length of its opening delimiter, its closing
    /// delimiter, and whether it is code.
    fn match_delimiter(
        self,
        rest: &str,
        starts_statement: bool,
    ) -> Option<(usize, &'static str, bool)> {
        let has_prefix = |prefix: &&str| rest.starts_with(prefix);
        match (rest.as_bytes()[0], self) {
            (b'#', Self::Python | Self::Hash) => Some((1, "\n", false)),
            (b'/', Self::Slash) if has_prefix(&"//") => Some((2, "\n", false)),
            (b'/', Self::Slash) if has_prefix(&"/*") => Some((2, "*/", false)),
            (b'`', Self::Slash) => Some((1, "`", true)),
            (b'"' | b'\'', _) => {
                let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(has_prefix)?;
                let is_docstring = self == Self::Python && quote.len() == 3 && starts_statement;
                Some((quote.len(), quote, !is_docstring))
            }
            _ => None,
        }
    }
}

/// One line that contains code.
pub struct CodeLine {
    /// Counted from 1.
    pub number: u32,
    pub text: String,
    /// Its indentation. A closing bracket belongs to the block that it closes.
    depth: usize,
}

impl CodeLine {
    fn new(number: u32, text: String) -> Self {
        let inner = text.trim_start();
        let depth =
            2 * (text.len() - inner.len()) + usize::from(inner.starts_with([')', ']', '}']));
        Self { number, text, depth }
    }

    /// The name that it defines, if it is a definition: the last before any `=`, `(` or `:`.
    pub fn find_defined_name(&self) -> Option<&str> {
        let mut parts = self.text.split(['=', '(', ':']);
        parts
            .find_map(|part| split_identifiers(part).filter(|word| !KEYWORDS.contains(word)).last())
    }

    /// Whether it starts with an operator that decides if the rest of it runs at all.
    pub fn starts_with_condition(&self) -> bool {
        let has_prefix = |prefix: &&str| self.text.trim_start().starts_with(prefix);
        ["and ", "or ", "&&", "||", "?", ":"].iter().any(has_prefix)
    }

    /// Whether it declares a function, class or type, or imports a module.
    pub fn is_declaration(&self) -> bool {
        let keyword = split_identifiers(&self.text).find(|word| !MODIFIER_KEYWORDS.contains(word));
        keyword.is_some_and(|word| DECLARATION_KEYWORDS.contains(&word))
    }

    fn is_function_header(&self) -> bool {
        let has_keyword =
            split_identifiers(&self.text).any(|word| FUNCTION_KEYWORDS.contains(&word));
        has_keyword || (self.text.ends_with('{') && self.text.contains(')'))
    }

    fn is_control(&self) -> bool {
        split_identifiers(&self.text).next().is_none_or(|word| CONTROL_KEYWORDS.contains(&word))
    }
}

/// The lines of a file that can change what it does. In an unknown language, that is all of them.
#[derive(Default)]
pub struct Code(pub Vec<CodeLine>);

impl Code {
    pub fn parse(path: &str, text: &str) -> Self {
        let numbered_lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
        let Some(syntax) = Syntax::from_path(path) else {
            return Self(
                numbered_lines.map(|(text, number)| CodeLine::new(number, text.into())).collect(),
            );
        };
        let (mut lines, mut open_delimiter, mut bracket_depth) =
            (Vec::new(), None::<(&str, bool)>, 0);
        for (mut rest, number) in numbered_lines {
            let (mut text, starts_in_string) =
                (String::new(), open_delimiter.is_some_and(|(_, is_code)| is_code));
            while let Some(character) = rest.chars().next() {
                let is_code = open_delimiter.is_none_or(|(_, is_code)| is_code);
                let mut step = (character.len_utf8(), is_code);
                if character == '\\' && open_delimiter.is_none_or(|(closing, _)| closing != "*/") {
                    step.0 += rest[1..].chars().next().map_or(0, char::len_utf8);
                } else if let Some((closing, _)) = open_delimiter {
                    if rest.starts_with(closing) {
                        (step.0, open_delimiter) = (closing.len(), None);
                    }
                } else if let Some((length, closing, is_code)) = syntax.match_delimiter(
                    rest,
                    bracket_depth == 0 && text.bytes().all(|byte| byte <= b' '),
                ) {
                    (step, open_delimiter) = ((length, is_code), Some((closing, is_code)));
                } else {
                    bracket_depth +=
                        i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
                }
                text.push_str(if step.1 { &rest[..step.0] } else { "" });
                rest = &rest[step.0..];
            }
            open_delimiter =
                open_delimiter.filter(|(closing, _)| !["\n", "\"", "'"].contains(closing));
            if open_delimiter.is_none_or(|(_, is_code)| !is_code) {
                text.truncate(text.trim_end().len());
            }
            if starts_in_string || !text.is_empty() {
                lines.push(CodeLine::new(number, text));
            }
        }
        Self(lines)
    }

    /// The line at `line_index`, and then the headers of the blocks around it, innermost first.
    pub fn iter_enclosing(&self, line_index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(line_index), |&inner| {
            let depth = self.0[inner].depth;
            let mut above = (0..inner).rev().take(if depth > 0 { MAX_HEADER_DISTANCE } else { 0 });
            above.find(|&outer| self.0[outer].depth < depth)
        })
    }

    /// The lines that are indented under `header`.
    pub fn find_body(&self, header: usize) -> Range<usize> {
        let end =
            (header + 1..self.0.len()).find(|&line| self.0[line].depth <= self.0[header].depth);
        header + 1..end.unwrap_or(self.0.len())
    }

    /// The headers of the functions, classes and values around `line_index`, innermost first.
    pub fn iter_scopes(&self, line_index: usize) -> impl Iterator<Item = usize> {
        self.iter_enclosing(line_index).skip(1).filter(|&header| !self.0[header].is_control())
    }

    /// The header of the innermost function that contains the line at `line_index`.
    pub fn find_function_header(&self, line_index: usize) -> Option<usize> {
        self.iter_scopes(line_index).find(|&header| self.0[header].is_function_header())
    }

    /// Whether the line at `line_index` appears to be in a function or branch whose result is cached,
    /// so that tests may depend on it without executing it.
    pub fn is_cached(&self, line_index: usize) -> bool {
        let mut headers = self.iter_enclosing(line_index).skip(1).flat_map(|header| {
            let is_decorator =
                |index: &usize| self.0[*index].text.trim_start().starts_with(['@', '#']);
            (0..header).rev().take_while(is_decorator).chain([header])
        });
        headers.any(|header| {
            let text = self.0[header].text.to_ascii_lowercase();
            CACHE_WORDS.iter().any(|word| text.contains(word))
        })
    }

    /// Whether the least indented of the lines at `line_indices` are all declarations.
    pub fn has_only_declarations(&self, line_indices: Range<usize>) -> bool {
        let lines = &self.0[line_indices];
        let min_depth = lines.iter().map(|line| line.depth).min();
        lines.iter().filter(|line| Some(line.depth) == min_depth).all(CodeLine::is_declaration)
    }

    pub fn iter_texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|line| line.text.as_str())
    }

    /// The names that the line at `line_index` and the block around it define.
    pub fn find_defined_names(&self, line_index: usize) -> Vec<&str> {
        self.iter_enclosing(line_index)
            .take(2)
            .filter_map(|header| self.0[header].find_defined_name())
            .collect()
    }

    /// The lines that the definition at `line_index` probably affects: the block that it opens or is in,
    /// and those that mention its name.
    pub fn find_dependents(&self, line_index: usize) -> Vec<usize> {
        let names = self.find_defined_names(line_index);
        let mentions_name =
            |&line: &usize| split_identifiers(&self.0[line].text).any(|word| names.contains(&word));
        let block = self
            .iter_enclosing(line_index)
            .take(2)
            .map(|header| self.find_body(header))
            .find(|body| !body.is_empty());
        (0..self.0.len()).filter(mentions_name).chain(block.into_iter().flatten()).collect()
    }
}

/// Whether `line` is blank, or looks like nothing but a comment that no tool interprets.
pub fn is_inert_line(line: &str) -> bool {
    let line = line.trim();
    let is_comment = ["# ", "//", "/*", "*"].iter().any(|prefix| line.starts_with(prefix));
    matches!(line, "" | "#")
        || (is_comment && !DIRECTIVE_MARKERS.iter().any(|marker| line.contains(marker)))
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The names and numbers of `text`, and the words of its strings.
pub fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word_character(character)).filter(|word| !word.is_empty())
}

fn split_identifiers(text: &str) -> impl Iterator<Item = &str> {
    split_words(text).filter(|word| word.starts_with(|character: char| !character.is_numeric()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_code_lines(path: &str, text: &str) -> Vec<String> {
        Code::parse(path, text)
            .0
            .iter()
            .map(|line| format!("{}{}", line.number, line.text))
            .collect()
    }

    #[test]
    fn parse_drops_comments_and_docstrings_but_keeps_strings() {
        let python = "def f():  # why\r\n  '''Doc\n  more'''\n\n  g(\n'''\n\n# kept''', '\\'#')\n";
        assert_eq!(
            list_code_lines("a.py", python),
            ["1def f():", "5  g(", "6'''", "7", "8# kept''', '\\'#')"]
        );
        let script = "/* a\n b */ x = 'http://é'; // c\n\ny = /\\/*/;\nz\n";
        assert_eq!(list_code_lines("a.ts", script), ["2 x = 'http://é';", "4y = /\\/*/;", "5z"]);
        assert_eq!(list_code_lines("a.csv", "# a\n\n"), ["1# a", "2"]);
    }

    #[test]
    fn find_defined_name_skips_keywords_and_qualifiers() {
        for (text, name) in [
            ("RATE: int = 2", "RATE"),
            ("export const tax = f(x);", "tax"),
            ("Cart.prototype.add = function (a) {", "add"),
            ("class Full(Error):", "Full"),
            ("  'vat': 20,", "vat"),
        ] {
            assert_eq!(CodeLine::new(1, text.into()).find_defined_name(), Some(name));
        }
    }

    #[test]
    fn find_dependents_returns_mentions_and_the_body() {
        let code = Code::parse(
            "a.py",
            "RATES = {\n  1: 2,\n}\ndef f(x=1):\n  return RATES\ndef g():\n  pass",
        );
        assert_eq!(code.find_dependents(1), [0, 4, 1, 2]);
        assert_eq!(code.find_dependents(3), [3, 4]);
    }
}

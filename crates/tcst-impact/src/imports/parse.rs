//! Extracts the imports from the text of one file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use tcst_core::is_javascript_path;
use tree_sitter::{Node, Parser, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
    Rust,
}

/// A module as the source names it: `..shop.cart`, or `../shop/cart`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Import {
    pub module: String,
    /// The names that Python's `from` imports, any of which may be a submodule.
    pub names: Vec<String>,
}

impl Import {
    fn new(module: String) -> Self {
        Self { module, names: Vec::new() }
    }
}

/// The result of parsing one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ParsedFile {
    pub imports: Vec<Import>,
    /// It imports a module by a computed name, or starts a process.
    pub loads_dynamically: bool,
}

pub fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// These match every import, and some text that only the parser can distinguish from one.
static PYTHON_CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"(?m-u)(?:^|[:;]|\xBB\xBF)[ \t]*(?:from[ \t.][\w. \t\\\r\n\x80-\xFF]*?)?\bimport\b[ \t]*(?:\([^)]*\)|(?:\\\r?\n|.)*)",
    )
});
static JAVASCRIPT_CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r#"(?-u)(?:(?:import|require|Actual|[mM]ock)\s*\(\s*(?:/\*.*?\*/\s*)?|(?:import|from)\s*)['"`].*"#,
    )
});
/// Go's imports are declarations at the start of a line, so a pattern finds them exactly enough.
static GO_IMPORT_DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r#"(?m-u)^import\s*(?:\((?://.*|[^)])*\)|.*)"#));
static QUOTED_PATH: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r#"["`]([\w./~-]+)["`]"#));
static DYNAMIC_LOAD: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(concat!(
        r"(?-u)\b(?:subprocess|import_module|import_string|__import__|spec_from_file_location|runpy|pkgutil",
        r"|entry_points|pytest_plugins|pytester|os\.system|django\.(?:test|setup)|rest_framework",
        r"|child_process|execa|worker_threads|import\.meta\.glob|require\.context",
        r"|os/exec|Command::new|cargo_bin|CARGO_BIN_EXE)",
        r#"|\b(?:require|import)\((?:\s*[\w$]|\s*`[^`]*\$\{|\s*['"][^'"]*['"]\s*\+)"#,
    ))
});
/// Calls that load the module that their first argument names.
const LOADER_FUNCTIONS: [&str; 6] =
    ["require", "import", "jest.requireActual", "jest.mock", "vi.importActual", "vi.mock"];

impl Language {
    pub fn from_path(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "py" => Some(Self::Python),
            "go" => Some(Self::Go),
            "rs" => Some(Self::Rust),
            "tsx" => Some(Self::Tsx),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            _ => is_javascript_path(path).then_some(Self::JavaScript),
        }
    }

    /// The syntax tree of `text`, in the languages that have a grammar.
    pub fn parse_syntax(self, text: &[u8]) -> Option<Tree> {
        let grammar = match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Go | Self::Rust => return None,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).expect("the grammar matches the tree-sitter version");
        parser.parse(text, None)
    }

    pub fn parse_file(self, text: &[u8]) -> ParsedFile {
        let imports = match self {
            Self::Python => self.find_imports(text, &PYTHON_CANDIDATE),
            Self::JavaScript | Self::TypeScript | Self::Tsx => {
                self.find_imports(text, &JAVASCRIPT_CANDIDATE)
            }
            Self::Go => find_go_imports(text),
            // A crate's dependencies are in its manifest.
            Self::Rust => Vec::new(),
        };
        ParsedFile { imports, loads_dynamically: DYNAMIC_LOAD.is_match(text) }
    }

    /// Imports are usually near the top, so only the text up to the last candidate is parsed,
    /// unless the truncation causes a syntax error.
    fn find_imports(self, text: &[u8], candidate: &Regex) -> Vec<Import> {
        let candidates: Vec<_> = candidate.find_iter(text).map(|found| found.range()).collect();
        let Some(last) = candidates.last() else { return Vec::new() };
        let (imports, is_valid) = self.read_imports(&text[..last.end], &candidates);
        if is_valid || imports.len() >= candidates.len() && self != Self::Python {
            return imports;
        }
        self.read_imports(text, &candidates).0
    }

    /// Returns the imports that overlap `candidates`, and whether `text` is syntactically valid.
    fn read_imports(self, text: &[u8], candidates: &[Range<usize>]) -> (Vec<Import>, bool) {
        let Some(tree) = self.parse_syntax(text) else { return (Vec::new(), false) };
        let overlaps_candidate = |node: &Node| {
            let index = candidates.partition_point(|range| range.end <= node.start_byte());
            candidates.get(index).is_some_and(|range| range.start < node.end_byte())
        };
        let (mut imports, mut pending, mut cursor) =
            (Vec::new(), vec![tree.root_node()], tree.walk());
        while let Some(node) = pending.pop() {
            match self {
                Self::Python => imports.extend(read_python_imports(node, text)),
                _ => imports.extend(read_javascript_import(node, text)),
            }
            pending.extend(node.named_children(&mut cursor).filter(overlaps_candidate));
        }
        (imports, !tree.root_node().has_error())
    }
}

pub fn get_node_text(node: Node, text: &[u8]) -> String {
    String::from_utf8_lossy(&text[node.byte_range()]).into_owned()
}

fn find_go_imports(text: &[u8]) -> Vec<Import> {
    (GO_IMPORT_DECLARATION.find_iter(text))
        .flat_map(|declaration| QUOTED_PATH.captures_iter(declaration.as_bytes()))
        .map(|captures| Import::new(String::from_utf8_lossy(&captures[1]).into_owned()))
        .collect()
}

fn read_python_imports(node: Node, text: &[u8]) -> Vec<Import> {
    let list_names = || -> Vec<_> {
        let get_unaliased =
            |name: Node| get_node_text(name.child_by_field_name("name").unwrap_or(name), text);
        node.children_by_field_name("name", &mut node.walk()).map(get_unaliased).collect()
    };
    match (node.kind(), node.child_by_field_name("module_name")) {
        ("import_statement", _) => list_names().into_iter().map(Import::new).collect(),
        ("import_from_statement", Some(module)) => {
            vec![Import { module: get_node_text(module, text), names: list_names() }]
        }
        _ => Vec::new(),
    }
}

fn read_javascript_import(node: Node, text: &[u8]) -> Option<Import> {
    let source = match node.kind() {
        "import_statement" | "export_statement" | "import_require_clause" => {
            node.child_by_field_name("source")?
        }
        "call_expression" => {
            let function = &text[node.child_by_field_name("function")?.byte_range()];
            LOADER_FUNCTIONS.iter().find(|loader| loader.as_bytes() == function)?;
            let arguments = node.child_by_field_name("arguments")?;
            arguments.named_children(&mut node.walk()).find(|argument| !argument.is_extra())?
        }
        _ => return None,
    };
    let is_literal = source.kind().ends_with("string") && source.named_child_count() == 1;
    Some(Import::new(get_node_text(source.named_child(0).filter(|_| is_literal)?, text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_modules(language: Language, text: &str) -> Vec<String> {
        let imports = language.parse_file(text.as_bytes()).imports.into_iter();
        let mut modules: Vec<_> =
            imports.map(|import| [vec![import.module], import.names].concat().join(" ")).collect();
        modules.sort();
        modules
    }

    #[test]
    fn parse_file_finds_python_imports_outside_strings_and_comments() {
        let text = "\u{feff}import a.b as c, d\r\nfrom .. import (e,\n  f as g)\n# import no\n\
                    def h():\n    try: from i import j\n    except E: pass\n    '''\n    import no\n    '''\n";
        assert_eq!(list_modules(Language::Python, text), [".. e f", "a.b", "d", "i j"]);
        let continued = "try:\n    from k import \\\n  l\nexcept E:\n    pass\n";
        assert_eq!(list_modules(Language::Python, continued), ["k l"]);
    }

    #[test]
    fn parse_file_finds_every_javascript_import_syntax() {
        let text = "import {\n a\n} from './a';\nimport './b';\nexport * from \"./c\";\n\
                    // require('./no')\nconst s = \"require('./no')\", d = require(`./d`);\n\
                    function f() {\n  if (x) {\n    return import(/* lazily */ './e').then(() => {\n});\n}}\n";
        for language in [Language::JavaScript, Language::TypeScript, Language::Tsx] {
            assert_eq!(list_modules(language, text), ["./a", "./b", "./c", "./d", "./e"]);
            assert!(!language.parse_file(text.as_bytes()).loads_dynamically);
        }
        assert_eq!(list_modules(Language::TypeScript, "import f = require('./f');"), ["./f"]);
    }

    #[test]
    fn parse_file_finds_single_and_grouped_go_imports() {
        let text = "package p\nimport \"a\"\nimport (\n\t_ \"b/c\" // (why)\n\tx `d.io/e`\n)\nvar s = \"no\"\n";
        assert_eq!(list_modules(Language::Go, text), ["a", "b/c", "d.io/e"]);
    }

    #[test]
    fn parse_file_detects_computed_imports_and_child_processes() {
        for text in
            ["require(name)", "require('./a/' + b)", "import(`./${a}`)", "require('child_process')"]
        {
            assert!(Language::JavaScript.parse_file(text.as_bytes()).loads_dynamically, "{text}");
        }
    }
}

//! Reads module aliases and set-up files from Jest's and Vite's configuration, without executing it.

use regex::Regex;
use tree_sitter::Node;

use super::parse::{Language, get_node_text};
use super::tree::{SourceTree, join_path};

const CONFIG_STEMS: [&str; 3] = ["jest.config", "vitest.config", "vite.config"];
const SETUP_KEYS: [&str; 3] = ["setupFiles", "setupFilesAfterEnv", "globalSetup"];

/// A rule that rewrites a module specifier.
struct Alias {
    pattern: Regex,
    /// With `${1}` for a captured group.
    replacement: String,
}

/// The merged configuration files of one directory.
#[derive(Default)]
pub struct RunnerConfig {
    aliases: Vec<Alias>,
    /// Specifiers of the modules that are loaded for every test.
    pub setup_files: Vec<String>,
    /// Jest's `rootDir`, relative to the configuration's directory.
    pub root_directory: String,
}

impl RunnerConfig {
    pub fn load(tree: &SourceTree, directory: &str) -> Self {
        let mut config = Self::default();
        let script_names = CONFIG_STEMS.iter().flat_map(|stem| {
            ["js", "mjs", "cjs", "ts", "mts", "cts"].map(|extension| format!("{stem}.{extension}"))
        });
        for text in script_names.filter_map(|name| tree.read_text(&join_path(directory, &name))) {
            config.add_source(&text);
        }
        for name in ["jest.config.json", "package.json"] {
            // In parentheses, JSON is a JavaScript expression.
            if let Some(text) = tree.read_text(&join_path(directory, name)) {
                config.add_source(&format!("({})", text.trim_start_matches('\u{feff}')));
            }
        }
        config
    }

    /// What each matching alias makes of `specifier`. A path is relative to the configuration.
    pub fn apply_aliases(&self, specifier: &str) -> Vec<String> {
        let matching = self.aliases.iter().filter(|alias| alias.pattern.is_match(specifier));
        matching
            .map(|alias| alias.pattern.replace(specifier, &alias.replacement).into_owned())
            .collect()
    }

    fn add_source(&mut self, text: &str) {
        let text = text.as_bytes();
        let Some(syntax) = Language::TypeScript.parse_syntax(text) else { return };
        for (key, value) in
            iter_descendants(syntax.root_node()).filter_map(|node| read_property(node, text))
        {
            match key.as_str() {
                "moduleNameMapper" => self.add_jest_aliases(value, text),
                "alias" => self.add_vite_aliases(value, text),
                "rootDir" => self.root_directory = evaluate_path(value, text),
                "modulePaths" | "moduleDirectories" => {
                    for directory in evaluate_paths(value, text) {
                        self.add_alias("^([^.].*)$", format!("{directory}/${{1}}"));
                    }
                }
                key if SETUP_KEYS.contains(&key) => {
                    self.setup_files.extend(evaluate_paths(value, text))
                }
                _ => {}
            }
        }
    }

    /// A pattern that needs JavaScript's own syntax is skipped; its specifiers stay unresolved.
    fn add_alias(&mut self, pattern: &str, replacement: String) {
        self.aliases.extend(Regex::new(pattern).ok().map(|pattern| Alias { pattern, replacement }));
    }

    /// Jest replaces the whole specifier if the pattern matches any part of it.
    fn add_jest_aliases(&mut self, object: Node, text: &[u8]) {
        for (pattern, value) in list_properties(object, text) {
            for replacement in evaluate_paths(value, text) {
                self.add_alias(&format!("^.*?(?:{pattern}).*$"), brace_groups(&replacement));
            }
        }
    }

    /// Vite takes `{ prefix: path }`, or `[{ find, replacement }]` with a prefix or a pattern.
    fn add_vite_aliases(&mut self, aliases: Node, text: &[u8]) {
        for (prefix, value) in list_properties(aliases, text) {
            self.add_prefix_alias(&prefix, &evaluate_path(value, text));
        }
        for entry in aliases.named_children(&mut aliases.walk()) {
            let properties = list_properties(entry, text);
            let get_value =
                |name| properties.iter().find(|(key, _)| key == name).map(|(_, value)| *value);
            let (Some(find), Some(replacement)) = (get_value("find"), get_value("replacement"))
            else {
                continue;
            };
            let replacement = evaluate_path(replacement, text);
            match find.child_by_field_name("pattern") {
                Some(pattern) => {
                    self.add_alias(&get_node_text(pattern, text), brace_groups(&replacement))
                }
                None => self.add_prefix_alias(&evaluate_path(find, text), &replacement),
            }
        }
    }

    fn add_prefix_alias(&mut self, prefix: &str, path: &str) {
        let pattern = format!("^{}(/|$)", regex::escape(prefix.trim_end_matches('/')));
        self.add_alias(&pattern, format!("./{}${{1}}", path.replace('$', "$$")));
    }
}

/// `$1` becomes `${1}`, so that the text after it is not read as part of a group's name.
fn brace_groups(replacement: &str) -> String {
    (1..=9).fold(replacement.to_owned(), |text, group| {
        text.replace(&format!("${group}"), &format!("${{{group}}}"))
    })
}

/// `node` and its descendants, in source order.
fn iter_descendants(node: Node) -> impl Iterator<Item = Node> {
    let mut pending = vec![node];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        let children: Vec<_> = node.named_children(&mut node.walk()).collect();
        pending.extend(children.into_iter().rev());
        Some(node)
    })
}

/// The name and value of `name: value` or `const name = value`.
fn read_property<'a>(node: Node<'a>, text: &[u8]) -> Option<(String, Node<'a>)> {
    let key = match node.kind() {
        "pair" => node.child_by_field_name("key")?,
        "variable_declarator" => node.child_by_field_name("name")?,
        _ => return None,
    };
    let name =
        if key.kind() == "string" { read_string(key, text) } else { get_node_text(key, text) };
    Some((name, node.child_by_field_name("value")?))
}

fn list_properties<'a>(object: Node<'a>, text: &[u8]) -> Vec<(String, Node<'a>)> {
    object.named_children(&mut object.walk()).filter_map(|node| read_property(node, text)).collect()
}

/// The constant parts of a string or template literal.
fn read_string(literal: Node, text: &[u8]) -> String {
    let read_part = |part: Node| match part.kind() {
        "string_fragment" => get_node_text(part, text),
        "escape_sequence" => get_node_text(part, text)[1..].to_owned(),
        _ => String::new(),
    };
    literal.named_children(&mut literal.walk()).map(read_part).collect()
}

/// The string literals of a path expression, joined: `./src` for `resolve(__dirname, 'src')`,
/// `import.meta.dirname + '/src'` or `'<rootDir>/src'`, up to redundant separators.
fn evaluate_path(expression: Node, text: &[u8]) -> String {
    let literals = iter_descendants(expression)
        .filter(|node| matches!(node.kind(), "string" | "template_string"));
    let parts: Vec<_> = literals.map(|literal| read_string(literal, text)).collect();
    parts.join("/").replace("<rootDir>", ".")
}

fn evaluate_paths(expression: Node, text: &[u8]) -> Vec<String> {
    match expression.kind() {
        "array" => expression
            .named_children(&mut expression.walk())
            .map(|item| evaluate_path(item, text))
            .collect(),
        _ => vec![evaluate_path(expression, text)],
    }
}

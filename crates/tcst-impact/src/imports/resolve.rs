//! Finds the node of a test, and the dependencies of a node, in any language.

use std::fs;
use std::sync::OnceLock;

use foldhash::HashMap;
use regex::bytes::{Regex, RegexBuilder};

use super::cache::ParseCache;
use super::cargo::CargoResolver;
use super::go::GoResolver;
use super::javascript::JavaScriptResolver;
use super::parse::Language;
use super::python::PythonResolver;
use super::tree::{Dependencies, Node, SourceTree, get_file_name, join_path};

/// Files that import other modules, in a syntax that is not parsed.
const COMPONENT_EXTENSIONS: [&str; 4] = [".vue", ".svelte", ".astro", ".mdx"];
/// Directories of generated files, whose sources are unknown.
const BUILD_DIRECTORIES: [&str; 2] = ["dist", "build"];

/// Finds string literals that name a changed file which cannot be imported, such as a data file.
struct PathLiteralMatcher<'a> {
    pattern: Regex,
    paths_by_name: HashMap<&'a [u8], Vec<&'a str>>,
}

impl<'a> PathLiteralMatcher<'a> {
    /// A file is named by its own name, or by its directory's, as in a glob.
    fn new(tree: &SourceTree<'a>) -> Option<Self> {
        let mut paths_by_name = HashMap::<_, Vec<_>>::default();
        for &path in tree.changed_paths.iter().filter(|path| Language::from_path(path).is_none()) {
            let top_directory = path.split_once('/').map(|(directory, _)| directory);
            let is_documentation = |directory: &&str| matches!(*directory, "doc" | "docs");
            for name in
                top_directory.filter(is_documentation).into_iter().chain([get_file_name(path)])
            {
                paths_by_name.entry(name).or_default().push(path);
            }
        }
        let names: Vec<_> = paths_by_name.keys().map(|name| regex::escape(name)).collect();
        let pattern = format!(r#"["'`](?:[\w.${{}}/-]*/)?({})["'`/]"#, names.join("|"));
        let pattern = RegexBuilder::new(&pattern)
            .size_limit(usize::MAX)
            .build()
            .ok()
            .filter(|_| !names.is_empty())?;
        let paths_by_name =
            paths_by_name.into_iter().map(|(name, paths)| (name.as_bytes(), paths)).collect();
        Some(Self { pattern, paths_by_name })
    }

    fn find_files(&self, content: &[u8]) -> Vec<Node> {
        let paths = self
            .pattern
            .captures_iter(content)
            .filter_map(|groups| self.paths_by_name.get(&groups[1]));
        paths.flatten().map(|&path| Node::File(path.to_owned())).collect()
    }
}

pub struct ModuleResolver<'a> {
    tree: &'a SourceTree<'a>,
    cache: &'a ParseCache,
    path_literals: Option<PathLiteralMatcher<'a>>,
    python: PythonResolver<'a>,
    javascript: JavaScriptResolver<'a>,
    /// These search the tree for manifests, so they are created on first use.
    go: OnceLock<GoResolver<'a>>,
    cargo: OnceLock<CargoResolver<'a>>,
}

impl<'a> ModuleResolver<'a> {
    pub fn new(tree: &'a SourceTree<'a>, cache: &'a ParseCache) -> Self {
        Self {
            tree,
            cache,
            path_literals: PathLiteralMatcher::new(tree),
            python: PythonResolver::new(tree),
            javascript: JavaScriptResolver::new(tree),
            go: OnceLock::new(),
            cargo: OnceLock::new(),
        }
    }

    fn get_go(&self) -> &GoResolver<'a> {
        self.go.get_or_init(|| GoResolver::new(self.tree))
    }

    fn get_cargo(&self) -> &CargoResolver<'a> {
        self.cargo.get_or_init(|| CargoResolver::new(self.tree))
    }

    /// The node of the tests whose ids start with `scope`: a path, a Python module, a Go package or a crate.
    pub fn find_test_node(&self, scope: &str) -> Option<Node> {
        let paths = [join_path(self.tree.working_directory, scope), scope.to_owned()];
        let file = paths.into_iter().find(|path| scope.contains('.') && self.tree.has_file(path));
        (file.or_else(|| self.python.find_test_file(scope)).map(Node::File))
            .or_else(|| self.get_go().find_package(scope).map(Node::GoTests))
            .or_else(|| self.get_cargo().find_crate(scope).map(Node::CrateTests))
    }

    /// What the runner loads for the tests of `node`, without an import.
    pub fn list_setup_files(&self, node: &Node) -> Vec<Node> {
        let Node::File(path) = node else { return Vec::new() };
        match Language::from_path(path) {
            Some(Language::Python) => self.python.list_setup_files(path),
            Some(Language::JavaScript | Language::TypeScript | Language::Tsx) => {
                self.javascript.list_setup_files(path)
            }
            Some(Language::Go | Language::Rust) | None => Vec::new(),
        }
    }

    pub fn find_dependencies(&self, node: &Node) -> Dependencies {
        let nodes = match node {
            Node::File(path) => return self.find_file_dependencies(path),
            Node::ExternalPackage(_) => Vec::new(),
            Node::GoPackage(directory) => {
                let files = self.get_go().list_package_files(directory);
                files.filter(|path| !path.ends_with("_test.go")).map(Node::File).collect()
            }
            Node::GoTests(directory) => {
                self.get_go().list_package_files(directory).map(Node::File).collect()
            }
            Node::Crate(directory) => self.get_cargo().list_library_dependencies(directory),
            Node::CrateTests(directory) => self.get_cargo().list_test_dependencies(directory),
        };
        Dependencies { nodes, is_incomplete: false }
    }

    fn find_file_dependencies(&self, path: &str) -> Dependencies {
        let Some(language) = Language::from_path(path) else {
            let is_incomplete =
                COMPONENT_EXTENSIONS.iter().any(|extension| path.ends_with(extension));
            return Dependencies { nodes: Vec::new(), is_incomplete };
        };
        let content = fs::read(self.tree.root.join(path)).unwrap_or_default();
        let parsed = self.cache.parse_file(language, &content);
        let mut dependencies = Dependencies::default();
        match language {
            Language::Python => {
                dependencies.nodes = self.python.resolve_imports(path, &parsed.imports)
            }
            Language::JavaScript | Language::TypeScript | Language::Tsx => {
                dependencies = self.javascript.resolve_imports(path, &parsed.imports);
                dependencies.is_incomplete |=
                    path.split('/').any(|part| BUILD_DIRECTORIES.contains(&part));
            }
            Language::Go => {
                dependencies.nodes.extend(
                    parsed
                        .imports
                        .iter()
                        .map(|import| self.get_go().resolve_import(&import.module)),
                );
            }
            Language::Rust => {}
        }
        dependencies.is_incomplete |= parsed.loads_dynamically;
        dependencies
            .nodes
            .extend(self.path_literals.iter().flat_map(|matcher| matcher.find_files(&content)));
        dependencies
    }
}

//! Resolves Go import paths to the directories of packages.

use super::tree::{Node, SourceTree, get_parent, join_path};

pub struct GoResolver<'a> {
    tree: &'a SourceTree<'a>,
    /// Each module's path and directory, nested modules first.
    modules: Vec<(String, String)>,
}

/// The module path that the text of a `go.mod` declares.
pub fn parse_go_module_path(manifest: &str) -> Option<&str> {
    let declaration = manifest.lines().find_map(|line| line.strip_prefix("module"))?;
    Some(declaration.split_whitespace().next()?.trim_matches('"'))
}

impl<'a> GoResolver<'a> {
    pub fn new(tree: &'a SourceTree<'a>) -> Self {
        let read_module = |path: &String| {
            Some((
                parse_go_module_path(&tree.read_text(path)?)?.to_owned(),
                get_parent(path).to_owned(),
            ))
        };
        let mut modules: Vec<_> = tree
            .find_manifests("go.mod", &["go.mod", "go.work"])
            .iter()
            .filter_map(read_module)
            .collect();
        modules.sort_by(|a, b| b.cmp(a));
        Self { tree, modules }
    }

    /// The directory of the package at `import_path`, if that is in the repository.
    pub fn find_package(&self, import_path: &str) -> Option<String> {
        self.modules.iter().find_map(|(module_path, directory)| {
            let rest = import_path.strip_prefix(module_path)?;
            (rest.is_empty() || rest.starts_with('/')).then(|| join_path(directory, rest))
        })
    }

    pub fn resolve_import(&self, import_path: &str) -> Node {
        self.find_package(import_path)
            .map_or_else(|| Node::ExternalPackage(import_path.to_owned()), Node::GoPackage)
    }

    /// The source files of the package in `directory`, tests included.
    pub fn list_package_files(&self, directory: &str) -> impl Iterator<Item = String> {
        self.tree.list_files(directory, 1).into_iter().filter(|path| path.ends_with(".go"))
    }
}

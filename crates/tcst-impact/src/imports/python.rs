//! Resolves Python modules and pytest ids to files.

use super::parse::Import;
use super::tree::{Node, SourceTree, get_parent, iter_ancestors, join_path};

pub struct PythonResolver<'a> {
    tree: &'a SourceTree<'a>,
    /// The directories in which a top-level module may be.
    search_roots: Vec<String>,
}

impl<'a> PythonResolver<'a> {
    pub fn new(tree: &'a SourceTree<'a>) -> Self {
        let mut resolver = Self { tree, search_roots: Vec::new() };
        let conventional = [tree.working_directory, ""]
            .map(|directory| [directory.to_owned(), join_path(directory, "src")]);
        let changed_modules = tree.changed_paths.iter().filter(|path| path.ends_with(".py"));
        let mut changed_roots: Vec<_> =
            changed_modules.map(|path| resolver.find_package_root(path).to_owned()).collect();
        changed_roots.sort();
        for root in conventional.into_iter().flatten().chain(changed_roots) {
            if !resolver.search_roots.contains(&root) && tree.has_directory(&root) {
                resolver.search_roots.push(root);
            }
        }
        resolver
    }

    /// The parent directory of the outermost package that contains `path`.
    fn find_package_root<'p>(&self, path: &'p str) -> &'p str {
        let is_package =
            |directory: &&str| self.tree.has_file(&join_path(directory, "__init__.py"));
        iter_ancestors(path).find(|directory| !is_package(directory)).unwrap_or_default()
    }

    /// The file of a test whose `scope` is a dotted module, optionally followed by classes.
    pub fn find_test_file(&self, scope: &str) -> Option<String> {
        let modules = scope.match_indices('.').map(|(end, _)| &scope[..end]).chain([scope]).rev();
        (modules.map(|module| module.replace('.', "/") + ".py"))
            .flat_map(|path| [join_path(self.tree.working_directory, &path), path])
            .find(|path| self.tree.has_file(path))
    }

    /// The files that pytest loads before the test file at `path`.
    pub fn list_setup_files(&self, path: &str) -> Vec<Node> {
        iter_ancestors(path)
            .flat_map(|directory| {
                ["conftest.py", "__init__.py"].map(|name| join_path(directory, name))
            })
            .filter(|file| self.tree.has_file(file))
            .map(Node::File)
            .collect()
    }

    /// What the file at `importer` loads with `imports`.
    pub fn resolve_imports(&self, importer: &str, imports: &[Import]) -> Vec<Node> {
        let own_root = self.find_package_root(importer);
        let resolve_import = |import: &Import| {
            let module = import.module.trim_start_matches('.');
            let level = import.module.len() - module.len();
            if level > 0 {
                let package = (0..level).fold(importer, |path, _| get_parent(path));
                let files = self.find_module_file(package).into_iter().chain(self.resolve_in(
                    package,
                    module,
                    &import.names,
                ));
                return files.map(Node::File).collect();
            }
            // The real search path is unknown, so a module in any of the roots may be the one.
            let other_roots =
                self.search_roots.iter().map(String::as_str).filter(|root| *root != own_root);
            let files = other_roots
                .chain([own_root])
                .flat_map(|root| self.resolve_in(root, module, &import.names));
            let nodes: Vec<_> = files.map(Node::File).collect();
            let top_level = module.split('.').next().unwrap_or(module);
            if nodes.is_empty() { vec![Node::ExternalPackage(top_level.to_owned())] } else { nodes }
        };
        imports.iter().flat_map(resolve_import).collect()
    }

    fn find_module_file(&self, stem: &str) -> Option<String> {
        [join_path(stem, "__init__.py"), format!("{stem}.py")]
            .into_iter()
            .find(|file| self.tree.has_file(file))
    }

    /// The files of `module` and its parent packages under `root`, and of the `names` that are submodules.
    fn resolve_in(&self, root: &str, module: &str, names: &[String]) -> Vec<String> {
        let (mut stem, mut files) = (root.to_owned(), Vec::new());
        for part in module.split('.').filter(|part| !part.is_empty()) {
            stem = join_path(&stem, part.trim());
            let candidates = [join_path(&stem, "__init__.py"), format!("{stem}.py")];
            files.extend(candidates.into_iter().filter(|file| self.tree.has_file(file)));
            if !self.tree.has_directory(&stem) {
                return files;
            }
        }
        files
            .extend(names.iter().filter_map(|name| self.find_module_file(&join_path(&stem, name))));
        files
    }
}

//! The crates of a Cargo workspace, and the dependencies between them.

use foldhash::HashMap;
use toml::{Table, Value};

use super::tree::{Node, SourceTree, get_parent, iter_ancestors, join_path};

/// The directories of a crate that its dependents do not compile.
const TEST_DIRECTORIES: [&str; 3] = ["tests", "benches", "examples"];

struct Manifest {
    /// Package names.
    dependencies: Vec<String>,
    dev_dependencies: Vec<String>,
}

pub struct CargoResolver<'a> {
    tree: &'a SourceTree<'a>,
    directory_by_name: HashMap<String, String>,
    manifest_by_directory: HashMap<String, Manifest>,
}

/// The package names in the tables `keys` of `manifest`, for any target platform.
fn list_dependency_names(manifest: &Table, keys: &[&str]) -> Vec<String> {
    let platforms =
        manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
    let sections = platforms.filter_map(Value::as_table).chain([manifest]);
    let tables =
        sections.flat_map(|section| keys.iter().filter_map(|&key| section.get(key)?.as_table()));
    let get_package_name = |(key, entry): (&String, &Value)| {
        entry.get("package").and_then(Value::as_str).unwrap_or(key).to_owned()
    };
    tables.flatten().map(get_package_name).collect()
}

impl<'a> CargoResolver<'a> {
    pub fn new(tree: &'a SourceTree<'a>) -> Self {
        let mut resolver = Self {
            tree,
            directory_by_name: HashMap::default(),
            manifest_by_directory: HashMap::default(),
        };
        for path in tree.find_manifests("Cargo.toml", &["Cargo.toml"]) {
            if let Some(manifest) = tree.read_text(&path).and_then(|text| text.parse().ok()) {
                resolver.add_manifest(get_parent(&path), &manifest);
            }
        }
        resolver
    }

    fn add_manifest(&mut self, directory: &str, manifest: &Table) {
        // A workspace may give a member another name.
        let inherited = manifest
            .get("workspace")
            .and_then(|workspace| workspace.get("dependencies")?.as_table());
        for (name, entry) in inherited.into_iter().flatten() {
            if let Some(path) = entry.get("path").and_then(Value::as_str) {
                self.directory_by_name.insert(name.clone(), join_path(directory, path));
            }
        }
        let Some(name) = manifest.get("package").and_then(|package| package.get("name")?.as_str())
        else {
            return;
        };
        self.directory_by_name.insert(name.to_owned(), directory.to_owned());
        let dependencies = list_dependency_names(manifest, &["dependencies", "build-dependencies"]);
        let dev_dependencies = list_dependency_names(manifest, &["dev-dependencies"]);
        self.manifest_by_directory
            .insert(directory.to_owned(), Manifest { dependencies, dev_dependencies });
    }

    /// The directory of the crate called `name`.
    pub fn find_crate(&self, name: &str) -> Option<String> {
        self.directory_by_name.get(name).cloned()
    }

    fn resolve_names(&self, names: &[String]) -> Vec<Node> {
        let resolve_name = |name: &String| {
            self.find_crate(name).map_or_else(|| Node::ExternalPackage(name.clone()), Node::Crate)
        };
        names.iter().map(resolve_name).collect()
    }

    /// The Rust files under `directory` that belong to no nested crate.
    fn list_source_files(&self, directory: &str) -> impl Iterator<Item = String> {
        let is_own = move |path: &str| {
            iter_ancestors(path).find(|&ancestor| self.manifest_by_directory.contains_key(ancestor))
                == Some(directory)
        };
        self.tree
            .list_files(directory, usize::MAX)
            .into_iter()
            .filter(move |path| path.ends_with(".rs") && is_own(path))
    }

    /// What a dependent of the crate in `directory` compiles.
    pub fn list_library_dependencies(&self, directory: &str) -> Vec<Node> {
        let Some(manifest) = self.manifest_by_directory.get(directory) else { return Vec::new() };
        let test_prefixes = TEST_DIRECTORIES.map(|name| join_path(directory, name) + "/");
        let files = self
            .list_source_files(directory)
            .filter(|path| !test_prefixes.iter().any(|prefix| path.starts_with(prefix)));
        let files = files.chain([join_path(directory, "Cargo.toml")]);
        files.map(Node::File).chain(self.resolve_names(&manifest.dependencies)).collect()
    }

    /// What the tests of the crate in `directory` compile.
    pub fn list_test_dependencies(&self, directory: &str) -> Vec<Node> {
        let mut nodes = self.list_library_dependencies(directory);
        nodes.extend(self.list_source_files(directory).map(Node::File));
        if let Some(manifest) = self.manifest_by_directory.get(directory) {
            nodes.extend(self.resolve_names(&manifest.dev_dependencies));
        }
        nodes
    }
}

//! Resolves JavaScript and TypeScript module specifiers to files.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use oxc_resolver::{ResolveContext, ResolveError, ResolveOptions, Resolver, TsconfigDiscovery};
use tcst_core::JAVASCRIPT_EXTENSIONS;

use super::parse::Import;
use super::runner_config::RunnerConfig;
use super::tree::{
    Dependencies, Node, SourceTree, get_file_name, get_parent, iter_ancestors, join_path,
};

/// TypeScript imports a module by the name that it has after compilation.
const COMPILED_EXTENSIONS: [(&str, &[&str]); 3] =
    [(".js", &[".js", ".ts", ".tsx"]), (".mjs", &[".mjs", ".mts"]), (".cjs", &[".cjs", ".cts"])];
/// Globals that a test runner provides, whether or not their package can be resolved.
const RUNNER_MODULES: [&str; 2] = ["@jest/globals", "vitest"];

pub struct JavaScriptResolver<'a> {
    tree: &'a SourceTree<'a>,
    resolver: Resolver,
    /// Each deleted file, by every absolute path at which the resolver would have found it.
    deleted_files: HashMap<PathBuf, &'a str>,
    config_by_directory: Mutex<HashMap<String, Arc<RunnerConfig>>>,
}

fn create_resolver() -> Resolver {
    let to_strings = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect::<Vec<_>>();
    let extensions = JAVASCRIPT_EXTENSIONS.iter().chain(&["json", "vue"]);
    Resolver::new(ResolveOptions {
        extensions: extensions.map(|extension| format!(".{extension}")).collect(),
        extension_alias: COMPILED_EXTENSIONS
            .map(|(compiled, sources)| (compiled.into(), to_strings(sources)))
            .into(),
        condition_names: to_strings(&["node", "import", "require"]),
        tsconfig: Some(TsconfigDiscovery::Auto),
        builtin_modules: true,
        node_path: false,
        ..ResolveOptions::default()
    })
}

/// `@scope/name` for `@scope/name/subpath`, and `name` for `name/subpath`.
fn get_package_name(specifier: &str) -> &str {
    let separator_index = usize::from(specifier.starts_with('@'));
    specifier
        .match_indices('/')
        .nth(separator_index)
        .map_or(specifier, |(end, _)| &specifier[..end])
}

impl<'a> JavaScriptResolver<'a> {
    pub fn new(tree: &'a SourceTree<'a>) -> Self {
        let mut deleted_files = HashMap::default();
        for &path in tree.changed_paths.iter().filter(|path| !tree.root.join(path).exists()) {
            deleted_files.insert(tree.root.join(path), path);
            if get_file_name(path).starts_with("index.") {
                deleted_files.insert(tree.root.join(get_parent(path)), path);
            }
        }
        Self {
            tree,
            resolver: create_resolver(),
            deleted_files,
            config_by_directory: Mutex::default(),
        }
    }

    /// The configurations that may apply to `path`, each with the directory of its relative paths.
    fn list_configs(&self, path: &str) -> Vec<(String, Arc<RunnerConfig>)> {
        let mut configs = self.config_by_directory.lock().expect("no thread panics with the lock");
        let mut directories: Vec<_> = iter_ancestors(path).collect();
        if !directories.contains(&self.tree.working_directory) {
            directories.push(self.tree.working_directory);
        }
        let get_config = |directory: &str| {
            let load_config = || Arc::new(RunnerConfig::load(self.tree, directory));
            let config = configs.entry(directory.to_owned()).or_insert_with(load_config);
            (join_path(directory, &config.root_directory), Arc::clone(config))
        };
        directories.into_iter().map(get_config).collect()
    }

    /// The files that the runner loads before the test file at `path`.
    pub fn list_setup_files(&self, path: &str) -> Vec<Node> {
        let mut nodes = Vec::new();
        for (directory, config) in self.list_configs(path) {
            let specifiers = config.setup_files.iter().map(|file| format!("./{file}"));
            nodes.extend(
                specifiers
                    .filter_map(|specifier| self.resolve_from(&directory, &specifier))
                    .flatten(),
            );
        }
        nodes
    }

    /// What the file at `importer` loads with `imports`.
    pub fn resolve_imports(&self, importer: &str, imports: &[Import]) -> Dependencies {
        let (configs, mut dependencies) = (self.list_configs(importer), Dependencies::default());
        for Import { module: specifier, .. } in imports {
            // Which configuration is in use is unknown, so every interpretation counts.
            let mut resolutions = vec![self.resolve_from(get_parent(importer), specifier)];
            for (directory, config) in &configs {
                for target in config.apply_aliases(specifier) {
                    resolutions.push(self.resolve_from(directory, &format!("./{target}")));
                    resolutions.push(self.resolve_from(get_parent(importer), &target));
                }
            }
            if resolutions.iter().all(Option::is_none) {
                let package = get_package_name(specifier);
                dependencies.is_incomplete |= !RUNNER_MODULES.contains(&package);
                dependencies.nodes.push(Node::ExternalPackage(package.to_owned()));
            }
            dependencies.nodes.extend(resolutions.into_iter().flatten().flatten());
        }
        dependencies
    }

    /// What `specifier` loads from `directory`, or did before the change; `None` if it is not found.
    fn resolve_from(&self, directory: &str, specifier: &str) -> Option<Vec<Node>> {
        let directory = self.tree.root.join(directory);
        // An unreadable tsconfig.json must not hide the plain imports.
        let tsconfig = self.resolver.find_tsconfig(directory.join("index.ts")).ok().flatten();
        let mut context = ResolveContext::default();
        let result = self.resolver.resolve_with_context(
            &directory,
            specifier,
            tsconfig.as_deref(),
            &mut context,
        );
        let deleted: HashSet<_> = context
            .missing_dependencies
            .iter()
            .filter_map(|path| self.deleted_files.get(path))
            .collect();
        let mut nodes: Vec<_> =
            deleted.into_iter().map(|&path| Node::File(path.to_owned())).collect();
        match result {
            Ok(resolution) => {
                let path = self.tree.to_relative_path(resolution.path());
                nodes.push(match path.filter(|path| !path.contains("node_modules/")) {
                    Some(path) => Node::File(path),
                    None => Node::ExternalPackage(get_package_name(specifier).to_owned()),
                });
            }
            Err(ResolveError::Builtin { .. }) => {}
            Err(_) if nodes.is_empty() => return None,
            Err(_) => {}
        }
        Some(nodes)
    }
}

//! Builds the import graph from the tests, and searches it backward from the changed files.

use std::collections::VecDeque;

use foldhash::HashMap;
use rayon::prelude::*;
use tcst_core::TestIdParts;

use super::cache::ParseCache;
use super::lock_file::{find_affected_packages, normalize_package_name};
use super::parse::Language;
use super::resolve::ModuleResolver;
use super::tree::{Checkout, Node, SourceTree};
use crate::diff::FileDiff;

/// How a test depends on a set of changed files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportDistance {
    /// It imports one of them.
    Reaches {
        /// The index of the nearest one in the change.
        file_index: usize,
        /// The number of imports on the path; 0 if it is the test's own file.
        import_count: u32,
    },
    /// It imports none of them.
    Unreachable,
    /// Its file was not found, or is in a language that is not parsed.
    Unknown,
}

#[derive(Default)]
struct GraphBuilder {
    nodes: Vec<Node>,
    index_by_node: HashMap<Node, usize>,
    importers: Vec<Vec<(usize, u32)>>,
    incomplete_nodes: Vec<usize>,
}

impl GraphBuilder {
    fn intern_node(&mut self, node: Node) -> usize {
        *self.index_by_node.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.importers.push(Vec::new());
            self.nodes.len() - 1
        })
    }

    fn add_edges(&mut self, importer: usize, dependencies: Vec<Node>) {
        for node in dependencies {
            // The import of a Go package is counted on the edges to its files.
            let import_count = u32::from(!matches!(node, Node::GoPackage(_)));
            let imported = self.intern_node(node);
            self.importers[imported].push((importer, import_count));
        }
    }

    /// Adds everything that the current nodes depend on, one level at a time.
    fn add_transitive_dependencies(&mut self, resolver: &ModuleResolver) {
        let mut level = 0..self.nodes.len();
        while !level.is_empty() {
            let nodes = self.nodes[level.clone()].par_iter();
            let dependencies: Vec<_> = nodes.map(|node| resolver.find_dependencies(node)).collect();
            for (index, dependencies) in level.clone().zip(dependencies) {
                self.incomplete_nodes.extend(dependencies.is_incomplete.then_some(index));
                self.add_edges(index, dependencies.nodes);
            }
            level = level.end..self.nodes.len();
        }
    }

    /// The nodes of the paths of `diff`, and of the packages that it upgrades.
    fn find_changed_nodes(&self, diff: &FileDiff) -> Vec<usize> {
        let files =
            diff.paths().filter_map(|path| self.index_by_node.get(&Node::File(path.to_owned())));
        let mut indices: Vec<_> = files.copied().collect();
        let packages = find_affected_packages(diff);
        let is_affected = |node: &Node| {
            let Node::ExternalPackage(name) = node else { return false };
            // A Go import path starts with the path of its module.
            let ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
            ends.into_iter().any(|end| packages.contains(&normalize_package_name(&name[..end])))
        };
        if !packages.is_empty() {
            indices.extend((0..self.nodes.len()).filter(|&index| is_affected(&self.nodes[index])));
        }
        indices
    }
}

/// Everything that some tests import, directly or transitively.
#[derive(Default)]
pub struct ImportGraph {
    /// By node: the nodes that import it, each with the number of imports that the edge counts as.
    importers: Vec<Vec<(usize, u32)>>,
    /// The nodes that may load code which the graph lacks.
    incomplete_nodes: Vec<usize>,
    /// By test: its node, if it was found.
    test_nodes: Vec<Option<usize>>,
    /// By test: whether the imports of its node are known.
    is_parsed: Vec<bool>,
    /// By changed file.
    changed_nodes: Vec<Vec<usize>>,
}

impl ImportGraph {
    /// The graph in which each of `test_count` tests is unknown.
    pub fn unknown(test_count: usize) -> Self {
        Self {
            test_nodes: vec![None; test_count],
            is_parsed: vec![false; test_count],
            ..Self::default()
        }
    }

    /// The graph of `test_ids`. Only files that the tests lead to are read.
    pub fn build(checkout: Checkout, diffs: &[FileDiff], test_ids: &[&str]) -> Self {
        let tree = SourceTree::new(checkout, diffs.iter().flat_map(FileDiff::paths));
        let cache = checkout.cache_path.map_or_default(ParseCache::load);
        let (resolver, mut builder) = (ModuleResolver::new(&tree, &cache), GraphBuilder::default());
        let mut node_by_scope = HashMap::default();
        let find_test_node = |id: &&'_ str| {
            let scope = TestIdParts::parse(id).scope.to_owned();
            *node_by_scope.entry(scope).or_insert_with_key(|scope| {
                let node = resolver.find_test_node(scope)?;
                let setup_files = resolver.list_setup_files(&node);
                let index = builder.intern_node(node);
                builder.add_edges(index, setup_files);
                Some(index)
            })
        };
        let test_nodes: Vec<_> = test_ids.iter().map(find_test_node).collect();
        builder.add_transitive_dependencies(&resolver);
        drop(resolver);
        if let Some(path) = checkout.cache_path {
            cache.save(path);
        }
        let is_parsed = |index: usize| match &builder.nodes[index] {
            Node::File(path) => Language::from_path(path).is_some(),
            _ => true,
        };
        Self {
            is_parsed: test_nodes.iter().map(|node| node.is_some_and(is_parsed)).collect(),
            test_nodes,
            changed_nodes: diffs.iter().map(|diff| builder.find_changed_nodes(diff)).collect(),
            importers: builder.importers,
            incomplete_nodes: builder.incomplete_nodes,
        }
    }

    /// For each test, its distance from the nearest of the changed files at `file_indices`.
    pub fn compute_distances(
        &self,
        file_indices: impl IntoIterator<Item = usize>,
    ) -> Vec<ImportDistance> {
        let starts = file_indices.into_iter().flat_map(|file_index| {
            self.changed_nodes
                .get(file_index)
                .into_iter()
                .flatten()
                .map(move |&node| (node, file_index))
        });
        self.search_backward(starts)
    }

    /// For each test, whether it may load code that the graph does not show.
    pub(crate) fn find_incomplete_tests(&self) -> Vec<bool> {
        let distances = self.search_backward(self.incomplete_nodes.iter().map(|&node| (node, 0)));
        distances.into_iter().map(|distance| distance != ImportDistance::Unreachable).collect()
    }

    /// A breadth-first search with edge lengths 0 and 1, from `starts`: nodes with their file indices.
    fn search_backward(&self, starts: impl Iterator<Item = (usize, usize)>) -> Vec<ImportDistance> {
        let mut distances = vec![None; self.importers.len()];
        let mut queue: VecDeque<_> =
            starts.map(|(node, file_index)| (node, file_index, 0)).collect();
        while let Some((node, file_index, import_count)) = queue.pop_front() {
            if distances[node].is_some() {
                continue;
            }
            distances[node] = Some(ImportDistance::Reaches { file_index, import_count });
            for &(importer, length) in &self.importers[node] {
                match length {
                    0 => queue.push_front((importer, file_index, import_count)),
                    _ => queue.push_back((importer, file_index, import_count + length)),
                }
            }
        }
        let get_distance = |(node, &is_parsed): (&Option<usize>, &bool)| {
            let fallback =
                if is_parsed { ImportDistance::Unreachable } else { ImportDistance::Unknown };
            node.and_then(|node| distances[node]).unwrap_or(fallback)
        };
        self.test_nodes.iter().zip(&self.is_parsed).map(get_distance).collect()
    }
}

#[cfg(test)]
mod tests;

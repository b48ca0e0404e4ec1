//! An archive's reports as a tree of classified names.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use regex::regex;

use super::name::{NameKind, classify_name, find_number, is_branch_name};
use super::scan::ArchiveFile;
use crate::commits::CommitSource;
use crate::report::{Report, is_testlogs_directory};

/// Deeper path components are ignored, which bounds the recursion over the tree.
const MAX_TREE_DEPTH: usize = 32;

/// A directory, a container or a report.
#[derive(Default)]
pub(super) struct Node {
    pub(super) kind: NameKind,
    pub(super) children: BTreeMap<String, Node>,
    /// The indices of every report at or below this node.
    pub(super) file_indices: Vec<usize>,
    /// Whether this is a Jenkins build directory.
    pub(super) is_jenkins_build: bool,
}

impl Node {
    pub(super) fn iter_reports<'a>(
        &'a self,
        files: &'a [ArchiveFile],
    ) -> impl Iterator<Item = &'a Report> {
        self.file_indices.iter().filter_map(|&index| files[index].get_report())
    }

    pub(super) fn count_results(&self, files: &[ArchiveFile]) -> usize {
        self.iter_reports(files).map(|report| report.results.len()).sum()
    }
}

/// Builds the tree of `files` below a root named `root_name`.
pub(super) fn build_tree(root_name: &str, files: &[ArchiveFile], commits: CommitSource) -> Node {
    let mut kinds = HashMap::default();
    let mut root = Node { kind: classify_name(root_name, commits), ..Node::default() };
    for (index, file) in files.iter().enumerate() {
        let mut node = &mut root;
        node.file_indices.push(index);
        for name in get_significant_names(file) {
            let kind: &NameKind = kinds.entry(name).or_insert_with(|| classify_name(name, commits));
            // `unit-COMMIT.zip` and `e2e-COMMIT.zip` are parts of the build `COMMIT`.
            let commit = match kind {
                NameKind::Revision(commit) if find_number(&name.replace(commit, "")).is_none() => {
                    Some(commit.as_str()).filter(|commit| *commit != name)
                }
                _ => None,
            };
            for name in commit.into_iter().chain([name]) {
                node = node.children.entry(name.to_owned()).or_default();
                node.kind = kind.clone();
                node.file_indices.push(index);
            }
        }
        node.is_jenkins_build |= is_jenkins_file(file);
    }
    classify_by_context(root_name, &mut root, commits);
    root
}

fn is_jenkins_file(file: &ArchiveFile) -> bool {
    match file.components.last().map(String::as_str) {
        Some("junitResult.xml") => true,
        Some("build.xml") => file.get_report().is_some_and(|report| report.is_build_metadata),
        _ => false,
    }
}

/// The components of the path of `file`, without those that the report's writer chose.
fn get_significant_names(file: &ArchiveFile) -> Vec<&str> {
    let mut names: Vec<_> = file.get_stems().take(MAX_TREE_DEPTH).collect();
    if let Some(index) = names.iter().position(|name| is_testlogs_directory(name)) {
        names.truncate(index + 1);
    } else if let Some(index) = names.iter().position(|name| *name == "test_attempts") {
        names.truncate(index);
    } else if is_jenkins_file(file)
        || file.get_report().is_some_and(|report| report.attempt.is_some())
        || names.last().is_some_and(|name| regex!(r"[0-9a-f-]{36}-result$").is_match(name))
    {
        names.pop();
    }
    names
}

/// Recognises `2026/03` and branches, whose names mean something only beside their siblings'.
fn classify_by_context(name: &str, node: &mut Node, commits: CommitSource) {
    let is_year = regex!(r"^20\d\d$").is_match(name)
        && !node.children.is_empty()
        && node.children.keys().all(|name| regex!(r"^(0[1-9]|1[0-2])$").is_match(name));
    if is_year {
        node.kind = NameKind::Period;
        node.children.values_mut().for_each(|month| month.kind = NameKind::Period);
    } else if !matches!(node.kind, NameKind::Revision(_) | NameKind::Run | NameKind::Counter) {
        let has_branches = name == "branches"
            || node
                .children
                .iter()
                .any(|(name, child)| !child.children.is_empty() && is_branch_name(name, commits));
        // `feature` is only the first part of the branch `feature/login`.
        let is_branch_prefix = node.kind == NameKind::Branch && !is_branch_name(name, commits);
        for (name, child) in &mut node.children {
            let is_branch = match child.kind {
                NameKind::Plain => has_branches || is_branch_prefix && name != "builds",
                NameKind::Numbered => has_branches,
                _ => false,
            };
            if is_branch && !child.children.is_empty() {
                child.kind = NameKind::Branch;
            }
        }
    }
    for (name, child) in &mut node.children {
        classify_by_context(name, child, commits);
    }
}

/// Whether `nodes` are runs of the same tests, rather than parts of one run: at least half of them,
/// apart from the largest, consist mostly of tests that a larger one has.
pub(super) fn has_repeated_tests(nodes: &[&Node], files: &[ArchiveFile]) -> bool {
    if nodes.len() < 2 {
        return false;
    }
    let mut nodes = nodes.to_vec();
    nodes.sort_by_cached_key(|node| std::cmp::Reverse(node.count_results(files)));
    let (mut seen, mut repeating_count) = (HashSet::default(), 0);
    for node in &nodes {
        // With the rank, one run that was reported in two formats is no repeat.
        let tests: Vec<_> = node
            .iter_reports(files)
            .flat_map(|report| report.results.iter().map(|result| (report.rank, result.test)))
            .collect();
        let seen_count = tests.iter().filter(|test| seen.contains(*test)).count();
        repeating_count += usize::from(2 * seen_count > tests.len());
        seen.extend(tests);
    }
    2 * repeating_count >= nodes.len() - 1
}

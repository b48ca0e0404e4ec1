//! A path in the tree of an archive, and what its names say about the build at its end.

use std::fmt;

use tcst_core::BuildInfo;

use super::group::BuildGroup;
use super::name::{NameKind, parse_attempt};
use super::scan::ArchiveFile;
use super::tree::Node;

/// The names and nodes from the root to one node, both included.
#[derive(Clone)]
pub(super) struct NodePath<'a>(Vec<(&'a str, &'a Node)>);

/// How firmly the names on a path already identify a build.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Identity {
    None,
    /// By a date or an unexplained number, either of which may also group several builds.
    Weak,
    Strong,
}

impl<'a> NodePath<'a> {
    pub(super) fn new(root_name: &'a str, root: &'a Node) -> Self {
        Self(vec![(root_name, root)])
    }

    pub(super) fn get_node(&self) -> &'a Node {
        self.0[self.0.len() - 1].1
    }

    /// The paths of the children that have results.
    pub(super) fn get_children(&self, files: &[ArchiveFile]) -> Vec<Self> {
        (self.get_node().children.iter())
            .filter(|(_, child)| child.count_results(files) > 0)
            .map(|(name, child)| Self([&self.0[..], &[(name, child)]].concat()))
            .collect()
    }

    pub(super) fn get_identity(&self) -> Identity {
        let identities = self.0.iter().map(|(_, node)| match node.kind {
            NameKind::Revision(_) | NameKind::Run | NameKind::Counter => Identity::Strong,
            NameKind::Date | NameKind::Numbered => Identity::Weak,
            _ => Identity::None,
        });
        identities.max().unwrap_or(Identity::None)
    }

    /// Whether numbered children are builds even if their tests differ: below a branch, a period,
    /// or the root and the directories that only wrap its contents.
    pub(super) fn groups_builds(&self) -> bool {
        matches!(self.get_node().kind, NameKind::Branch | NameKind::Period)
            || self.0.iter().rev().skip(1).all(|(_, node)| node.children.len() == 1)
    }

    pub(super) fn find_commit(&self) -> Option<&'a String> {
        self.0.iter().rev().find_map(|(_, node)| match &node.kind {
            NameKind::Revision(commit) => Some(commit),
            _ => None,
        })
    }

    /// Joins the last name and those before it whose kind `is_included`. Of the root's name only a
    /// commit counts, so that renaming the archive renames no build.
    fn join_names(&self, is_included: impl Fn(&NameKind) -> bool) -> String {
        let is_kept = |index: usize, kind: &NameKind| {
            index + 1 == self.0.len()
                || is_included(kind) && (index > 0 || matches!(kind, NameKind::Revision(_)))
        };
        let entries =
            self.0.iter().enumerate().filter(|(index, (_, node))| is_kept(*index, &node.kind));
        entries.map(|(_, (name, _))| *name).collect::<Vec<_>>().join("/")
    }

    /// The path without the names whose meaning is unknown.
    pub(super) fn get_qualified_id(&self) -> String {
        self.join_names(|kind| !matches!(kind, NameKind::Plain | NameKind::Numbered))
    }

    pub(super) fn to_group(&self, files: &[ArchiveFile]) -> BuildGroup {
        let ancestors = &self.0[..self.0.len() - 1];
        let branch_names: Vec<_> = (ancestors.iter())
            .filter(|(_, node)| node.kind == NameKind::Branch)
            .map(|(name, _)| *name)
            .collect();
        let get_attempt =
            |index: usize| files[index].get_stems().find_map(parse_attempt).unwrap_or(0);
        BuildGroup {
            info: BuildInfo {
                id: self.join_names(|kind| {
                    matches!(kind, NameKind::Revision(_) | NameKind::Run | NameKind::Counter)
                }),
                commit: self.find_commit().cloned(),
                branch: (!branch_names.is_empty()).then(|| branch_names.join("/")),
                ..BuildInfo::default()
            },
            qualified_id: self.get_qualified_id(),
            path: self.to_string(),
            files: self
                .get_node()
                .file_indices
                .iter()
                .map(|&index| (get_attempt(index), index))
                .collect(),
        }
    }

    /// The path as a `--layout` pattern.
    pub(super) fn to_layout(&self) -> String {
        let first_index = usize::from(self.0.len() > 1);
        let mut parts: Vec<String> = (self.0.iter().enumerate().skip(first_index))
            .map(|(index, (name, node))| match &node.kind {
                NameKind::Revision(commit) => name
                    .split(commit.as_str())
                    .map(|affix| regex::regex!(r"\d+").replace(affix, "{build}"))
                    .collect::<Vec<_>>()
                    .join("{commit}"),
                NameKind::Date => "{time}".to_owned(),
                _ if index + 1 == self.0.len() => "{build}".to_owned(),
                NameKind::Run | NameKind::Counter => "{build}".to_owned(),
                NameKind::Branch => "{branch}".to_owned(),
                _ => "*".to_owned(),
            })
            .collect();
        parts.dedup_by(|next, previous| next == previous && next == "{branch}");
        parts.join("/") + "/**"
    }
}

/// The path below the root, or the root's name.
impl fmt::Display for NodePath<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names = self.0.iter().skip(usize::from(self.0.len() > 1)).map(|(name, _)| *name);
        formatter.write_str(&names.collect::<Vec<_>>().join("/"))
    }
}

//! Infers which directories, containers or reports of an archive are builds.
//!
//! Two kinds of evidence count: a name (a commit, a number, a date), and whether siblings run the
//! same tests, as builds do, or different tests, as shards do.

use foldhash::HashMap;

use super::error::ArchiveError;
use super::group::{BuildGroup, qualify_duplicate_ids};
use super::name::{NameKind, find_number};
use super::node_path::{Identity, NodePath};
use super::scan::{ArchiveFile, ScannedArchive, get_stem};
use super::tree::{build_tree, has_repeated_tests};
use crate::commits::CommitSource;
use crate::time::MICROSECONDS_PER_HOUR;

/// The jobs of one build start within this time of each other.
const MAX_BUILD_HOURS: i64 = 6;

pub(super) struct Inference {
    pub(super) groups: Vec<BuildGroup>,
    /// The first build's path as a layout pattern.
    pub(super) layout: String,
    /// The paths of the builds in which several reports have the same tests.
    pub(super) merged_paths: Vec<String>,
}

pub(super) fn infer_builds(
    archive: &ScannedArchive,
    commits: CommitSource,
) -> Result<Inference, ArchiveError> {
    let (root_name, files) = (archive.get_root_name(), &archive.files[..]);
    let root_name = get_stem(&root_name);
    let mut root = build_tree(root_name, files, commits);
    let children: Vec<_> = root.children.values().collect();
    // An archive may itself be named by a date or a number.
    if !matches!(root.kind, NameKind::Revision(_))
        && children.iter().all(|child| child.kind.is_key())
        && has_repeated_tests(&children, files)
    {
        root.kind = NameKind::Plain;
    }
    let root_path = NodePath::new(root_name, &root);
    let mut paths = match (find_builds(&root_path, files)?, &root_path.get_children(files)[..]) {
        (Some(paths), _) => paths,
        _ if root.kind.is_key() || root.is_jenkins_build => vec![root_path],
        (None, [only_child]) => vec![only_child.clone()],
        (None, []) if root.count_results(files) == 0 => Vec::new(),
        (None, _) => return Err(ArchiveError::SingleBuild(archive.root.clone())),
    };
    // A Jenkins job's workspace has another copy of its last build's reports.
    if paths.iter().any(|path| path.get_node().is_jenkins_build) {
        paths.retain(|path| path.get_node().is_jenkins_build);
    }
    ensure_distinct(&paths, files)?;
    let mut merged_paths = Vec::new();
    for path in &paths {
        if !path.get_node().is_jenkins_build && find_repeats(path, files)? {
            merged_paths.push(path.to_string());
        }
    }
    let mut groups: Vec<_> = paths.iter().map(|path| path.to_group(files)).collect();
    qualify_duplicate_ids(&mut groups);
    Ok(Inference {
        groups,
        layout: paths.first().map_or_default(NodePath::to_layout),
        merged_paths,
    })
}

/// The builds below `path`, or `None` if its reports do not divide into builds.
fn find_builds<'a>(
    path: &NodePath<'a>,
    files: &[ArchiveFile],
) -> Result<Option<Vec<NodePath<'a>>>, ArchiveError> {
    if path.get_node().is_jenkins_build {
        return Ok(None);
    }
    let identity = path.get_identity();
    let (mut builds, mut named_nodes, mut unnamed) = (Vec::new(), Vec::new(), Vec::new());
    let mut is_certain = false;
    for child in path.get_children(files) {
        let node = child.get_node();
        let is_build = node.is_jenkins_build
            || match &node.kind {
                NameKind::Revision(commit) => path.find_commit() != Some(commit),
                kind => *kind == NameKind::Run,
            };
        let may_be_build = match node.kind {
            NameKind::Counter | NameKind::Date => true,
            NameKind::Numbered => identity < Identity::Strong,
            _ => false,
        };
        match find_builds(&child, files)? {
            Some(nested_builds) => {
                is_certain = true;
                builds.extend(nested_builds);
            }
            None if is_build || may_be_build => {
                is_certain |= is_build;
                builds.push(child);
            }
            None => {
                unnamed.push(child);
                continue;
            }
        }
        named_nodes.push(node);
    }
    let has_repeats = || has_repeated_tests(&named_nodes, files);
    let is_only_child = named_nodes.len() == 1 && unnamed.is_empty();
    let is_divided = match identity {
        _ if builds.is_empty() => false,
        Identity::None => is_certain || is_only_child || path.groups_builds() || has_repeats(),
        // A day with one numbered build is named like the days that have several.
        Identity::Weak if is_only_child && path.get_node().kind == NameKind::Date => {
            is_certain || named_nodes[0].kind == NameKind::Counter
        }
        Identity::Weak | Identity::Strong => is_certain && unnamed.is_empty() || has_repeats(),
    };
    match unnamed.first() {
        Some(stray) if is_divided && !builds[0].get_node().is_jenkins_build => {
            Err(ArchiveError::StrayReport {
                path: stray.to_string(),
                example: builds[0].to_string(),
            })
        }
        _ if is_divided => Ok(Some(builds)),
        _ => {
            // Without any telling name, siblings that run the same tests are builds.
            let nodes: Vec<_> = unnamed.iter().map(NodePath::get_node).collect();
            let is_divided = identity == Identity::None && has_repeated_tests(&nodes, files);
            Ok(is_divided.then(|| [builds, unnamed].concat()))
        }
    }
}

/// Rejects builds that may be parts of one build, or the same build in several suites.
fn ensure_distinct(paths: &[NodePath], files: &[ArchiveFile]) -> Result<(), ArchiveError> {
    let (mut paths_by_id, mut paths_by_number) = (HashMap::default(), HashMap::default());
    for path in paths {
        if let Some(other) = paths_by_id.insert(path.get_qualified_id(), path) {
            return Err(ArchiveError::DuplicateBuild {
                first: other.to_string(),
                second: path.to_string(),
            });
        }
        let (node, path_text) = (path.get_node(), path.to_string());
        let (parent, name) = path_text.rsplit_once('/').unwrap_or(("", &path_text));
        if matches!(node.kind, NameKind::Numbered | NameKind::Revision(_))
            && let Some(number) = find_number(name)
            && let Some(other) = paths_by_number.insert((parent.to_owned(), number), path)
            && !has_repeated_tests(&[other.get_node(), node], files)
        {
            return Err(ArchiveError::SplitBuild {
                first: other.to_string(),
                second: path.to_string(),
            });
        }
    }
    Ok(())
}

/// Whether several reports of the build at `path` have the same tests, as the platforms of a matrix
/// do. It is an error if they ran too far apart for that.
fn find_repeats(path: &NodePath, files: &[ArchiveFile]) -> Result<bool, ArchiveError> {
    let mut children = path.get_children(files);
    let mut has_repeats = false;
    for child in &children {
        has_repeats |= find_repeats(child, files)?;
    }
    children.retain(|child| !matches!(child.get_node().kind, NameKind::Attempt(_)));
    if !has_repeated_tests(&children.iter().map(NodePath::get_node).collect::<Vec<_>>(), files) {
        return Ok(has_repeats);
    }
    let get_time = |child: &NodePath| {
        child.get_node().iter_reports(files).flat_map(|report| report.time).max()
    };
    let mut times: Vec<_> =
        children.iter().flat_map(|child| Some((get_time(child)?, child))).collect();
    times.sort_by_key(|(time, _)| *time);
    if let [(start, first), .., (end, second)] = times[..]
        && end - start > MAX_BUILD_HOURS * MICROSECONDS_PER_HOUR
    {
        return Err(ArchiveError::RepeatedTests {
            first: first.to_string(),
            second: second.to_string(),
            hours: (end - start) / MICROSECONDS_PER_HOUR,
        });
    }
    Ok(true)
}

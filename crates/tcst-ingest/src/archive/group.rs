//! The reports of one build, with what their paths say about it.

use foldhash::HashMap;
use tcst_core::BuildInfo;

#[derive(Default)]
pub(super) struct BuildGroup {
    /// The id, and the commit, branch, suite and variant that the path gives. The time is set only
    /// by a layout's `{time}`.
    pub(super) info: BuildInfo,
    /// An id that includes the branch and whatever else tells builds with the same id apart.
    pub(super) qualified_id: String,
    /// The build's path below the archive's root.
    pub(super) path: String,
    /// The attempt number and the index of each report.
    pub(super) files: Vec<(u64, usize)>,
}

/// Makes the ids unique within each suite. Where build numbers repeat, as they do across branches,
/// every id is qualified, so that a build's id does not depend on how far another branch has counted.
pub(super) fn qualify_duplicate_ids(groups: &mut [BuildGroup]) {
    let mut counts = HashMap::<_, usize>::default();
    let get_key = |group: &BuildGroup| (group.info.id.clone(), group.info.suite_key.clone());
    for group in groups.iter() {
        *counts.entry(get_key(group)).or_default() += 1;
    }
    let has_duplicate_numbers = groups.iter().any(|group| {
        counts[&get_key(group)] > 1 && group.info.commit.as_ref() != Some(&group.info.id)
    });
    for group in groups {
        if has_duplicate_numbers || counts[&get_key(group)] > 1 {
            group.info.id.clone_from(&group.qualified_id);
        }
    }
}

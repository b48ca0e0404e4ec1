//! The commit, time and change of archived builds that are named after Gerrit patchsets.

use tcst_core::BuildInfo;

use super::gerrit::Patchset;
use super::mirrors::Mirrors;
use crate::origin::BuildOrigin;

impl Mirrors {
    /// The origin of each archived build. A name is `CHANGE_PATCHSET`, or a commit.
    pub fn find_origins(&self, names: &[&str]) -> Vec<BuildOrigin> {
        let find_origin = |&name: &&str| {
            let patchset = Patchset::parse(name);
            let revision = self.find_revision(name);
            let info = BuildInfo {
                id: name.to_owned(),
                time: revision.as_ref().ok().map(|revision| revision.time_seconds * 1_000_000),
                commit: revision.as_ref().ok().map(|revision| revision.commit.to_string()),
                branch: patchset.map(|patchset| format!("change/{}", patchset.change_number)),
                ..BuildInfo::default()
            };
            BuildOrigin {
                info,
                sort_key: patchset
                    .map_or((0, 0), |patchset| (patchset.change_number, patchset.patchset_number)),
                change: revision.and_then(|found| found.change).map_err(|error| error.to_string()),
            }
        };
        names.iter().map(find_origin).collect()
    }
}

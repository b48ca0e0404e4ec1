//! Gerrit's patchsets and topics, read from the refs that a mirror of a Gerrit server has.
//!
//! Gerrit keeps each change's history as commits on `refs/changes/NN/CHANGE/meta`. Their messages end
//! in lines such as `Commit:` (a new patchset), `Topic:` and `Status:`.

use std::ops::Range;

use git2::{Commit, Oid};

use crate::git::Repo;

/// One version of a Gerrit change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patchset {
    /// The change's number on its server.
    pub change_number: usize,
    /// The version's number, from 1.
    pub patchset_number: usize,
}

impl Patchset {
    /// Parses a name such as `1205_3`.
    pub fn parse(name: &str) -> Option<Self> {
        let (change, patchset) = name.split_once('_')?;
        Some(Self { change_number: change.parse().ok()?, patchset_number: patchset.parse().ok()? })
    }

    pub(super) fn to_reference(self) -> String {
        let Self { change_number, patchset_number } = self;
        format!("refs/changes/{:02}/{change_number}/{patchset_number}", change_number % 100)
    }
}

/// A period in which a commit was the current patchset of an open change with a topic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct TopicMembership {
    pub(super) commit: Oid,
    change_ref: String,
    topic: String,
    /// In seconds since 1970, by the Gerrit server's clock.
    period: Range<i64>,
}

impl TopicMembership {
    /// Whether `other` is another change's patchset that had the same topic at the same time.
    pub(super) fn is_concurrent_with(&self, other: &Self) -> bool {
        self.topic == other.topic
            && self.change_ref != other.change_ref
            && self.period.start < other.period.end
            && other.period.start < self.period.end
    }
}

/// The state of a change after some of its updates.
#[derive(Clone, Default, PartialEq)]
struct ChangeState {
    commit: Option<Oid>,
    topic: String,
    is_closed: bool,
}

impl ChangeState {
    fn apply_update(&mut self, update: &Commit) {
        let message = String::from_utf8_lossy(update.message_bytes());
        // Earlier paragraphs hold reviewers' comments.
        let footers = message.trim_end().rsplit("\n\n").next().unwrap_or_default();
        for (key, value) in footers.lines().filter_map(|line| line.split_once(':')) {
            let value = value.trim();
            match key {
                "Commit" => {
                    self.commit = Oid::from_str_ext(value, update.id().object_format()).ok()
                }
                "Topic" => value.clone_into(&mut self.topic),
                "Status" => self.is_closed = ["merged", "abandoned"].contains(&value),
                _ => {}
            }
        }
    }
}

fn read_change_memberships(change_ref: &str, last_update: Commit) -> Vec<TopicMembership> {
    let updates: Vec<_> =
        std::iter::successors(Some(last_update), |update| update.parent(0).ok()).collect();
    let (mut memberships, mut state) = (Vec::<TopicMembership>::new(), ChangeState::default());
    for update in updates.iter().rev() {
        let previous_state = state.clone();
        state.apply_update(update);
        if state == previous_state {
            continue;
        }
        let time = update.time().seconds();
        if let Some(last) = memberships.last_mut() {
            last.period.end = last.period.end.min(time);
        }
        if let Some(commit) = state.commit.filter(|_| !state.is_closed && !state.topic.is_empty()) {
            let (change_ref, topic) = (change_ref.to_owned(), state.topic.clone());
            memberships.push(TopicMembership { commit, change_ref, topic, period: time..i64::MAX });
        }
    }
    memberships
}

/// The topics of every change in `repo`. A clone without Gerrit's refs has none.
pub(super) fn read_topic_memberships(repo: &Repo) -> Vec<TopicMembership> {
    let references = repo.0.references_glob("refs/changes/*/meta").into_iter().flatten().flatten();
    let read_change = |reference: git2::Reference| {
        Some(read_change_memberships(reference.name().ok()?, reference.peel_to_commit().ok()?))
    };
    references.filter_map(read_change).flatten().collect()
}

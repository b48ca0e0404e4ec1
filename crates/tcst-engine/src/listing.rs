//! A suite as its runner lists it.

use foldhash::HashMap;
use serde::Deserialize;
use tcst_core::{OrderScope, TestIdParts};

/// A position in [`Listing::units`].
pub type UnitIndex = usize;

/// The smallest item that a runner can select: a test, or a file or class of tests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    /// Its id in the history, unique in the listing.
    pub id: String,
    /// Identifies its file or package. The units of a group keep their relative order if possible.
    pub group: usize,
    /// The project's declared order: no unit runs before one with a lower phase.
    pub phase: usize,
    /// The units that must run in the same batch, all in the runner's own order.
    pub requires: Vec<UnitIndex>,
    /// Its shared set-up, as positions in [`Listing::fixtures`].
    pub fixtures: Vec<usize>,
}

/// What a runner's units are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Granularity {
    /// Single tests.
    #[default]
    Test,
    /// Files or classes, which contain the tests whose ids start with theirs.
    File,
}

/// How a session takes its units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BatchMode {
    /// One batch only.
    #[default]
    Single,
    /// Any number of batches in one process.
    InProcess,
    /// A new process for each batch.
    Restart,
}

/// A check that is valid only for the whole suite, such as a coverage threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SuiteCheck {
    /// There is none.
    #[default]
    None,
    /// The adapter omits it from a partial run, and applies it to the merged parts.
    Mergeable,
    /// The adapter omits it from a partial run, but cannot merge parts.
    Deferrable,
    /// The adapter cannot omit it, so every unit has to run.
    Unavoidable,
}

/// How a session behaves, apart from its units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct SessionTraits {
    /// What the units are.
    pub granularity: Granularity,
    /// How it takes them.
    pub batch_mode: BatchMode,
    /// The predecessors that the plain command guarantees to each unit.
    pub order_scope: OrderScope,
    /// Whether the command, a focused test or a load error hides part of the suite.
    pub is_filtered: bool,
    /// Whether results arrive only when a batch ends, so that a cancelled batch is lost.
    pub reports_at_end: bool,
    /// How many units run concurrently, if the runner says.
    pub worker_count: Option<usize>,
    /// The project's check of the whole suite.
    pub suite_check: SuiteCheck,
}

/// The units that the plain command would run.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The runner's name.
    pub runner: &'static str,
    /// In the runner's own order.
    pub units: Vec<Unit>,
    /// The names of the shared fixtures, the same in every run.
    pub fixtures: Vec<String>,
    /// How the session behaves.
    pub traits: SessionTraits,
}

impl Listing {
    /// The index of each unit by its id.
    pub fn index_units(&self) -> HashMap<&str, UnitIndex> {
        self.units.iter().enumerate().map(|(index, unit)| (unit.id.as_str(), index)).collect()
    }

    /// The predecessors of `unit` within `scope`, in the runner's own order.
    pub fn get_predecessors(
        &self,
        unit: UnitIndex,
        scope: OrderScope,
    ) -> impl Iterator<Item = UnitIndex> {
        let end = if scope == OrderScope::None { 0 } else { unit };
        (0..end).filter(move |&other| {
            scope == OrderScope::Suite || self.units[other].group == self.units[unit].group
        })
    }

    /// Makes `unit` run after its predecessors within `scope`, as if the project had declared that.
    pub fn add_order_dependency(&mut self, unit: UnitIndex, scope: OrderScope) {
        let predecessors: Vec<_> = self.get_predecessors(unit, scope).collect();
        // Requiring itself keeps its group in order even if it has no predecessor.
        self.units[unit].requires.extend(predecessors.into_iter().chain([unit]));
        if scope == OrderScope::Suite {
            for (index, other) in self.units.iter_mut().enumerate() {
                other.phase += index.min(unit + 1);
            }
        }
    }

    /// `units`, followed by the units that they require, directly or not.
    pub fn add_requirements(&self, mut units: Vec<UnitIndex>) -> Vec<UnitIndex> {
        let mut is_included = vec![false; self.units.len()];
        units.iter().for_each(|&unit| is_included[unit] = true);
        let mut position = 0;
        while let Some(&unit) = units.get(position) {
            let required = self.units[unit].requires.iter().copied();
            units.extend(
                required.filter(|&other| !std::mem::replace(&mut is_included[other], true)),
            );
            position += 1;
        }
        units
    }

    /// The units that stand for the tests, files or hooks `ids`. A file stands for all of its
    /// units, since a record may have another granularity.
    pub fn find_units_for<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Vec<UnitIndex> {
        let indices = self.index_units();
        let mut is_found = vec![false; self.units.len()];
        let mut scopes = foldhash::HashSet::default();
        for parts in ids.into_iter().map(TestIdParts::parse) {
            match parts.ancestors().find_map(|id| indices.get(id)) {
                Some(&unit) => is_found[unit] = true,
                None => scopes.extend(parts.name.is_none().then_some(parts.scope)),
            }
        }
        let is_in_scope = |unit: &Unit| scopes.contains(TestIdParts::parse(&unit.id).scope);
        (0..self.units.len())
            .filter(|&unit| is_found[unit] || is_in_scope(&self.units[unit]))
            .collect()
    }
}

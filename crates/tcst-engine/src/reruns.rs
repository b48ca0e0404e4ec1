//! The retry rule: what earlier runs on a branch leave for the next run to finish.

use std::collections::BTreeMap;

use tcst_core::{OrderScope, RunLog};

/// The obligations of a branch, folded over its builds from oldest to newest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RequiredReruns {
    /// The units to finish, each with the predecessors that ran before it when it failed.
    pub units: BTreeMap<String, OrderScope>,
    /// Whether the whole suite has to run, to check a run-level error again.
    pub requires_full_run: bool,
}

impl RequiredReruns {
    /// Adds the `logs` of one build, oldest first. `is_full` means that all of its suite has a
    /// result, and `has_failures` that a test failed.
    pub fn add_build<'a>(
        &mut self,
        logs: impl IntoIterator<Item = &'a RunLog>,
        is_full: bool,
        has_failures: bool,
    ) {
        if is_full {
            self.requires_full_run = false;
            self.units.retain(|_, _| has_failures);
        }
        for log in logs {
            for id in &log.cleared_reruns {
                self.units.remove(id);
            }
            for id in &log.required_reruns {
                self.units.entry(id.clone()).or_default();
            }
            self.units.extend(log.failure_contexts.iter().cloned());
            self.requires_full_run |= log.requires_full_run;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rerun_stays_required_until_a_run_clears_it_or_a_full_build_passes() {
        let required_reruns = vec!["a".to_owned(), "b".to_owned()];
        let failed = RunLog { required_reruns, requires_full_run: true, ..RunLog::default() };
        let retried = RunLog { cleared_reruns: vec!["a".to_owned()], ..RunLog::default() };
        let mut reruns = RequiredReruns::default();
        reruns.add_build([&failed], true, true);
        reruns.add_build([&RunLog::default(), &retried], false, false);
        assert_eq!(Vec::from_iter(reruns.units.keys()), ["b"]);
        assert!(reruns.requires_full_run);
        reruns.add_build([], true, false);
        assert_eq!(reruns, RequiredReruns::default());
    }
}

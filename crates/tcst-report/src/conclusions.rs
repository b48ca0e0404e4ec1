//! States in sentences whether the primary model beats each other method.

use tcst_eval::{BuildKind, ComparisonOutcome, MIN_COMPARED_BUILDS};

use crate::analysis::Analysis;

/// A part of a sentence, about one kind of build.
pub(crate) struct Clause {
    pub(crate) outcome: ComparisonOutcome,
    pub(crate) text: String,
}

impl Analysis<'_> {
    /// Returns, for each other method, the clauses that follow the primary model's name.
    pub(crate) fn list_conclusions(&self) -> Vec<Vec<Clause>> {
        let mut kinds = self.list_failure_kinds();
        // Too few builds of each kind may still be enough together.
        let is_too_small =
            |kind: &BuildKind| self.get_kind(*kind).set.builds.len() < MIN_COMPARED_BUILDS;
        if kinds.iter().all(is_too_small) {
            kinds = vec![BuildKind::All];
        }
        let conclude = |other: usize| {
            let objects = [self.get_method_name(other), "it"];
            let clauses = kinds.iter().zip(objects).map(|(&kind, object)| {
                let analysis = self.get_kind(kind);
                let comparison = analysis.waits.compare_methods(0, other);
                let (builds, speedup) = (kind.label(), comparison.speedup.value);
                let text = match comparison.outcome {
                    ComparisonOutcome::Better => {
                        format!("beats {object} on {builds} ({speedup:.2}x sooner)")
                    }
                    ComparisonOutcome::Worse => {
                        format!("loses to {object} on {builds} ({:.2}x later)", 1.0 / speedup)
                    }
                    ComparisonOutcome::Inconclusive => {
                        format!("is not clearly different from {object} on {builds}")
                    }
                    ComparisonOutcome::TooFewBuilds => format!(
                        "cannot be compared with {object} on {builds} (only {})",
                        analysis.set.builds.len()
                    ),
                };
                Clause { outcome: comparison.outcome, text }
            });
            clauses.collect()
        };
        (1..self.evaluation.methods.len()).map(conclude).collect()
    }
}

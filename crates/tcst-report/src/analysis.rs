//! An evaluation's builds, split by kind, with their bootstrap distributions.

use tcst_eval::{BuildKind, BuildSet, Evaluation, WaitDistribution};

pub(crate) struct KindAnalysis<'a> {
    pub(crate) kind: BuildKind,
    pub(crate) set: BuildSet<'a>,
    pub(crate) waits: WaitDistribution,
}

impl KindAnalysis<'_> {
    /// Such as `first failures (26 builds)`.
    pub(crate) fn describe_builds(&self) -> String {
        format!(
            "{} ({})",
            self.kind.label(),
            tcst_core::display::format_count(self.set.builds.len(), "build")
        )
    }

    /// Appends the kind to the file stem `name`, unless it is all builds.
    pub(crate) fn qualify_name(&self, name: &str) -> String {
        match self.kind {
            BuildKind::All => name.to_owned(),
            kind => format!("{name}-{}", kind.key().replace('_', "-")),
        }
    }
}

/// The statistics behind every table and plot of an evaluation.
pub(crate) struct Analysis<'a> {
    pub(crate) evaluation: &'a Evaluation,
    /// By [`BuildKind`].
    pub(crate) kinds: [KindAnalysis<'a>; 3],
}

impl<'a> Analysis<'a> {
    /// Bootstraps the waits of `evaluation`.
    pub(crate) fn new(evaluation: &'a Evaluation) -> Self {
        let kinds = BuildKind::VALUES.map(|kind| {
            let set = evaluation.select_builds(kind);
            KindAnalysis { kind, waits: set.resample_waits(), set }
        });
        Self { evaluation, kinds }
    }

    pub(crate) fn get_kind(&self, kind: BuildKind) -> &KindAnalysis<'a> {
        &self.kinds[kind as usize]
    }

    /// Returns those of first failures and repeats that occurred.
    pub(crate) fn list_failure_kinds(&self) -> Vec<BuildKind> {
        let kinds = [BuildKind::FirstFailures, BuildKind::Repeats].into_iter();
        kinds.filter(|&kind| !self.get_kind(kind).set.builds.is_empty()).collect()
    }

    /// Returns [`Self::list_failure_kinds`], and all builds if both occurred.
    pub(crate) fn list_distinct_kinds(&self) -> Vec<BuildKind> {
        let mut kinds = self.list_failure_kinds();
        kinds.extend((kinds.len() > 1).then_some(BuildKind::All));
        kinds
    }

    /// Returns the index of each model, paired with that of each later method.
    pub(crate) fn list_method_pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let methods = &self.evaluation.methods;
        let models = (0..methods.len()).filter(|&method| methods[method].is_model);
        models.flat_map(|model| (model + 1..methods.len()).map(move |other| (model, other)))
    }

    pub(crate) fn get_method_name(&self, method: usize) -> &str {
        &self.evaluation.methods[method].name
    }
}

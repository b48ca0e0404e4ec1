//! A trained model of either kind.

use std::collections::BTreeMap;

use tcst_core::{Build, Query, RankedTest, Scorer, SuiteKey, TestIdInterner};
use tcst_features::{FeatureState, QueryFeatures};

use crate::pom::Pom;
use crate::provenance::TrainingRecord;
use crate::ranker::Ranker;

/// A model's network.
#[derive(Clone, Debug, PartialEq)]
pub enum ModelKind {
    /// The default model.
    Ranker(Ranker),
    /// The Prioritized Order Model of Brink and Risne.
    Pom(Pom),
}

/// The contents of a model file.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The network.
    pub kind: ModelKind,
    /// How it was trained.
    pub training: TrainingRecord,
}

impl Model {
    /// `ranker` or `pom`.
    pub fn name(&self) -> &'static str {
        match self.kind {
            ModelKind::Ranker(_) => "ranker",
            ModelKind::Pom(_) => "pom",
        }
    }

    /// Returns the tests of `features` in execution order.
    pub fn rank_tests(&self, features: &QueryFeatures) -> Vec<RankedTest> {
        match &self.kind {
            ModelKind::Ranker(ranker) => ranker.rank_tests(features),
            ModelKind::Pom(pom) => pom.rank_tests(features),
        }
    }

    /// Creates a scorer for this model that starts with an empty history.
    pub fn create_scorer(&self) -> ModelScorer<'_> {
        ModelScorer { model: self, states: BTreeMap::new() }
    }
}

/// A model with the feature state of each suite and variant.
pub struct ModelScorer<'a> {
    model: &'a Model,
    states: BTreeMap<SuiteKey, FeatureState>,
}

impl Scorer for ModelScorer<'_> {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn rank(&mut self, query: &Query) -> Vec<RankedTest> {
        let state = self.states.entry(query.build.suite_key.clone()).or_default();
        self.model.rank_tests(&state.compute_features(query))
    }

    fn observe(&mut self, test_ids: &TestIdInterner, build: &Build) {
        self.states.entry(build.info.suite_key.clone()).or_default().observe_build(test_ids, build);
    }
}

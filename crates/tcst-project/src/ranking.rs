//! From the store, the model and a change to an order of tests.

use std::path::PathBuf;

use tcst_core::{BuildInfo, FixtureLog, Query, RankedTest, SuiteKey, TestIdInterner, TestIndex};
use tcst_features::{FeatureState, QueryFeatures, ReasonExplainer};
use tcst_impact::coverage::{Coverage, CoverageFileError};
use tcst_impact::{FileDiff, ImpactAnalysis};
use tcst_model::{Model, ModelError, ModelKind};
use tcst_store::Checkpoint;

use crate::changes::Revision;
use crate::impact::ImpactContext;
use crate::project::Project;
use crate::setup::list_recent_fixtures;
use crate::text::{format_count, format_list};

/// Why no tests can be ranked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum RankingError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Coverage(#[from] CoverageFileError),
    #[error("the history in {} is empty for {suite_key}; record a build, or list the tests with --tests", directory.display())]
    EmptyHistory { directory: PathBuf, suite_key: SuiteKey },
    #[error("the model file {} does not exist; correct --model, or omit it", .0.display())]
    MissingModel(PathBuf),
    #[error("{cause}")]
    UnreadableHistory { cause: String },
}

/// The stored state of one suite and variant: its history's features, the model and the coverage.
pub struct PredictionContext {
    /// The ids of the history's tests, and of any that were interned since.
    pub test_ids: TestIdInterner,
    /// The features after the newest build.
    pub feature_state: FeatureState,
    /// The trained model, else the built-in prior.
    pub model: Model,
    /// The suite and variant.
    pub suite_key: SuiteKey,
    /// The second stage's inputs.
    pub impact_context: ImpactContext,
    /// The shared set-up that recent runs measured.
    pub fixtures: Vec<FixtureLog>,
    /// One message per unusable file. If there is any, no test may be omitted.
    pub load_errors: Vec<String>,
}

/// An order of tests, with the features that produced it.
pub struct Ranking<'a> {
    /// The ranker's input.
    pub features: QueryFeatures<'a>,
    /// Every test, in running order.
    pub order: Vec<RankedTest>,
    /// Why no test may be omitted, each with its fix.
    pub fallback_reasons: Vec<String>,
    /// The analysis of coverage, imports and the diff's text, if any was available.
    pub impact: Option<ImpactAnalysis>,
    /// The state that the tests were ranked with.
    pub context: &'a PredictionContext,
    /// The revision that the tests were ranked for.
    pub revision: &'a Revision,
}

impl Ranking<'_> {
    /// A function that gives the reason for a test's rank.
    pub fn create_explainer(&self) -> impl Fn(TestIndex) -> String {
        let explainer = ReasonExplainer::new(&self.features);
        move |test| {
            let impact_reason = self.impact.as_ref().and_then(|impact| impact.explain_test(test));
            let Some(reason) = impact_reason else { return explainer.explain_test(test) };
            match explainer.describe_evidence(test) {
                Some(evidence) => format!("{reason}; {evidence}"),
                None => reason,
            }
        }
    }

    /// The files of the change, with their edits.
    pub fn read_diffs(&self) -> Vec<FileDiff> {
        self.context.impact_context.read_diffs(self.revision)
    }

    /// Logs the tests and the changed code that the coverage does not include.
    pub fn log_coverage_gaps(&self) {
        let (Some(impact), Some(_)) = (&self.impact, self.context.get_coverage()) else { return };
        let measured_count = impact.count_measured_tests();
        if measured_count * 2 < self.order.len() {
            log::warn!(
                "the coverage knows only {measured_count} of {}; run `tcst collect` again, with reports named as the tests are",
                format_count(self.order.len(), "test")
            );
        }
        if !impact.uncovered.is_empty() {
            log::info!("no test is known to cover {}", format_list(&impact.uncovered));
        }
    }
}

impl PredictionContext {
    /// Reads the store and the model, and writes nothing. A corrupt file is added to `load_errors`.
    pub fn load(project: &Project, suite_key: SuiteKey) -> Result<Self, RankingError> {
        let (mut load_errors, mut fixtures) = (Vec::new(), Vec::new());
        let checkpoint = project.store.read_snapshot().and_then(|snapshot| {
            load_errors.extend(snapshot.load_errors().iter().map(ToString::to_string));
            fixtures = list_recent_fixtures(&snapshot, &suite_key);
            snapshot.load_checkpoint(&suite_key)
        });
        let Checkpoint { test_ids, features } =
            checkpoint.map_err(|error| load_errors.push(error.to_string())).unwrap_or_default();
        let model = match Model::load_if_present(&project.model_path) {
            Ok(None) if project.is_model_explicit => {
                return Err(RankingError::MissingModel(project.model_path.clone()));
            }
            Err(error @ ModelError::NewerFormat { .. }) => return Err(error.into()),
            loaded => {
                loaded.map_err(|error| load_errors.push(error.to_string())).unwrap_or_default()
            }
        };
        let impact_context = ImpactContext::load(project, &suite_key, &mut load_errors)?;
        Ok(Self {
            test_ids,
            feature_state: features,
            model: model.unwrap_or_else(Model::load_prior),
            suite_key,
            impact_context,
            fixtures,
            load_errors,
        })
    }

    /// As [`Self::load`], but a file of a newer format is only a reason to select every test.
    pub fn load_for_run(project: &Project, suite_key: SuiteKey) -> Result<Self, RankingError> {
        Self::load(project, suite_key.clone()).or_else(|error| match error {
            RankingError::Model(_) | RankingError::Coverage(_) => Ok(Self {
                test_ids: TestIdInterner::default(),
                feature_state: FeatureState::default(),
                model: Model::load_prior(),
                impact_context: ImpactContext::without_stored_files(project, &suite_key),
                fixtures: Vec::new(),
                load_errors: vec![error.to_string()],
                suite_key,
            }),
            error => Err(error),
        })
    }

    /// The suite's coverage, if it was collected.
    pub fn get_coverage(&self) -> Option<&Coverage> {
        self.impact_context.coverage.as_ref()
    }

    /// The tests of the last full build and of later builds.
    pub fn get_current_tests(&self, project: &Project) -> Result<Vec<TestIndex>, RankingError> {
        let tests = self.feature_state.list_current_tests();
        if !tests.is_empty() {
            return Ok(tests);
        }
        Err(match self.load_errors.first() {
            Some(cause) => RankingError::UnreadableHistory { cause: cause.clone() },
            None => RankingError::EmptyHistory {
                directory: project.store.directory().to_owned(),
                suite_key: self.suite_key.clone(),
            },
        })
    }

    /// The distinct indices of `ids`, in ascending order.
    pub fn intern_tests<'a>(&mut self, ids: impl IntoIterator<Item = &'a str>) -> Vec<TestIndex> {
        let mut tests = self.test_ids.intern_all(ids);
        tests.sort();
        tests.dedup();
        tests
    }

    /// Orders `tests` for the change of `revision`.
    pub fn rank_tests<'a>(
        &'a self,
        build: &'a BuildInfo,
        revision: &'a Revision,
        tests: &'a [TestIndex],
    ) -> Ranking<'a> {
        let change = revision.change.as_ref();
        let query = Query { test_ids: &self.test_ids, build, change: change.ok(), tests };
        let features = self.feature_state.compute_features(&query);
        let mut fallback_reasons = self.load_errors.clone();
        fallback_reasons
            .extend(change.err().map(|cause| format!("the change is unknown: {cause}")));
        if !features.table.has_durations && self.load_errors.is_empty() {
            fallback_reasons.push(format!(
                "no duration is known yet for these tests in {}; record a full run first",
                self.suite_key
            ));
        }
        let order = self.model.rank_tests(&features);
        let has_evidence = revision.base.is_some() || self.get_coverage().is_some();
        let impact = (has_evidence && matches!(self.model.kind, ModelKind::Ranker(_)))
            .then(|| self.impact_context.analyze_change(&self.test_ids, revision, &order));
        let order = match &impact {
            Some(impact) => impact.evidence.reorder_tests(&order, &self.impact_context.weights),
            None => order,
        };
        Ranking { order, features, fallback_reasons, impact, context: self, revision }
    }
}

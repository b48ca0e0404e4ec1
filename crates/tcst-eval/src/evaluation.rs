//! The results of a whole replay.

use std::ops::Range;

use tcst_core::{History, Scorer};
use tcst_model::Model;
use tcst_predict::Budget;

use crate::baselines::Baseline;
use crate::build_set::{BuildKind, BuildSet};
use crate::reliability::Reliability;
use crate::replay::{ReplayedBuild, has_durations, replay_history};
use crate::scored_build::ScoredBuild;

/// A way to order tests: a baseline, or a model with one instance per seed.
pub struct Method<'a> {
    info: MethodInfo,
    scorers: Vec<Box<dyn Scorer + 'a>>,
}

/// A [`Method`] without its scorers.
#[derive(Clone, Debug)]
pub struct MethodInfo {
    /// The name in tables and plots.
    pub name: String,
    /// Whether it is a model, and not a baseline.
    pub is_model: bool,
    /// The number of instances.
    pub seed_count: usize,
}

impl<'a> Method<'a> {
    /// Creates a method from `instances` of one model that differ in their seeds.
    pub fn from_models(name: &str, instances: &'a [Model]) -> Self {
        let info =
            MethodInfo { name: name.to_owned(), is_model: true, seed_count: instances.len() };
        let scorers =
            instances.iter().map(|model| Box::new(model.create_scorer()) as Box<dyn Scorer>);
        Self { info, scorers: scorers.collect() }
    }

    /// Creates a method for each of [`crate::BASELINE_NAMES`].
    pub fn create_baselines() -> Vec<Self> {
        let to_method = |baseline: Baseline| Self {
            info: MethodInfo { name: baseline.name().to_owned(), is_model: false, seed_count: 1 },
            scorers: vec![Box::new(baseline)],
        };
        Baseline::create_all().map(to_method).collect()
    }
}

/// A replay of several methods. The first is the primary one.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    /// The methods.
    pub methods: Vec<MethodInfo>,
    /// The budgets at which selections were measured.
    pub budgets: Vec<Budget>,
    /// If not, every test counts as one second, and only shares are meaningful.
    pub has_durations: bool,
    /// The number of replayed builds.
    pub replayed_count: usize,
    /// Those that were scored.
    pub builds: Vec<ScoredBuild>,
    /// By [`BuildKind`].
    reliability: [Reliability; 3],
}

impl Evaluation {
    /// Replays the `replayed` builds of `history`, and passes each to `on_build`.
    pub fn from_replay(
        history: &History,
        replayed: Range<usize>,
        methods: Vec<Method>,
        budgets: &[Budget],
        on_build: &mut dyn FnMut(&ReplayedBuild),
    ) -> Self {
        let mut evaluation = Self {
            methods: methods.iter().map(|method| method.info.clone()).collect(),
            budgets: budgets.to_vec(),
            has_durations: has_durations(&history.builds[replayed.clone()]),
            ..Self::default()
        };
        let mut scorers: Vec<_> = methods.into_iter().flat_map(|method| method.scorers).collect();
        replay_history(history, replayed, &mut scorers, |build| {
            on_build(build);
            evaluation.add_build(build);
        });
        evaluation
    }

    fn add_build(&mut self, replayed: &ReplayedBuild) {
        let ReplayedBuild { build, orders, results } = replayed;
        self.replayed_count += 1;
        if build.is_partial {
            return;
        }
        for entry in &orders[0] {
            let is_repeat = results.failed_previously(entry.test);
            for kind in BuildKind::VALUES.into_iter().filter(|kind| kind.includes(is_repeat)) {
                self.reliability[kind as usize]
                    .add_prediction(entry.probability, results.has_failed(entry.test));
            }
        }
        if build.is_scorable() {
            let seed_counts = self.methods.iter().map(|method| method.seed_count);
            self.builds.push(ScoredBuild::from_replayed(replayed, seed_counts, &self.budgets));
        }
    }

    /// Returns the scored builds of `kind`.
    pub fn select_builds(&self, kind: BuildKind) -> BuildSet<'_> {
        BuildSet {
            builds: self.builds.iter().filter(|build| kind.includes(build.is_repeat)).collect(),
            seed_counts: self.methods.iter().map(|method| method.seed_count).collect(),
        }
    }

    /// Returns the reliability of the primary order's probabilities on all full builds, for the tests
    /// whose failure would be of `kind`.
    pub fn get_reliability(&self, kind: BuildKind) -> &Reliability {
        &self.reliability[kind as usize]
    }
}

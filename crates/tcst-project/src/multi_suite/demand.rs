//! What a suite's history says that it would run for a change.

use std::path::Path;

use foldhash::HashSet;
use tcst_core::{
    BuildInfo, Change, RankedTest, RunLog, SelectionPriority, TestIdParts, is_javascript_path,
};
use tcst_engine::{DurationEstimator, Granularity, Listing};
use tcst_features::FileKind;

use super::allocation::SuiteDemand;
use super::targets::Target;
use crate::budget::BudgetOptions;
use crate::changes::Revision;
use crate::project::Project;
use crate::ranking::PredictionContext;
use crate::run::PastRuns;
use crate::units::UnitMap;

/// How many of the newest runs the start-up time is averaged over.
const STARTUP_RUN_COUNT: usize = 5;
/// Scales the values of a suite if only other suites' files changed.
const UNREACHED_SUITE_WEIGHT: f64 = 0.05;
/// From this total risk up, a suite's tests count as using a changed source file.
const MIN_USAGE_RISK: f64 = 0.1;
/// From this probability up, the history is taken to show a dependency on another suite's files.
const MIN_DEPENDENCY_PROBABILITY: f64 = 0.5;
const SOURCE_EXTENSIONS: [&str; 3] = ["py", "go", "rs"];

/// One suite's history, ready to rank.
pub(super) struct SuiteHistory<'a> {
    target: &'a Target,
    context: PredictionContext,
    unit_map: UnitMap,
    build: BuildInfo,
    past: PastRuns,
    /// Whether each of its tests is in a JavaScript file, if they agree on that.
    is_javascript: Option<bool>,
    /// The changed source files whose use by its tests is known from coverage or imports.
    pub(super) explained_paths: HashSet<String>,
    /// Whether coverage or imports show that its tests use a changed source file.
    uses_changed_source: bool,
}

impl<'a> SuiteHistory<'a> {
    /// `None` if the suite has no usable history. Its own run then reports why.
    pub(super) fn load(project: &Project, target: &'a Target, revision: &Revision) -> Option<Self> {
        let mut context = PredictionContext::load(project, target.key.clone()).ok()?;
        let tests = context.get_current_tests(project).ok()?;
        let parts = tests.iter().map(|&test| TestIdParts::parse(context.test_ids.get(test)));
        let javascript_count =
            parts.clone().filter(|parts| is_javascript_path(parts.scope)).count();
        // JavaScript runners select whole files.
        let unit_ids =
            parts.map(|parts| if is_javascript_path(parts.scope) { parts.scope } else { parts.id });
        let unit_ids: Vec<_> = unit_ids.map(str::to_owned).collect();
        let unit_ids: Vec<_> = unit_ids.iter().map(String::as_str).collect();
        let granularity = if javascript_count > 0 { Granularity::File } else { Granularity::Test };
        let unit_map =
            UnitMap::new(&mut context, &unit_ids, granularity, revision.branch.as_deref());
        let build = BuildInfo {
            commit: revision.commit.clone(),
            branch: revision.branch.clone(),
            suite_key: target.key.clone(),
            ..BuildInfo::default()
        };
        let past = PastRuns::load(&project.store.read_snapshot().ok()?, &build);
        let impact = context.rank_tests(&build, revision, &unit_map.tests).impact;
        let mut explained_paths = HashSet::default();
        let mut total_risk: f64 = 0.0;
        if let (Some(impact), Ok(change)) = (impact, &revision.change) {
            explained_paths
                .extend(change.paths().filter(|path| is_source_file(path)).map(str::to_owned));
            let risk = context.impact_context.estimate_risk(&impact);
            total_risk = risk.by_test.values().sum();
            for path in risk.unexplained_paths {
                explained_paths.remove(&path);
            }
        }
        let is_javascript =
            [0, tests.len()].contains(&javascript_count).then_some(javascript_count > 0);
        let uses_changed_source = !explained_paths.is_empty() && total_risk >= MIN_USAGE_RISK;
        Some(Self {
            target,
            context,
            unit_map,
            build,
            past,
            is_javascript,
            explained_paths,
            uses_changed_source,
        })
    }

    /// The suite's demand under `options`, or `None` if it has to run every test. `explained_paths`
    /// are those of all suites. `owned_paths` are the changed paths in its directory.
    pub(super) fn estimate_demand(
        &self,
        options: &BudgetOptions,
        revision: &mut Revision,
        explained_paths: &HashSet<String>,
        owned_paths: &[&str],
    ) -> Option<SuiteDemand> {
        let (rules, reruns) = (&self.target.settings.rules, &self.past.reruns);
        let change = revision.change.clone().ok()?;
        let ranking = self.context.rank_tests(&self.build, revision, &self.unit_map.tests);
        let lifts_budget = !ranking.fallback_reasons.is_empty()
            || rules.find_run_everything_path(Some(&change)).is_some();
        if lifts_budget || reruns.requires_full_run {
            return None;
        }
        let order = self.unit_map.order_units(&ranking, rules).ok()?;
        drop(ranking);
        // The history cannot list the tests that a changed test file adds.
        let must_start = !reruns.units.is_empty()
            || order.iter().any(|unit| unit.priority <= SelectionPriority::Edited)
            || owned_paths.iter().any(|path| self.may_contain_tests(path));
        let own_files =
            change.files().iter().filter(|file| !self.is_foreign(&file.path, explained_paths));
        let own_change: Change = own_files.cloned().collect();
        let is_unreached = own_change.files().is_empty() && !change.files().is_empty();
        let mut units = order.clone();
        if options.confidence.is_some() {
            revision.change = Ok(own_change);
            let ranking = self.context.rank_tests(&self.build, revision, &self.unit_map.tests);
            let limits = options.resolve_limits(&ranking, &self.unit_map, &order, rules).ok();
            drop(ranking);
            revision.change = Ok(change);
            units.retain(|unit| {
                let is_eligible = limits
                    .as_ref()
                    .is_none_or(|limits| !is_unreached && limits.is_eligible(unit.test));
                let is_dependent = is_unreached && unit.probability >= MIN_DEPENDENCY_PROBABILITY;
                is_eligible || is_dependent || unit.priority != SelectionPriority::None
            });
        }
        let is_affected = !is_unreached && (self.uses_changed_source || !owned_paths.is_empty());
        let weight = if is_affected { 1.0 } else { UNREACHED_SUITE_WEIGHT };
        Some(SuiteDemand { must_start, ..self.to_wall_clock_demand(&order, units, weight) })
    }

    /// Whether `path` is another suite's source file, in a language that this suite cannot import.
    fn is_foreign(&self, path: &str, explained_paths: &HashSet<String>) -> bool {
        self.is_other_language(path) && explained_paths.contains(path)
    }

    fn is_other_language(&self, path: &str) -> bool {
        is_source_file(path) && self.is_javascript == Some(!is_javascript_path(path))
    }

    fn may_contain_tests(&self, path: &str) -> bool {
        // Rust keeps unit tests in source files.
        let is_test_file = FileKind::from_path(path) == FileKind::Test || path.ends_with(".rs");
        is_test_file && !self.is_other_language(path)
    }

    /// A suite's values are relative to its own tests, so they are rescaled to its failure probability.
    fn to_wall_clock_demand(
        &self,
        order: &[RankedTest],
        mut units: Vec<RankedTest>,
        weight: f64,
    ) -> SuiteDemand {
        let pass_probability: f64 = order.iter().map(|unit| 1.0 - unit.probability).product();
        let total_value: f64 = order.iter().map(|unit| unit.value).sum();
        let value_scale = weight * (1.0 - pass_probability) / total_value.max(f64::MIN_POSITIVE);
        let runner = self.past.logs.first().and_then(|log| tcst_runners::find_runner(&log.runner));
        let listing =
            Listing { runner: runner.map_or("", |runner| runner.name), ..Listing::default() };
        let estimator = DurationEstimator::new(&self.past.logs, &listing, 0.0);
        let total_seconds = estimator.estimate_wall_time(order.iter().map(|unit| unit.seconds));
        let worker_seconds: f64 =
            order.iter().map(|unit| estimator.estimate_unit(unit.seconds)).sum();
        for unit in &mut units {
            unit.value *= value_scale;
            unit.seconds = estimator.estimate_unit(unit.seconds) * total_seconds / worker_seconds;
        }
        SuiteDemand {
            units,
            total_seconds,
            startup_seconds: estimate_startup(&self.past.logs),
            must_start: false,
        }
    }
}

fn is_source_file(path: &str) -> bool {
    let extension = Path::new(path).extension().unwrap_or_default();
    is_javascript_path(path) || SOURCE_EXTENSIONS.iter().any(|known| extension == *known)
}

/// The mean time that the newest of `logs` spent outside their tests.
fn estimate_startup(logs: &[RunLog]) -> f64 {
    let measure_startup = |log: &RunLog| {
        let test_seconds =
            log.batches.iter().map(|batch| batch.seconds - batch.startup.unwrap_or(0.0));
        (log.seconds - test_seconds.sum::<f64>()).max(0.0)
    };
    let newest = &logs[..logs.len().min(STARTUP_RUN_COUNT)];
    newest.iter().map(measure_startup).sum::<f64>() / newest.len().max(1) as f64
}

//! The steps of a prediction.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use tcst_core::display::{format_duration, format_percent};
use tcst_core::{BuildInfo, RankedTest, SuiteKey};
use tcst_ingest::lists;
use tcst_platform::files::write_output;
use tcst_predict::{Budget, Plan, RiskSummary, SavedPlan, ShardPlanner, summarize_risk};
use tcst_runners::SelectionFormat;

use crate::budget::BudgetOptions;
use crate::changes::ChangeOptions;
use crate::confidence::SelectionLimits;
use crate::plans::PlanOptions;
use crate::prediction::candidates::Candidates;
use crate::prediction::error::PredictionError;
use crate::prediction::output::{OutputStyle, format_explanation, format_json};
use crate::prediction::unknown::{log_unknown_paths, log_unknown_tests};
use crate::project::{Project, SuiteFilter};
use crate::ranking::{PredictionContext, Ranking};
use crate::risk::log_omitted_failures;
use crate::settings::Settings;
use crate::setup::build_setup_costs;
use crate::suites::resolve_suite_key;
use crate::text::format_count;
use crate::units::UnitMap;

/// The inputs and outputs of a prediction.
#[derive(Clone, Default)]
pub struct PredictionOptions {
    /// The list of candidate tests; `-` is standard input. The default is the history's tests.
    pub test_list: Option<PathBuf>,
    /// The runner's selection format. The default is one id per line.
    pub format: Option<&'static dyn SelectionFormat>,
    /// What to return.
    pub style: OutputStyle,
    /// Where to write the omitted tests.
    pub rest_path: Option<PathBuf>,
    /// The build's id, which breaks ties.
    pub build_id: Option<String>,
    /// How many tests to select.
    pub budget: BudgetOptions,
    /// Shards and saved plans.
    pub plan: PlanOptions,
    /// How the change is determined.
    pub change: ChangeOptions,
    /// The suite and variant.
    pub suite: SuiteFilter,
}

/// Selects tests, writes the files that `options` name, and returns the text to print. Writes
/// nothing to the store.
pub fn predict_tests(
    project: &Project,
    mut options: PredictionOptions,
) -> Result<String, PredictionError> {
    let lists = [&options.test_list, &options.change.changed_list];
    if lists.iter().all(|list| list.as_deref() == Some(Path::new("-"))) {
        return Err(PredictionError::StandardInputUsedTwice);
    }
    let mut context = load_context(project, &options.suite)?;
    let settings = Settings::resolve(project, &context.suite_key);
    options.budget.apply_settings(&settings);
    options.plan.apply_settings(&settings)?;
    let lines = options.read_test_list(project, &context)?;
    let mut candidates = Candidates::parse(lines, options.format, &context.test_ids, project)?;
    let own_files = options.test_list.iter().chain(&options.rest_path).cloned();
    let own_files: Vec<_> = own_files.chain(options.plan.list_paths()).collect();
    let revision = options.change.resolve_revision(
        project,
        std::slice::from_ref(&context.suite_key),
        &own_files,
    )?;
    let listed_ids = options.test_list.as_ref().map(|_| candidates.list_ids());
    let saved_plan = options.plan.load_plan(&revision, listed_ids.as_deref())?;
    if let Some(saved_plan) = &saved_plan {
        candidates.adopt_plan(saved_plan)?;
    }
    candidates.resolve_selectors(project)?;
    let branch = revision.branch.as_deref();
    let unit_map =
        UnitMap::new(&mut context, &candidates.list_ids(), candidates.get_granularity(), branch);
    if options.test_list.is_some() {
        log_unknown_tests(&context, &unit_map.tests);
    }
    if let (Some(_), Ok(change)) = (&options.change.changed_list, &revision.change) {
        log_unknown_paths(project, &context, change);
    }
    let build = BuildInfo {
        id: options.build_id.clone().or(project.ci.build_id.clone()).unwrap_or_default(),
        commit: revision.commit.clone(),
        branch: revision.branch.clone(),
        suite_key: context.suite_key.clone(),
        ..BuildInfo::default()
    };
    let ranking = context.rank_tests(&build, &revision, &unit_map.tests);
    let order = unit_map.order_units(&ranking, &settings.rules)?;
    let planner =
        Planner { options: &options, settings: &settings, ranking: &ranking, build: &build };
    let (plan, limits) = match &saved_plan {
        Some(saved_plan) => (planner.follow_plan(saved_plan, &order)?, SelectionLimits::default()),
        None => {
            let limits =
                options.budget.resolve_limits(&ranking, &unit_map, &order, &settings.rules)?;
            (planner.create_plan(order, &limits)?, limits)
        }
    };
    if let Some(path) = &options.rest_path {
        let text = candidates.format_selection(&plan.rest, &context.test_ids);
        write_output(path, text.as_bytes())
            .map_err(|cause| PredictionError::Write { path: path.clone(), cause })?;
    }
    let risk = summarize_risk(&plan.selected, &plan.rest);
    log_selection(&plan, &risk);
    limits.log_confidence(plan.rest.iter().map(|unit| unit.test));
    log_omitted_failures(&risk, &context.test_ids);
    Ok(match options.style {
        OutputStyle::Selection => candidates.format_selection(&plan.selected, &context.test_ids),
        OutputStyle::Explanation => format_explanation(&plan, &ranking, &unit_map),
        OutputStyle::Json => format_json(&plan, &risk, &limits, &ranking, &unit_map),
    })
}

/// The context of the suite that `filter` resolves to. If the default suite has no history, and
/// the only history is that of one package, that package's.
fn load_context(
    project: &Project,
    filter: &SuiteFilter,
) -> Result<PredictionContext, PredictionError> {
    let context = PredictionContext::load(project, resolve_suite_key(project, filter, &[])?)?;
    let is_default = filter.suite.is_none() && context.suite_key.suite.is_empty();
    if is_default
        && context.feature_state.build_count() == 0
        && let Some(suite) = find_only_package(project)
    {
        log::info!("using the history of {suite}, the only package that has one");
        return Ok(PredictionContext::load(project, SuiteKey { suite, ..context.suite_key })?);
    }
    Ok(context)
}

fn find_only_package(project: &Project) -> Option<String> {
    let snapshot = project.store.read_snapshot().ok()?;
    let builds = snapshot.list_builds();
    let suites: HashSet<_> = builds.iter().map(|build| &build.info().suite_key.suite).collect();
    let suite = (*suites.iter().next().filter(|_| suites.len() == 1)?).clone();
    let mut directories =
        builds.iter().flat_map(|build| build.headers()).flat_map(|header| &header.directory);
    (!suite.is_empty() && directories.any(|directory| Path::new(directory).starts_with(&suite)))
        .then_some(suite)
}

impl PredictionOptions {
    fn read_test_list(
        &self,
        project: &Project,
        context: &PredictionContext,
    ) -> Result<Vec<String>, PredictionError> {
        if let Some(path) = &self.test_list {
            let lines = lists::read_test_list(path)?;
            return if lines.is_empty() {
                Err(PredictionError::EmptyList(path.clone()))
            } else {
                Ok(lines)
            };
        } else if self.plan.input_path.is_some() {
            return Ok(Vec::new());
        }
        let tests = context.get_current_tests(project)?;
        log::info!("no --tests given, so the tests are those of the last full build onward");
        Ok(tests.into_iter().map(|test| context.test_ids.get(test).to_owned()).collect())
    }
}

struct Planner<'a> {
    options: &'a PredictionOptions,
    settings: &'a Settings,
    ranking: &'a Ranking<'a>,
    build: &'a BuildInfo,
}

impl Planner<'_> {
    fn follow_plan(
        &self,
        saved_plan: &SavedPlan,
        order: &[RankedTest],
    ) -> Result<Plan, PredictionError> {
        let PredictionContext { test_ids, fixtures, .. } = self.ranking.context;
        let mut plan = self.options.plan.get_shard_plan(saved_plan, order, test_ids);
        let setup_costs =
            build_setup_costs(&plan.selected, test_ids, fixtures, &self.settings.rules);
        plan.seconds = setup_costs.total_seconds(&plan.selected);
        self.check_plan(&plan)?;
        Ok(plan)
    }

    /// Selects from `order`, and saves the plan if the options ask for that.
    fn create_plan(
        &self,
        order: Vec<RankedTest>,
        limits: &SelectionLimits,
    ) -> Result<Plan, PredictionError> {
        let PredictionContext { test_ids, fixtures, .. } = self.ranking.context;
        let (rules, plan_options) = (&self.settings.rules, &self.options.plan);
        let (budget, shard_order) = (limits.budget, plan_options.filter_by_shard(order, test_ids));
        let mut order = shard_order.clone();
        order.retain(|unit| limits.is_eligible(unit.test));
        if order.is_empty() {
            // A runner reads an empty selection as "all tests".
            order.extend(shard_order.iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)));
        }
        let setup_costs = &build_setup_costs(&order, test_ids, fixtures, rules);
        let selector = self.options.budget.create_selector(self.ranking);
        let shard_count = plan_options.get_job_count();
        let (mut plan, shard_by_test) = match budget {
            Some(Budget::Seconds(seconds_per_shard)) if shard_count > 1 => {
                let pins = &plan_options.find_pins(&order, test_ids);
                ShardPlanner { shard_count, seconds_per_shard, setup_costs, pins }
                    .create_plan(&order, &*selector)
            }
            Some(budget) => {
                (Plan::within(&order, budget, &*selector, setup_costs), HashMap::default())
            }
            None => {
                let seconds = setup_costs.total_seconds(&order);
                (Plan { selected: order, seconds, ..Plan::default() }, HashMap::default())
            }
        };
        self.check_plan(&plan)?;
        let selected: HashSet<_> = plan.selected.iter().map(|unit| unit.test).collect();
        plan.rest = shard_order.into_iter().filter(|unit| !selected.contains(&unit.test)).collect();
        if let Some(path) = &plan_options.output_path {
            // A saved budget is a deadline for `tcst run`, and a share allows no time for start-up.
            let deadline =
                if let Some(Budget::Seconds(seconds)) = budget { Some(seconds) } else { None };
            let mut saved_plan = plan_options.to_saved_plan(
                &plan,
                deadline,
                test_ids,
                self.build,
                self.ranking.revision,
            );
            saved_plan.shard_count = (!shard_by_test.is_empty()).then_some(shard_count);
            for (planned, test) in saved_plan.tests.iter_mut().zip(&plan.selected) {
                planned.assigned_shard = shard_by_test.get(&test.test).copied();
            }
            saved_plan.save(path)?;
        }
        Ok(plan)
    }

    fn check_plan(&self, plan: &Plan) -> Result<(), PredictionError> {
        match self.options.plan.shard {
            Some(shard) if plan.selected.is_empty() => Err(PredictionError::EmptyShard(shard)),
            _ => Ok(self.options.budget.check_plan(plan, &self.ranking.context.test_ids)?),
        }
    }
}

fn log_selection(plan: &Plan, risk: &RiskSummary) {
    if plan.budget.is_none() && plan.rest.is_empty() {
        return;
    }
    let budget = plan.budget.map(|seconds| format!(" of a budget of {}", format_duration(seconds)));
    log::info!(
        "selected {} of {}: {}{}, covering {} of the predicted risk",
        plan.selected.len(),
        format_count(plan.selected.len() + plan.rest.len(), "test"),
        format_duration(plan.seconds),
        budget.unwrap_or_default(),
        format_percent(risk.covered_share)
    );
}

//! What is settled before the command starts.

use std::path::PathBuf;
use std::rc::Rc;

use jiff::Timestamp;
use tcst_predict::{Budget, SavedPlan};
use tcst_runners::{ExecutorOptions, TestCommand};
use tcst_store::{RecordHeader, ShardPosition, Snapshot};
use xxhash_rust::xxh3::xxh3_64;

use super::error::RunSetupError;
use super::options::RunRequest;
use super::past_runs::PastRuns;
use super::plan_progress::PlanProgress;
use crate::changes::{ContentSnapshot, Revision};
use crate::project::Project;
use crate::ranking::PredictionContext;
use crate::settings::Settings;
use crate::suites::resolve_suite_key;

/// One job's run of one suite.
pub(crate) struct Job<'a> {
    pub(crate) project: &'a Project,
    /// With the defaults of `tcst.toml`.
    pub(crate) request: RunRequest,
    pub(crate) settings: Settings,
    pub(crate) command: TestCommand,
    pub(crate) revision: Revision,
    pub(crate) content: Option<ContentSnapshot>,
    pub(crate) header: RecordHeader,
    pub(crate) past: PastRuns,
    /// The plan to follow.
    pub(crate) saved_plan: Option<SavedPlan>,
    /// Under `--remaining`, what the earlier runs of the plan or build have passed.
    pub(crate) plan_progress: PlanProgress,
    /// Where a partial run saves the project's own coverage data.
    pub(crate) coverage_part_directory: PathBuf,
}

fn resolve_command(
    request: &RunRequest,
    settings: &Settings,
) -> Result<TestCommand, RunSetupError> {
    let command =
        (!request.command.is_empty()).then(|| TestCommand::parse(&request.command, request.runner));
    match (command, settings.runner.clone()) {
        (Some(command @ TestCommand::Direct(..)), _) | (Some(command), None) => Ok(command),
        // A template without `{command}` has no use for one, which is then a wrapper.
        (Some(command), Some(template))
            if template.create_adapter(&request.command).is_err()
                && template.create_adapter(&[]).is_ok() =>
        {
            Ok(command)
        }
        (_, Some(template)) => {
            let words = request.command.clone();
            Ok(TestCommand::Custom(Rc::new(move || template.create_adapter(&words))))
        }
        (None, None) => Err(RunSetupError::MissingCommand),
    }
}

impl RunRequest {
    fn apply_settings(&mut self, settings: &Settings) -> Result<(), RunSetupError> {
        if self.plan.shard_count.is_some() && !self.is_dry_run {
            return Err(RunSetupError::ShardsWithoutDryRun);
        }
        if self.plan.input_path.is_none() && !self.runs_remaining {
            self.budget.apply_settings(settings);
        }
        self.is_soft |= settings.is_soft;
        self.keeps_order |= settings.keeps_order;
        self.retries = self.retries.or(Some(settings.retries));
        Ok(self.plan.apply_settings(settings)?)
    }

    /// The files that the run itself writes or reads, which are not part of the change.
    pub(crate) fn list_own_paths(&self) -> Vec<PathBuf> {
        let outputs =
            [&self.junit_path, &self.summary_path, &self.job.outbox].into_iter().flatten().cloned();
        self.plan.list_paths().chain(outputs).chain(self.other_paths.clone()).collect()
    }
}

impl<'a> Job<'a> {
    pub(crate) fn prepare(
        project: &'a Project,
        mut request: RunRequest,
    ) -> Result<Self, RunSetupError> {
        let suite_key = resolve_suite_key(project, &request.suite, &request.command)?;
        let settings = Settings::resolve(project, &suite_key);
        request.apply_settings(&settings)?;
        let command = resolve_command(&request, &settings)?;
        let revision = request.change.resolve_revision(
            project,
            std::slice::from_ref(&suite_key),
            &request.list_own_paths(),
        )?;
        let saved_plan = request.plan.load_plan(&revision, None)?;
        let fingerprint =
            xxh3_64(format!("{} {}", Timestamp::now(), std::process::id()).as_bytes());
        let mut header = request.job.build_header(project, suite_key, &revision, fingerprint);
        if let Some(shard) = request.plan.shard {
            header.job = format!("{} {shard}", header.job).trim_start().to_owned();
            header.shard = Some(ShardPosition { index: shard.index() + 1, count: shard.count() });
        }
        let is_part = request.runs_remaining || request.plan.shard.is_some();
        if let Some(plan) =
            saved_plan.as_ref().filter(|_| is_part && !request.job.has_build_id(project))
        {
            // The parts of a plan add up to one build, outside CI too.
            header.build.id =
                if plan.build.is_empty() { plan.compute_id() } else { plan.build.clone() };
            header.attempt = header.order.0 as u64;
        }
        let mut job = Self {
            content: revision.capture_content(project),
            coverage_part_directory: project
                .store
                .directory()
                .join("coverage-parts")
                .join(format!("{fingerprint:016x}")),
            past: PastRuns::default(),
            plan_progress: PlanProgress::default(),
            project,
            request,
            settings,
            command,
            revision,
            header,
            saved_plan,
        };
        job.read_history();
        Ok(job)
    }

    /// An unreadable store leaves the defaults, with which every test runs.
    fn read_history(&mut self) {
        let Ok(snapshot) = self.project.store.read_snapshot() else { return };
        self.past = PastRuns::load(&snapshot, &self.header.build);
        if !self.request.runs_remaining {
            return;
        }
        if self.saved_plan.is_none() && !self.request.job.has_build_id(self.project) {
            self.join_last_build(&snapshot);
        }
        let plan_id = self.saved_plan.as_ref().map(SavedPlan::compute_id);
        let is_earlier_run = |header: &RecordHeader| match &plan_id {
            Some(_) => header.run.as_ref().is_some_and(|log| log.plan_id == plan_id),
            None => header.build.id == self.header.build.id,
        };
        let progress = PlanProgress::load(
            &snapshot,
            &self.header.build.suite_key,
            is_earlier_run,
            self.get_content_digest(),
            &self.coverage_part_directory.with_file_name(""),
        );
        self.plan_progress = progress.unwrap_or_default();
    }

    /// Makes this job a part of the newest build on its branch that tested the same content.
    fn join_last_build(&mut self, snapshot: &Snapshot) {
        let (build, digest) = (&self.header.build, self.get_content_digest());
        let is_same_content = |header: &RecordHeader| {
            header.build.suite_key == build.suite_key
                && header.build.branch == build.branch
                && digest.is_some()
                && header.run.as_ref().is_some_and(|log| log.content_digest.as_deref() == digest)
        };
        let builds = snapshot.list_builds();
        if let Some(last) = builds.iter().rfind(|entry| entry.headers().any(is_same_content)) {
            self.header.build.id = last.info().id.clone();
            self.header.attempt = last.headers().map(|header| header.attempt).fold(0, u64::max) + 1;
        }
    }

    pub(crate) fn get_content_digest(&self) -> Option<&str> {
        self.content.as_ref().map(|content| content.digest.as_str())
    }

    pub(crate) fn is_wrapper(&self) -> bool {
        matches!(self.command, TestCommand::Wrapper(_))
    }

    pub(crate) fn build_executor_options(&self) -> ExecutorOptions {
        let may_have_gate = self.saved_plan.is_some()
            || self.request.plan.output_path.is_some()
            || self.request.runs_remaining
            || self.project.remote.is_some();
        ExecutorOptions {
            fail_fast: self.request.fail_fast,
            environment: Vec::new(),
            coverage_part_directory: std::path::absolute(&self.coverage_part_directory)
                .ok()
                .filter(|_| may_have_gate),
            earlier_coverage_parts: (self.plan_progress.coverage_parts.iter().flatten())
                .filter_map(|path| std::path::absolute(path).ok())
                .collect(),
        }
    }

    /// The deadline that applies whatever the runner lists. A wrapper has none, since it may be in
    /// a step that tcst knows nothing about.
    pub(crate) fn get_listing_deadline(&self, context: &PredictionContext) -> Option<f64> {
        let (request, rules) = (&self.request, &self.settings.rules);
        let Some(Budget::Seconds(seconds)) = request.budget.budget else { return None };
        let change = self.revision.change.as_ref().ok()?;
        let is_timed = |test| context.feature_state.get_expected_seconds(test).is_some();
        let may_be_lifted = request.observes
            || request.is_dry_run
            || request.is_soft
            || self.is_wrapper()
            || !rules.always.is_empty()
            || rules.find_run_everything_path(Some(change)).is_some()
            || !context.load_errors.is_empty()
            || !context.test_ids.indices().any(is_timed);
        (!may_be_lifted).then_some(seconds)
    }
}

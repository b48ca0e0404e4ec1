//! Saved plans, and one shard's part of a suite.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use foldhash::HashMap;
use tcst_core::{BuildInfo, RankedTest, SelectionPriority, TestIdInterner, TestIndex};
use tcst_predict::{GroupRule, Plan, PlanError, PlannedTest, SavedPlan, Shard};

use crate::changes::Revision;
use crate::project::Project;
use crate::settings::Settings;

/// The shard options disagree with `tcst.toml`.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum ShardError {
    #[error("--device {device:?} is not in tcst.toml, whose `devices` are {devices:?}")]
    UnknownDevice { device: String, devices: Vec<String> },
    #[error("tcst.toml pins tests to shard {number}, but the number of shards is {shard_count}")]
    PinOutOfRange { number: usize, shard_count: usize },
}

/// How several jobs divide a suite.
#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    /// This job's shard.
    pub shard: Option<Shard>,
    /// This job's shard, by its name in the `devices` of `tcst.toml`.
    pub device: Option<String>,
    /// The groups of `tcst.toml`, which may pin tests to shards.
    pub groups: Vec<GroupRule>,
    /// Where to save the plan.
    pub output_path: Option<PathBuf>,
    /// The number of jobs that the saved plan is for.
    pub shard_count: Option<NonZeroUsize>,
    /// The saved plan to follow.
    pub input_path: Option<PathBuf>,
}

impl PlanOptions {
    /// Resolves `device` to a shard, and takes the pins of `settings`.
    pub fn apply_settings(&mut self, settings: &Settings) -> Result<(), ShardError> {
        if let Some(device) = &self.device {
            let devices = &settings.devices;
            let index = devices.iter().position(|name| name == device).ok_or_else(|| {
                ShardError::UnknownDevice { device: device.clone(), devices: devices.clone() }
            })?;
            self.shard = Shard::new(index, devices.len());
        }
        self.groups = settings.rules.groups.clone();
        let shard_count = self.shard.map(Shard::count).or(self.shard_count.map(NonZeroUsize::get));
        match (self.groups.iter().filter_map(|group| group.shard_index).max(), shard_count) {
            (Some(index), Some(shard_count)) if index >= shard_count => {
                Err(ShardError::PinOutOfRange { number: index + 1, shard_count })
            }
            _ => Ok(()),
        }
    }

    /// Takes the shard from the CI system if none was given. Without a remote it does not: a
    /// pipeline that divides its tests itself has the same variables, and would then omit tests.
    pub fn apply_ci_shard(&mut self, project: &Project) {
        let is_unset = self.shard.is_none() && self.device.is_none() && self.output_path.is_none();
        if let Some(shard) = project.ci.shard.filter(|_| is_unset && project.remote.is_some()) {
            log::info!(
                "this job is shard {}/{}, as the CI system's variables say; --shard 1/1 runs all tests",
                shard.index,
                shard.count
            );
            self.shard = Shard::new(shard.index - 1, shard.count);
        }
    }

    /// The index of the shard that the unit `id` is pinned to.
    pub fn find_pin(&self, id: &str) -> Option<usize> {
        self.groups.iter().find_map(|group| group.shard_index.filter(|_| group.tests.matches(id)))
    }

    /// The shard index of each pinned unit of `order`.
    pub fn find_pins(
        &self,
        order: &[RankedTest],
        test_ids: &TestIdInterner,
    ) -> HashMap<TestIndex, usize> {
        order
            .iter()
            .filter_map(|unit| Some((unit.test, self.find_pin(test_ids.get(unit.test))?)))
            .collect()
    }

    /// Whether the unit `id` is in this job's shard when there is no saved plan.
    pub fn is_in_shard(&self, id: &str) -> bool {
        self.shard.is_none_or(|shard| {
            self.find_pin(id).map_or_else(|| shard.contains(id), |index| index == shard.index())
        })
    }

    /// The number of jobs to plan for.
    pub fn get_job_count(&self) -> usize {
        self.shard_count.map_or(1, NonZeroUsize::get)
    }

    /// The plan files, which are not part of the change.
    pub fn list_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.input_path.iter().chain(&self.output_path).cloned()
    }

    /// The plan to follow, which must be for `revision` and for exactly the units `listed_ids`.
    pub fn load_plan(
        &self,
        revision: &Revision,
        listed_ids: Option<&[&str]>,
    ) -> Result<Option<SavedPlan>, PlanError> {
        let Some(path) = &self.input_path else { return Ok(None) };
        let plan = SavedPlan::read(path)?;
        plan.validate(revision.commit.as_deref(), &revision.commits, listed_ids)
            .map_err(|mismatch| PlanError::Mismatch { path: path.clone(), mismatch })?;
        Ok(Some(plan))
    }

    /// Writes `plan` if there is an `output_path`, and returns its id.
    pub fn save_plan(
        &self,
        plan: &Plan,
        seconds_per_job: Option<f64>,
        test_ids: &TestIdInterner,
        build: &BuildInfo,
        revision: &Revision,
    ) -> Result<Option<String>, PlanError> {
        let Some(path) = &self.output_path else { return Ok(None) };
        let saved = self.to_saved_plan(plan, seconds_per_job, test_ids, build, revision);
        saved.save(path)?;
        Ok(Some(saved.compute_id()))
    }

    /// `plan` in its stored form.
    pub fn to_saved_plan(
        &self,
        plan: &Plan,
        seconds_per_job: Option<f64>,
        test_ids: &TestIdInterner,
        build: &BuildInfo,
        revision: &Revision,
    ) -> SavedPlan {
        let to_planned = |test: &RankedTest| PlannedTest {
            id: test_ids.get(test.test).to_owned(),
            seconds: test.seconds,
            value: test.value,
            pinned_shard: self.find_pin(test_ids.get(test.test)),
            assigned_shard: None,
        };
        SavedPlan {
            version: SavedPlan::VERSION,
            build: build.id.clone(),
            commit: revision.commit.clone(),
            commits: if revision.commits.len() > 1 {
                revision.commits.clone()
            } else {
                BTreeMap::new()
            },
            budget: seconds_per_job,
            shard_count: None,
            needs_no_test: false,
            tests: plan.selected.iter().map(to_planned).collect(),
            rest: plan.rest.iter().map(to_planned).collect(),
        }
    }

    /// The units of `order` that are in this job's shard when there is no saved plan.
    pub fn filter_by_shard(
        &self,
        mut order: Vec<RankedTest>,
        test_ids: &TestIdInterner,
    ) -> Vec<RankedTest> {
        order.retain(|test| self.is_in_shard(test_ids.get(test.test)));
        order
    }

    /// This job's part of `saved`. Only priorities come from `order`, which differs between jobs.
    pub fn get_shard_plan(
        &self,
        saved: &SavedPlan,
        order: &[RankedTest],
        test_ids: &TestIdInterner,
    ) -> Plan {
        let ranked_by_id: HashMap<_, _> =
            order.iter().map(|test| (test_ids.get(test.test), test)).collect();
        let to_ranked = |test: &PlannedTest| {
            let ranked = **ranked_by_id.get(&*test.id)?;
            Some(RankedTest { seconds: test.seconds, value: test.value, ..ranked })
        };
        let [mut selected, mut rest] = saved
            .get_shard_tests(self.shard.unwrap_or(Shard::WHOLE))
            .map(|tests| tests.into_iter().filter_map(to_ranked).collect::<Vec<_>>());
        selected.extend(rest.extract_if(.., |test| test.priority <= SelectionPriority::Retry));
        Plan { rest, budget: saved.budget, ..Plan::select_all(&selected) }
    }
}

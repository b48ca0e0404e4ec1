//! The settings of one suite: its table in `tcst.toml`, with the top level as the default.

use std::path::PathBuf;

use tcst_core::SuiteKey;
use tcst_predict::{Budget, GroupRule, Rules, TestPatterns};
use tcst_runners::Template;

use crate::project::Project;
use crate::settings_file::GroupTable;

/// The settings of one suite.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The default `--budget`.
    pub budget: Option<Budget>,
    /// The default `--confidence`.
    pub confidence: Option<f64>,
    /// Whether the last batch may finish after the deadline.
    pub is_soft: bool,
    /// Whether tests run in the runner's own order.
    pub keeps_order: bool,
    /// The default `--retries`.
    pub retries: u32,
    /// The words of the suite's test command.
    pub command: Option<Vec<String>>,
    /// The absolute directory in which `command` runs.
    pub directory: PathBuf,
    /// Tests whose failures do not fail a run.
    pub quarantine: TestPatterns,
    /// The names of the shards, for `--device`.
    pub devices: Vec<String>,
    /// The rules that override the ranking.
    pub rules: Rules,
    /// The commands of a runner that has no adapter.
    pub runner: Option<Template>,
}

impl Settings {
    /// The settings of `suite_key` in the project's `tcst.toml`.
    pub fn resolve(project: &Project, suite_key: &SuiteKey) -> Self {
        let file = &project.settings_file;
        let mut root = file.root.clone();
        let suite = root.suites.remove(&suite_key.suite).unwrap_or_default();
        let directory = suite.directory.or(root.directory).unwrap_or_default();
        let devices = suite.devices.or(root.devices).unwrap_or_default();
        let groups = suite.group.or(root.group).unwrap_or_default();
        Self {
            budget: suite.budget.or(root.budget),
            confidence: suite.confidence.or(root.confidence),
            is_soft: suite.soft.or(root.soft).unwrap_or_default(),
            keeps_order: suite.keep_order.or(root.keep_order).unwrap_or_default(),
            retries: suite.retries.or(root.retries).unwrap_or_default(),
            command: suite.command.or(root.command),
            directory: file.directory.join(directory).components().collect(),
            quarantine: suite.quarantine.or(root.quarantine).unwrap_or_default(),
            runner: suite.runner.or(root.runner),
            rules: Rules {
                always: suite.always.or(root.always).unwrap_or_default(),
                run_everything: suite.run_everything.or(root.run_everything).unwrap_or_default(),
                map: suite.map.or(root.map).unwrap_or_default(),
                groups: groups.into_iter().map(|group| to_group_rule(group, &devices)).collect(),
            },
            devices,
        }
    }
}

fn to_group_rule(group: GroupTable, devices: &[String]) -> GroupRule {
    let device_index = devices.iter().position(|device| Some(device) == group.device.as_ref());
    GroupRule {
        tests: group.tests,
        setup_seconds: group.setup,
        shard_index: group.shard.map(|number| number.get() - 1).or(device_index),
    }
}

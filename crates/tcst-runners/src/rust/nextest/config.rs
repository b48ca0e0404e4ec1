//! What the project's nextest configuration declares.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use crate::command::CommandLine;

const CONFIG_PATH: &str = ".config/nextest.toml";
const DEFAULT_PROFILE: &str = "default";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct ConfigFile {
    store: Store,
    profile: BTreeMap<String, Profile>,
    test_groups: toml::Table,
}

#[derive(Default, Deserialize)]
struct Store {
    dir: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Profile {
    inherits: Option<String>,
    test_threads: Option<toml::Value>,
    junit: Junit,
    overrides: Vec<Override>,
    scripts: Vec<toml::Table>,
}

#[derive(Default, Deserialize)]
struct Junit {
    path: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Override {
    filter: Option<String>,
    priority: Option<i32>,
}

/// The settings of the profile that the command uses.
#[derive(Debug, Default)]
pub(super) struct Config {
    pub(super) profile_name: String,
    pub(super) junit_path: Option<PathBuf>,
    /// Whether one test runs at a time.
    pub(super) is_serial: bool,
    pub(super) has_test_groups: bool,
    pub(super) has_setup_scripts: bool,
    /// The filtersets that have a priority. The first that matches a test applies.
    pub(super) priorities: Vec<(String, i32)>,
}

/// The workspace's root, if it has a configuration file.
fn find_root(command: &CommandLine) -> Option<PathBuf> {
    let start = command.get_option(&["--workspace-remap", "--manifest-path"]).unwrap_or_default();
    let start = env::current_dir().ok()?.join(start);
    start.ancestors().find(|directory| directory.join(CONFIG_PATH).is_file()).map(Path::to_owned)
}

impl Config {
    /// Reads the configuration that nextest has just accepted.
    pub(super) fn read(command: &CommandLine, target_directory: &Path) -> Self {
        let root = find_root(command);
        let own_path = command.get_option(&["--config-file"]).map(PathBuf::from);
        let tool_path = command.get_option(&["--tool-config-file"]);
        let paths = [
            own_path.or_else(|| Some(root.as_ref()?.join(CONFIG_PATH))),
            tool_path.and_then(|tool| Some(tool.split_once(':')?.1.into())),
        ];
        let read_file = |path| toml::from_str(&fs::read_to_string(path).ok()?).ok();
        let files: Vec<_> = paths.into_iter().flatten().filter_map(read_file).collect();
        let get_setting =
            |names, variable| command.get_option(names).or_else(|| env::var(variable).ok());
        let profile_name = get_setting(&["-P", "--profile"][..], "NEXTEST_PROFILE");
        let root = root.as_deref().or(target_directory.parent()).unwrap_or(target_directory);
        let mut config =
            Self::resolve(&files, profile_name.as_deref().unwrap_or(DEFAULT_PROFILE), root);
        if let Some(thread_count) =
            get_setting(&["-j", "--jobs", "--test-threads"], "NEXTEST_TEST_THREADS")
        {
            config.is_serial = thread_count == "1";
        }
        config.is_serial |=
            command.args.iter().any(|arg| arg == "--no-capture" || arg == "--nocapture");
        config
    }

    /// `files` are in descending precedence.
    fn resolve(files: &[ConfigFile], profile_name: &str, root: &Path) -> Self {
        let get_profiles =
            |name: &str| Vec::from_iter(files.iter().filter_map(|file| file.profile.get(name)));
        let get_parent = |name: &&str| {
            let parent =
                get_profiles(name).into_iter().find_map(|profile| profile.inherits.as_deref());
            (*name != DEFAULT_PROFILE).then(|| parent.unwrap_or(DEFAULT_PROFILE))
        };
        let profile_count = files.iter().map(|file| file.profile.len()).sum::<usize>();
        let names = std::iter::successors(Some(profile_name), get_parent).take(profile_count + 2);
        let profiles: Vec<_> = names.flat_map(get_profiles).collect();
        let store = files.iter().find_map(|file| file.store.dir.as_deref());
        let store = root.join(store.unwrap_or(Path::new("target/nextest")));
        let junit_path = profiles.iter().find_map(|profile| profile.junit.path.as_ref());
        let thread_count = profiles.iter().find_map(|profile| profile.test_threads.as_ref());
        let overrides = profiles.iter().flat_map(|profile| &profile.overrides);
        let mut scripts = profiles.iter().flat_map(|profile| &profile.scripts);
        Self {
            profile_name: profile_name.to_owned(),
            junit_path: junit_path.map(|path| store.join(profile_name).join(path)),
            is_serial: thread_count.and_then(toml::Value::as_integer) == Some(1),
            has_test_groups: files.iter().any(|file| !file.test_groups.is_empty()),
            has_setup_scripts: scripts.any(|script| script.contains_key("setup")),
            priorities: overrides
                .filter_map(|entry| Some((entry.filter.clone()?, entry.priority?)))
                .collect(),
        }
    }

    /// The priorities, highest first, that order tests without passing one that the project placed.
    pub(super) fn get_free_priorities(&self) -> Vec<i32> {
        let declared = || self.priorities.iter().map(|(_, priority)| *priority);
        let highest =
            declared().filter(|&priority| priority > 0).min().map_or(100, |priority| priority - 1);
        let lowest =
            declared().filter(|&priority| priority < 0).max().map_or(-100, |priority| priority + 1);
        (lowest..=highest).rev().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolve_follows_inherited_profiles() {
        let text = "[profile.default]\ntest-threads = 1\n\
            [[profile.default.overrides]]\nfilter = 'test(last)'\npriority = -2\n\
            [profile.ci.junit]\npath = 'report.xml'\n\
            [[profile.ci.overrides]]\nfilter = 'test(first)'\npriority = 3\n\
            [profile.nightly]\ninherits = 'ci'\n";
        let config = Config::resolve(&[toml::from_str(text).unwrap()], "nightly", Path::new("/r"));
        assert_eq!(
            config.junit_path.as_deref(),
            Some(Path::new("/r/target/nextest/nightly/report.xml"))
        );
        assert!(config.is_serial);
        assert_eq!(config.get_free_priorities(), [2, 1, 0, -1]);
    }
}

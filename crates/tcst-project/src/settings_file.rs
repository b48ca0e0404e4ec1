//! Reading `tcst.toml`. `docs/configuration.md` lists the keys.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use tcst_core::text::read_text;
use tcst_predict::{Budget, MapRule, PathPatterns, TestPatterns, parse_percent};
use tcst_runners::Template;

/// The name of the settings file.
pub const SETTINGS_FILE_NAME: &str = "tcst.toml";

/// A `tcst.toml` that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {kind}", path.display())]
pub struct SettingsError {
    path: PathBuf,
    kind: Box<SettingsErrorKind>,
}

#[derive(Debug, thiserror::Error)]
enum SettingsErrorKind {
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error(transparent)]
    Parse(#[from] toml::de::Error),
    #[error("`{key}` is valid only at the top level, not in [suites.{suite}]")]
    TopLevelKey { key: &'static str, suite: String },
    #[error("a suite's name is empty")]
    EmptySuiteName,
    #[error("a [[group]] has the device {0:?}, which is not in `devices`")]
    UnknownDevice(String),
    #[error("`devices` lists {0:?} twice")]
    DuplicateDevice(String),
    #[error("a [[group]] has both `shard` and `device`; keep one")]
    ShardAndDevice,
    #[error("a [[group]] has no effect; give it `setup`, `shard` or `device`")]
    GroupWithoutEffect,
}

/// A `[[group]]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GroupTable {
    pub(crate) tests: TestPatterns,
    #[serde(default, deserialize_with = "deserialize_seconds")]
    pub(crate) setup: Option<f64>,
    pub(crate) shard: Option<NonZeroUsize>,
    pub(crate) device: Option<String>,
}

/// The top level of the file, or one `[suites.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct SettingsTable {
    pub(crate) remote: Option<String>,
    pub(crate) remote_keep: Option<NonZeroUsize>,
    #[serde(deserialize_with = "deserialize_seconds")]
    pub(crate) remote_timeout: Option<f64>,
    #[serde(deserialize_with = "deserialize_budget")]
    pub(crate) budget: Option<Budget>,
    #[serde(deserialize_with = "deserialize_confidence")]
    pub(crate) confidence: Option<f64>,
    pub(crate) soft: Option<bool>,
    pub(crate) keep_order: Option<bool>,
    pub(crate) retries: Option<u32>,
    #[serde(deserialize_with = "deserialize_command")]
    pub(crate) command: Option<Vec<String>>,
    pub(crate) directory: Option<PathBuf>,
    pub(crate) always: Option<TestPatterns>,
    pub(crate) quarantine: Option<TestPatterns>,
    pub(crate) run_everything: Option<PathPatterns>,
    pub(crate) map: Option<Vec<MapRule>>,
    pub(crate) devices: Option<Vec<String>>,
    pub(crate) group: Option<Vec<GroupTable>>,
    pub(crate) runner: Option<Template>,
    pub(crate) suites: BTreeMap<String, SettingsTable>,
}

fn deserialize_budget<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Budget>, D::Error> {
    String::deserialize(value)?.parse().map(Some).map_err(D::Error::custom)
}

fn deserialize_confidence<'de, D: Deserializer<'de>>(value: D) -> Result<Option<f64>, D::Error> {
    parse_percent(&String::deserialize(value)?).map(Some).map_err(D::Error::custom)
}

fn deserialize_seconds<'de, D: Deserializer<'de>>(value: D) -> Result<Option<f64>, D::Error> {
    match String::deserialize(value)?.parse() {
        Ok(Budget::Seconds(seconds)) => Ok(Some(seconds)),
        _ => Err(D::Error::custom("write a duration such as 90s or 5m")),
    }
}

fn deserialize_command<'de, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<Vec<String>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "command must be a string or an array of strings")]
    enum Command {
        Line(String),
        Words(Vec<String>),
    }
    let words = match Command::deserialize(value)? {
        Command::Words(words) => words,
        Command::Line(line) => {
            let words = shlex::split(&line)
                .ok_or_else(|| D::Error::custom("command has an unclosed quote"))?;
            // A runner would take the operator for a test filter.
            let is_operator = |word: &&String| ["&&", "||", "|", ";", ">"].contains(&word.as_str());
            if let Some(operator) = words.iter().find(is_operator) {
                return Err(D::Error::custom(format!(
                    "command contains `{operator}`, but no shell runs it; set `directory`, or move the line into a script"
                )));
            }
            words
        }
    };
    if words.is_empty() { Err(D::Error::custom("command is empty")) } else { Ok(Some(words)) }
}

/// The parsed `tcst.toml`. Without a file, every setting has its default.
#[derive(Clone, Debug)]
pub struct SettingsFile {
    /// The file's path, which need not exist.
    pub path: PathBuf,
    /// The file's directory, to which the paths in it are relative.
    pub directory: PathBuf,
    pub(crate) root: SettingsTable,
}

impl SettingsFile {
    /// Reads the nearest `tcst.toml` between `working_directory` and `project_root`.
    pub fn find(working_directory: &Path, project_root: &Path) -> Result<Self, SettingsError> {
        let directory = working_directory
            .ancestors()
            .take_while(|directory| directory.starts_with(project_root))
            .find(|directory| directory.join(SETTINGS_FILE_NAME).exists())
            .unwrap_or(project_root);
        let path = directory.join(SETTINGS_FILE_NAME);
        match read_table(&path) {
            Ok(root) => Ok(Self { path, directory: directory.to_owned(), root }),
            Err(kind) => Err(SettingsError { path, kind: Box::new(kind) }),
        }
    }

    /// The names of the `[suites.NAME]` tables, in alphabetical order.
    pub fn list_suite_names(&self) -> Vec<&str> {
        self.root.suites.keys().map(String::as_str).collect()
    }
}

fn read_table(path: &Path) -> Result<SettingsTable, SettingsErrorKind> {
    let root: SettingsTable = match File::open(path).and_then(read_text) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => SettingsTable::default(),
        text => toml::from_str(&text?)?,
    };
    validate_groups(&root, &root)?;
    for (name, suite) in &root.suites {
        if name.is_empty() {
            return Err(SettingsErrorKind::EmptySuiteName);
        }
        let top_level_keys = [
            ("remote", suite.remote.is_some()),
            ("remote-keep", suite.remote_keep.is_some()),
            ("remote-timeout", suite.remote_timeout.is_some()),
            ("suites", !suite.suites.is_empty()),
        ];
        if let Some((key, _)) = top_level_keys.into_iter().find(|(_, is_set)| *is_set) {
            return Err(SettingsErrorKind::TopLevelKey { key, suite: name.clone() });
        }
        validate_groups(suite, &root)?;
    }
    Ok(root)
}

fn validate_groups(table: &SettingsTable, root: &SettingsTable) -> Result<(), SettingsErrorKind> {
    let devices = table.devices.as_deref().or(root.devices.as_deref()).unwrap_or_default();
    if let Some(index) =
        (0..devices.len()).find(|&index| devices[..index].contains(&devices[index]))
    {
        return Err(SettingsErrorKind::DuplicateDevice(devices[index].clone()));
    }
    for group in table.group.as_deref().or(root.group.as_deref()).unwrap_or_default() {
        match (&group.device, group.shard, group.setup) {
            (None, None, None) => return Err(SettingsErrorKind::GroupWithoutEffect),
            (Some(_), Some(_), _) => return Err(SettingsErrorKind::ShardAndDevice),
            (Some(device), ..) if !devices.contains(device) => {
                return Err(SettingsErrorKind::UnknownDevice(device.clone()));
            }
            _ => {}
        }
    }
    Ok(())
}

//! Reading a test preset.
//!
//! CTest names a preset's build directory only after it has overwritten the log there, so tcst finds
//! the directory itself.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::{Captures, Regex};
use serde_json::Value;

static MACRO: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(env|penv|)\{([^}]*)\}").expect("the pattern is valid"));
/// CMake refuses cycles, but only after tcst has read the files.
const MAX_DEPTH: usize = 16;

/// A JSON value that is one string or an array of them.
fn get_strings(value: &Value) -> Vec<&str> {
    value
        .as_array()
        .map_or(vec![value], |items| items.iter().collect())
        .into_iter()
        .filter_map(Value::as_str)
        .collect()
}

/// A test preset and its configure preset.
pub(super) struct Preset {
    source_directory: PathBuf,
    /// The preset itself, then those that it inherits, in descending precedence.
    test_presets: Vec<Value>,
    configure_presets: Vec<Value>,
}

fn collect_inherited(all: &[Value], name: &str, depth: usize) -> Vec<Value> {
    let Some(preset) = all.iter().find(|preset| preset["name"] == name && depth < MAX_DEPTH) else {
        return Vec::new();
    };
    let parents = get_strings(&preset["inherits"]).into_iter();
    [preset.clone()]
        .into_iter()
        .chain(parents.flat_map(|parent| collect_inherited(all, parent, depth + 1)))
        .collect()
}

fn find_field<'a>(presets: &'a [Value], pointer: &str) -> Option<&'a Value> {
    presets.iter().find_map(|preset| preset.pointer(pointer))
}

impl Preset {
    /// The test preset `name` in `files` or the files that they include.
    pub(super) fn read(source_directory: &Path, files: &[PathBuf], name: &str) -> Option<Self> {
        let mut all = Self {
            source_directory: source_directory.to_owned(),
            test_presets: Vec::new(),
            configure_presets: Vec::new(),
        };
        files.iter().for_each(|path| all.add_file(path, 0));
        let test_presets = collect_inherited(&all.test_presets, name, 0);
        let configure_name = find_field(&test_presets, "/configurePreset")?.as_str()?;
        let configure_presets = collect_inherited(&all.configure_presets, configure_name, 0);
        Some(Self { test_presets, configure_presets, ..all })
    }

    fn add_file(&mut self, path: &Path, depth: usize) {
        let text = fs::File::open(path).and_then(tcst_core::text::read_text).unwrap_or_default();
        let file: Value = serde_json::from_str(&text).unwrap_or_default();
        self.test_presets.extend(file["testPresets"].as_array().into_iter().flatten().cloned());
        self.configure_presets
            .extend(file["configurePresets"].as_array().into_iter().flatten().cloned());
        for included in get_strings(&file["include"]).into_iter().filter(|_| depth < MAX_DEPTH) {
            let included = self.expand_macros(included, &[], 0);
            self.add_file(&path.parent().unwrap_or(path).join(included), depth + 1);
        }
    }

    /// An unknown macro stays, so that the result names no file.
    fn expand_macros(&self, text: &str, presets: &[Value], depth: usize) -> String {
        let get_text =
            |presets, pointer: &str| Some(find_field(presets, pointer)?.as_str()?.to_owned());
        let expand = |found: &Captures| match (&found[1], &found[2]) {
            ("", "sourceDir") => Some(self.source_directory.display().to_string()),
            ("", "sourceParentDir") => Some(self.source_directory.parent()?.display().to_string()),
            ("", "sourceDirName") => Some(self.source_directory.file_name()?.display().to_string()),
            ("", "presetName") => get_text(presets, "/name"),
            ("", "generator") => get_text(&self.configure_presets, "/generator"),
            ("", "hostSystemName") => Some(get_host_system_name().to_owned()),
            ("", _) => None,
            (namespace, name) => {
                let own = get_text(presets, &format!("/environment/{name}"));
                let own = own.filter(|_| namespace == "env" && depth < MAX_DEPTH);
                Some(own.map_or_else(
                    || env::var(name).unwrap_or_default(),
                    |own| self.expand_macros(&own, presets, depth + 1),
                ))
            }
        };
        MACRO
            .replace_all(text, |found: &Captures| {
                expand(found).unwrap_or_else(|| found[0].to_owned())
            })
            .into_owned()
    }

    pub(super) fn get_build_directory(&self) -> Option<PathBuf> {
        let text = find_field(&self.configure_presets, "/binaryDir")?.as_str()?;
        Some(self.source_directory.join(self.expand_macros(text, &self.configure_presets, 0)))
    }

    /// The test preset's field at the JSON `pointer`, as text.
    pub(super) fn get_field(&self, pointer: &str) -> Option<String> {
        let value = find_field(&self.test_presets, pointer).filter(|value| **value != false)?;
        Some(
            value
                .as_str()
                .map_or(value.to_string(), |text| self.expand_macros(text, &self.test_presets, 0)),
        )
    }
}

fn get_host_system_name() -> &'static str {
    match env::consts::OS {
        "macos" => "Darwin",
        "windows" => "Windows",
        _ => "Linux",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn read_follows_includes_inheritance_and_macros() {
        let directory = tempfile::tempdir().unwrap();
        let base = r#"{"configurePresets": [{"name": "base", "environment": {"OUT": "${sourceDir}/out"},
            "binaryDir": "$env{OUT}/${presetName}"}], "testPresets": [{"name": "all", "execution": {"jobs": 4}}]}"#;
        let own = r#"{"include": ["base.json"], "configurePresets": [{"name": "debug", "inherits": "base"}],
            "testPresets": [{"name": "ci", "inherits": ["all"], "configurePreset": "debug"}]}"#;
        fs::write(directory.path().join("base.json"), base).unwrap();
        fs::write(directory.path().join("own.json"), own).unwrap();
        let preset =
            Preset::read(directory.path(), &[directory.path().join("own.json")], "ci").unwrap();
        assert_eq!(preset.get_build_directory(), Some(directory.path().join("out/debug")));
        assert_eq!(preset.get_field("/execution/jobs").as_deref(), Some("4"));
    }
}

//! Node ids, for `pytest @FILE`.

use std::path::Path;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;
use tcst_core::{TestIdBuilder, TestIdParts, normalize_path};

use super::ids::build_test_id;
use crate::error::RunnerError;
use crate::runner::{NamedUnit, SelectionFormat};

static NODE_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[^:]+\.\w+::").expect("the pattern is valid"));
/// A line of `pytest --collect-only -qq`.
static FILE_COUNT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[^:]+\.\w+: \d+$").expect("the pattern is valid"));

pub(super) struct NodeIdFormat;

impl SelectionFormat for NodeIdFormat {
    fn parse_listing(
        &self,
        lines: &[&str],
        ids: &TestIdBuilder,
    ) -> Result<Vec<NamedUnit>, RunnerError> {
        let node_ids = lines.iter().filter(|line| NODE_ID.is_match(line));
        let units: Vec<_> = node_ids
            .map(|&line| NamedUnit { id: build_test_id(ids, line), selector: line.to_owned() })
            .collect();
        match lines.iter().find(|line| FILE_COUNT.is_match(line)) {
            Some(line) if units.is_empty() => Err(RunnerError::Unsupported(format!(
                "{line:?} is a count of tests, which pytest prints under two -q options; list with `pytest --collect-only --verbosity=-1`"
            ))),
            _ => Ok(units),
        }
    }

    fn find_selectors(&self, unit_ids: &[&str], root: &Path) -> Vec<Option<String>> {
        let mut nodes = HashMap::default();
        let mut find_selector = |id: &str| {
            // An id whose scope equals its name has no separator.
            let TestIdParts { scope, name, .. } = TestIdParts::parse(id);
            let find_scope = || {
                let parts: Vec<_> = scope.split('.').collect();
                let is_file = |directory: &Path| directory.join(scope).is_file();
                let mut directories = [Path::new("."), root].into_iter();
                directories.find_map(|directory| match is_file(directory) {
                    true => Some(normalize_path(&directory.join(scope).to_string_lossy())),
                    false => find_node(directory, &parts),
                })
            };
            let node = nodes.entry(scope.to_owned()).or_insert_with(find_scope).as_ref()?;
            Some(format!("{node}::{}", name.unwrap_or(scope)))
        };
        unit_ids.iter().map(|id| find_selector(id)).collect()
    }
}

/// The node below `directory` of the dotted class name `parts`. A dot may be part of a directory's
/// name, and only a Python file loses its extension in a report.
fn find_node(directory: &Path, parts: &[&str]) -> Option<String> {
    (1..=parts.len()).find_map(|length| {
        let (name, rest) = (parts[..length].join("."), &parts[length..]);
        let path = directory.join(&name);
        path.is_dir().then(|| find_node(&path, rest)).flatten().or_else(|| {
            let file = [directory.join(format!("{name}.py")), path]
                .into_iter()
                .find(|file| file.is_file())?;
            Some([&[&*normalize_path(&file.to_string_lossy())], rest].concat().join("::"))
        })
    })
}

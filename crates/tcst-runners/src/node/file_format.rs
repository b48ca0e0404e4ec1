//! Selections and listings that are lists of test files.

use std::env;
use std::path::{Path, PathBuf};

use tcst_core::{TestIdBuilder, TestIdParts, normalize_path};
use tcst_engine::Granularity;

use super::ids::build_selector_id;
use crate::error::RunnerError;
use crate::runner::{NamedUnit, SelectionFormat};

/// One file a line. The variant says what the paths in the runner's reports start from.
#[derive(PartialEq, Eq)]
pub(super) enum FileFormat {
    RelativeToWorkingDirectory,
    RelativeToCheckout,
}

impl SelectionFormat for FileFormat {
    fn get_granularity(&self) -> Granularity {
        Granularity::File
    }

    fn get_unit_id<'a>(&self, id: &'a str) -> &'a str {
        TestIdParts::parse(id).scope
    }

    fn parse_listing(
        &self,
        lines: &[&str],
        ids: &TestIdBuilder,
    ) -> Result<Vec<NamedUnit>, RunnerError> {
        let base = env::current_dir().ok().filter(|_| *self == Self::RelativeToWorkingDirectory);
        let parse_line = |line: &&str| {
            let relative = base.as_ref().and_then(|base| Path::new(line).strip_prefix(base).ok());
            let file = relative.map_or((*line).into(), Path::to_string_lossy);
            let id = normalize_path(&build_selector_id(ids, &file));
            NamedUnit { id, selector: (*line).to_owned() }
        };
        let is_file = |line: &&&str| TestIdParts::parse(line).name.is_none();
        Ok(lines.iter().filter(is_file).map(parse_line).collect())
    }

    fn find_selectors(&self, unit_ids: &[&str], root: &Path) -> Vec<Option<String>> {
        let find_file = |id: &&str| {
            let path =
                [PathBuf::from(id), root.join(id)].into_iter().find(|path| path.is_file())?;
            Some(path.display().to_string())
        };
        unit_ids.iter().map(find_file).collect()
    }
}

//! The units to select from, and their names in a runner's selection format.

use foldhash::HashMap;
use tcst_core::{RankedTest, Secrets, TestIdInterner};
use tcst_engine::Granularity;
use tcst_ingest::lists::ensure_test_ids;
use tcst_predict::SavedPlan;
use tcst_runners::{NamedUnit, RUNNERS, RunnerError, SelectionFormat};

use crate::prediction::error::PredictionError;
use crate::project::Project;
use crate::text::{format_count, format_list};

/// The units that a prediction selects from.
pub(super) struct Candidates {
    pub(super) ids: Vec<String>,
    format: Option<&'static dyn SelectionFormat>,
    /// The runner's selectors, by unit id.
    selectors: HashMap<String, Vec<String>>,
}

impl Candidates {
    /// The units of `lines`, which are test ids or a runner's own listing.
    pub(super) fn parse(
        lines: Vec<String>,
        format: Option<&'static dyn SelectionFormat>,
        known_ids: &TestIdInterner,
        project: &Project,
    ) -> Result<Self, PredictionError> {
        let listed_units = read_runner_listing(&lines, format, known_ids, project)?;
        if listed_units.is_empty() {
            let unknown_lines =
                lines.iter().map(String::as_str).filter(|line| known_ids.find(line).is_none());
            ensure_test_ids(&unknown_lines.collect::<Vec<_>>())
                .map_err(PredictionError::NotTestIds)?;
        }
        let mut ids = match format {
            _ if !listed_units.is_empty() => {
                listed_units.iter().map(|unit| unit.id.clone()).collect()
            }
            None => lines,
            Some(format) => lines.iter().map(|id| format.get_unit_id(id).to_owned()).collect(),
        };
        ids.sort_unstable();
        ids.dedup();
        let mut selectors = HashMap::<_, Vec<_>>::default();
        listed_units
            .into_iter()
            .for_each(|unit| selectors.entry(unit.id).or_default().push(unit.selector));
        Ok(Self { ids, format, selectors })
    }

    pub(super) fn list_ids(&self) -> Vec<&str> {
        self.ids.iter().map(String::as_str).collect()
    }

    pub(super) fn get_granularity(&self) -> Granularity {
        self.format.map_or_default(|format| format.get_granularity())
    }

    /// Replaces the units by those of `plan`.
    pub(super) fn adopt_plan(&mut self, plan: &SavedPlan) -> Result<(), PredictionError> {
        let is_unselectable =
            |id: &&str| self.format.is_some_and(|format| format.get_unit_id(id) != *id);
        if let Some(id) = plan.ids().find(is_unselectable) {
            return Err(PredictionError::UnselectableTest(id.to_owned()));
        }
        self.ids = plan.ids().map(str::to_owned).collect();
        Ok(())
    }

    /// Finds the runner's selector for each unit, and removes the units whose file does not exist.
    pub(super) fn resolve_selectors(&mut self, project: &Project) -> Result<(), PredictionError> {
        if let Some(format) = self.format {
            if self.selectors.is_empty() {
                let secrets = Secrets::from_environment();
                let found =
                    self.ids.iter().zip(format.find_selectors(&self.list_ids(), &project.root));
                let to_entry = |(id, selector): (&String, Option<String>)| {
                    Some((id.clone(), vec![secrets.unmask(&selector?).into_owned()]))
                };
                self.selectors = found.filter_map(to_entry).collect();
            }
            let missing: Vec<_> =
                self.ids.extract_if(.., |id| !self.selectors.contains_key(id)).collect();
            if !missing.is_empty() {
                let tests = format_count(missing.len(), "test");
                log::warn!("omitting {tests} with no file here: {}", format_list(missing));
            }
        }
        if self.ids.is_empty() { Err(PredictionError::NoSelectableTest) } else { Ok(()) }
    }

    /// The text that selects `units`: the runner's format, or one id per line.
    pub(super) fn format_selection(
        &self,
        units: &[RankedTest],
        test_ids: &TestIdInterner,
    ) -> String {
        let ids = units.iter().map(|unit| test_ids.get(unit.test));
        match self.format {
            Some(format) if !units.is_empty() => {
                let mut seen = foldhash::HashSet::default();
                let selectors = ids.flat_map(|id| &self.selectors[id]).map(String::as_str);
                format.format_selection(&Vec::from_iter(
                    selectors.filter(|selector| seen.insert(*selector)),
                )) + "\n"
            }
            _ => ids.flat_map(|id| [id, "\n"]).collect(),
        }
    }
}

/// The units of `lines` if those are a runner's own listing; otherwise none.
fn read_runner_listing(
    lines: &[String],
    format: Option<&'static dyn SelectionFormat>,
    known_ids: &TestIdInterner,
    project: &Project,
) -> Result<Vec<NamedUnit>, RunnerError> {
    let is_known = |id: &str| known_ids.find(id).is_some();
    if lines.iter().any(|line| is_known(line)) {
        return Ok(Vec::new());
    }
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    let ids = project.create_id_builder();
    if let Some(format) = format {
        return format.parse_listing(&lines, &ids);
    }
    // With no format named, a listing is recognized by the known tests in it.
    let mut listings = RUNNERS
        .iter()
        .filter(|runner| runner.format.get_granularity() == Granularity::Test)
        .flat_map(|runner| runner.format.parse_listing(&lines, &ids));
    Ok(listings.find(|units| units.iter().any(|unit| is_known(&unit.id))).unwrap_or_default())
}

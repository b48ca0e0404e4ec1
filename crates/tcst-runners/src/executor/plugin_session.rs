//! Translating between one plugin's messages and the engine's events.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use tcst_core::{Outcome, TestIdBuilder, TestIdParts};
use tcst_engine::{CaseResult, Listing, Request, SessionEvent, SessionTraits, Unit, UnitIndex};

use super::line_reader::LineReader;
use super::wire::{Message, WireRequest, WireResult, WireUnit};
use crate::error::RunnerError;
use crate::junit::UserReport;
use crate::registry::find_runner;
use crate::runner::{Control, Plugin, Runner};
use crate::version::ensure_min_version;

/// The listed items that share one id.
struct UnitItems {
    id: String,
    items: Vec<usize>,
    unfinished_count: usize,
}

/// One runner with a plugin.
pub(super) struct PluginSession {
    pub(super) events_path: PathBuf,
    reader: LineReader,
    runner: Option<(&'static Runner, &'static dyn Plugin)>,
    pub(super) pid: Option<u32>,
    /// The selector and the unit of each item that the plugin listed.
    items: Vec<(String, UnitIndex)>,
    units: Vec<UnitItems>,
    pub(super) reports: Vec<UserReport>,
    /// The results for `reports`, should the runner not write them.
    pub(super) results: Vec<CaseResult>,
    pub(super) is_completed: bool,
    pub(super) is_cancelled: bool,
}

impl PluginSession {
    pub(super) fn open(events_path: &Path) -> Result<Self, RunnerError> {
        Ok(Self {
            events_path: events_path.to_owned(),
            reader: LineReader::open(events_path)
                .map_err(RunnerError::for_file("open", events_path))?,
            runner: None,
            pid: None,
            items: Vec::new(),
            units: Vec::new(),
            reports: Vec::new(),
            results: Vec::new(),
            is_completed: false,
            is_cancelled: false,
        })
    }

    pub(super) fn read_event(
        &mut self,
        ids: &TestIdBuilder,
    ) -> Result<Option<SessionEvent>, RunnerError> {
        while let Some(line) = self.reader.read_line()? {
            let message = serde_json::from_str(&line).map_err(RunnerError::unreadable)?;
            if let Some(event) = self.translate_message(message, ids)? {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    pub(super) fn send_request(&mut self, request: Request) -> Result<(), RunnerError> {
        self.is_cancelled |= request == Request::Cancel;
        let request = match request {
            Request::RunUnits(units) => WireRequest::RunUnits(
                units.iter().flat_map(|&unit| &self.units[unit].items).copied().collect(),
            ),
            Request::Finish { is_partial } => WireRequest::Finish { is_partial },
            Request::Cancel => WireRequest::Cancel,
        };
        let line = serde_json::to_string(&request).map_err(RunnerError::unreadable)? + "\n";
        let path = self.events_path.with_extension("requests");
        let file = File::options().append(true).create(true).open(&path);
        file.and_then(|mut file| file.write_all(line.as_bytes()))
            .map_err(RunnerError::for_file("write", &path))
    }

    fn get_runner(&self) -> Result<(&'static Runner, &'static dyn Plugin), RunnerError> {
        self.runner.ok_or_else(|| RunnerError::unreadable("a plugin did not name its runner"))
    }

    fn get_unit(&self, item: usize) -> Result<UnitIndex, RunnerError> {
        let unit = self.items.get(item).map(|&(_, unit)| unit);
        unit.ok_or_else(|| {
            RunnerError::unreadable(format!("a plugin reported the unlisted unit {item}"))
        })
    }

    fn translate_message(
        &mut self,
        message: Message,
        ids: &TestIdBuilder,
    ) -> Result<Option<SessionEvent>, RunnerError> {
        Ok(Some(match message {
            Message::Started { runner, version, pid } => {
                let Some(runner @ &Runner { control: Control::Plugin(plugin), .. }) =
                    find_runner(&runner)
                else {
                    return Err(RunnerError::unreadable(format!(
                        "the runner {runner:?} has no plugin"
                    )));
                };
                ensure_min_version(runner.name, &version, runner.min_version)?;
                (self.runner, self.pid) = (Some((runner, plugin)), pid);
                SessionEvent::Started
            }
            Message::Bypassed(reason) => SessionEvent::Bypassed(reason),
            Message::ListingCompleted { units, fixtures, traits } => {
                SessionEvent::ListingCompleted(self.build_listing(units, fixtures, traits, ids)?)
            }
            Message::JunitPath(path) => {
                self.reports.push(UserReport::new(path));
                return Ok(None);
            }
            Message::BatchRequested => SessionEvent::BatchRequested,
            Message::UnitStarted(item) => SessionEvent::UnitStarted(self.get_unit(item)?),
            Message::UnitPaused(item) => SessionEvent::UnitPaused(self.get_unit(item)?),
            Message::TestFinished(result) => self.translate_result(result, ids)?,
            Message::UnitRetried(item) => SessionEvent::UnitRetried(self.get_unit(item)?),
            Message::SkippedAtRuntime(item) => SessionEvent::SkippedAtRuntime(self.get_unit(item)?),
            Message::UnitFinished(item) => {
                let unit = self.get_unit(item)?;
                let unfinished_count = &mut self.units[unit].unfinished_count;
                *unfinished_count = unfinished_count.saturating_sub(1);
                if *unfinished_count == 0 {
                    SessionEvent::UnitFinished(unit)
                } else {
                    SessionEvent::UnitPaused(unit)
                }
            }
            Message::FixtureStarted { unit, fixture } => {
                SessionEvent::FixtureStarted { unit: self.get_unit(unit)?, fixture }
            }
            Message::FixtureFinished { unit, fixture, seconds } => {
                SessionEvent::FixtureFinished { unit: self.get_unit(unit)?, fixture, seconds }
            }
            Message::RunError(error) => SessionEvent::RunError(error),
            Message::Completed => {
                self.is_completed = true;
                SessionEvent::Completed
            }
            Message::Exited(code) => SessionEvent::Exited(code),
        }))
    }

    fn build_listing(
        &mut self,
        items: Vec<WireUnit>,
        fixtures: Vec<String>,
        traits: SessionTraits,
        ids: &TestIdBuilder,
    ) -> Result<Listing, RunnerError> {
        let (runner, plugin) = self.get_runner()?;
        let mut units = Vec::<Unit>::with_capacity(items.len());
        let (mut unit_indices, mut scope_groups) = (HashMap::default(), HashMap::default());
        for (index, mut item) in items.into_iter().enumerate() {
            let id = plugin.build_unit_id(ids, &item.selector);
            let unit = *unit_indices.entry(id.clone()).or_insert(units.len());
            if unit == units.len() {
                let group = item.group.unwrap_or_else(|| {
                    *scope_groups.entry(TestIdParts::parse(&id).scope.to_owned()).or_insert(index)
                });
                self.units.push(UnitItems {
                    id: id.clone(),
                    items: Vec::new(),
                    unfinished_count: 0,
                });
                units.push(Unit { id, group, phase: item.phase, ..Unit::default() });
            }
            units[unit].requires.append(&mut item.requires);
            units[unit].fixtures.append(&mut item.fixtures);
            self.units[unit].items.push(index);
            self.units[unit].unfinished_count += 1;
            self.items.push((item.selector, unit));
        }
        for required in units.iter_mut().flat_map(|unit| &mut unit.requires) {
            *required = self.get_unit(*required)?;
        }
        let fixtures = fixtures.iter().map(|name| ids.mask_secrets(name)).collect();
        Ok(Listing { runner: runner.name, units, fixtures, traits })
    }

    fn translate_result(
        &mut self,
        result: WireResult,
        ids: &TestIdBuilder,
    ) -> Result<SessionEvent, RunnerError> {
        let (_, plugin) = self.get_runner()?;
        let unit = result.unit.map(|item| self.get_unit(item)).transpose()?;
        let selector = result
            .unit
            .map_or(result.selector.as_deref().unwrap_or_default(), |item| &self.items[item].0);
        let id = match unit {
            _ if !result.name.is_empty() => {
                plugin.build_case_id(ids, selector, &result.class, &result.name)
            }
            Some(unit) => self.units[unit].id.clone(),
            None => plugin.build_unit_id(ids, selector),
        };
        let message = if result.outcome == Outcome::Fail { result.message } else { String::new() };
        let result = CaseResult { id, outcome: result.outcome, seconds: result.seconds, message };
        if !self.reports.is_empty() && !self.is_cancelled {
            self.results.push(result.clone());
        }
        Ok(SessionEvent::TestFinished { unit, result })
    }
}

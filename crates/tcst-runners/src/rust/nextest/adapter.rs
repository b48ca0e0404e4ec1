//! Turning batches into `cargo nextest run` processes.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::process::Command;
use std::{env, iter};

use foldhash::HashSet;
use tcst_core::OrderScope;
use tcst_engine::{BatchMode, Listing, Purpose, SessionTraits, Unit, UnitIndex};

use super::config::Config;
use super::events::Decoder;
use super::filterset::{build_terms, format_union};
use super::listing::{FAIL_FAST_FLAGS, Test, list_tests, remove_file_outputs};
use crate::command::{CommandLine, MAX_ARGUMENT_BYTES};
use crate::error::RunnerError;
use crate::runner::{Batch, Capture, Decoded, ProcessAdapter};
use crate::version::ensure_min_version;
use crate::workspace::Workspace;

pub(super) const NAME: &str = "nextest";
/// The first release with priorities.
pub(super) const MIN_VERSION: &str = "0.9.91";

/// With these, nextest runs no test, runs tests without end, or selects by its own history.
const UNCONTROLLED_OPTIONS: &[&str] = &[
    "-h",
    "--help",
    "--no-run",
    "--unit-graph",
    "--stress-count",
    "--stress-duration",
    "--debugger",
    "--tracer",
    "-R",
    "--rerun",
];
const FILTERSET_OPTIONS: &[&str] = &["-E", "--filterset", "--filter-expr"];
/// These omit whole binaries from the listing.
const BINARY_FILTER_OPTIONS: &[&str] = &[
    "-p",
    "--package",
    "--exclude",
    "--lib",
    "--bin",
    "--bins",
    "--test",
    "--example",
    "--examples",
    "--bench",
];

pub(super) fn create_adapter(
    mut command: CommandLine,
) -> Result<Box<dyn ProcessAdapter>, RunnerError> {
    if !command.args.first().is_some_and(|word| word == "run" || word == "r") {
        let cause = "the command must contain `nextest run`, which tcst replaces by `nextest list` to list the tests";
        return Err(RunnerError::Unsupported(cause.to_owned()));
    }
    command.args.remove(0);
    command.split_short_options(&["-j", "-P", "-E", "-p", "-R"]);
    Ok(Box::new(NextestAdapter { command, ..NextestAdapter::default() }))
}

#[derive(Default)]
struct NextestAdapter {
    /// Without the subcommand.
    command: CommandLine,
    config: Config,
    /// By unit.
    tests: Vec<Test>,
    decoder: Decoder,
}

impl NextestAdapter {
    fn check_version(&self, capture: Capture) -> Result<(), RunnerError> {
        let mut command = self.command.build_launcher();
        command.arg("--version");
        let stdout = capture(command)?.stdout;
        ensure_min_version(NAME, stdout.split_whitespace().nth(1).unwrap_or_default(), MIN_VERSION)
    }

    /// The priority that the project declares for each of `tests`, as nextest evaluates its filtersets.
    fn find_priorities(&self, tests: &[Test], capture: Capture) -> Result<Vec<i32>, RunnerError> {
        let mut priorities = vec![None; tests.len()];
        for (filterset, priority) in &self.config.priorities {
            let mut command = self.command.clone();
            command.remove_option(&[FILTERSET_OPTIONS, &["--partition"]].concat());
            command.add_options(["-E".to_owned(), filterset.clone()]);
            let matches = list_tests(command, capture)?.map_or_default(|list| list.tests);
            let matches: HashSet<_> =
                matches.iter().map(|test| (&test.binary_id, &test.name)).collect();
            for (test, declared) in iter::zip(tests, &mut priorities) {
                *declared = declared
                    .or(matches.contains(&(&test.binary_id, &test.name)).then_some(*priority));
            }
        }
        Ok(priorities.into_iter().map(Option::unwrap_or_default).collect())
    }

    fn get_traits(&self, is_filtered: bool) -> SessionTraits {
        let extracts_archive = self.command.has_option(&["--archive-file"]);
        let has_costly_start = self.config.has_setup_scripts || extracts_archive;
        SessionTraits {
            batch_mode: if has_costly_start { BatchMode::Single } else { BatchMode::Restart },
            order_scope: match self.config {
                Config { is_serial: true, .. } => OrderScope::Suite,
                Config { has_test_groups: true, .. } => OrderScope::Group,
                _ => OrderScope::None,
            },
            is_filtered: is_filtered
                || self.command.has_option(BINARY_FILTER_OPTIONS)
                || self
                    .command
                    .args
                    .iter()
                    .any(|arg| matches!(&**arg, "--ignored" | "only" | "--run-ignored=only")),
            worker_count: self.config.is_serial.then_some(1),
            ..SessionTraits::default()
        }
    }

    fn build_terms(&self, units: &[UnitIndex]) -> Vec<String> {
        build_terms(
            units.iter().map(|&unit| (&*self.tests[unit].binary_id, &*self.tests[unit].name)),
        )
    }

    /// Overrides, unlike a profile of tcst's own, leave the user's profile and its report in force.
    /// The first units get a priority each, and later ones share.
    fn format_order_config(&self, units: &[UnitIndex]) -> String {
        let quote = |text: &str| toml::Value::from(text).to_string();
        let priorities = self.config.get_free_priorities();
        let (first, later) = units.split_at(units.len().min(priorities.len() / 2));
        let band_size = later.len().div_ceil(priorities.len() - first.len()).max(1);
        let format_override = |(band, priority): (&[UnitIndex], i32)| {
            let (profile, filterset) =
                (quote(&self.config.profile_name), quote(&format_union(&self.build_terms(band))));
            format!(
                "[[profile.{profile}.overrides]]\nfilter = {filterset}\npriority = {priority}\n"
            )
        };
        first
            .chunks(1)
            .chain(later.chunks(band_size))
            .zip(priorities)
            .map(format_override)
            .collect()
    }
}

impl ProcessAdapter for NextestAdapter {
    fn list_units(
        &mut self,
        workspace: &Workspace,
        capture: Capture,
        _decoded: &mut Decoded,
    ) -> Result<Option<Listing>, RunnerError> {
        // cargo-llvm-cov cannot list, and its report and thresholds need every test in one process.
        let measures_coverage = self.command.launcher.iter().any(|word| word.ends_with("llvm-cov"));
        if measures_coverage || self.command.has_option(UNCONTROLLED_OPTIONS) {
            return Ok(None);
        }
        self.check_version(capture)?;
        let list = list_tests(self.command.clone(), capture)?;
        let Some(list) = list.filter(|list| !list.tests.is_empty()) else { return Ok(None) };
        self.config = Config::read(&self.command, &list.target_directory);
        let mut prioritized: Vec<_> =
            iter::zip(self.find_priorities(&list.tests, capture)?, list.tests).collect();
        prioritized.sort_by_key(|(priority, _)| Reverse(*priority));
        let phases = prioritized.chunk_by(|first, second| first.0 == second.0).enumerate();
        let units = phases.flat_map(|(phase, tests)| {
            tests.iter().map(move |(_, test)| Unit {
                id: workspace.build_id(&test.binary_id, &test.name),
                group: test.binary_index,
                phase,
                ..Unit::default()
            })
        });
        let (units, traits) = (units.collect(), self.get_traits(list.is_filtered));
        self.tests = prioritized.into_iter().map(|(_, test)| test).collect();
        Ok(Some(Listing { runner: NAME, units, fixtures: Vec::new(), traits }))
    }

    fn select_process_units(&self, units: &[UnitIndex]) -> Vec<UnitIndex> {
        let mut event_names = HashSet::default();
        let distinct =
            units.iter().copied().filter(|&unit| event_names.insert(&self.tests[unit].event_name));
        let mut selected: Vec<_> = distinct.collect();
        // The whole suite needs no filterset.
        if selected.len() < self.tests.len() {
            let mut byte_count = 0;
            selected.retain(|&unit| {
                let has_room = byte_count < MAX_ARGUMENT_BYTES;
                byte_count += self.tests[unit].name.len() + 1;
                has_room
            });
        }
        selected
    }

    fn build_command(
        &mut self,
        workspace: &Workspace,
        batch: Batch,
    ) -> Result<Command, RunnerError> {
        let mut command = self.command.clone();
        let message_format = command
            .remove_option(&["--message-format"])
            .or(env::var("NEXTEST_MESSAGE_FORMAT").ok());
        command.remove_option(&["--message-format-version"]);
        let mut options = vec!["--message-format=libtest-json-plus".to_owned()];
        if batch.units.len() < self.tests.len() {
            // The listing has applied these. nextest would unite the filtersets, and partition again.
            command.remove_option(&[FILTERSET_OPTIONS, &["--partition"]].concat());
            options.extend(
                self.build_terms(batch.units).into_iter().flat_map(|term| ["-E".to_owned(), term]),
            );
        }
        if !batch.units.is_sorted() {
            let path =
                workspace.write_file("nextest.toml", self.format_order_config(batch.units))?;
            options.push(format!("--tool-config-file=tcst:{path}"));
        }
        // A check must reach the failed test even if one of its predecessors fails.
        let is_check = workspace.purpose == Purpose::Check;
        if is_check || workspace.options.fail_fast {
            command.remove_flag(FAIL_FAST_FLAGS);
            command.remove_option(&["--max-fail"]);
            options.push(if is_check { "--no-fail-fast" } else { "--fail-fast" }.to_owned());
        }
        if workspace.purpose != Purpose::Main || batch.index > 0 {
            remove_file_outputs(&mut command);
        }
        let name_unit = |&unit: &UnitIndex| {
            let test = &self.tests[unit];
            (test.event_name.clone(), (unit, workspace.build_id(&test.binary_id, &test.name)))
        };
        self.decoder = Decoder {
            units: batch.units.iter().map(name_unit).collect(),
            prints_events: message_format.is_some_and(|format| format != "human"),
        };
        command.launcher.push("run".to_owned());
        let mut command = command.build_with_options(&options);
        command.env("NEXTEST_EXPERIMENTAL_LIBTEST_JSON", "1");
        Ok(command)
    }

    fn decode_line(&mut self, _workspace: &Workspace, line: &str, decoded: &mut Decoded) {
        self.decoder.decode_line(line, decoded);
    }

    fn isolates_units(&self) -> bool {
        true
    }

    fn get_junit_paths(&self) -> Vec<PathBuf> {
        self.config.junit_path.iter().cloned().collect()
    }
}

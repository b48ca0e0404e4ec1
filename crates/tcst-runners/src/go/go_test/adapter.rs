//! Turning batches into `go test` processes.
//!
//! One `-run` pattern applies to every package of a process, and is part of the key of Go's test
//! cache. So packages that are selected whole run without one, and the others share a pattern only
//! if it matches no unselected test.

use std::path::Path;
use std::process::Command;

use foldhash::{HashMap, HashSet};
use tcst_core::OrderScope;
use tcst_engine::{
    BatchMode, Listing, Purpose, RunError, RunErrorKind, SessionEvent, SessionTraits, SuiteCheck,
    Unit, UnitIndex,
};

use super::arguments::Arguments;
use super::cover_profile::CoverProfile;
use super::events::{Decoder, OutputMode};
use super::packages::{FILE_PACKAGE, Package, list_packages, omits_packages};
use super::pattern::NameFilter;
use crate::command::{CommandLine, MAX_ARGUMENT_BYTES};
use crate::error::RunnerError;
use crate::runner::{Batch, Capture, Decoded, ProcessAdapter};
use crate::version::ensure_min_version;
use crate::workspace::Workspace;

pub(super) const NAME: &str = "go";
/// The first release in which `go list -e -export` reports build errors in its JSON.
pub(super) const MIN_VERSION: &str = "1.21";

/// The options that name a file which each process overwrites, and which cannot be merged.
const OUTPUT_OPTIONS: [&str; 6] =
    ["blockprofile", "cpuprofile", "memprofile", "mutexprofile", "trace", "o"];

pub(super) fn create_adapter(command: CommandLine) -> Result<Box<dyn ProcessAdapter>, RunnerError> {
    let arguments = Arguments::parse(&command);
    let is_wrapped = arguments.is_none();
    Ok(Box::new(GoAdapter {
        arguments: arguments.unwrap_or_default(),
        is_wrapped,
        ..GoAdapter::default()
    }))
}

struct Test {
    package: usize,
    name: String,
    /// How many functions of the package have this name.
    function_count: usize,
}

#[derive(Default)]
struct GoAdapter {
    arguments: Arguments,
    is_wrapped: bool,
    filter: NameFilter,
    packages: Vec<Package>,
    /// By unit.
    tests: Vec<Test>,
    /// By package, its units.
    package_units: Vec<Vec<UnitIndex>>,
    cover_profile: Option<CoverProfile>,
    decoder: Decoder,
}

impl GoAdapter {
    /// Checks the version and reads `GOFLAGS`, which `go env -w` may have set too.
    fn read_environment(&mut self, capture: Capture) -> Result<(), RunnerError> {
        let mut command = self.arguments.build_subcommand("env");
        command.args(["GOVERSION", "GOFLAGS"]);
        let stdout = capture(command)?.stdout;
        let (version, go_flags) = stdout.split_once('\n').unwrap_or_default();
        self.arguments.set_default_options(go_flags);
        ensure_min_version(NAME, version.trim().trim_prefix("go"), MIN_VERSION)
    }

    fn set_packages(&mut self, packages: Vec<Package>) {
        for (index, package) in packages.iter().enumerate() {
            let first_unit = self.tests.len();
            let mut units_by_name = HashMap::default();
            for name in package.test_names.iter().filter(|name| self.filter.matches(name)) {
                let unit = *units_by_name.entry(name).or_insert(self.tests.len());
                match self.tests.get_mut(unit) {
                    Some(test) => test.function_count += 1,
                    None => self.tests.push(Test {
                        package: index,
                        name: name.clone(),
                        function_count: 1,
                    }),
                }
            }
            self.package_units.push((first_unit..self.tests.len()).collect());
        }
        self.packages = packages;
    }

    fn get_traits(&self, is_filtered: bool) -> SessionTraits {
        let is_shuffled = !matches!(self.arguments.get_value("shuffle"), "" | "off");
        let has_output_file = OUTPUT_OPTIONS.iter().any(|name| self.arguments.is_set(name));
        SessionTraits {
            batch_mode: if has_output_file { BatchMode::Single } else { BatchMode::Restart },
            order_scope: if is_shuffled { OrderScope::None } else { OrderScope::Group },
            suite_check: self
                .cover_profile
                .as_ref()
                .map_or(SuiteCheck::None, |_| SuiteCheck::Mergeable),
            is_filtered,
            ..SessionTraits::default()
        }
    }

    /// Each package among `units`, in the order of its first unit, with its units.
    fn group_by_package(&self, units: &[UnitIndex]) -> Vec<(usize, Vec<UnitIndex>)> {
        let (mut groups, mut indices) = (Vec::new(), HashMap::default());
        for &unit in units {
            let package = self.tests[unit].package;
            let index = *indices.entry(package).or_insert_with(|| {
                groups.push((package, Vec::new()));
                groups.len() - 1
            });
            groups[index].1.push(unit);
        }
        groups
    }

    fn is_whole(&self, (package, units): &(usize, Vec<UnitIndex>)) -> bool {
        units.len() == self.package_units[*package].len()
    }

    fn get_names(&self, units: &[UnitIndex]) -> HashSet<&str> {
        units.iter().map(|&unit| self.tests[unit].name.as_str()).collect()
    }

    /// The units of the partly selected packages `groups` that one pattern can select exactly.
    fn select_with_one_pattern(&self, groups: Vec<(usize, Vec<UnitIndex>)>) -> Vec<UnitIndex> {
        let (mut selected, mut included, mut excluded) =
            (Vec::new(), HashSet::default(), HashSet::default());
        let mut byte_count = 0;
        for (package, mut units) in groups {
            let mut pattern_bytes = byte_count;
            units.retain(|&unit| {
                let has_room = pattern_bytes < MAX_ARGUMENT_BYTES;
                pattern_bytes += self.tests[unit].name.len() + 1;
                has_room
            });
            let names = self.get_names(&units);
            let other_names = &self.get_names(&self.package_units[package]) - &names;
            // A package is split only if it exceeds a pattern alone.
            let fits = selected.is_empty() || pattern_bytes <= MAX_ARGUMENT_BYTES;
            if fits && names.is_disjoint(&excluded) && other_names.is_disjoint(&included) {
                byte_count = pattern_bytes;
                included.extend(names);
                excluded.extend(other_names);
                selected.extend(units);
            }
        }
        selected
    }

    fn build_overrides(&self, workspace: &Workspace) -> Vec<(&'static str, String)> {
        let mut overrides = vec![("json", "true".to_owned())];
        overrides.extend(workspace.options.fail_fast.then(|| ("failfast", "true".to_owned())));
        if self.cover_profile.is_some() {
            overrides.push((
                "coverprofile",
                CoverProfile::get_process_path(workspace).display().to_string(),
            ));
        }
        if workspace.purpose != Purpose::Main {
            let names = OUTPUT_OPTIONS.into_iter().filter(|name| self.arguments.is_set(name));
            overrides.extend(names.map(|name| (name, String::new())));
            overrides.extend(
                self.arguments.is_set("artifacts").then(|| ("artifacts", "false".to_owned())),
            );
        }
        // A cached pass would be no evidence about a failure that has just occurred.
        if workspace.purpose == Purpose::Check && !self.arguments.is_set("count") {
            overrides.push(("count", "1".to_owned()));
        }
        overrides
    }

    fn create_decoder(&self, units: &[UnitIndex]) -> Decoder {
        let mut decoder = Decoder::new(match () {
            () if self.arguments.is_set("json") => OutputMode::Json,
            () if self.arguments.is_set("v") => OutputMode::Verbose,
            () => OutputMode::Summary,
        });
        for &unit in units {
            let test = &self.tests[unit];
            let repetition_count = if test.name.starts_with("Example") {
                1
            } else {
                self.arguments.count_repetitions()
            };
            let package = &self.packages[test.package].import_path;
            decoder.expect_test(package, &test.name, unit, test.function_count * repetition_count);
        }
        for package in self.packages.iter().filter(|package| package.build_error.is_some()) {
            decoder.expect_build_error(&package.import_path);
        }
        decoder
    }
}

impl ProcessAdapter for GoAdapter {
    fn list_units(
        &mut self,
        workspace: &Workspace,
        capture: Capture,
        decoded: &mut Decoded,
    ) -> Result<Option<Listing>, RunnerError> {
        if self.is_wrapped {
            return Ok(None);
        }
        self.read_environment(capture)?;
        let (run, skip) = (self.arguments.get_value("run"), self.arguments.get_value("skip"));
        let has_name_filter = !run.is_empty() || !skip.is_empty();
        let (Ok(filter), false) = (NameFilter::new(run, skip), self.arguments.is_opaque()) else {
            return Ok(None);
        };
        let Some(packages) = list_packages(&self.arguments, capture)? else { return Ok(None) };
        self.filter = filter;
        self.set_packages(packages);
        if self.tests.is_empty() {
            return Ok(None);
        }
        let mut is_filtered =
            has_name_filter || omits_packages(&self.arguments, &self.packages, capture)?;
        for package in &self.packages {
            let Some(cause) = &package.build_error else { continue };
            let message = format!("package {} does not build:\n{cause}", package.import_path);
            decoded
                .events
                .push(SessionEvent::RunError(RunError { kind: RunErrorKind::Load, message }));
            is_filtered = true;
        }
        if self.arguments.is_set("coverprofile") {
            let directory = Path::new(self.arguments.get_directory())
                .join(self.arguments.get_value("outputdir"));
            self.cover_profile =
                Some(CoverProfile::new(directory.join(self.arguments.get_value("coverprofile"))));
        }
        let build_unit = |test: &Test| Unit {
            id: workspace.build_id(&self.packages[test.package].import_path, &test.name),
            group: test.package,
            ..Unit::default()
        };
        let units = self.tests.iter().map(build_unit).collect();
        Ok(Some(Listing {
            runner: NAME,
            units,
            fixtures: Vec::new(),
            traits: self.get_traits(is_filtered),
        }))
    }

    fn select_process_units(&self, units: &[UnitIndex]) -> Vec<UnitIndex> {
        let mut groups = self.group_by_package(units);
        let is_whole = self.is_whole(&groups[0]);
        groups.retain(|group| self.is_whole(group) == is_whole);
        if is_whole {
            groups.into_iter().flat_map(|(_, units)| units).collect()
        } else {
            self.select_with_one_pattern(groups)
        }
    }

    fn build_command(
        &mut self,
        workspace: &Workspace,
        batch: Batch,
    ) -> Result<Command, RunnerError> {
        self.decoder = self.create_decoder(batch.units);
        let groups = self.group_by_package(batch.units);
        let mut overrides = self.build_overrides(workspace);
        if !self.is_whole(&groups[0]) {
            let mut names = Vec::from_iter(self.get_names(batch.units));
            names.sort_unstable();
            overrides.push(("run", self.filter.narrow_to(&names)));
        }
        let mut packages: Vec<_> = groups.iter().map(|(package, _)| *package).collect();
        // A package without a unit can still fail: in its build, in `go vet` or in `TestMain`.
        if batch.index == 0 && workspace.purpose != Purpose::Check {
            packages.extend(
                (0..self.packages.len()).filter(|&index| self.package_units[index].is_empty()),
            );
        }
        let import_paths: Vec<_> =
            packages.iter().map(|&index| self.packages[index].import_path.as_str()).collect();
        // Files have no import path, and without any argument Go does not use its test cache.
        let keeps_patterns = self.arguments.packages.is_empty() || import_paths == [FILE_PACKAGE];
        let patterns: Vec<_> = self.arguments.packages.iter().map(String::as_str).collect();
        Ok(self
            .arguments
            .build_test_command(&overrides, if keeps_patterns { &patterns } else { &import_paths }))
    }

    fn decode_line(&mut self, workspace: &Workspace, line: &str, decoded: &mut Decoded) {
        self.decoder.decode_line(workspace, line, decoded);
    }

    fn finish_batch(
        &mut self,
        workspace: &Workspace,
        _exit_code: Option<i32>,
        _decoded: &mut Decoded,
    ) -> Result<(), RunnerError> {
        self.cover_profile.as_mut().map_or(Ok(()), |profile| profile.merge_process(workspace))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_listed_adapter(packages: Vec<Vec<String>>) -> GoAdapter {
        let mut adapter =
            GoAdapter { filter: NameFilter::new("", "").unwrap(), ..GoAdapter::default() };
        adapter.set_packages(
            packages
                .into_iter()
                .map(|test_names| Package { test_names, ..Package::default() })
                .collect(),
        );
        adapter
    }

    #[test]
    fn select_process_units_separates_whole_packages_and_conflicting_names() {
        let packages = [["A", "B"], ["A", "B"], ["C", "D"], ["E", "F"]];
        let adapter =
            create_listed_adapter(packages.map(|names| names.map(str::to_owned).to_vec()).to_vec());
        assert_eq!(adapter.select_process_units(&[0, 3, 6, 4, 7]), [0, 4]);
        assert_eq!(adapter.select_process_units(&[6, 3, 7]), [6, 7]);
    }

    #[test]
    fn select_process_units_splits_a_pattern_that_exceeds_one_argument() {
        let names = (0..20_000).map(|number| format!("TestNumber{number}")).collect();
        let adapter = create_listed_adapter(vec![names]);
        let units = adapter.select_process_units(&Vec::from_iter(1..20_000));
        let pattern = adapter.filter.narrow_to(&Vec::from_iter(adapter.get_names(&units)));
        assert!((MAX_ARGUMENT_BYTES / 2..131_072).contains(&pattern.len()), "{}", pattern.len());
    }
}

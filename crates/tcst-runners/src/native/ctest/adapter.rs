//! Turning batches into CTest processes.
//!
//! CTest orders tests by a property, and overwrites its logs even when it only lists. So most
//! processes start in a *proxy directory*, which includes the build directory's tests, sets their
//! costs, and decides where the logs go.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tcst_core::OrderScope;
use tcst_engine::{BatchMode, Listing, Purpose, SessionTraits, UnitIndex};

use super::events::Decoder;
use super::listing::{TestList, parse_listing};
use super::logs::Logs;
use super::settings::{CUSTOM_FILES, Settings};
use crate::command::CommandLine;
use crate::error::RunnerError;
use crate::runner::{Batch, Capture, Decoded, ProcessAdapter};
use crate::version::ensure_min_version;
use crate::workspace::Workspace;

pub(super) const NAME: &str = "ctest";
/// The first release with `--tests-from-file`.
pub(super) const MIN_VERSION: &str = "3.29";

pub(super) fn create_adapter(command: CommandLine) -> Result<Box<dyn ProcessAdapter>, RunnerError> {
    Ok(Box::new(CtestAdapter { command, ..CtestAdapter::default() }))
}

#[derive(Default)]
struct CtestAdapter {
    command: CommandLine,
    settings: Settings,
    list: TestList,
    /// CTest 3 also reads its tests from the directory that it logs to, and so would ignore the costs.
    follows_build_directory: bool,
    /// Only [`Purpose::Main`] has the user's logs.
    logs: Option<Logs>,
    /// The proxy directory of the running process, if it has one.
    proxy_directory: Option<String>,
    decoder: Decoder,
}

/// `text` as one CMake argument, in which no character is special.
fn quote_argument(text: &str) -> String {
    let equals = "=".repeat(text.matches('=').count() + 1);
    format!("[{equals}[{text}]{equals}]")
}

impl CtestAdapter {
    fn check_version(&mut self, capture: Capture) -> Result<(), RunnerError> {
        let mut command = self.command.build_launcher();
        command.arg("--version");
        let stdout = capture(command)?.stdout;
        let version = stdout.split_whitespace().nth(2).unwrap_or_default();
        self.follows_build_directory = version.starts_with("3.");
        ensure_min_version(NAME, version, MIN_VERSION)
    }

    fn get_names(&self, units: &[UnitIndex]) -> impl Iterator<Item = &str> {
        units.iter().flat_map(|&unit| &self.list.names[unit]).map(String::as_str)
    }

    /// Writes a proxy directory that runs `order` first to last, and returns its path.
    fn write_proxy(
        &self,
        workspace: &Workspace,
        order: &[UnitIndex],
    ) -> Result<String, RunnerError> {
        let build_directory = &self.settings.build_directory;
        let read_file = |name| fs::read_to_string(build_directory.join(name)).ok();
        let mut script =
            format!("subdirs({})\n", quote_argument(&build_directory.to_string_lossy()));
        for (index, &unit) in order.iter().enumerate() {
            let name = quote_argument(&self.list.names[unit][0]);
            script +=
                &format!("set_tests_properties({name} PROPERTIES COST {})\n", order.len() - index);
        }
        workspace.write_file("ctest/CTestTestfile.cmake", script)?;
        let proxy_directory = workspace.directory().join("ctest");
        let configuration =
            read_file("CTestConfiguration.ini").or_else(|| read_file("DartConfiguration.tcl"));
        workspace.write_file("ctest/DartConfiguration.tcl", configuration.unwrap_or_default())?;
        for name in CUSTOM_FILES.into_iter().filter(|name| build_directory.join(name).is_file()) {
            let path = quote_argument(&build_directory.join(name).to_string_lossy());
            workspace.write_file(&format!("ctest/{name}"), format!("include({path})\n"))?;
        }
        Ok(proxy_directory.display().to_string())
    }

    /// The options that start CTest in `proxy_directory`, with its logs there or in the build directory.
    fn format_proxy_options(&self, proxy_directory: &str, is_for_user: bool) -> [String; 4] {
        let mut log_root =
            if is_for_user { &self.settings.build_directory } else { Path::new(proxy_directory) };
        #[cfg(unix)]
        if is_for_user && self.follows_build_directory {
            let (logs, link) =
                (log_root.join("Testing"), Path::new(proxy_directory).join("Testing"));
            // The listing has left its own logs there.
            let replaced = fs::create_dir_all(&logs).and_then(|()| fs::remove_dir_all(&link));
            if replaced.and_then(|()| std::os::unix::fs::symlink(logs, link)).is_ok() {
                log_root = Path::new(proxy_directory);
            }
        }
        let overwrite = format!("BuildDirectory={}", log_root.display());
        ["--test-dir", proxy_directory, "--overwrite", &overwrite].map(str::to_owned)
    }

    /// The options that send the JUnit report and `--output-log` to the user's paths or elsewhere.
    fn format_output_options(&self, workspace: &Workspace, is_for_user: bool) -> Vec<String> {
        let outputs = [
            ("--output-junit", &self.settings.junit_path),
            ("--output-log", &self.settings.output_log_path),
        ];
        let format_option = |(name, path): (&str, &Option<PathBuf>)| {
            let discarded_path = workspace.directory().join(name.trim_start_matches('-'));
            let path = if is_for_user {
                path.as_ref()?
            } else {
                path.as_ref().map(|_| &discarded_path)?
            };
            Some([name.to_owned(), path.display().to_string()])
        };
        outputs.into_iter().filter_map(format_option).flatten().collect()
    }
}

impl ProcessAdapter for CtestAdapter {
    fn list_units(
        &mut self,
        workspace: &Workspace,
        capture: Capture,
        _decoded: &mut Decoded,
    ) -> Result<Option<Listing>, RunnerError> {
        let Some(settings) = Settings::resolve(self.command.clone()) else { return Ok(None) };
        self.settings = settings;
        self.check_version(capture)?;
        let mut options = self.format_output_options(workspace, false);
        options.push("--show-only=json-v1".to_owned());
        options.extend(self.format_proxy_options(&self.write_proxy(workspace, &[])?, false));
        let output = capture(self.settings.command.build_with_options(&options))?;
        if output.exit_code != 0 {
            return Ok(None);
        }
        self.list = parse_listing(&output.stdout, |name| workspace.build_id("", name))?;
        let settings = &self.settings;
        self.logs = (workspace.purpose == Purpose::Main)
            .then(|| Logs::new(&settings.build_directory, settings.output_log_path.as_deref()));
        let traits = SessionTraits {
            batch_mode: if settings.has_extra_steps {
                BatchMode::Single
            } else {
                BatchMode::Restart
            },
            order_scope: if settings.is_serial { OrderScope::Suite } else { OrderScope::None },
            is_filtered: settings.is_filtered,
            worker_count: settings.is_serial.then_some(1),
            ..SessionTraits::default()
        };
        let listing =
            Listing { runner: NAME, units: self.list.units.clone(), fixtures: Vec::new(), traits };
        Ok(Some(listing).filter(|listing| !listing.units.is_empty()))
    }

    fn build_command(
        &mut self,
        workspace: &Workspace,
        batch: Batch,
    ) -> Result<Command, RunnerError> {
        let is_main = workspace.purpose == Purpose::Main;
        let mut command = self.settings.command.clone();
        let mut options = self.format_output_options(workspace, is_main);
        if !batch.is_whole_suite {
            // The listing has applied these, and they would now count other tests.
            command.remove_option(&["--tests-from-file", "-I", "--tests-information"]);
            if command.remove_flag(&["-U", "--union"]) {
                command.remove_option(&["-R", "--tests-regex"]);
            }
            let names: String = self.get_names(batch.units).flat_map(|name| [name, "\n"]).collect();
            options.extend([
                "--tests-from-file".to_owned(),
                workspace.write_file("ctest-tests", names)?,
            ]);
            // A batch may have only disabled tests.
            options.push("--no-tests=ignore".to_owned());
        }
        if workspace.purpose == Purpose::Check {
            command.remove_flag(&["--stop-on-failure"]);
        } else if workspace.options.fail_fast {
            options.push("--stop-on-failure".to_owned());
        }
        let build_directory = &self.settings.build_directory;
        let keeps_own_order = batch.units.is_sorted() || self.settings.has_extra_steps;
        let order = if keeps_own_order { &[] } else { batch.units };
        self.proxy_directory = match (is_main, keeps_own_order) {
            (true, true) => None,
            _ => Some(self.write_proxy(workspace, order)?),
        };
        match &self.proxy_directory {
            Some(directory) => options.extend(self.format_proxy_options(directory, is_main)),
            None => {
                options.extend(["--test-dir".to_owned(), build_directory.display().to_string()])
            }
        }
        if let Some(logs) = &mut self.logs {
            logs.prepare_process(!keeps_own_order);
        }
        self.decoder = Decoder::new(&self.list);
        let mut command = command.build_with_options(&options);
        command.env_remove("CTEST_PROGRESS_OUTPUT");
        Ok(command)
    }

    fn decode_line(&mut self, _workspace: &Workspace, line: &str, decoded: &mut Decoded) {
        self.decoder.decode_line(&self.list, line, &mut decoded.events);
        if !self.settings.is_quiet {
            let build_directory = self.settings.build_directory.to_string_lossy();
            let line = self
                .proxy_directory
                .as_ref()
                .map_or(line.to_owned(), |proxy| line.replace(proxy, &build_directory));
            decoded.output.extend([&line, "\n"]);
        }
    }

    fn finish_batch(
        &mut self,
        _workspace: &Workspace,
        exit_code: Option<i32>,
        _decoded: &mut Decoded,
    ) -> Result<(), RunnerError> {
        let failures = self.decoder.format_failures();
        self.logs.as_mut().map_or(Ok(()), |logs| logs.merge_process(&failures, exit_code.is_none()))
    }

    fn isolates_units(&self) -> bool {
        !self.list.has_fixtures && !self.settings.has_extra_steps
    }

    fn get_junit_paths(&self) -> Vec<PathBuf> {
        self.logs.as_ref().and(self.settings.junit_path.clone()).into_iter().collect()
    }
}

//! Per-test coverage. Go cannot reset its counters inside a test, so each package is built once and
//! its binary is started once for each test.

use std::path::Path;
use std::process::Command;
use std::{fs, iter};

use foldhash::HashSet;
use tcst_core::CaseName;

use super::arguments::Arguments;
use super::packages::{FILE_PACKAGE, Package, list_packages};
use super::pattern::NameFilter;
use crate::command::CommandLine;
use crate::error::RunnerError;
use crate::runner::{CapturedOutput, CoverageHost};

/// The options that the test binary takes, and that affect which code a test executes.
const BINARY_OPTIONS: [&str; 4] = ["short", "skip", "parallel", "timeout"];

fn capture_output(mut command: Command) -> Result<CapturedOutput, RunnerError> {
    let output = command.output().map_err(|cause| RunnerError::Start {
        program: command.get_program().display().to_string(),
        cause,
    })?;
    Ok(CapturedOutput {
        exit_code: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8_lossy_owned(output.stdout),
        stderr: String::from_utf8_lossy_owned(output.stderr),
    })
}

fn build_binary(
    arguments: &Arguments,
    package: &Package,
    binary: &Path,
) -> Result<(), RunnerError> {
    let mut command = arguments.build_subcommand("test");
    command.args(arguments.format_build_options());
    command.args(["-c", "-vet=off", "-coverpkg=./...", "-o"]).arg(binary);
    match package.import_path.as_str() {
        FILE_PACKAGE => command.args(&arguments.packages),
        import_path => command.arg(import_path),
    };
    match capture_output(command)? {
        CapturedOutput { exit_code: 0, .. } => Ok(()),
        CapturedOutput { exit_code, stderr, .. } => Err(RunnerError::Coverage(format!(
            "`go test -c {}` exited with code {exit_code}:\n{stderr}",
            package.import_path
        ))),
    }
}

/// Starts `binary` as `go test` would, with `options` added.
fn build_binary_command(
    arguments: &Arguments,
    package: &Package,
    binary: &Path,
    options: [String; 2],
) -> Command {
    let words: Vec<_> = (arguments.get_prefix().iter().cloned())
        .chain(shlex::split(arguments.get_value("exec")).unwrap_or_default())
        .chain([binary.display().to_string(), "-test.timeout=10m".to_owned()])
        .collect();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).args(options);
    for name in BINARY_OPTIONS.iter().filter(|name| arguments.is_set(name)) {
        command.arg(format!("-test.{name}={}", arguments.get_value(name)));
    }
    command.args(arguments.forwarded.iter().filter(|word| word.trim_start_matches('-') != "args"));
    command.current_dir(&package.directory).env("PWD", &package.directory);
    command
}

pub(super) fn collect_coverage(
    command: &CommandLine,
    host: &mut dyn CoverageHost,
) -> Result<(), RunnerError> {
    let cannot_list =
        || RunnerError::Coverage("`go list` cannot list the command's packages".to_owned());
    let arguments = Arguments::parse(command).ok_or_else(cannot_list)?;
    let packages = list_packages(&arguments, &mut capture_output)?.ok_or_else(cannot_list)?;
    let filter =
        NameFilter::new(arguments.get_value("run"), "").map_err(RunnerError::unreadable)?;
    let binary = host.get_directory().join(format!("test{}", std::env::consts::EXE_SUFFIX));
    let profile = host.get_directory().join("profile");
    let mut pending_ids: HashSet<_> = host.get_unit_ids().into_iter().collect();
    for package in &packages {
        let build_id = |name| {
            host.get_id_builder().build_id(CaseName {
                class: &package.import_path,
                name,
                ..CaseName::default()
            })
        };
        let tests: Vec<_> =
            iter::zip(&package.test_names, package.test_names.iter().map(|name| build_id(name)))
                .filter(|(_, id)| pending_ids.remove(id))
                .collect();
        if tests.is_empty() {
            continue;
        }
        log::info!("measuring the coverage of {}", package.import_path);
        build_binary(&arguments, package, &binary)?;
        for (name, id) in tests {
            let options = [
                format!("-test.run={}", filter.narrow_to(&[name])),
                format!("-test.coverprofile={}", profile.display()),
            ];
            let exit_code =
                capture_output(build_binary_command(&arguments, package, &binary, options))?
                    .exit_code;
            if profile.exists() {
                host.add_report_file(&profile, &id)?;
                fs::remove_file(&profile).map_err(RunnerError::for_file("remove", &profile))?;
            } else {
                log::warn!(
                    "{id} has no coverage: alone, it exited with code {exit_code} and wrote no profile"
                );
            }
        }
    }
    Ok(())
}

//! What a CTest command, its preset and its build directory ask for.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::preset::Preset;
use crate::command::CommandLine;

/// With these, CTest runs no test, runs other steps too, or selects by its own history.
const UNCONTROLLED_OPTIONS: &[&str] = &[
    "-N",
    "--show-only",
    "--print-labels",
    "--list-presets",
    "--version",
    "-h",
    "--help",
    "-D",
    "--dashboard",
    "-S",
    "--script",
    "-SP",
    "--script-new-process",
    "--build-and-test",
    "--collect-instrumentation",
    "-F",
    "--rerun-failed",
    "--out-of-date",
];
const FILTER_OPTIONS: &[&str] = &[
    "-R",
    "--tests-regex",
    "-E",
    "--exclude-regex",
    "-L",
    "--label-regex",
    "-LE",
    "--label-exclude",
    "-I",
    "--tests-information",
    "--tests-from-file",
    "--exclude-from-file",
];
const ACTION_OPTIONS: &[&str] = &["-T", "--test-action"];
/// These name files that CTest looks for in the build directory.
const INPUT_FILE_OPTIONS: [&str; 4] =
    ["--resource-spec-file", "--tests-from-file", "--exclude-from-file", "-I"];
pub(super) const CUSTOM_FILES: [&str; 2] = ["CTestCustom.cmake", "CTestCustom.ctest"];

#[derive(Debug, Default)]
pub(super) struct Settings {
    /// Without the options that have a field here.
    pub(super) command: CommandLine,
    pub(super) build_directory: PathBuf,
    pub(super) junit_path: Option<PathBuf>,
    pub(super) output_log_path: Option<PathBuf>,
    pub(super) is_quiet: bool,
    pub(super) is_filtered: bool,
    /// Whether tests run one at a time, in the same order in every run.
    pub(super) is_serial: bool,
    /// Whether each process writes a dashboard's results, or runs the project's own commands in the
    /// build directory.
    pub(super) has_extra_steps: bool,
}

/// Whether `command` does nothing but run tests, with or without a memory checker.
fn only_runs_tests(command: &CommandLine) -> bool {
    let actions: Vec<_> = (command.args.windows(2))
        .filter(|pair| ACTION_OPTIONS.contains(&pair[0].as_str()))
        .map(|pair| pair[1].to_lowercase())
        .collect();
    let is_joined_script = |arg: &String| arg.starts_with("-D") || arg.starts_with("--help-");
    let has_step = |arg: &String| {
        is_joined_script(arg) || arg.starts_with("-T=") || arg.starts_with("--test-action=")
    };
    let is_test_action = match &actions[..] {
        [] => !command.has_option(&["-M", "--test-model"]),
        [action] => action == "test" || action == "memcheck",
        _ => false,
    };
    is_test_action
        && !command.has_option(UNCONTROLLED_OPTIONS)
        && !command.args.iter().any(has_step)
}

fn has_custom_commands(build_directory: &Path) -> bool {
    let mut texts =
        CUSTOM_FILES.iter().filter_map(|name| fs::read_to_string(build_directory.join(name)).ok());
    texts.any(|text| text.contains("CTEST_CUSTOM_PRE_") || text.contains("CTEST_CUSTOM_POST_"))
}

fn read_preset(command: &CommandLine, current_directory: &Path, name: &str) -> Option<Preset> {
    let files = match command.get_option(&["--presets-file"]) {
        Some(path) => vec![current_directory.join(path)],
        None => ["CMakeUserPresets.json", "CMakePresets.json"]
            .map(|name| current_directory.join(name))
            .to_vec(),
    };
    Preset::read(current_directory, &files, name)
}

impl Settings {
    /// `None` if tcst cannot control the command.
    pub(super) fn resolve(mut command: CommandLine) -> Option<Self> {
        let current_directory = env::current_dir().ok().filter(|_| only_runs_tests(&command))?;
        command.split_short_options(&["-j"]);
        let preset = match command.get_option(&["--preset"]) {
            Some(name) => Some(read_preset(&command, &current_directory, &name)?),
            None => None,
        };
        let get_preset_field = |pointer| preset.as_ref()?.get_field(pointer);
        let build_directory = match (command.remove_option(&["--test-dir", "--build-dir"]), &preset)
        {
            (None, Some(preset)) => preset.get_build_directory()?,
            (directory, _) => current_directory.join(directory.unwrap_or_default()),
        };
        // A preset's `quiet` hides the progress lines, and a position would now count other tests.
        let hides_tests = ["/output/quiet", "/filter/include/index", "/filter/include/useUnion"]
            .map(get_preset_field);
        if !build_directory.join("CTestTestfile.cmake").is_file()
            || hides_tests.iter().any(Option::is_some)
        {
            return None;
        }
        let resource_file = get_preset_field("/execution/resourceSpecFile");
        command.args.splice(
            0..0,
            resource_file.into_iter().flat_map(|path| [INPUT_FILE_OPTIONS[0].to_owned(), path]),
        );
        for name in INPUT_FILE_OPTIONS {
            let path = command.get_option(&[name]).map(|path| build_directory.join(path));
            if let Some(path) = path.filter(|path| path.is_file()) {
                command.remove_option(&[name]);
                command.add_options([name.to_owned(), path.display().to_string()]);
            }
        }
        let job_count = match command.has_option(&["-j", "--parallel"]) {
            true => Some(command.get_option(&["-j", "--parallel"]).unwrap_or_default()),
            false => get_preset_field("/execution/jobs").or(env::var("CTEST_PARALLEL_LEVEL").ok()),
        };
        let is_random = command.has_option(&["--schedule-random"])
            || get_preset_field("/execution/scheduleRandom").is_some();
        let junit_path = command
            .remove_option(&["--output-junit"])
            .or(get_preset_field("/output/outputJUnitFile"));
        let output_log_path = command
            .remove_option(&["-O", "--output-log"])
            .or(get_preset_field("/output/outputLogFile"));
        command.remove_flag(&["--progress"]);
        Some(Self {
            junit_path: junit_path.map(|path| build_directory.join(path)),
            output_log_path: output_log_path.map(|path| current_directory.join(path)),
            is_quiet: command.remove_flag(&["-Q", "--quiet"]),
            is_filtered: command.has_option(FILTER_OPTIONS)
                || get_preset_field("/filter").is_some(),
            is_serial: job_count.is_none_or(|count| count == "1") && !is_random,
            has_extra_steps: command.has_option(ACTION_OPTIONS)
                || has_custom_commands(&build_directory),
            build_directory,
            command,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_runs_tests_is_false_for_listings_scripts_and_other_dashboard_steps() {
        let check = |line| {
            only_runs_tests(&CommandLine {
                launcher: Vec::new(),
                args: shlex::split(line).unwrap(),
            })
        };
        for line in [
            "-N",
            "--show-only=json-v1",
            "-S a.cmake",
            "-T Test -T Coverage",
            "-T Build",
            "-DNightly",
        ] {
            assert!(!check(line), "{line}");
        }
        assert!(check("-T MemCheck -M Nightly -R a") && check("-j4 --output-on-failure"));
    }
}

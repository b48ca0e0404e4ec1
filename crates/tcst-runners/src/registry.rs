//! The list of runners, and finding the one that a command starts.

use crate::command::{CommandLine, get_program_name};
use crate::runner::{Control, Runner};

/// Every runner.
pub static RUNNERS: &[&Runner] = &[
    &crate::python::pytest::RUNNER,
    &crate::rust::nextest::RUNNER,
    &crate::go::go_test::RUNNER,
    &crate::node::jest::RUNNER,
    &crate::node::vitest::RUNNER,
    &crate::node::mocha::RUNNER,
    &crate::node::node_test::RUNNER,
    &crate::native::ctest::RUNNER,
    &crate::jvm::surefire::RUNNER,
    &crate::jvm::gradle::RUNNER,
];

/// Programs whose arguments name scripts or targets, even if one is named after a runner.
const SCRIPT_RUNNERS: [&str; 8] = ["make", "just", "task", "tox", "nox", "sh", "bash", "zsh"];
/// Options whose value is a package to install, as in `uv run --with pytest pytest`.
const PACKAGE_OPTIONS: [&str; 3] = ["--with", "--package", "--from"];

/// The runner called `name`.
pub fn find_runner(name: &str) -> Option<&'static Runner> {
    RUNNERS
        .iter()
        .copied()
        .find(|runner| runner.name == name || runner.format.get_aliases().contains(&name))
}

/// The runners that `tcst run` can control.
pub fn iter_controlled_runners() -> impl Iterator<Item = &'static Runner> + Clone {
    RUNNERS.iter().copied().filter(|runner| !matches!(runner.control, Control::None))
}

fn runs_script(words: &[String]) -> bool {
    let program = words.first().map_or("", |word| get_program_name(word));
    let is_package_script = ["npm", "pnpm", "yarn"].contains(&program)
        && words.iter().take(2).any(|word| word == "run" || word == "run-script" || word == "test");
    is_package_script || SCRIPT_RUNNERS.contains(&program)
}

/// The runner that `words` name, among `candidates`, and where its arguments begin.
pub(crate) fn detect_runner(
    words: &[String],
    candidates: impl Iterator<Item = &'static Runner> + Clone,
) -> Option<(&'static Runner, CommandLine)> {
    let is_package = |index: usize| index > 0 && PACKAGE_OPTIONS.contains(&&*words[index - 1]);
    let mut starts = (0..words.len()).filter(|&index| !is_package(index) && !runs_script(words));
    starts.find_map(|start| {
        candidates.clone().find_map(|runner| {
            let (launcher, args) = words.split_at(start + (runner.detect)(&words[start..])?);
            Some((runner, CommandLine { launcher: launcher.to_vec(), args: args.to_vec() }))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(line: &str) -> Option<(&'static str, String)> {
        let (runner, command) =
            detect_runner(&shlex::split(line).unwrap(), iter_controlled_runners())?;
        Some((runner.name, command.args.join(" ")))
    }

    #[test]
    fn detect_runner_finds_the_runner_behind_its_launcher() {
        for (line, runner, args) in [
            (".venv/bin/pytest tests/jest", "pytest", "tests/jest"),
            ("uv run --with pytest pytest -x", "pytest", "-x"),
            ("coverage run -m pytest", "pytest", ""),
            ("cargo +nightly nextest run -p a", "nextest", "run -p a"),
            ("env A=1 go test ./...", "go", "./..."),
            ("node node_modules/jest/bin/jest.js --ci", "jest", "--ci"),
            ("npx vitest@4 run", "vitest", "run"),
        ] {
            assert_eq!(detect(line), Some((runner, args.to_owned())), "{line}");
        }
    }

    #[test]
    fn detect_runner_ignores_scripts_and_targets_named_after_a_runner() {
        for line in ["make pytest", "npm run jest", "tox -e pytest", "sh -c 'cd a && bin/jest'"] {
            assert_eq!(detect(line), None, "{line}");
        }
    }
}

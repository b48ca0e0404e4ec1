//! Reading and editing the user's command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// Linux refuses a single argument of 128 KiB, and macOS little more than that in total.
pub const MAX_ARGUMENT_BYTES: usize = 100_000;

/// The name of the program `word`, without its directory, extension or `@version`.
pub fn get_program_name(word: &str) -> &str {
    let file_name = Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or(word);
    file_name.split(['@', '.']).next().unwrap_or(file_name)
}

/// A command, split where the runner's own arguments begin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandLine {
    /// The words that start the runner, such as `uv run pytest`.
    pub launcher: Vec<String>,
    /// The runner's arguments.
    pub args: Vec<String>,
}

impl CommandLine {
    /// The launcher alone.
    pub fn build_launcher(&self) -> Command {
        let mut command = Command::new(&self.launcher[0]);
        command.args(&self.launcher[1..]);
        command
    }

    /// The whole command, with `options` after the user's own but before any `--`.
    pub fn build_with_options<S: AsRef<str>>(&self, options: &[S]) -> Command {
        let (own, forwarded) = self.args.split_at(self.find_options_end());
        let mut command = self.build_launcher();
        command.args(own).args(options.iter().map(S::as_ref)).args(forwarded);
        command
    }

    /// Inserts `options` after the user's own but before any `--`.
    pub fn add_options(&mut self, options: impl IntoIterator<Item = String>) {
        let end = self.find_options_end();
        self.args.splice(end..end, options);
    }

    fn find_options_end(&self) -> usize {
        self.args.iter().position(|arg| arg == "--").unwrap_or(self.args.len())
    }

    /// The index of the first option with one of `names`, and the value joined to it by `=`.
    fn find_option(&self, names: &[&str]) -> Option<(usize, Option<String>)> {
        self.args[..self.find_options_end()].iter().enumerate().find_map(|(index, arg)| {
            let (name, value) =
                arg.split_once('=').map_or((&**arg, None), |(name, value)| (name, Some(value)));
            names.contains(&name).then(|| (index, value.map(str::to_owned)))
        })
    }

    /// Whether there is an option with one of `names`.
    pub fn has_option(&self, names: &[&str]) -> bool {
        self.find_option(names).is_some()
    }

    /// Removes a flag, and returns whether it was present.
    pub fn remove_flag(&mut self, names: &[&str]) -> bool {
        let original_length = self.args.len();
        while let Some((index, _)) = self.find_option(names) {
            self.args.remove(index);
        }
        self.args.len() < original_length
    }

    /// Removes an option that takes a value, and returns its last value.
    pub fn remove_option(&mut self, names: &[&str]) -> Option<String> {
        let mut value = None;
        while let Some((index, joined_value)) = self.find_option(names) {
            self.args.remove(index);
            value =
                joined_value.or_else(|| (index < self.args.len()).then(|| self.args.remove(index)));
        }
        value
    }

    /// The last value of an option.
    pub fn get_option(&self, names: &[&str]) -> Option<String> {
        self.clone().remove_option(names)
    }

    /// Rewrites `-j4` as `-j 4`, for each of the one-letter `options`.
    pub fn split_short_options(&mut self, options: &[&str]) {
        for index in (0..self.find_options_end()).rev() {
            let arg = &self.args[index];
            if options.iter().any(|option| arg.len() > 2 && arg.starts_with(option)) {
                let value = self.args[index].split_off(2);
                self.args.insert(index + 1, value.trim_start_matches('=').to_owned());
            }
        }
    }
}

/// The user's command, with the environment that loads tcst's plugins.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The command. A wrapper's words are all in `launcher`.
    pub command: CommandLine,
    /// Whether the command names no runner, so that every plugin is installed.
    pub is_wrapper: bool,
    environment: BTreeMap<String, OsString>,
}

impl Launch {
    /// `command`, with `environment` added to tcst's own.
    pub fn new(command: CommandLine, is_wrapper: bool, environment: &[(String, String)]) -> Self {
        let environment = environment.iter().map(|(name, value)| (name.clone(), value.into()));
        Self { command, is_wrapper, environment: environment.collect() }
    }

    /// Appends `item` to the list in the variable `name`, also where the launcher sets that
    /// variable, as in `env NAME=value pytest`.
    pub fn append_to_variable(&mut self, name: &str, separator: &str, item: &str) {
        let inherited = self.environment.remove(name).or_else(|| std::env::var_os(name));
        let mut value = inherited.unwrap_or_default();
        // The runners of one ecosystem share a hook.
        let is_present = value.to_string_lossy().ends_with(item);
        if !is_present {
            value.push(if value.is_empty() { "" } else { separator });
            value.push(item);
        }
        self.environment.insert(name.to_owned(), value);
        if is_present {
            return;
        }
        // The argument of `sh -c` may start with an assignment too.
        let launcher = &mut self.command.launcher;
        let start = launcher.iter().position(|word| get_program_name(word) == "env");
        let assignments = launcher.iter_mut().skip(start.map_or(usize::MAX, |index| index + 1));
        for word in assignments.take_while(|word| word.contains('=') || word.starts_with('-')) {
            match word.split_once('=') {
                Some((assigned, "")) if assigned == name => word.push_str(item),
                Some((assigned, _)) if assigned == name => word.extend([separator, item]),
                _ => {}
            }
        }
    }

    /// Puts `item` first in the list in the variable `name`.
    pub fn prepend_to_variable(&mut self, name: &str, separator: &str, item: &str) {
        let mut value = OsString::from(item);
        if let Some(inherited) = self.environment.remove(name).or_else(|| std::env::var_os(name)) {
            value.push(separator);
            value.push(inherited);
        }
        self.environment.insert(name.to_owned(), value);
    }

    /// The command to spawn.
    pub fn build_command(&self) -> Command {
        let mut command = self.command.build_launcher();
        command.args(&self.command.args).envs(&self.environment);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remove_option_handles_each_spelling_and_stops_at_the_separator() {
        let args = shlex::split("-j4 --retries=2 --release --retries 3 -- --retries 9").unwrap();
        let mut command = CommandLine { launcher: Vec::new(), args };
        command.split_short_options(&["-j"]);
        assert_eq!(command.remove_option(&["-j"]).as_deref(), Some("4"));
        assert_eq!(command.remove_option(&["--retries"]).as_deref(), Some("3"));
        assert_eq!(command.args.join(" "), "--release -- --retries 9");
    }

    #[test]
    fn append_to_variable_extends_an_assignment_of_env_but_not_a_shell_script() {
        let append = |line: &str| {
            let command = CommandLine { launcher: shlex::split(line).unwrap(), args: Vec::new() };
            let mut launch = Launch::new(command, false, &[]);
            launch.append_to_variable("LIST", ":", "hook");
            launch.command.launcher.join(" ")
        };
        assert_eq!(append("env A=1 LIST=src pytest"), "env A=1 LIST=src:hook pytest");
        assert_eq!(append("sh -c 'LIST=src pytest'"), "sh -c LIST=src pytest");
    }
}

//! The command line of `go test`, parsed by Go's own rules.

use std::process::Command;

use crate::command::CommandLine;

/// The options of the build that take a value. `go list` accepts them too.
const BUILD_OPTIONS: &str = "asmflags buildmode compiler gccgoflags gcflags installsuffix ldflags \
    mod modfile overlay p pgo pkgdir tags toolexec";
const BUILD_FLAGS: &str = "asan buildvcs linkshared modcacherw msan race trimpath";
/// The other options that take a value.
const TEST_OPTIONS: &str = "C bench benchtime blockprofile blockprofilerate count covermode \
    coverpkg coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime list memprofile \
    memprofilerate mutexprofile mutexprofilefraction o outputdir parallel run shuffle skip timeout \
    trace vet";
const TEST_FLAGS: &str = "a artifacts benchmem c cover failfast fullpath json n short v work x";

fn is_listed(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

/// The name of the option `word` without dashes and `test.`, and the value joined to it.
fn split_option(word: &str) -> (&str, Option<&str>) {
    let option = word.trim_start_matches('-').trim_prefix("test.");
    option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)))
}

/// A `go test` command.
#[derive(Debug, Default)]
pub(super) struct Arguments {
    /// The words before `test`, ending with `go` or its `-C` option.
    program: Vec<String>,
    /// The known options in `GOFLAGS`, which Go applies itself.
    default_options: Vec<(String, String)>,
    /// The known options on the command line, as names and values.
    options: Vec<(String, String)>,
    /// The package patterns.
    pub(super) packages: Vec<String>,
    /// The words that Go forwards to each test binary.
    pub(super) forwarded: Vec<String>,
}

impl Arguments {
    /// `None` if a wrapper hides `go test`, and with it some of the arguments.
    pub(super) fn parse(command: &CommandLine) -> Option<Self> {
        let (_, program) = command.launcher.split_last().filter(|(last, _)| *last == "test")?;
        let mut arguments = Self { program: program.to_vec(), ..Self::default() };
        let mut words = command.args.iter().peekable();
        let mut accepts_packages = true;
        while let Some(word) = words.next() {
            if !word.starts_with('-') && accepts_packages {
                arguments.packages.push(word.clone());
                continue;
            }
            accepts_packages &= arguments.packages.is_empty();
            let (name, value) = split_option(word);
            if !word.starts_with('-') || word == "--" || name == "args" {
                arguments.forwarded.push(word.clone());
                arguments.forwarded.extend(words.by_ref().cloned());
            } else if is_listed(BUILD_OPTIONS, name) || is_listed(TEST_OPTIONS, name) {
                let value = value.or_else(|| words.next().map(String::as_str))?;
                if name == "C" {
                    arguments.program.push(format!("-C={value}"));
                } else {
                    arguments.options.push((name.to_owned(), value.to_owned()));
                }
            } else if is_listed(BUILD_FLAGS, name) || is_listed(TEST_FLAGS, name) {
                arguments.options.push((name.to_owned(), value.unwrap_or("true").to_owned()));
            } else {
                // Go takes no package after an option that it does not know.
                accepts_packages = false;
                let next_word = words.next_if(|next| value.is_none() && !next.starts_with('-'));
                arguments.forwarded.extend([word].into_iter().chain(next_word).cloned());
            }
        }
        Some(arguments)
    }

    /// Reads the options in `GOFLAGS`, which never have a separate value.
    pub(super) fn set_default_options(&mut self, go_flags: &str) {
        let words = shlex::split(go_flags).unwrap_or_default();
        let to_pair = |(name, value): (&str, Option<&str>)| {
            (name.to_owned(), value.unwrap_or("true").to_owned())
        };
        self.default_options = words.iter().map(|word| to_pair(split_option(word))).collect();
    }

    /// The effective value of the option `name`; empty if it is absent.
    pub(super) fn get_value(&self, name: &str) -> &str {
        let mut options = self.default_options.iter().chain(&self.options);
        options.rfind(|(option, _)| option == name).map_or("", |(_, value)| value)
    }

    /// Whether the option or flag `name` is in effect.
    pub(super) fn is_set(&self, name: &str) -> bool {
        !matches!(self.get_value(name), "" | "false")
    }

    /// Whether the command does something other than running tests, or selects them in arguments
    /// that only the test binary parses.
    pub(super) fn is_opaque(&self) -> bool {
        let overrides_selection = |word: &String| {
            word.starts_with("-test.")
                || word.starts_with("--test.")
                || is_listed("-h -help --help", word)
        };
        ["bench", "fuzz", "list", "c", "n"].iter().any(|name| self.is_set(name))
            || self.get_value("count") == "0"
            || self.forwarded.iter().any(overrides_selection)
    }

    /// How many times each test runs.
    pub(super) fn count_repetitions(&self) -> usize {
        self.get_value("count").parse().unwrap_or(1) * self.get_value("cpu").split(',').count()
    }

    /// The words before `go`, such as `env NAME=value`.
    pub(super) fn get_prefix(&self) -> &[String] {
        let is_go = |word: &String| crate::command::get_program_name(word) == "go";
        &self.program[..self.program.iter().position(is_go).unwrap_or(0)]
    }

    /// The directory in which Go runs, relative to the current one.
    pub(super) fn get_directory(&self) -> &str {
        match &self.program[..] {
            [.., option, directory] if option == "-C" => directory,
            [.., option] => option.strip_prefix("-C=").unwrap_or_default(),
            [] => "",
        }
    }

    /// `go SUBCOMMAND`, with no option.
    pub(super) fn build_subcommand(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).arg(subcommand);
        command
    }

    /// The options that affect what is compiled.
    pub(super) fn format_build_options(&self) -> impl Iterator<Item = String> {
        let is_for_build =
            |name: &str| is_listed(BUILD_OPTIONS, name) || is_listed(BUILD_FLAGS, name);
        let options = self.options.iter().filter(move |(name, _)| is_for_build(name));
        options.map(|(name, value)| format!("-{name}={value}"))
    }

    /// `go test` on `packages`, in which `overrides` replace the user's options of the same name.
    pub(super) fn build_test_command(
        &self,
        overrides: &[(&str, String)],
        packages: &[&str],
    ) -> Command {
        let is_kept = |name: &str| overrides.iter().all(|(overridden, _)| *overridden != name);
        let own = self.options.iter().map(|(name, value)| (name.as_str(), value));
        let options = own
            .filter(|(name, _)| is_kept(name))
            .chain(overrides.iter().map(|(name, value)| (*name, value)));
        let mut command = self.build_subcommand("test");
        command.args(options.map(|(name, value)| format!("-{name}={value}")));
        command.args(packages).args(&self.forwarded);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        let launcher = vec!["go".to_owned(), "test".to_owned()];
        Arguments::parse(&CommandLine { launcher, args: shlex::split(line).unwrap() }).unwrap()
    }

    #[test]
    fn parse_separates_packages_from_option_values_and_forwarded_words() {
        let arguments =
            parse("-C sub -tags e2e -v ./a ./b --test.run X -golden dir -race -args -v y");
        assert_eq!(arguments.packages, ["./a", "./b"]);
        assert_eq!(arguments.forwarded, ["-golden", "dir", "-args", "-v", "y"]);
        assert_eq!((arguments.get_value("run"), arguments.get_directory()), ("X", "sub"));
        assert_eq!(
            arguments.format_build_options().collect::<Vec<_>>(),
            ["-tags=e2e", "-race=true"]
        );
    }

    #[test]
    fn get_value_prefers_the_command_line_to_goflags() {
        let mut arguments = parse("-count 3 -v=false");
        arguments.set_default_options("-count=1 -v -cpu=1,2");
        assert_eq!((arguments.count_repetitions(), arguments.is_set("v")), (6, false));
    }

    #[test]
    fn is_opaque_when_no_test_runs_or_the_binary_selects() {
        for line in ["-bench .", "-c", "-list .", "-count=0", "-fuzz F", ". -args -test.run=A"] {
            assert!(parse(line).is_opaque(), "{line}");
        }
        assert!(!parse("-benchmem ./... -update").is_opaque());
    }
}

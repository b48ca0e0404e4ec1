//! A temporary project in which the real binaries and real git run.
#![allow(dead_code, reason = "each test binary uses some of it")]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// How a command ended.
#[derive(Debug)]
pub struct CommandOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    pub fn capture(command: &mut Command) -> Self {
        let output =
            command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            exit_code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn assert_exit_code(self, code: i32) -> Self {
        assert_eq!(self.exit_code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_success(self) -> Self {
        self.assert_exit_code(0)
    }

    /// Asserts that standard error has `text`.
    #[track_caller]
    pub fn assert_stderr_contains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} in:\n{}", self.stderr);
        self
    }

    pub fn list_lines(&self) -> Vec<&str> {
        self.stdout.lines().collect()
    }

    pub fn parse_json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}", self.stdout))
    }
}

/// A path in this repository.
pub fn get_repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A JUnit report of (id, failed, seconds), where an id is `class::name`.
pub fn format_report(cases: &[(&str, bool, f64)]) -> String {
    let case = |(id, failed, seconds): &(&str, bool, f64)| {
        let (class, name) = id.split_once("::").unwrap_or(("", id));
        let failure = if *failed { "<failure/>" } else { "" };
        format!(
            "<testcase classname='{class}' name='{name}' time='{seconds}'>{failure}</testcase>\n"
        )
    };
    format!("<testsuite>\n{}</testsuite>\n", cases.iter().map(case).collect::<String>())
}

pub struct Sandbox(TempDir);

impl Sandbox {
    /// An empty folder.
    pub fn new() -> Self {
        Self(TempDir::with_prefix("tcst-test-").unwrap())
    }

    /// A git repository on `main`, with no commit yet.
    pub fn with_repository() -> Self {
        let sandbox = Self::new();
        sandbox.run_git("init -q -b main");
        sandbox
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative).components().collect()
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Every file at or under `relative`, by its path from here.
    pub fn read_files(&self, relative: &str) -> std::collections::BTreeMap<String, Vec<u8>> {
        let paths = walkdir::WalkDir::new(self.path(relative))
            .into_iter()
            .map(|entry| entry.unwrap().into_path());
        let name =
            |path: &Path| path.strip_prefix(self.path("")).unwrap().to_str().unwrap().to_owned();
        paths
            .filter(|path| path.is_file())
            .map(|path| (name(&path), fs::read(&path).unwrap()))
            .collect()
    }

    /// `line`, split as a shell would, ready to run here as on a laptop: tcst's binaries are this
    /// build's, and no variable of the CI system that runs the tests gets through. Leading
    /// `NAME=value` words set variables.
    pub fn build_command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let (variables, words) =
            words.split_at(words.iter().take_while(|word| word.contains('=')).count());
        let binaries = Path::new(env!("CARGO_BIN_EXE_tcst")).parent().unwrap().to_owned();
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(self.path(""));
        let prefixes = [
            "GITHUB_",
            "GITLAB_",
            "CI",
            "CONTINUOUS_INTEGRATION",
            "GERRIT_",
            "GIT_",
            "JENKINS_",
            "BUILD",
            "TF_BUILD",
            "BITBUCKET_",
            "SYSTEM_",
            "TEAMCITY_",
            "TCST_",
        ];
        for (name, _) in std::env::vars()
            .filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix)))
        {
            command.env_remove(name);
        }
        command.env(
            "PATH",
            std::env::join_paths([binaries].into_iter().chain(std::env::split_paths(&inherited)))
                .unwrap(),
        );
        command.env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "tcst tests")
                .env(format!("GIT_{role}_EMAIL"), "tests@example.invalid");
        }
        command.envs(variables.iter().filter_map(|word| word.split_once('=')));
        command
    }

    /// Runs [`Self::command`] to its end.
    pub fn run(&self, line: &str) -> CommandOutput {
        CommandOutput::capture(&mut self.build_command(line))
    }

    /// Runs git, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn run_git(&self, arguments: &str) -> String {
        self.run(&format!("git {arguments}")).assert_success().stdout.trim().to_owned()
    }

    /// Commits everything, and returns the commit's id.
    pub fn commit(&self) -> String {
        self.run_git("add -A");
        self.run_git("commit -q --allow-empty -m change");
        self.run_git("rev-parse HEAD")
    }

    /// The given columns of one of the store's three tables, joined by spaces, a row a line.
    #[track_caller]
    pub fn read_table(&self, name: &str, columns: &[&str]) -> Vec<String> {
        let folder = TempDir::new().unwrap();
        self.run(&format!("tcst export '{}' --format csv", folder.path().display()))
            .assert_success();
        let mut reader = csv::Reader::from_path(folder.path().join(format!("{name}.csv"))).unwrap();
        let rows =
            reader.deserialize::<std::collections::HashMap<String, String>>().map(Result::unwrap);
        rows.map(|row| {
            columns
                .iter()
                .map(|column| row[*column].as_str())
                .collect::<Vec<_>>()
                .join(" ")
                .trim()
                .to_owned()
        })
        .collect()
    }
}

/// Whether `tool` is installed: a program's name, or a command that succeeds if so. If not, the test
/// that needs it says so and is left out, unless `TCST_REQUIRE_TOOLS` is set.
pub fn has_tool(tool: &str) -> bool {
    let probe =
        if tool.contains(' ') { tool.to_owned() } else { format!("sh -c 'command -v {tool}'") };
    let found = Sandbox::new().build_command(&probe).output().is_ok_and(|ran| ran.status.success());
    if !found {
        assert!(std::env::var_os("TCST_REQUIRE_TOOLS").is_none(), "`{tool}` is missing");
        // Straight to standard error, since the test harness hides what a passing test prints.
        let _ = writeln!(std::io::stderr(), "left out: a check that needs `{tool}`");
    }
    found
}

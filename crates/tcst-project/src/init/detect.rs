//! Finding a project's test suites from its manifests and test files.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tcst_core::normalize_path;
use tcst_core::text::read_text;
use walkdir::WalkDir;

use crate::project::Project;

/// Directories whose manifests describe dependencies, build output or test data.
const SKIPPED_DIRECTORIES: [&str; 9] = [
    "__fixtures__",
    "examples",
    "fixtures",
    "node_modules",
    "site-packages",
    "target",
    "testdata",
    "third_party",
    "vendor",
];
const PYTHON_MANIFESTS: [&str; 6] =
    ["pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "setup.py", "tox.ini"];
/// Each runner's package, and the command that runs all its tests once.
const NODE_RUNNERS: [(&str, &str); 3] =
    [("vitest", "npx vitest run"), ("jest", "npx jest"), ("mocha", "npx mocha")];

/// A test suite that the project appears to have.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct DetectedSuite {
    /// The language or build system, which names a suite at the root.
    pub(super) ecosystem: &'static str,
    /// The path from the root, which is empty for the root itself.
    pub(super) directory: String,
    /// `None` if tcst has no adapter for the suite's runner.
    pub(super) command: Option<String>,
}

/// The files of a project, as paths from its root.
pub(super) struct ProjectFiles {
    root: PathBuf,
    paths: BTreeSet<PathBuf>,
}

impl ProjectFiles {
    /// The files under `root` that git tracks or, if it tracks none, all of them.
    pub(super) fn list(project: &Project, root: &Path) -> Self {
        let repo = project.repo.as_ref().ok().filter(|_| project.workspace.is_none());
        let tracked = repo.and_then(|repo| repo.list_tracked_files().ok()).unwrap_or_default();
        let mut paths: Vec<_> = tracked.iter().map(|path| project.root.join(path)).collect();
        if paths.is_empty() {
            let entries = WalkDir::new(root).into_iter();
            let entries =
                entries.filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry.file_name()));
            paths.extend(entries.flatten().map(walkdir::DirEntry::into_path));
        }
        let relative = paths.iter().filter_map(|path| path.strip_prefix(root).ok());
        let paths =
            relative.filter(|path| !path.iter().any(is_skipped)).map(Path::to_owned).collect();
        Self { root: root.to_owned(), paths }
    }

    /// The suites of every ecosystem.
    pub(super) fn detect_suites(&self) -> Vec<DetectedSuite> {
        let ecosystems = [
            ("python", self.detect_python()),
            ("node", self.detect_node()),
            ("go", self.detect_go()),
            ("rust", self.detect_rust()),
            ("cmake", self.detect_cmake()),
            ("jvm", self.detect_jvm()),
        ];
        let to_suites = |(ecosystem, commands): (&'static str, Commands<'_>)| -> Vec<_> {
            let to_suite = |(directory, command): (&Path, _)| DetectedSuite {
                ecosystem,
                directory: normalize_path(&directory.to_string_lossy()),
                command,
            };
            commands.into_iter().map(to_suite).collect()
        };
        ecosystems.into_iter().flat_map(to_suites).collect()
    }

    fn read_file(&self, directory: &Path, name: &str) -> String {
        File::open(self.root.join(directory).join(name)).and_then(read_text).unwrap_or_default()
    }

    fn iter_files(&self, matches_name: impl Fn(&str) -> bool) -> impl Iterator<Item = &Path> {
        let paths = self.paths.iter().map(PathBuf::as_path);
        paths.filter(move |path| {
            path.file_name().and_then(|name| name.to_str()).is_some_and(&matches_name)
        })
    }

    /// The directories that contain a file with one of `names`.
    fn find_directories(&self, names: &[&str]) -> BTreeSet<&Path> {
        self.iter_files(|name| names.contains(&name)).filter_map(Path::parent).collect()
    }

    /// The nearest of `path`'s ancestors that contains a file with one of `names`.
    fn find_nearest<'a>(&self, path: &'a Path, names: &[&str]) -> Option<&'a Path> {
        path.ancestors()
            .find(|directory| names.iter().any(|name| self.paths.contains(&directory.join(name))))
    }

    /// The value of the first of `choices` whose file is in `directory` or above it.
    fn choose_by_file(
        &self,
        directory: &Path,
        choices: &[(&str, &'static str)],
    ) -> Option<&'static str> {
        let choice =
            choices.iter().find(|(name, _)| self.find_nearest(directory, &[name]).is_some());
        choice.map(|(_, value)| *value)
    }

    fn detect_python(&self) -> Commands<'_> {
        let is_test = |name: &str| {
            name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
        };
        let packages: BTreeSet<_> = self
            .iter_files(is_test)
            .map(|path| {
                let is_test_directory =
                    |directory: &&Path| directory.ends_with("tests") || directory.ends_with("test");
                let find_above_tests =
                    || path.ancestors().filter(is_test_directory).last()?.parent();
                self.find_nearest(path, &PYTHON_MANIFESTS)
                    .or_else(find_above_tests)
                    .unwrap_or(Path::new(""))
            })
            .collect();
        let lock_files = [("uv.lock", "uv run pytest"), ("poetry.lock", "poetry run pytest")];
        let get_command =
            |directory| self.choose_by_file(directory, &lock_files).unwrap_or("pytest");
        packages
            .into_iter()
            .map(|directory| (directory, Some(get_command(directory).to_owned())))
            .collect()
    }

    fn detect_node(&self) -> Commands<'_> {
        let directories = self.find_directories(&["package.json"]);
        let mut suites: Commands = directories
            .into_iter()
            .filter_map(|directory| Some((directory, self.detect_node_command(directory)?)))
            .collect();
        // A workspace's script that names no runner only starts those of its packages.
        let all: Vec<_> = suites.iter().map(|(directory, _)| *directory).collect();
        suites.retain(|(directory, command)| {
            command.is_some()
                || !all.iter().any(|other| other != directory && other.starts_with(directory))
        });
        suites
    }

    /// `None` if the package has no tests, and `Some(None)` if their runner is unknown.
    fn detect_node_command(&self, directory: &Path) -> Option<Option<String>> {
        let package: Value =
            serde_json::from_str(&self.read_file(directory, "package.json")).ok()?;
        let is_dependency = |name: &str| {
            ["devDependencies", "dependencies"].iter().any(|key| package[key][name].is_string())
        };
        let installed = NODE_RUNNERS.iter().find(|(name, _)| is_dependency(name));
        let is_workspace = !package["workspaces"].is_null()
            || self.paths.contains(&directory.join("pnpm-workspace.yaml"));
        let installed = installed.filter(|_| !is_workspace);
        // `npm init` writes a script that only reports that there are no tests.
        let Some(script) = package["scripts"]["test"]
            .as_str()
            .filter(|script| !script.contains("no test specified"))
        else {
            return installed.map(|(_, command)| Some((*command).to_owned()));
        };
        let names_runner = NODE_RUNNERS.iter().any(|(name, _)| script.contains(name))
            || script.split_whitespace().any(|word| word == "--test");
        let lock_files = [("pnpm-lock.yaml", "pnpm test"), ("yarn.lock", "yarn test")];
        let command = self.choose_by_file(directory, &lock_files).unwrap_or("npm test");
        Some((names_runner || installed.is_some()).then(|| command.to_owned()))
    }

    fn detect_go(&self) -> Commands<'_> {
        let test_files = self.iter_files(|name| name.ends_with("_test.go"));
        let modules: BTreeSet<_> =
            test_files.filter_map(|path| self.find_nearest(path, &["go.mod"])).collect();
        modules.into_iter().map(|directory| (directory, Some("go test ./...".to_owned()))).collect()
    }

    fn detect_rust(&self) -> Commands<'_> {
        let crates = self.find_directories(&["Cargo.toml"]);
        let is_workspace =
            |directory: &Path| self.read_file(directory, "Cargo.toml").contains("[workspace");
        let is_root =
            |directory: &&Path| is_workspace(directory) || !directory.ancestors().any(is_workspace);
        let command = "cargo nextest run --workspace";
        crates
            .into_iter()
            .filter(is_root)
            .map(|directory| (directory, Some(command.to_owned())))
            .collect()
    }

    fn detect_cmake(&self) -> Commands<'_> {
        let directories = self.find_directories(&["CMakeLists.txt"]);
        let has_tests = |root: &&Path| {
            directories.iter().filter(|directory| directory.starts_with(root)).any(|directory| {
                let text = self.read_file(directory, "CMakeLists.txt").to_lowercase();
                text.contains("enable_testing") || text.contains("include(ctest)")
            })
        };
        let roots = iter_outermost(&directories).filter(has_tests);
        roots.map(|directory| (directory, Some("ctest --test-dir build".to_owned()))).collect()
    }

    fn detect_jvm(&self) -> Commands<'_> {
        let directories = self.find_directories(&["pom.xml", "build.gradle", "build.gradle.kts"]);
        iter_outermost(&directories).map(|directory| (directory, None)).collect()
    }
}

/// Each suite's directory, and its command if tcst has an adapter for the runner.
type Commands<'a> = Vec<(&'a Path, Option<String>)>;

fn is_skipped(name: &std::ffi::OsStr) -> bool {
    name.to_str().is_none_or(|name| name.starts_with('.') || SKIPPED_DIRECTORIES.contains(&name))
}

fn iter_outermost<'a>(directories: &BTreeSet<&'a Path>) -> impl Iterator<Item = &'a Path> {
    let is_outermost = |directory: &&Path| {
        !directory.ancestors().skip(1).any(|parent| directories.contains(parent))
    };
    directories.iter().copied().filter(is_outermost)
}

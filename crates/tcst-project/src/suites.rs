//! Which suite a command that runs, records or predicts tests applies to.
//!
//! Runners name tests relative to their package, so two packages can have equal test ids. Each
//! package below the project's root is therefore a suite of its own, named by its path.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use tcst_core::{SuiteKey, normalize_path};
use tcst_store::BuildEntry;

use crate::project::{Project, SuiteFilter};
use crate::settings::Settings;

/// A directory that contains one of these is a package.
const PACKAGE_MARKERS: [&str; 15] = [
    "Cargo.toml",
    "build.gradle",
    "build.gradle.kts",
    "go.mod",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "pytest.ini",
    "pytest.toml",
    "setup.cfg",
    "setup.py",
    "tcst.toml",
    "test",
    "tests",
    "tox.ini",
];
/// pytest names tests relative to the nearest of these, else to the directory that it runs in.
const PYTEST_ROOT_MARKERS: [&str; 6] =
    ["pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "setup.py", "tox.ini"];

/// `--suite` names a suite that `tcst.toml` does not define.
#[derive(Debug, thiserror::Error)]
#[error(
    "{} does not define the suite {name:?}; use one of {}, or add a table [suites.{name:?}]",
    path.display(),
    defined_names.join(", ")
)]
pub struct UnknownSuiteError {
    name: String,
    path: PathBuf,
    defined_names: Vec<String>,
}

/// The suite that `filter` names. If it names none: the suite of `tcst.toml` that has the working
/// directory and the `command` (which may be empty), else the working directory's package.
pub fn resolve_suite_key(
    project: &Project,
    filter: &SuiteFilter,
    command: &[String],
) -> Result<SuiteKey, UnknownSuiteError> {
    let key = filter.to_suite_key();
    let defined_names = project.settings_file.list_suite_names();
    if filter.suite.is_none() {
        let suite = find_defined_suite(project, command).or_else(|| find_package_suite(project));
        Ok(SuiteKey { suite: suite.unwrap_or_default(), ..key })
    } else if key.suite.is_empty()
        || defined_names.is_empty()
        || defined_names.contains(&&*key.suite)
    {
        Ok(key)
    } else {
        Err(UnknownSuiteError {
            name: key.suite,
            path: project.settings_file.path.clone(),
            defined_names: defined_names.into_iter().map(str::to_owned).collect(),
        })
    }
}

/// The only suite that runs in the working directory, and whose command starts `command`.
fn find_defined_suite(project: &Project, command: &[String]) -> Option<String> {
    let is_match = |name: &&str| {
        let key = SuiteKey { suite: (*name).to_owned(), ..SuiteKey::default() };
        let settings = Settings::resolve(project, &key);
        let is_subdirectory = settings.directory != project.settings_file.directory;
        settings.directory == project.working_directory
            && settings.command.map_or(is_subdirectory, |words| {
                command.is_empty() || command.starts_with(&words) || is_subdirectory
            })
    };
    let names: Vec<_> =
        project.settings_file.list_suite_names().into_iter().filter(is_match).collect();
    if let [name] = names[..] { Some(name.to_owned()) } else { None }
}

fn find_package_suite(project: &Project) -> Option<String> {
    // The top-level `directory` of tcst.toml belongs to the default suite.
    let settings = Settings::resolve(project, &SuiteKey::default());
    if project.settings_file.directory == project.root
        && settings.directory == project.working_directory
    {
        return None;
    }
    let package = find_package(&project.root, &project.working_directory)?;
    let owns_default_suite = project.store.read_snapshot().is_ok_and(|snapshot| {
        is_default_suite_owner(&package, &snapshot.list_builds(), &project.root)
    });
    (!owns_default_suite).then_some(package)
}

/// The path, from `root`, of the package that contains `directory`. `None` for the root's.
fn find_package(root: &Path, directory: &Path) -> Option<String> {
    let contains_any =
        |directory: &Path, names: &[&str]| names.iter().any(|name| directory.join(name).exists());
    let is_package = |directory: &&Path| {
        // A CMake build directory mirrors the source tree, `tests` included.
        contains_any(directory, &PACKAGE_MARKERS) && !directory.join("CMakeFiles").exists()
    };
    let is_pytest_root =
        || contains_python_tests(directory) && !contains_any(root, &PYTEST_ROOT_MARKERS);
    let mut below_root = directory.ancestors().take_while(|ancestor| *ancestor != root);
    let package = below_root.find(is_package).or_else(|| is_pytest_root().then_some(directory))?;
    let path = normalize_path(&package.strip_prefix(root).ok()?.to_string_lossy());
    (!path.is_empty()).then_some(path)
}

fn contains_python_tests(directory: &Path) -> bool {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let mut names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.any(|name| {
        name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
    })
}

/// Whether `package` continues the default suite's history, which imports and version 0.1.0 store
/// without a directory. It does if it has no history of its own, and no other package has added as
/// many records to that one.
fn is_default_suite_owner(package: &str, builds: &[BuildEntry], root: &Path) -> bool {
    if builds.iter().any(|build| build.info().suite_key.suite == package) {
        return false;
    }
    let mut record_counts = HashMap::<_, usize>::default();
    let default_builds = builds.iter().filter(|build| build.info().suite_key.suite.is_empty());
    for header in default_builds.flat_map(BuildEntry::headers) {
        *record_counts.entry(header.directory.as_deref()).or_default() += 1;
    }
    let has_unattributed_records = record_counts.remove(&None).is_some();
    let mut package_counts = HashMap::<_, usize>::default();
    for (directory, count) in record_counts {
        let owner = find_package(root, &root.join(directory.unwrap_or_default()));
        *package_counts.entry(owner.unwrap_or_default()).or_default() += count;
    }
    let own_count = package_counts.remove(package).unwrap_or(0);
    (has_unattributed_records || own_count > 0)
        && package_counts.values().all(|&count| count < own_count)
}

//! Listing packages and their tests with `go list`.
//!
//! `go list -test` generates each package's test program without linking or starting it. Unlike
//! `go test -list`, it therefore runs no `TestMain`, and cannot mistake its output for a name.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;
use serde::Deserialize;

use super::arguments::Arguments;
use crate::error::RunnerError;
use crate::runner::Capture;

/// The import path of a package that consists of files named on the command line.
pub(super) const FILE_PACKAGE: &str = "command-line-arguments";

/// An entry of the tables in a generated test program.
static TEST_ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^\s*\{"((?:Test|Fuzz|Example)[^"]*)", _x?test\."#)
        .expect("the pattern is valid")
});

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ListEntry {
    import_path: String,
    dir: PathBuf,
    for_test: String,
    r#match: Vec<String>,
    go_files: Vec<PathBuf>,
    test_go_files: Vec<PathBuf>,
    x_test_go_files: Vec<PathBuf>,
    module: Option<Module>,
    error: Option<ListError>,
    deps_errors: Vec<ListError>,
}

#[derive(Deserialize)]
struct Module {
    #[serde(default, rename = "Dir")]
    directory: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListError {
    err: String,
}

/// A package that the command names.
#[derive(Debug, Default)]
pub(super) struct Package {
    pub(super) import_path: String,
    pub(super) directory: PathBuf,
    pub(super) module_directory: Option<PathBuf>,
    /// Its tests, fuzz targets and examples, in the order in which they run. The internal and the
    /// external test package may each have a test of the same name.
    pub(super) test_names: Vec<String>,
    /// Why it or its tests do not compile.
    pub(super) build_error: Option<String>,
}

/// `None` if `go list` fails.
fn run_list(
    arguments: &Arguments,
    options: &[&str],
    patterns: &[String],
    capture: Capture,
) -> Result<Option<Vec<ListEntry>>, RunnerError> {
    let mut command = arguments.build_subcommand("list");
    command.args(arguments.format_build_options()).args(["-e", "-buildvcs=false"]);
    command.args(options).args(patterns);
    let output = capture(command)?;
    let entries = serde_json::Deserializer::from_str(&output.stdout).into_iter();
    Ok(entries.collect::<Result<_, _>>().ok().filter(|_| output.exit_code == 0))
}

fn get_error(entry: &ListEntry) -> Option<String> {
    entry.error.iter().chain(&entry.deps_errors).next().map(|error| error.err.trim().to_owned())
}

/// The packages of the command, in its order; `None` if Go cannot list them.
pub(super) fn list_packages(
    arguments: &Arguments,
    capture: Capture,
) -> Result<Option<Vec<Package>>, RunnerError> {
    // `-export` compiles into the cache that `go test` then uses, and so finds every build error.
    let fields = "-json=ImportPath,Dir,ForTest,Match,GoFiles,Module,Error,DepsErrors";
    let options = ["-test", "-export", fields];
    let Some(entries) = run_list(arguments, &options, &arguments.packages, capture)? else {
        return Ok(None);
    };
    let entries = entries.iter().filter(|entry| entry.for_test.is_empty());
    let (named, generated): (Vec<_>, Vec<_>) = entries.partition(|entry| !entry.r#match.is_empty());
    let test_programs: HashMap<_, _> =
        generated.iter().map(|entry| (entry.import_path.trim_suffix(".test"), entry)).collect();
    let build_package = |entry: &&ListEntry| {
        let test_program = test_programs.get(entry.import_path.as_str());
        let build_error = get_error(entry).or_else(|| get_error(test_program?));
        let source = match test_program.filter(|_| build_error.is_none()) {
            Some(program) => fs::read_to_string(program.go_files.first()?).ok()?,
            None => String::new(),
        };
        Some(Package {
            import_path: entry.import_path.clone(),
            directory: entry.dir.clone(),
            module_directory: entry.module.as_ref().map(|module| module.directory.clone()),
            test_names: TEST_ENTRY.captures_iter(&source).map(|test| test[1].to_owned()).collect(),
            build_error,
        })
    };
    Ok(named.iter().map(build_package).collect())
}

/// Whether the modules of `packages` have tests in other packages.
pub(super) fn omits_packages(
    arguments: &Arguments,
    packages: &[Package],
    capture: Capture,
) -> Result<bool, RunnerError> {
    let modules: HashSet<_> =
        packages.iter().flat_map(|package| &package.module_directory).collect();
    let patterns: Vec<_> =
        modules.iter().map(|module| format!("{}/...", module.display())).collect();
    if patterns.is_empty() {
        return Ok(arguments.packages != ["./..."]);
    }
    let options = ["-find", "-json=ImportPath,TestGoFiles,XTestGoFiles"];
    let named: HashSet<_> = packages.iter().map(|package| &package.import_path).collect();
    let is_omitted = |entry: &ListEntry| {
        !named.contains(&entry.import_path)
            && entry.test_go_files.len() + entry.x_test_go_files.len() > 0
    };
    let entries = run_list(arguments, &options, &patterns, capture)?;
    Ok(entries.is_none_or(|entries| entries.iter().any(is_omitted)))
}

//! Which third-party packages a change to a lock file or a dependency list affects.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::tree::get_file_name;
use crate::code::Code;
use crate::diff::FileDiff;

/// Files with an entry for each installed package, which lists that package's dependencies.
const LOCK_FILES: [&str; 7] = [
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "Cargo.lock",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
];
/// Files with a line for each package.
const DEPENDENCY_LISTS: [&str; 5] =
    ["package.json", "go.mod", "go.sum", "pyproject.toml", "Cargo.toml"];

/// The first line of an entry in npm's, a TOML, or Yarn's and pnpm's lock file.
static ENTRY_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"^\s*".*node_modules/([^"]+)": \{|^name = "([^"]+)"|^ {0,2}['"]?/?(@?[^\s@'"]+)@.*:"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Distribution and import names differ in case and in their separators.
pub fn normalize_package_name(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "-")
}

fn split_names(line: &str) -> impl Iterator<Item = String> {
    let is_separator =
        |character: char| !(character.is_alphanumeric() || "@/._-".contains(character));
    line.split(is_separator).filter(|name| !name.is_empty()).map(normalize_package_name)
}

/// For each line of `code`, the package whose entry contains it.
fn list_line_owners(code: &Code) -> Vec<Option<String>> {
    let mut owner = None;
    let find_owner = |text: &str| {
        let header =
            ENTRY_HEADER.captures(text).and_then(|groups| groups.iter().skip(1).flatten().next());
        if let Some(name) = header {
            owner = Some(normalize_package_name(name.as_str()));
        }
        owner.clone()
    };
    code.0.iter().map(|line| line.text.as_str()).map(find_owner).collect()
}

/// The normalized names of the packages that `diff` changes, and of those that depend on them.
/// It may contain other words too.
pub fn find_affected_packages(diff: &FileDiff) -> HashSet<String> {
    let (name, edits) = (get_file_name(&diff.file.path), diff.edits.iter().flatten());
    if DEPENDENCY_LISTS.contains(&name) || (name.contains("requirements") && name.ends_with(".txt"))
    {
        return edits.flat_map(|edit| diff.get_edit_lines(edit)).flat_map(split_names).collect();
    }
    if !LOCK_FILES.contains(&name) {
        return HashSet::default();
    }
    let [old_owners, owners] = [&diff.old.code, &diff.new.code].map(list_line_owners);
    let changed =
        edits.flat_map(|edit| old_owners[edit.old.clone()].iter().chain(&owners[edit.new.clone()]));
    let mut affected: HashSet<_> = changed.flatten().cloned().collect();
    let references: Vec<_> = (diff.new.code.0.iter().zip(&owners))
        .filter_map(|(line, owner)| {
            Some((owner.as_ref()?, split_names(&line.text).collect::<Vec<_>>()))
        })
        .collect();
    loop {
        let previous_count = affected.len();
        for (owner, names) in &references {
            if names.iter().any(|name| affected.contains(name)) {
                affected.insert((*owner).clone());
            }
        }
        if affected.len() == previous_count {
            return affected;
        }
    }
}

#[cfg(test)]
mod tests {
    use tcst_core::ChangedFile;

    use super::*;

    #[test]
    fn find_affected_packages_includes_dependents_in_every_lock_format() {
        let npm = "\"node_modules/x\": {\n\"version\": \"1\"\n},\n\"node_modules/@s/top\": {\n\"dependencies\": {\n\"leaf\": \"*\"\n}},\n\"node_modules/leaf\": {\n\"version\": \"OLD\"\n}";
        let toml = "name = \"x\"\n\nname = \"@s/top\"\ndependencies = [\"leaf\"]\n\nname = \"Leaf\"\nversion = \"OLD\"";
        let yarn = "x@^1:\n  version \"1\"\n\"@s/top@^1\":\n  dependencies:\n    leaf \"*\"\nleaf@*:\n  version \"OLD\"";
        for (path, old) in [("web/package-lock.json", npm), ("uv.lock", toml), ("yarn.lock", yarn)]
        {
            let diff =
                FileDiff::new(&ChangedFile::new(path), Some((old, &old.replace("OLD", "NEW"))));
            let expected = ["@s/top", "leaf"].map(String::from).into_iter().collect();
            assert_eq!(find_affected_packages(&diff), expected, "{path}");
        }
    }
}

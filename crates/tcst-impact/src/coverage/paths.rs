//! Resolves the paths in a report, which may be from another machine, to files of the repository.

use std::collections::BTreeSet;
use std::fmt;

use foldhash::HashMap;
use tcst_core::normalize_path;

use super::formats::CoverageReport;

/// A path in a report that matches no single file of the repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnresolvedPath {
    /// It could be any of these files.
    Ambiguous(String, Vec<String>),
    /// No file's path has a suffix in common with it.
    Unknown(String),
}

impl fmt::Display for UnresolvedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ambiguous(path, files) => write!(f, "{path} (could be {})", files.join(" or ")),
            Self::Unknown(path) => write!(f, "{path} (no file in the repository has this suffix)"),
        }
    }
}

/// The files of a repository, by name.
pub struct PathResolver {
    files_by_name: HashMap<String, Vec<String>>,
    /// Path prefixes that are known to correspond to a directory of the repository.
    prefixes: Vec<(String, String)>,
}

/// A file that has `shared_count` trailing components in common with a reported path. `prefixes` are
/// the remaining components of the reported path and of `file`.
struct SuffixMatch<'a> {
    file: &'a str,
    shared_count: usize,
    prefixes: (String, String),
}

fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn canonicalize_path(path: &str) -> String {
    let path = normalize_path(path.strip_prefix("file://").unwrap_or(path));
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}

impl PathResolver {
    /// For a repository with these files.
    pub fn new(files: impl IntoIterator<Item = String>) -> Self {
        let mut files_by_name = HashMap::<_, Vec<_>>::default();
        for file in files {
            files_by_name.entry(get_file_name(&file).to_owned()).or_default().push(file);
        }
        Self { files_by_name, prefixes: Vec::new() }
    }

    /// Declares that paths under `prefix` are in `directory`. Earlier prefixes win, and the empty one
    /// applies to relative paths.
    pub fn add_prefix(&mut self, prefix: &str, directory: &str) {
        let add_separator = |path: String| if path.is_empty() { path } else { path + "/" };
        self.prefixes.push((
            add_separator(canonicalize_path(prefix)),
            add_separator(canonicalize_path(directory)),
        ));
    }

    fn find_by_file_name(&self, path: &str) -> impl Iterator<Item = &str> {
        self.files_by_name.get(get_file_name(path)).into_iter().flatten().map(String::as_str)
    }

    fn resolve_by_prefix(&self, path: &str) -> Option<&str> {
        self.prefixes.iter().find_map(|(prefix, directory)| {
            let relative_path =
                canonicalize_path(&format!("{directory}{}", path.strip_prefix(prefix)?));
            self.find_by_file_name(&relative_path).find(|file| *file == relative_path)
        })
    }

    /// The files that share the longest suffix with `path`.
    fn find_suffix_matches(&self, path: &str) -> Vec<SuffixMatch<'_>> {
        let get_prefix = |path: &str, shared: usize| {
            let parts: Vec<_> = path.split('/').collect();
            parts[..parts.len() - shared].join("/")
        };
        let match_file = |file| {
            let pairs = path.rsplit('/').zip(str::rsplit(file, '/'));
            let shared =
                pairs.take_while(|(reported_part, file_part)| reported_part == file_part).count();
            SuffixMatch {
                file,
                shared_count: shared,
                prefixes: (get_prefix(path, shared), get_prefix(file, shared)),
            }
        };
        let mut matches: Vec<_> = self.find_by_file_name(path).map(match_file).collect();
        let longest = matches.iter().map(|candidate| candidate.shared_count).max();
        matches.retain(|candidate| Some(candidate.shared_count) == longest);
        matches
    }

    /// Rewrites the paths of `report`, and drops the ones that are not the repository's. It returns
    /// those, apart from the files of installed packages.
    pub fn resolve_paths(&self, report: &mut CoverageReport) -> Vec<UnresolvedPath> {
        let reported: BTreeSet<_> = report.hits.iter().map(|hits| hits.path.clone()).collect();
        // Tests read many files outside the repository, so only exact paths are accepted for those.
        let executed: BTreeSet<_> =
            report.hits.iter().filter(|hits| !hits.is_read).map(|hits| &hits.path).collect();
        let (mut file_by_path, mut unmatched) = (HashMap::default(), Vec::new());
        let mut votes = HashMap::<(String, String), usize>::default();
        for path in &reported {
            let rooted =
                report.roots.iter().map(|root| canonicalize_path(&format!("{root}/{path}")));
            let variants: Vec<_> = rooted.chain([canonicalize_path(path)]).collect();
            if let Some(file) = variants.iter().find_map(|variant| self.resolve_by_prefix(variant))
            {
                file_by_path.insert(path, file);
                // A vote for no change of prefix, which suffix matches must outnumber.
                *votes.entry(Default::default()).or_default() += 1;
            } else if executed.contains(path)
                && !variants.iter().any(|variant| variant.contains("node_modules/"))
            {
                let mut matches: Vec<_> =
                    variants.iter().flat_map(|variant| self.find_suffix_matches(variant)).collect();
                let longest = matches.iter().map(|candidate| candidate.shared_count).max();
                matches.retain(|candidate| Some(candidate.shared_count) == longest);
                for candidate in &matches {
                    *votes.entry(candidate.prefixes.clone()).or_default() += 1;
                }
                unmatched.push((path, matches));
            }
        }
        let max_votes = votes.values().copied().max().unwrap_or_default();
        let mut unresolved = Vec::new();
        for (path, mut matches) in unmatched {
            // A name alone is weak evidence, unless the report's other paths have the same prefixes.
            matches.retain(|candidate| {
                let is_full_suffix =
                    candidate.prefixes.0.is_empty() || candidate.prefixes.1.is_empty();
                let vote_count = votes[&candidate.prefixes];
                candidate.shared_count > 1
                    || (vote_count == max_votes && (is_full_suffix || vote_count > 1))
            });
            let get_score = |candidate: &SuffixMatch| {
                (votes[&candidate.prefixes], candidate.prefixes.1.is_empty())
            };
            let best = matches.iter().map(get_score).max();
            let files: BTreeSet<_> = matches
                .iter()
                .filter(|candidate| Some(get_score(candidate)) == best)
                .map(|candidate| candidate.file)
                .collect();
            match Vec::from_iter(files)[..] {
                [file] => drop(file_by_path.insert(path, file)),
                [] if path.contains("site-packages") => {}
                [] => unresolved.push(UnresolvedPath::Unknown(path.clone())),
                ref files => {
                    let examples = files.iter().take(3).map(|&file| file.to_owned()).collect();
                    unresolved.push(UnresolvedPath::Ambiguous(path.clone(), examples));
                }
            }
        }
        report.hits.retain_mut(|hits| {
            file_by_path.get(&hits.path).map(|&file| hits.path = file.to_owned()).is_some()
        });
        unresolved
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::coverage::formats::FileHits;

    const FILES: [&str; 7] = [
        "index.js",
        "src/shop/cart.py",
        "src/shop/util.py",
        "lib/index.js",
        "a/main/org/Cart.java",
        "b/main/org/Cart.java",
        "b/main/org/Till.java",
    ];

    fn resolve_reported(reported: &[&str]) -> (Vec<String>, Vec<UnresolvedPath>) {
        let mut paths = PathResolver::new(FILES.map(String::from));
        paths.add_prefix("/here", "");
        paths.add_prefix("", "");
        let hits = reported.iter().map(|path| FileHits::new(path)).collect();
        let mut report = CoverageReport { hits, roots: Vec::new() };
        let unresolved = paths.resolve_paths(&mut report);
        (report.hits.into_iter().map(|hits| hits.path).collect(), unresolved)
    }

    #[test]
    fn resolve_paths_accepts_absolute_windows_foreign_and_installed_paths() {
        for path in [
            "/here/src/shop/cart.py",
            "./src/../src/shop/cart.py",
            r"D:\a\shop\shop\src\shop\cart.py",
            r"\\server\share\src\shop\cart.py",
            "file:///home/ci/src/shop/cart.py",
            "/venv/lib/site-packages/shop/cart.py",
            "shop/cart.py",
        ] {
            assert_eq!(resolve_reported(&[path]), (vec![FILES[1].into()], vec![]), "{path}");
        }
        assert_eq!(
            resolve_reported(&["/ci/index.js", "/ci/lib/index.js"]).0,
            ["index.js", "lib/index.js"]
        );
    }

    #[test]
    fn resolve_paths_rejects_an_unrelated_file_with_the_same_name() {
        let unrelated_path = "/usr/lib/python3/ctypes/util.py";
        assert_eq!(
            resolve_reported(&[unrelated_path]),
            (vec![], vec![UnresolvedPath::Unknown(unrelated_path.into())])
        );
        assert_eq!(resolve_reported(&["/ci/node_modules/x/lib/index.js"]), (vec![], vec![]));
    }

    #[test]
    fn resolve_paths_disambiguates_by_other_paths_or_reports_ambiguity() {
        assert_eq!(resolve_reported(&["org/Cart.java", "org/Till.java"]).0, FILES[5..]);
        let both = vec![FILES[4].into(), FILES[5].into()];
        assert_eq!(
            resolve_reported(&["org/Cart.java"]).1,
            [UnresolvedPath::Ambiguous("org/Cart.java".into(), both)]
        );
    }
}

//! `--layout`: a pattern that says which parts of a report's path identify its build.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use regex::{Regex, regex};
use tcst_core::{BuildInfo, SuiteKey};

use super::error::ArchiveError;
use super::group::{BuildGroup, qualify_duplicate_ids};
use super::scan::{ArchiveFile, ScannedArchive, get_stem};
use crate::time::{find_timestamp_in_path, parse_timestamp};

/// Each placeholder, and the text that it matches.
const PLACEHOLDERS: [(&str, &str); 7] = [
    ("build", r"[^/]+?"),
    ("commit", r"[0-9a-fA-F]{4,64}|\d+_\d+|v?\d+\.[^/]+?"),
    ("branch", r".+?"),
    ("time", r"20\d\d/\d\d/\d\d|\d{4}-\d\d-\d\d(?:[T_ ]\d\d[-_:.]?\d\d(?:[-_:.]?\d\d)?Z?)?|[^/]+?"),
    ("suite", r"[^/]+?"),
    ("variant", r"[^/]+?"),
    ("attempt", r"\d{1,9}"),
];

/// A pattern such as `{branch}/{build}-{commit}/**`.
#[derive(Clone, Debug)]
pub struct Layout {
    text: String,
    /// With `{build}` restricted to digits, and without. The first settles where a branch such as
    /// `feature/login` ends.
    patterns: [Regex; 2],
    /// The placeholder of each capture group.
    group_names: Vec<&'static str>,
}

/// An invalid layout pattern.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum LayoutError {
    #[error(
        "{0} is not a placeholder; use {{build}}, {{commit}}, {{branch}}, {{time}}, {{suite}}, {{variant}} or {{attempt}}"
    )]
    UnknownPlaceholder(String),
    #[error("the pattern needs {{build}}, {{commit}} or {{time}} to tell the builds apart")]
    NoBuildKey,
    #[error("the pattern is too long")]
    TooLong(#[from] regex::Error),
}

impl FromStr for Layout {
    type Err = LayoutError;

    fn from_str(text: &str) -> Result<Self, LayoutError> {
        let normalized = text.replace('\\', "/");
        let path = normalized.trim_prefix("./").trim_matches('/').trim_suffix("/**");
        let (mut sources, mut group_names) = ([String::from("^"), String::from("^")], Vec::new());
        for token in regex!(r"\{[^{}]*\}|\*\*/?|.").find_iter(path).map(|token| token.as_str()) {
            let source = match token {
                "**/" => "(?:[^/]+/)*?".to_owned(),
                "**" => ".*?".to_owned(),
                "*" => "[^/]*?".to_owned(),
                _ if token.starts_with(['{', '}']) => {
                    let (name, source) = (PLACEHOLDERS.iter())
                        .find(|(name, _)| token.strip_circumfix('{', '}') == Some(name))
                        .ok_or_else(|| LayoutError::UnknownPlaceholder(token.to_owned()))?;
                    group_names.push(*name);
                    format!("({source})")
                }
                _ => regex::escape(token),
            };
            sources[0].push_str(if token == "{build}" { r"(\d+)" } else { &source });
            sources[1].push_str(&source);
        }
        if !group_names.iter().any(|name| ["build", "commit", "time"].contains(name)) {
            return Err(LayoutError::NoBuildKey);
        }
        let [numeric, general] = sources.map(|source| Regex::new(&(source + "(?:/|$)")));
        Ok(Self { text: text.to_owned(), patterns: [numeric?, general?], group_names })
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// The text of each placeholder in one path. One that occurs twice has its texts joined.
type Fields = BTreeMap<&'static str, String>;

impl Layout {
    /// Groups the reports whose paths match. The pattern starts below the archive's root or, if it
    /// matches nothing there, at the root's own name.
    pub(super) fn group_reports(
        &self,
        archive: &ScannedArchive,
    ) -> Result<Vec<BuildGroup>, ArchiveError> {
        let root_name = archive.get_root_name();
        let matches = [None, Some(root_name.as_str())]
            .into_iter()
            .map(|root_name| self.match_files(&archive.files, root_name))
            .find(|matches| !matches.is_empty())
            .ok_or_else(|| ArchiveError::LayoutMismatch {
                layout: self.text.clone(),
                example: archive.files[0].components.join("/"),
            })?;
        let mut groups = BTreeMap::<Fields, BuildGroup>::new();
        for (index, mut fields) in matches {
            let attempt = fields.remove("attempt").and_then(|text| text.parse().ok()).unwrap_or(0);
            let path = archive.files[index].components.join("/");
            let time = fields.get("time").map(|text| parse_time(text, &path)).transpose()?;
            if fields.contains_key("build") {
                // The jobs of one build may start at different times.
                fields.remove("time");
            }
            let group =
                groups.entry(fields).or_insert_with_key(|fields| create_group(fields, path));
            group.info.time = group.info.time.max(time);
            group.files.push((attempt, index));
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        qualify_duplicate_ids(&mut groups);
        Ok(groups)
    }

    fn match_files(&self, files: &[ArchiveFile], root_name: Option<&str>) -> Vec<(usize, Fields)> {
        let [numeric, general] = self.patterns.each_ref().map(|pattern| {
            let match_file = |(index, file): (usize, &ArchiveFile)| {
                let names: Vec<_> = root_name
                    .into_iter()
                    .chain(file.components.iter().map(String::as_str))
                    .collect();
                let stems: Vec<_> = names.iter().map(|name| get_stem(name)).collect();
                // The pattern may spell out every extension, only the report's, or none.
                let (file_name, _) = names.split_last()?;
                let with_file_name = [&stems[..stems.len() - 1], &[file_name]].concat();
                let paths = [stems, with_file_name, names].map(|names| names.join("/"));
                Some((index, paths.iter().find_map(|path| self.capture_fields(pattern, path))?))
            };
            files.iter().enumerate().filter_map(match_file).collect::<Vec<_>>()
        });
        if numeric.len() == general.len() { numeric } else { general }
    }

    fn capture_fields(&self, pattern: &Regex, path: &str) -> Option<Fields> {
        let mut fields = Fields::new();
        for (name, group) in self.group_names.iter().zip(pattern.captures(path)?.iter().skip(1)) {
            let text = group?.as_str();
            let joined = match fields.get(name) {
                Some(earlier) if earlier != text => format!("{earlier}/{text}"),
                _ => text.to_owned(),
            };
            fields.insert(name, joined);
        }
        Some(fields)
    }
}

fn parse_time(text: &str, path: &str) -> Result<i64, ArchiveError> {
    find_timestamp_in_path(text)
        .or_else(|| parse_timestamp(text, None))
        .ok_or_else(|| ArchiveError::InvalidTime { path: path.to_owned(), text: text.to_owned() })
}

fn create_group(fields: &Fields, path: String) -> BuildGroup {
    let get_field = |name| fields.get(name).cloned();
    let id_parts: Vec<_> =
        ["branch", "time", "commit", "build"].into_iter().flat_map(get_field).collect();
    BuildGroup {
        info: BuildInfo {
            id: id_parts.last().cloned().unwrap_or_default(),
            time: None,
            content_digest: None,
            commit: get_field("commit"),
            branch: get_field("branch"),
            suite_key: SuiteKey {
                suite: get_field("suite").unwrap_or_default(),
                variant: get_field("variant").unwrap_or_default(),
            },
        },
        qualified_id: id_parts.join("/"),
        path,
        files: Vec::new(),
    }
}

//! What the name of a directory or a report says about a build.

use regex::regex;

use crate::commits::CommitSource;
use crate::time::find_timestamp_in_path;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum NameKind {
    /// Contains a commit, a tag or a patchset: `3f2a9c1`, `12-3f2a9c1`, `1205_3`.
    Revision(String),
    /// A number that is called a build: `run-3`, `build_12`.
    Run,
    /// A bare number, which may also be a shard's index: `12`.
    Counter,
    /// Contains a day: `2026-03-01`, `nightly-20260301`.
    Date,
    /// Contains a number of unknown meaning: `results-12`, `b12`.
    Numbered,
    /// A year, a month or a week, which groups builds.
    Period,
    Branch,
    /// A retry of a build: `attempt-2`.
    Attempt(u64),
    #[default]
    Plain,
}

impl NameKind {
    /// Whether such a name can identify a build.
    pub(super) fn is_key(&self) -> bool {
        matches!(self, Self::Revision(_) | Self::Run | Self::Counter | Self::Date | Self::Numbered)
    }
}

pub(super) fn classify_name(name: &str, commits: CommitSource) -> NameKind {
    if let Some(revision) = find_revision(name, commits) {
        NameKind::Revision(revision.to_owned())
    } else if let Some(number) = parse_attempt(name) {
        NameKind::Attempt(number)
    } else if regex!(r"^20\d\d[-.](0[1-9]|1[0-2]|[Ww]\d\d|[Qq][1-4])$").is_match(name) {
        NameKind::Period
    } else if find_timestamp_in_path(name).is_some() {
        NameKind::Date
    } else if regex!(r"^#?\d+$").is_match(name) {
        NameKind::Counter
    } else if regex!(r"(?i)^(run|build|pipeline|nightly|execution)[-_ .#]*\d+$").is_match(name) {
        NameKind::Run
    } else if find_number(name).is_some() {
        NameKind::Numbered
    } else {
        NameKind::Plain
    }
}

pub(super) fn parse_attempt(name: &str) -> Option<u64> {
    regex!(r"(?i)^(?:attempt|retry|rerun|try)[-_ ]?(\d+)$").captures(name)?[1].parse().ok()
}

pub(super) fn is_branch_name(name: &str, commits: CommitSource) -> bool {
    regex!(r"^(main|master|develop|trunk|(?i:pr|mr)-\d+)$").is_match(name)
        || commits.has_branch(name)
}

/// The first number in `name` that is a word of its own, and is not the index of a shard or the
/// version of a platform.
pub(super) fn find_number(name: &str) -> Option<String> {
    let name = regex!(
        r"(?i)(shard|node|worker|part|chunk|split|group|batch|python|java|jdk|ruby|ubuntu|macos|windows|x86)[-_ ]?[\d.]+([-_ ]?(of)?[-_ ]?\d+)?|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    )
    .replace_all(name, "");
    let captures = regex!(r"(?:^[A-Za-z]?|[^0-9A-Za-z])(\d+)(?:$|[^0-9A-Za-z])").captures(&name)?;
    Some(captures[1].to_owned())
}

/// A hash has at least 7 digits, as git abbreviates it: a shorter number or word matches some
/// commit of a large repository by chance.
fn find_revision<'a>(name: &'a str, commits: CommitSource) -> Option<&'a str> {
    if commits.is_patchset(name) {
        return Some(name);
    }
    let is_hash = |word: &&str| {
        let looks_like_hash =
            || *word == name && word.len() <= 12 && !regex!(r"^[A-Za-z]?\d+$").is_match(word);
        regex!(r"^[0-9a-fA-F]{7,64}$").is_match(word)
            && (is_full_hash(word) || looks_like_hash() || commits.has_revision(word))
    };
    let mut words = name.split(|character: char| !character.is_ascii_alphanumeric());
    let is_tag = || !name.bytes().all(|byte| byte.is_ascii_digit()) && commits.has_tag(name);
    words.find(is_hash).or_else(|| is_tag().then_some(name))
}

/// Whether `text` is an unabbreviated SHA-1 or SHA-256 hash.
pub(super) fn is_full_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classify_name_tells_build_numbers_from_other_numbers() {
        let hash = "3f2a9c1d".repeat(5);
        for (name, expected) in [
            ("1234", NameKind::Counter),
            ("12345678901", NameKind::Counter),
            ("run-3", NameKind::Run),
            ("b123", NameKind::Numbered),
            ("results-12", NameKind::Numbered),
            ("2026-03", NameKind::Period),
            ("nightly-20260301", NameKind::Date),
            ("attempt_2", NameKind::Attempt(2)),
            ("shard-1-of-4", NameKind::Plain),
            ("python-3.12", NameKind::Plain),
            ("e2e", NameKind::Plain),
            ("3f2a9c1", NameKind::Revision("3f2a9c1".into())),
            (&format!("12-{hash}"), NameKind::Revision(hash.clone())),
        ] {
            assert_eq!(classify_name(name, CommitSource::None), expected, "{name}");
        }
    }
}

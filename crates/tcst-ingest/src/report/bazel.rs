//! Bazel's `testlogs` directory, where a JUnit report's path gives its target and its attempt:
//! `PACKAGE/TARGET/[shard_1_of_2/]test.xml`, and `test_attempts/attempt_1.xml` beside that.

use regex::regex;

use super::model::Attempt;
use crate::container::strip_container_extensions;

/// The sequence number of `test.xml`, which is the last attempt.
pub(super) const FINAL_ATTEMPT: i64 = i64::MAX;

/// Whether `name` is that of a `testlogs` directory, or of a container made from one.
pub(crate) fn is_testlogs_directory(name: &str) -> bool {
    regex!(r"^(bazel-)?testlogs([-_.].*)?$").is_match(strip_container_extensions(name))
}

/// The attempt that the report at `path` describes, and its target if `path` shows it.
pub(super) fn parse_path(path: &str) -> Option<(Attempt, Option<String>)> {
    let captures = regex!(r"^(.*)/(?:test|test_attempts/attempt_(\d+))\.xml$").captures(path)?;
    let directory = &captures[1];
    let sequence = captures.get(2).map_or(Ok(FINAL_ATTEMPT), |number| number.as_str().parse());
    let attempt = Attempt { key: directory.to_owned(), sequence: sequence.ok()? };
    let components: Vec<_> = directory
        .split('/')
        .skip_while(|name| !is_testlogs_directory(name))
        .skip_while(|name| is_testlogs_directory(name))
        .filter(|name| !regex!(r"^(_?(shard|run)_\d+_of_\d+)+$").is_match(name))
        .collect();
    let target =
        components.split_last().map(|(name, package)| format!("//{}:{name}", package.join("/")));
    Some((attempt, target))
}

/// The id of the test `id` of `target`. For a test binary that writes no report, Bazel writes one
/// case named after the target's path, whose id is the target alone.
pub(super) fn qualify_id(target: &str, id: &str) -> String {
    let target_path = target.replacen(':', "/", 1);
    let is_whole_target = id
        .strip_prefix(target_path.trim_start_matches('/'))
        .is_some_and(|suffix| regex!(r"^(_/.*|\.exe|\.sh)?(_shard_\d+/\d+)?$").is_match(suffix));
    if is_whole_target || id.is_empty() { target.to_owned() } else { format!("{target}::{id}") }
}

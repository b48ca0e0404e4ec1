//! Maps line numbers from one version of a file to another.
//!
//! Coverage stores a fingerprint of each line that it measured. So it can be aligned with any later
//! version, even if the measured commit is not in the clone or was never committed.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};
use xxhash_rust::xxh3::xxh3_64;

/// Lines `old` were replaced by lines `new`. Both count from 1; an empty range lies before its start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// The removed lines.
    pub old: Range<u32>,
    /// The added lines.
    pub new: Range<u32>,
}

/// A 16-bit hash of each line of `text`, independent of its line endings.
pub fn compute_fingerprints(text: &[u8]) -> Vec<u16> {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    lines.map(|line| xxh3_64(line.trim_ascii_end()) as u16).collect()
}

/// The differences between two sequences of lines, in order.
pub fn compute_hunks<'a>(
    old: impl Iterator<Item = &'a str>,
    new: impl Iterator<Item = &'a str>,
) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.update_before(old);
    input.update_after(new);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    collect_hunks(&diff)
}

fn collect_hunks(diff: &Diff) -> Vec<Hunk> {
    let to_line_numbers = |indices: Range<u32>| indices.start + 1..indices.end + 1;
    diff.hunks()
        .map(|hunk| Hunk { old: to_line_numbers(hunk.before), new: to_line_numbers(hunk.after) })
        .collect()
}

/// `lines`, or if that range is empty, the line on each side of it.
pub fn widen_if_empty(lines: &Range<u32>) -> Range<u32> {
    if lines.is_empty() { lines.start - 1..lines.start + 1 } else { lines.clone() }
}

/// A mapping from the lines of one version of a file to those of another.
pub struct Alignment(Vec<Hunk>);

impl Alignment {
    /// Aligns two versions, given by their fingerprints.
    pub fn new(from: &[u16], to: &[u16]) -> Self {
        let mut input = InternedInput::default();
        input.update_before(from.iter().copied());
        input.update_after(to.iter().copied());
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_no_heuristic(&input);
        Self(collect_hunks(&diff))
    }

    /// The differences between the versions.
    pub fn hunks(&self) -> &[Hunk] {
        &self.0
    }

    /// The number of `line` in the other version, or the lines that replace it there.
    pub fn map_line(&self, line: u32) -> Result<u32, Range<u32>> {
        let started_count = self.0.partition_point(|hunk| hunk.old.start <= line);
        match self.0[..started_count].last() {
            None => Ok(line),
            Some(hunk) if hunk.old.contains(&line) => Err(hunk.new.clone()),
            Some(hunk) => Ok(line - hunk.old.end + hunk.new.end),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn map_line_follows_insertions_deletions_and_edits() {
        let current = compute_fingerprints(b"new\na\r\nc\nD\ne");
        let alignment = Alignment::new(&current, &compute_fingerprints(b"a\nb\nc\nd\ne\n"));
        let mapped: Vec<_> = (1..=5).map(|line| alignment.map_line(line)).collect();
        assert_eq!(mapped, [Err(1..1), Ok(1), Ok(3), Err(4..5), Ok(5)]);
    }
}

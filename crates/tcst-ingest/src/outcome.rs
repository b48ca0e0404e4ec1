//! The words that reports and tables use for an outcome.

use tcst_core::Outcome;

const PASS_WORDS: &[&str] = &["pass", "passed", "ok", "success"];
const FAIL_WORDS: &[&str] =
    &["fail", "failed", "failure", "error", "errored", "broken", "timeout", "timedout"];
const SKIP_WORDS: &[&str] = &[
    "skip",
    "skipped",
    "disabled",
    "notrun",
    "not run",
    "notexecuted",
    "ignored",
    "pending",
    "suppressed",
    "untested",
];

/// The outcome that `word` names, in any letter case.
pub(crate) fn parse_outcome(word: &str) -> Option<Outcome> {
    let word = word.trim();
    let outcomes = [
        (Outcome::Pass, PASS_WORDS),
        (Outcome::Fail, FAIL_WORDS),
        (Outcome::Skip, SKIP_WORDS),
        (Outcome::Flaky, &["flaky"]),
    ];
    outcomes
        .into_iter()
        .find(|(_, words)| words.iter().any(|known| word.eq_ignore_ascii_case(known)))
        .map(|(outcome, _)| outcome)
}

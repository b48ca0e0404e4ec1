//! An experiment's results, with the facts that every output states about them.

use std::ffi::OsString;

use jiff::Timestamp;
use tcst_core::display::format_count;
use tcst_core::{Build, BuildInfo};
use tcst_eval::{CONFIDENCE_LEVELS, ConfidenceOutcome};
use tcst_train::experiment::ExperimentResult;

use crate::analysis::Analysis;

pub(crate) const TCST_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Formats microseconds since the Unix epoch as an RFC 3339 time in UTC.
pub fn format_timestamp(microseconds: i64) -> Option<String> {
    Timestamp::from_microsecond(microseconds).ok().map(|time| format!("{time:.0}"))
}

/// Describes `count` builds from `first` to `last`, with their dates if they are known.
pub fn describe_build_range(count: usize, first: &BuildInfo, last: &BuildInfo) -> String {
    let [first, last] = [first, last].map(|build| {
        match build.time.and_then(|time| Timestamp::from_microsecond(time).ok()) {
            Some(time) => format!("{} ({})", build.id, time.strftime("%F")),
            None => build.id.clone(),
        }
    });
    format!("{}, from {first} to {last}", format_count(count, "build"))
}

fn describe_builds(builds: &[Build]) -> String {
    match (builds.first(), builds.last()) {
        (Some(first), Some(last)) => describe_build_range(builds.len(), &first.info, &last.info),
        _ => "no builds".to_owned(),
    }
}

/// Quotes `arguments` for a shell. A report is meant to be shared, so URLs, which can contain
/// credentials, are omitted.
fn format_command(arguments: impl IntoIterator<Item = OsString>) -> String {
    let words = arguments.into_iter().map(|argument| match argument.to_string_lossy() {
        word if word.contains("://") => "URL".to_owned(),
        word => shlex::try_quote(&word).map_or_else(|_| word.to_string(), String::from),
    });
    ["tcst".to_owned()].into_iter().chain(words).collect::<Vec<_>>().join(" ")
}

/// A finished experiment, ready to be written in any format.
pub struct Report<'a> {
    pub(crate) title: String,
    pub(crate) command: String,
    pub(crate) created: String,
    pub(crate) experiment: &'a ExperimentResult,
    pub(crate) analysis: Analysis<'a>,
    /// For each of [`CONFIDENCE_LEVELS`].
    pub(crate) confidences: [ConfidenceOutcome; 3],
}

impl<'a> Report<'a> {
    /// `title` names the history, and `arguments` are those that `tcst` was run with.
    pub fn new(
        experiment: &'a ExperimentResult,
        title: String,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Self {
        let (evaluation, training) = (&experiment.evaluation, &experiment.primary_model().training);
        Self {
            title,
            command: format_command(arguments),
            created: format!("{:.0}", Timestamp::now()),
            experiment,
            analysis: Analysis::new(evaluation),
            confidences: CONFIDENCE_LEVELS
                .map(|level| evaluation.evaluate_confidence(level, training)),
        }
    }

    /// Returns what limits the meaning of the figures.
    pub(crate) fn list_caveats(&self) -> Vec<&'static str> {
        let caveats = [
            (
                self.experiment.is_synthetic,
                "These builds are SYNTHETIC: the figures say nothing about real ones.",
            ),
            (
                self.experiment.is_in_sample,
                "IN-SAMPLE: a saved model may have been trained on replayed builds, so its figures are too good.",
            ),
            (
                !self.experiment.evaluation.has_durations,
                "This history has no durations, so every test counts the same: shares are of the number of tests.",
            ),
        ];
        caveats.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat)).collect()
    }

    /// Returns (label, value) for what is needed to reproduce the experiment.
    pub(crate) fn list_run_details(&self) -> Vec<(&'static str, String)> {
        let ExperimentResult { history, replayed, seeds, .. } = self.experiment;
        let [first_failures, repeats, all] =
            self.analysis.kinds.each_ref().map(|kind| kind.set.builds.len());
        let scored = format!(
            "{} with both failing and passing tests: {} and {}",
            format_count(all, "build"),
            format_count(first_failures, "first failure"),
            format_count(repeats, "repeat")
        );
        let seeds = match seeds.as_slice() {
            [] => "none, since no model was trained".to_owned(),
            [seed] => seed.to_string(),
            [first, .., last] => format!("{first} to {last}"),
        };
        vec![
            ("Training", describe_builds(&history.builds[..replayed.start])),
            ("Replay", describe_builds(&history.builds[replayed.clone()])),
            ("Scored", scored),
            ("Seeds", seeds),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_command_quotes_words_and_omits_urls() {
        let arguments =
            ["eval", "--compare", "pom --augment", "--remote=https://user:secret@host/"];
        assert_eq!(
            format_command(arguments.map(OsString::from)),
            "tcst eval --compare 'pom --augment' URL"
        );
    }
}

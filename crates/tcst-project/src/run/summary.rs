//! The summary of a run, on standard error and on the CI job's page.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use foldhash::HashSet;
use tcst_core::display::format_duration;
use tcst_core::{Outcome, RunLog, SelectionPriority};
use tcst_engine::{Limit, RunOutcome};
use tcst_predict::summarize_risk;

use super::planner::ProjectPlanner;
use super::record::list_missed_failures;
use crate::flaky::{FlakyTest, list_flaky_tests};
use crate::risk::log_omitted_failures;
use crate::text::{format_count, format_list};
use crate::units::get_unit_noun;

/// The longest list on the job's page.
const MAX_MARKDOWN_ITEMS: usize = 50;
/// The most flaky tests that are described on standard error.
const MAX_LOGGED_FLAKY_TESTS: usize = 5;

pub(crate) struct Summary<'a> {
    log: &'a RunLog,
    lines: Vec<String>,
    /// Titled lists of test ids.
    lists: Vec<(&'static str, Vec<&'a str>)>,
    /// The suite's flaky tests, each with whether this run concerns it.
    flaky_tests: Vec<(FlakyTest, bool)>,
    problem: Option<String>,
}

/// `text`, with nothing in it that Markdown or HTML would interpret.
fn escape_markdown(text: &str) -> String {
    let escape = |character: char| match character {
        _ if character.is_ascii_punctuation() => format!("\\{character}"),
        _ if character.is_control() => " ".to_owned(),
        _ => character.to_string(),
    };
    text.chars().map(escape).collect()
}

fn describe_totals(log: &RunLog, noun: &str, failure_count: usize) -> Vec<String> {
    let finished_count: usize = log.batches.iter().map(|batch| batch.finished_count).sum();
    let mut lines = vec![format!(
        "ran {} of {} in {}; {failure_count} failed",
        finished_count.min(log.listed_count),
        format_count(log.listed_count, noun),
        format_duration(log.seconds),
    )];
    lines.extend(log.observed.iter().map(|observed| {
        format!(
            "the budget would have run {}, saved {}, and missed {} of {}",
            format_count(observed.selected, noun),
            format_duration(observed.seconds_saved),
            observed.missed,
            format_count(observed.caught + observed.missed, "failure")
        )
    }));
    lines
}

/// The suite's flaky tests once this run is recorded, each with whether it failed in this run or in
/// the branch's previous one. The history is read again only if some of them would be shown.
fn load_flaky_tests(planner: &ProjectPlanner, outcome: &RunOutcome) -> Vec<(FlakyTest, bool)> {
    let (job, context) = (planner.job, &planner.context);
    let earlier_failures =
        context.feature_state.get_branch_failures(job.revision.branch.as_deref());
    let failed_results = outcome.results.iter().filter(|result| result.outcome >= Outcome::Flaky);
    let failed_ids: HashSet<_> = (failed_results.map(|result| result.id.as_str()))
        .chain(earlier_failures.iter().map(|&test| context.test_ids.get(test)))
        .collect();
    if failed_ids.is_empty() && job.request.summary_path.is_none() {
        return Vec::new();
    }
    let snapshot = job.project.store.read_snapshot();
    let checkpoint = snapshot.and_then(|snapshot| snapshot.load_checkpoint(&context.suite_key));
    let flaky_tests = checkpoint
        .map_or_default(|checkpoint| list_flaky_tests(&checkpoint.features, &checkpoint.test_ids));
    let add_relevance = |test: FlakyTest| {
        let has_failed = failed_ids.contains(test.id.as_str());
        (test, has_failed)
    };
    flaky_tests.into_iter().map(add_relevance).collect()
}

/// Names the likely failures that did not run, and gives the confidence that the run achieved.
pub(crate) fn log_omitted_risk(planner: &ProjectPlanner, outcome: &RunOutcome) {
    for session in planner.iter_sessions().filter(|session| session.limit != Limit::None) {
        let units = session.selection.selected.iter().chain(&session.selection.rest).copied();
        let (finished, omitted): (Vec<_>, Vec<_>) = units
            .partition(|&unit| outcome.finished_units.contains(&session.listing.units[unit].id));
        let [finished, omitted] = [finished, omitted].map(|units| session.scored.to_ranked(&units));
        log_omitted_failures(&summarize_risk(&finished, &omitted), &planner.context.test_ids);
        if planner.job.request.plan.shard.is_none() && outcome.verdict.is_pass() {
            session.scored.limits.log_confidence(omitted.iter().map(|unit| unit.test));
        }
    }
}

impl<'a> Summary<'a> {
    pub(crate) fn new(
        planner: &'a ProjectPlanner,
        outcome: &'a RunOutcome,
        log: &'a RunLog,
        problem: Option<String>,
    ) -> Self {
        let (quarantined, failed): (Vec<_>, Vec<_>) = outcome
            .list_failed_ids()
            .into_iter()
            .partition(|id| planner.job.settings.quarantine.matches(id));
        let flaky = outcome.results.iter().filter(|result| result.outcome == Outcome::Flaky);
        let mapped = planner.iter_sessions().flat_map(|session| {
            let units = session.selection.selected.iter().chain(&session.selection.rest);
            let mapped = units.filter(|&&unit| {
                session.scored.scores[unit].ranked.priority == SelectionPriority::Mapped
            });
            mapped.map(|&unit| session.listing.units[unit].id.as_str())
        });
        let lines = planner.iter_sessions().next().map_or_default(|session| {
            describe_totals(log, get_unit_noun(session.listing.traits.granularity), failed.len())
        });
        let mut lists = vec![
            ("failed", failed),
            ("failed, but quarantined", quarantined),
            ("flaky", flaky.map(|result| result.id.as_str()).collect()),
            (
                "failed outside the budget",
                log.observed.as_ref().map_or_default(|_| list_missed_failures(planner, outcome)),
            ),
            (
                "mapped to the change, but not run",
                mapped.filter(|id| !outcome.finished_units.contains(*id)).collect(),
            ),
        ];
        lists.retain(|(_, ids)| !ids.is_empty());
        Self { log, lines, lists, flaky_tests: load_flaky_tests(planner, outcome), problem }
    }

    pub(crate) fn log(&self) {
        self.lines.iter().for_each(|line| log::info!("{line}"));
        self.lists.iter().for_each(|(title, ids)| log::info!("{title}: {}", format_list(ids)));
        let relevant_tests = self.flaky_tests.iter().filter(|(_, is_relevant)| *is_relevant);
        for (test, _) in relevant_tests.take(MAX_LOGGED_FLAKY_TESTS) {
            log::info!("{} is flaky: it {}", test.id, test.describe());
        }
        self.problem.iter().for_each(|problem| log::error!("{problem}"));
    }

    /// Appends, as the job's other steps do.
    pub(crate) fn append_markdown(&self, path: &Path) -> io::Result<()> {
        let verdict = if self.log.exit_code == Some(0) { "passed" } else { "failed" };
        let mut text = format!("### tcst: {verdict}\n\n");
        for line in self.lines.iter().cloned().chain(self.problem.as_deref().map(escape_markdown)) {
            let _ = writeln!(text, "- {line}");
        }
        text += "\n| Batch | Selected | Finished | Expected | Took |\n|--:|--:|--:|--:|--:|\n";
        for (number, batch) in (1..).zip(&self.log.batches) {
            let (expected, took) =
                (format_duration(batch.expected_seconds), format_duration(batch.seconds));
            let _ = writeln!(
                text,
                "| {number} | {} | {} | {expected} | {took} |",
                batch.selected_count, batch.finished_count
            );
        }
        for (title, ids) in &self.lists {
            let _ = writeln!(text, "\n**{} {title}**\n", ids.len());
            text.extend(
                ids.iter()
                    .take(MAX_MARKDOWN_ITEMS)
                    .map(|id| format!("- {}\n", escape_markdown(id))),
            );
        }
        if !self.flaky_tests.is_empty() {
            let _ = writeln!(text, "\n**{} flaky in the history**\n", self.flaky_tests.len());
            for (test, _) in self.flaky_tests.iter().take(MAX_MARKDOWN_ITEMS) {
                let _ = writeln!(text, "- {}: {}", escape_markdown(&test.id), test.describe());
            }
        }
        File::options().append(true).create(true).open(path)?.write_all((text + "\n").as_bytes())
    }
}

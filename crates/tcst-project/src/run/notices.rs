//! The messages of a run while it runs, and about its verdict.

use tcst_core::display::format_duration;
use tcst_engine::{Notice, Problem};

use crate::text::{format_count, format_list};
use crate::units::get_unit_noun;

pub(crate) fn log_notice(notice: Notice) {
    match notice {
        Notice::Bypassed(reason) => log::warn!("the command runs as given, because {reason}"),
        Notice::BatchStarted { listing, number, unit_count, expected_seconds } => {
            let expected = expected_seconds
                .map(|seconds| format!(", expected to take {}", format_duration(seconds)));
            let units = format_count(unit_count, get_unit_noun(listing.traits.granularity));
            log::info!("batch {number}: {units}{}", expected.unwrap_or_default());
        }
        Notice::FirstFailure(result) => log::info!("first failure: {}", result.id),
        Notice::ErrorAfterCancellation(message) => {
            log::warn!(
                "an error followed the deadline, so `--remaining` will run these tests again: {message}"
            );
        }
        Notice::CheckingOrder(ids) => {
            log::info!("checking in the runner's own order: {}", format_list(ids))
        }
        Notice::CheckingRunError => log::info!(
            "checking whether the whole suite has the same error in the runner's own order"
        ),
        Notice::CheckingReverseOrder => log::info!(
            "running the suite backward, to learn which tests need no earlier test; failures there do not count"
        ),
        Notice::CheckTimedOut(seconds) => {
            log::warn!(
                "the order check was stopped after {}, so the result stands",
                format_duration(seconds)
            );
        }
        Notice::FlakyFailure(id) => log::warn!(
            "{id} is flaky: it passed when repeated in the same order, and its failure counts"
        ),
        Notice::OrderDependencyFound(ids) => log::warn!(
            "{} failed only because tcst changed the order or omitted earlier tests: {}; that does not count, and from now on they run after those tests. Starting again",
            format_count(ids.len(), "test"),
            format_list(ids)
        ),
        Notice::RunErrorDismissed => {
            log::warn!(
                "the error occurs only in tcst's order or selection, so it does not count; running the whole suite instead"
            );
        }
        Notice::Retrying(ids) => log::info!("retrying {}", format_list(ids)),
    }
}

/// The message for `problem`. An error has its own.
pub(crate) fn describe_problem(problem: &Problem) -> Option<String> {
    Some(match problem {
        Problem::Error => return None,
        Problem::Interrupted(signal) => format!("the run was interrupted by signal {signal}"),
        Problem::Crashed(ids) if ids.is_empty() => "the runner exited without reporting that it had completed".to_owned(),
        Problem::Crashed(ids) => format!("the runner exited during {}", format_list(ids)),
        Problem::MissingResults(ids) => format!("the runner reported no result for {}", format_list(ids)),
        Problem::RequiredUnfinished(ids) => format!(
            "the run did not finish {}: {}; raise --budget. A test is required if the change adds or edits it, if it last failed on this branch, under `always`, and under --remaining",
            format_count(ids.len(), "required test"),
            format_list(ids)
        ),
        Problem::ListingTimedOut => "the budget ended while the tests were being listed; build them first, or raise --budget".to_owned(),
        Problem::NothingFinished => "no test finished within the budget; raise --budget".to_owned(),
    })
}

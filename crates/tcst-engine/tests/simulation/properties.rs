//! The contract, on random suites whose runner crashes, hangs, skips, renames and drops tests.

use proptest::prelude::*;
use tcst_core::SelectionPriority;
use tcst_engine::{BatchMode, Problem, RunOutcome};

use crate::runner::{Behavior, Scenario, Test};

fn generate_tests() -> impl Strategy<Value = Vec<Test>> {
    let faults = [
        Behavior::Fail,
        Behavior::Hang,
        Behavior::Crash(0),
        Behavior::Crash(139),
        Behavior::Drop,
        Behavior::RenameAndFail,
        Behavior::SkipWithout(0),
        Behavior::Leak,
    ];
    let behavior = prop_oneof![
        20 => Just(Behavior::Pass),
        2 => Just(Behavior::Skip),
        4 => Just(Behavior::FailWithout(0)),
        3 => prop::sample::select(faults.to_vec()),
    ];
    let priority = prop_oneof![
        12 => Just(SelectionPriority::None),
        3 => prop::sample::select(vec![SelectionPriority::Always, SelectionPriority::Retry, SelectionPriority::Edited]),
    ];
    let recorded_factor = prop::option::weighted(0.9, 0.5..2.0);
    let test =
        (behavior, priority, 0.01..2.0, recorded_factor, 0.0..0.4, any::<prop::sample::Index>());
    prop::collection::vec(test, 1..10).prop_map(|drawn| {
        let to_test = |(index, (behavior, priority, seconds, factor, value, other)): (
            usize,
            (_, _, f64, Option<f64>, _, prop::sample::Index),
        )| Test {
            behavior: match behavior {
                Behavior::FailWithout(_) if index > 0 => Behavior::FailWithout(other.index(index)),
                Behavior::SkipWithout(_) if index % 3 > 0 => Behavior::SkipWithout(index - 1),
                Behavior::FailWithout(_) | Behavior::SkipWithout(_) => Behavior::Pass,
                behavior => behavior,
            },
            group: index / 3,
            seconds,
            recorded_seconds: factor.map(|factor| seconds * factor),
            value,
            priority,
            ..Test::default()
        };
        drawn.into_iter().enumerate().map(to_test).collect()
    })
}

/// Whether every test has a passing result in the runner's own order.
fn passes_plain_command(tests: &[Test]) -> bool {
    tests.iter().all(|test| {
        matches!(test.behavior, Behavior::Pass | Behavior::Skip | Behavior::FailWithout(_))
    })
}

fn get_id(tests: &[Test], test: usize) -> String {
    format!("g{}::t{test}", tests[test].group)
}

/// The tests that `--remaining` may omit after `outcome`.
fn list_passed_tests(tests: &[Test], outcome: &RunOutcome) -> Vec<usize> {
    let has_passed = |&test: &usize| {
        let id = get_id(tests, test);
        outcome.results.iter().any(|result| result.id == id)
            && !outcome.list_failed_ids().contains(&id.as_str())
            && !outcome.log.unfinished.contains(&id)
    };
    (0..tests.len()).filter(has_passed).filter(|_| !outcome.log.is_inconclusive).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_run_without_a_budget_passes_exactly_when_the_plain_command_does(tests in generate_tests()) {
        let (outcome, _) = Scenario::default().run(&tests);
        prop_assert_eq!(outcome.verdict.is_pass(), passes_plain_command(&tests), "{:?}", outcome.verdict);
        prop_assert!(outcome.is_complete || !outcome.verdict.is_pass());
    }

    #[test]
    fn a_budgeted_run_and_its_remainder_keep_the_contract(
        tests in generate_tests(),
        budget in 0.1..12.0,
        batch_mode in prop::sample::select(vec![BatchMode::Single, BatchMode::InProcess]),
    ) {
        let (first, _) = Scenario { batch_mode, ..Scenario::with_budget(budget) }.run(&tests);
        let is_plain_pass = passes_plain_command(&tests);
        if is_plain_pass {
            prop_assert_eq!(first.verdict.failure_code, None);
            let is_named_error = matches!(first.verdict.problem, None | Some(Problem::RequiredUnfinished(_) | Problem::NothingFinished));
            prop_assert!(is_named_error, "{:?}", first.verdict);
        }
        if first.verdict.is_pass() {
            let mut required = (0..tests.len()).filter(|&test| tests[test].priority != SelectionPriority::None);
            prop_assert!(required.all(|test| first.finished_units.contains(&get_id(&tests, test))));
            prop_assert!(first.list_failed_ids().is_empty() && first.errors.is_empty());
        }
        let passed = Some(list_passed_tests(&tests, &first));
        let (remainder, _) = Scenario { passed, ..Scenario::default() }.run(&tests);
        prop_assert_eq!(remainder.verdict.is_pass(), is_plain_pass, "{:?}", remainder.verdict);
    }
}

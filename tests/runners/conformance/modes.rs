//! The ways to run a project, each with what the contract demands of it.

use std::collections::BTreeSet;

use super::fault::Fault;
use super::project::Project;
use super::scenario::{Execution, Scenario};
use crate::support::format_report;

/// The exit code of a run in which no test finished within the budget.
const NOTHING_FINISHED: i32 = 12;
/// A budget that never expires, and a recorded duration that never fits it.
const AMPLE_BUDGET: &str = "--budget 2h";
const EXCESSIVE_SECONDS: f64 = 1e6;
const NEGLIGIBLE_SECONDS: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Full,
    BudgetThenRemaining,
    Shards,
    /// The deadline expires in this test, which is before, at or after the fault.
    Deadline(&'static str),
    Retry,
    Filter,
}

impl Mode {
    pub const ALL: [Self; 8] = [
        Self::Deadline("alpha"),
        Self::Deadline("second"),
        Self::Deadline("gamma"),
        Self::Full,
        Self::BudgetThenRemaining,
        Self::Shards,
        Self::Retry,
        Self::Filter,
    ];
}

/// What a passing run of the project showed.
pub struct Baseline {
    pub commit: String,
    pub test_ids: Vec<String>,
    /// A budget that leaves the runner time to start on this machine.
    pub deadline_seconds: u64,
}

/// One cell of the matrix.
pub struct Check<'a> {
    pub project: &'a Project,
    pub baseline: &'a Baseline,
    /// The plain command, with the same fault.
    pub plain: &'a Execution,
    pub scenario: Scenario<'a>,
}

/// Asserts a `condition`, and shows `executions` if it is false.
#[track_caller]
fn assert_for(executions: &[&Execution], condition: bool, expectation: &str) {
    let transcripts: String = executions.iter().map(|execution| &*execution.transcript).collect();
    assert!(condition, "expected {expectation}{transcripts}");
}

impl Check<'_> {
    pub fn run_mode(&self, mode: Mode) {
        match mode {
            Mode::Full => self.check_full_run(),
            Mode::BudgetThenRemaining => self.check_budget_then_remaining(),
            Mode::Shards => self.check_shards(),
            Mode::Deadline(blocked_test) => self.check_deadline(blocked_test),
            Mode::Retry => self.check_retry(),
            Mode::Filter => self.check_filter(),
        }
    }

    /// Records a passing build in which `tests` took `seconds`, and the others almost no time.
    fn record_history(&self, tests: &[&str], seconds: f64) {
        let is_named = |id: &str| tests.iter().any(|test| id.contains(test));
        let get_seconds = |id| if is_named(id) { seconds } else { NEGLIGIBLE_SECONDS };
        let ids: Vec<_> =
            self.baseline.test_ids.iter().map(|id| id.replace('\'', "&apos;")).collect();
        let cases: Vec<_> = ids.iter().map(|id| (&**id, false, get_seconds(id))).collect();
        self.scenario.state.write("history.xml", format_report(&cases));
        let (path, commit) = (self.scenario.format_path("history.xml"), &self.baseline.commit);
        self.scenario
            .run(&format!("tcst record {path} --build history --head {commit}"))
            .assert_exit_code(0);
    }

    fn format_run(&self, options: &str) -> String {
        format!("tcst run {options} -- {}", self.project.command)
            .replace("PLAN", &self.scenario.format_path("plan.json"))
    }

    fn run_tcst(&self, options: &str) -> Execution {
        self.scenario.run(&self.format_run(options))
    }

    /// Together, `parts` have the plain command's verdict, and if that passes, its tests.
    #[track_caller]
    fn assert_parts_match_plain(&self, parts: &[&Execution]) {
        let has_passed = parts.iter().all(|part| part.has_passed());
        assert_for(parts, has_passed == self.plain.has_passed(), "the plain command's verdict");
        self.assert_parts_finish_tests(parts);
    }

    #[track_caller]
    fn assert_parts_finish_tests(&self, parts: &[&Execution]) {
        let finished: BTreeSet<_> = parts.iter().flat_map(|part| part.list_tests("end")).collect();
        assert_for(
            parts,
            !self.plain.has_passed() || finished == self.plain.get_started_tests(),
            "every test to finish",
        );
    }

    /// `--remaining` also runs what still fails, so it has the verdict of both.
    #[track_caller]
    fn assert_remaining_matches_plain(&self, first: &Execution, remaining: &Execution) {
        let has_passed =
            remaining.has_passed() && (first.has_passed() || self.scenario.fault != Fault::Flaky);
        assert_for(
            &[first, remaining],
            has_passed == self.plain.has_passed(),
            "the plain command's verdict",
        );
        self.assert_parts_finish_tests(&[first, remaining]);
    }

    #[track_caller]
    fn assert_is_partial(&self, execution: &Execution, expected: bool) {
        let builds = self.scenario.read_table("builds", &["build", "partial"]);
        assert_for(
            &[execution],
            builds.contains(&format!("checked {expected}")),
            &format!("partial = {expected} in {builds:?}"),
        );
    }

    /// The history puts `second` before `first`.
    fn check_full_run(&self) {
        self.record_history(&["alpha", "first", "gamma"], 100.0);
        let full = self.run_tcst("--build checked");
        self.assert_parts_match_plain(&[&full]);
        let fault = self.scenario.fault;
        if !fault.ends_process() {
            assert_for(
                &[self.plain, &full],
                full.exit_code == self.plain.exit_code,
                "the same exit code",
            );
            assert_for(
                &[self.plain, &full],
                full.get_started_tests() == self.plain.get_started_tests(),
                "the same tests",
            );
        }
        if matches!(fault, Fault::None | Fault::Test) {
            self.assert_is_partial(&full, false);
        }
    }

    fn check_budget_then_remaining(&self) {
        let fault = self.scenario.fault;
        let omitted_tests =
            if fault == Fault::OrderDependency { &["first"][..] } else { &["first", "second"] };
        self.record_history(omitted_tests, EXCESSIVE_SECONDS);
        let first = self.run_tcst(&format!("{AMPLE_BUDGET} --build checked --save-plan PLAN"));
        assert_for(&[&first], first.has_passed() || !self.plain.has_passed(), "no false failure");
        if fault == Fault::None {
            assert_for(
                &[&first],
                first.get_started_tests() == ["alpha", "gamma"].into(),
                "only the tests that fit",
            );
            self.assert_is_partial(&first, true);
        }
        // A command that cannot list its tests has no plan.
        if !self.scenario.state.path("plan.json").exists() {
            return assert_for(
                &[&first],
                !first.has_passed() && matches!(fault, Fault::Load | Fault::Build),
                "a plan",
            );
        }
        let remaining = self.run_tcst("--plan PLAN --remaining");
        self.assert_remaining_matches_plain(&first, &remaining);
        assert_for(
            &[&remaining],
            fault != Fault::None || remaining.list_tests("start").len() == 2,
            "only the rest",
        );
    }

    fn check_shards(&self) {
        self.record_history(&[], 0.0);
        let [first, second] =
            ["1/2", "2/2"].map(|shard| self.run_tcst(&format!("--shard {shard}")));
        self.assert_parts_match_plain(&[&first, &second]);
        let is_partition = first.get_started_tests().is_disjoint(&second.get_started_tests());
        assert_for(
            &[&first, &second],
            is_partition || self.scenario.fault != Fault::None,
            "each test in one shard",
        );
    }

    /// `blocked_test` is recorded as slow enough not to count as hung.
    fn check_deadline(&self, blocked_test: &str) {
        let seconds = self.baseline.deadline_seconds;
        self.record_history(&[blocked_test], seconds as f64 * 0.3);
        let line = self.format_run(&format!("--budget {seconds}s --keep-order --save-plan PLAN"));
        let first =
            self.scenario.run_with_deadline(&format!("HOOK_BLOCKED_TEST={blocked_test} {line}"));
        let is_blameless = first.has_passed() || first.exit_code == NOTHING_FINISHED;
        assert_for(&[&first], is_blameless || !self.plain.has_passed(), "no false failure");
        if let (Some(fault_index), Some(block_index)) =
            (first.find_event("fault"), first.find_event("blocked"))
        {
            assert_for(
                &[&first],
                !first.has_passed() || block_index < fault_index,
                "the fault to survive the deadline",
            );
        }
        if self.scenario.state.path("plan.json").exists() {
            self.assert_remaining_matches_plain(&first, &self.run_tcst("--plan PLAN --remaining"));
        } else {
            assert_for(&[&first], !first.has_passed(), "a plan");
        }
    }

    /// By its durations, the retry would leave the faulty group out.
    fn check_retry(&self) {
        let fault = self.scenario.fault;
        let first = if fault == Fault::Hang {
            self.record_history(&[], 0.0);
            self.scenario.run_with_deadline(
                &self.format_run(&format!("--budget {}s", self.baseline.deadline_seconds)),
            )
        } else {
            self.record_history(&["first", "second"], EXCESSIVE_SECONDS);
            self.run_tcst("")
        };
        let retry = self.run_tcst(AMPLE_BUDGET);
        if first.has_passed() && fault == Fault::Hang {
            // A runner that reports only at its end cannot show which test hung.
            return assert_for(
                &[&first],
                self.project.command.ends_with("run.sh"),
                "the hang to fail",
            );
        }
        assert_for(
            &[&first],
            first.has_passed() == self.plain.has_passed(),
            "the plain command's verdict",
        );
        let has_rerun = retry.list_tests("end").contains(&"second");
        let may_pass = self.plain.has_passed() || (fault == Fault::Flaky && has_rerun);
        assert_for(&[&first, &retry], may_pass || !retry.has_passed(), "the retry to fail");
        assert_for(
            &[&first, &retry],
            retry.has_passed() || !self.plain.has_passed(),
            "no false failure",
        );
    }

    fn check_filter(&self) {
        let Some(arguments) = self.project.filter_arguments else { return };
        self.record_history(&[], 0.0);
        let plain = self.scenario.run(&format!("{} {arguments}", self.project.command));
        let filtered =
            self.scenario.run(&format!("{} {arguments}", self.format_run("--build checked")));
        assert_for(
            &[&plain, &filtered],
            filtered.exit_code == plain.exit_code,
            "the same exit code",
        );
        assert_for(
            &[&plain, &filtered],
            filtered.get_started_tests() == plain.get_started_tests(),
            "the same tests",
        );
        if filtered.has_passed() {
            assert_for(&[&filtered], filtered.list_tests("start") == ["alpha"], "one test");
            self.assert_is_partial(&filtered, true);
        }
    }
}

//! A simulated runner with its own clock, and a planner with a fixed history.

use std::collections::VecDeque;
use std::convert::Infallible;

use tcst_core::{OrderScope, Outcome, RankedTest, SelectionPriority, TestIndex};
use tcst_engine::*;
use tcst_predict::{Budget, Knapsack, Plan, SetupCosts};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Behavior {
    #[default]
    Pass,
    Fail,
    /// Fails in its first execution only.
    FailOnce,
    Skip,
    Hang,
    /// Ends the runner with this code.
    Crash(i32),
    /// The runner reports nothing about it.
    Drop,
    /// Has another id in each listing, and fails.
    RenameAndFail,
    /// Fails unless that test ran before it.
    FailWithout(usize),
    /// Fails if that test ran before it.
    FailAfter(usize),
    /// Skips unless that test ran before it, and otherwise fails.
    SkipWithout(usize),
    /// Passes, and makes the session's teardown fail.
    Leak,
}

#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub behavior: Behavior,
    pub group: usize,
    pub seconds: f64,
    pub recorded_seconds: Option<f64>,
    pub value: f64,
    pub priority: SelectionPriority,
    pub failure_scope: OrderScope,
}

impl Default for Test {
    fn default() -> Self {
        Self {
            behavior: Behavior::Pass,
            group: 0,
            seconds: 1.0,
            recorded_seconds: Some(1.0),
            value: 0.01,
            priority: SelectionPriority::None,
            failure_scope: OrderScope::None,
        }
    }
}

pub struct SimulatedRunner {
    tests: Vec<Test>,
    batch_mode: BatchMode,
    pub now: f64,
    /// The tests that each invocation executed, in order.
    pub executions: Vec<Vec<usize>>,
    /// The events to come, each with its time.
    events: VecDeque<(f64, Event)>,
    has_failure: bool,
    has_leak: bool,
    has_ended: bool,
}

impl SimulatedRunner {
    pub fn new(tests: &[Test], batch_mode: BatchMode) -> Self {
        let (tests, executions, events) = (tests.to_vec(), Vec::new(), VecDeque::new());
        Self {
            tests,
            batch_mode,
            now: 0.0,
            executions,
            events,
            has_failure: false,
            has_leak: false,
            has_ended: false,
        }
    }

    fn get_id(&self, test: usize) -> String {
        let is_renamed = self.tests[test].behavior == Behavior::RenameAndFail;
        format!(
            "g{}::t{test}{}",
            self.tests[test].group,
            "'".repeat(if is_renamed { self.executions.len() } else { 0 })
        )
    }

    fn schedule(&mut self, delay: f64, event: Event) {
        let time = self.events.back().map_or(self.now, |&(time, _)| time) + delay;
        self.events.push_back((time, event));
    }

    fn report(&mut self, delay: f64, event: SessionEvent) {
        self.schedule(delay, Event::Session(0, event));
    }

    fn execute_test(&mut self, test: usize) {
        let has_run = |other| self.executions.last().unwrap().contains(&other);
        let outcome = match self.tests[test].behavior {
            Behavior::Drop => return,
            Behavior::Fail | Behavior::RenameAndFail => Outcome::Fail,
            Behavior::FailOnce if !self.executions.concat().contains(&test) => Outcome::Fail,
            Behavior::FailWithout(other) if !has_run(other) => Outcome::Fail,
            Behavior::FailAfter(other) | Behavior::SkipWithout(other) if has_run(other) => {
                Outcome::Fail
            }
            Behavior::Skip | Behavior::SkipWithout(_) => Outcome::Skip,
            _ => Outcome::Pass,
        };
        self.executions.last_mut().unwrap().push(test);
        self.report(0.0, SessionEvent::UnitStarted(test));
        let Test { behavior, seconds, .. } = self.tests[test];
        self.has_ended = matches!(behavior, Behavior::Hang | Behavior::Crash(_));
        match behavior {
            // As a CI system does, in the end.
            Behavior::Hang => return self.schedule(1e4, Event::Interrupted(15)),
            Behavior::Crash(code) => return self.schedule(seconds, Event::CommandExited(code)),
            Behavior::SkipWithout(_) if outcome == Outcome::Skip => {
                self.report(0.0, SessionEvent::SkippedAtRuntime(test))
            }
            _ => {}
        }
        self.has_failure |= outcome == Outcome::Fail;
        self.has_leak |= behavior == Behavior::Leak;
        let result = CaseResult {
            id: self.get_id(test),
            outcome,
            seconds: Some(seconds),
            message: String::new(),
        };
        self.report(seconds, SessionEvent::TestFinished { unit: Some(test), result });
        self.report(0.0, SessionEvent::UnitFinished(test));
    }
}

impl Executor for SimulatedRunner {
    type Error = Infallible;

    fn now(&self) -> f64 {
        self.now
    }

    fn is_wrapper(&self) -> bool {
        false
    }

    fn start(&mut self, _: Purpose) -> Result<(), Infallible> {
        self.executions.push(Vec::new());
        (self.has_failure, self.has_leak, self.has_ended) = (false, false, false);
        let to_unit = |(index, test): (usize, &Test)| Unit {
            id: self.get_id(index),
            group: test.group,
            ..Unit::default()
        };
        let traits = SessionTraits {
            batch_mode: self.batch_mode,
            order_scope: OrderScope::Suite,
            ..SessionTraits::default()
        };
        let listing = Listing {
            units: self.tests.iter().enumerate().map(to_unit).collect(),
            traits,
            ..Listing::default()
        };
        self.report(0.0, SessionEvent::Started);
        self.report(0.5, SessionEvent::ListingCompleted(listing));
        self.report(0.0, SessionEvent::BatchRequested);
        Ok(())
    }

    fn wait_for_event(&mut self, deadline: Option<f64>) -> Result<Option<Event>, Infallible> {
        let due =
            self.events.pop_front_if(|(time, _)| deadline.is_none_or(|deadline| *time <= deadline));
        self.now = due
            .as_ref()
            .map(|&(time, _)| time)
            .or(deadline)
            .expect("the engine waits forever")
            .max(self.now);
        Ok(due.map(|(_, event)| event))
    }

    fn send_request(&mut self, _: SessionIndex, request: Request) -> Result<(), Infallible> {
        match request {
            Request::RunUnits(units) => {
                assert!(!units.is_empty());
                for unit in units {
                    if !self.has_ended {
                        self.execute_test(unit);
                    }
                }
                if !self.has_ended {
                    self.report(0.0, SessionEvent::BatchRequested);
                }
            }
            Request::Finish { .. } => {
                if self.has_leak {
                    let error = RunError { kind: RunErrorKind::Execution, message: String::new() };
                    self.report(0.0, SessionEvent::RunError(error));
                }
                let exit_code = i32::from(self.has_failure || self.has_leak);
                self.report(0.0, SessionEvent::Completed);
                self.report(0.0, SessionEvent::Exited(Some(exit_code)));
                self.schedule(0.0, Event::CommandExited(exit_code));
            }
            Request::Cancel => self.interrupt(),
        }
        Ok(())
    }

    fn interrupt(&mut self) {
        self.events.clear();
        self.schedule(0.1, Event::CommandExited(130));
    }

    fn close(&mut self, _: &[CaseResult]) -> Result<(), Infallible> {
        self.events.clear();
        Ok(())
    }
}

pub struct FixedPlanner<'a> {
    pub tests: &'a [Test],
    pub limit: Limit,
    /// The tests that an earlier run has passed. With any list, all the others have to finish.
    pub passed: Option<Vec<usize>>,
}

impl Planner for FixedPlanner<'_> {
    type Error = Infallible;

    fn assign_units(
        &mut self,
        _: SessionIndex,
        _: &Listing,
        _: &DurationEstimator,
        _: f64,
    ) -> Result<Assignment, Infallible> {
        let to_score = |(index, test): (u32, &Test)| UnitScore {
            ranked: RankedTest {
                value: test.value,
                probability: test.value,
                priority: test.priority,
                ..RankedTest::unscored(TestIndex(index), test.recorded_seconds.unwrap_or(1.0))
            },
            recorded_seconds: test.recorded_seconds,
            is_required: test.priority <= SelectionPriority::Edited || self.passed.is_some(),
            failure_scope: test.failure_scope,
        };
        let mut candidates = Vec::from_iter(0..self.tests.len());
        candidates.retain(|test| !self.passed.iter().flatten().any(|passed| passed == test));
        candidates.sort_by(|&a, &b| self.tests[b].value.total_cmp(&self.tests[a].value));
        Ok(Assignment {
            scores: (0..).zip(self.tests).map(to_score).collect(),
            candidates,
            limit: self.limit,
            ..Assignment::default()
        })
    }

    fn select_units(
        &self,
        _: SessionIndex,
        order: &[RankedTest],
        seconds: f64,
        costs: &SetupCosts,
    ) -> Plan {
        Plan::within(order, Budget::Seconds(seconds), &Knapsack, costs)
    }

    fn rerank_units(&mut self, _: SessionIndex, _: &[CaseResult]) -> Vec<RankedTest> {
        Vec::new()
    }

    fn get_sufficient_scope(&self, _: &str) -> OrderScope {
        OrderScope::Suite
    }
}

/// The settings of one simulated run.
#[derive(Clone, Default)]
pub struct Scenario {
    pub budget: Option<f64>,
    pub batch_mode: BatchMode,
    pub passed: Option<Vec<usize>>,
    pub max_retries: usize,
    pub quarantined_id: Option<&'static str>,
    pub order_dependencies: Vec<(String, OrderScope)>,
}

impl Scenario {
    pub fn with_budget(seconds: f64) -> Self {
        Self { budget: Some(seconds), batch_mode: BatchMode::InProcess, ..Self::default() }
    }

    pub fn run(self, tests: &[Test]) -> (RunOutcome, SimulatedRunner) {
        let limit =
            self.budget.map_or(Limit::None, |seconds| Limit::Deadline { seconds, is_soft: false });
        let mut planner = FixedPlanner { tests, limit, passed: self.passed };
        let mut runner = SimulatedRunner::new(tests, self.batch_mode);
        let options = RunOptions {
            earlier_runs: &[],
            order_dependencies: self.order_dependencies,
            listing_deadline: None,
            is_dry_run: false,
            checks_reverse_order: false,
            max_retries: self.max_retries,
            is_quarantined: &|id| Some(id) == self.quarantined_id,
        };
        let (outcome, _) = run_tests(&mut runner, &mut planner, options, &mut |_| {});
        (outcome, runner)
    }
}

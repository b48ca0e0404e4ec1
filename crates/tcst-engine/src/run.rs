//! A run from listing to verdict.

use std::collections::BTreeMap;
use std::convert::Infallible;

use tcst_core::{OrderScope, RankedTest};
use tcst_predict::{Plan, SetupCosts};

use crate::assignment::{Assignment, Planner};
use crate::driver::{Directive, Driver, EngineError, Units};
use crate::estimator::DurationEstimator;
use crate::listing::Listing;
use crate::options::{Notice, RunOptions};
use crate::outcome::{MAX_LOGGED_UNITS, RunOutcome, build_outcome};
use crate::protocol::{CaseResult, Executor, Purpose, SessionIndex};
use crate::verdict::Termination;

type RunError<E, P> = EngineError<<E as Executor>::Error, <P as Planner>::Error>;

/// Runs the command of `executor` with the units that `planner` assigns. The error, if any, ended
/// the run early; the outcome then has the results up to that point.
pub fn run_tests<'a, E: Executor, P: Planner>(
    executor: &'a mut E,
    planner: &'a mut P,
    options: RunOptions<'a>,
    notify: &'a mut dyn FnMut(Notice),
) -> (RunOutcome, Option<RunError<E, P>>) {
    let is_dry_run = options.is_dry_run;
    let purpose = if is_dry_run { Purpose::Check } else { Purpose::Main };
    let mut driver = Driver::new(executor, planner, options, notify);
    // Each restart adds an order dependency, so the loop ends.
    let mut attempt = loop {
        let mut attempt =
            driver.invoke(&Directive { purpose, units: Units::Planned, timeout_at: None });
        let is_checkable = matches!(
            attempt.termination,
            Termination::Exited | Termination::Deadline | Termination::Killed
        );
        if is_dry_run || !is_checkable || !driver.check_order(&mut attempt) {
            break attempt;
        }
        driver.attempt_started_at = driver.executor.now();
    };
    if !is_dry_run {
        driver.retry_failures(&mut attempt);
    }
    let seconds = driver.executor.now();
    let checks_reverse_order =
        driver.options.checks_reverse_order && attempt.termination == Termination::Exited;
    let reverse_order_failures =
        checks_reverse_order.then(|| driver.find_reverse_order_failures(&mut attempt)).flatten();
    let mut outcome = build_outcome(&attempt, driver.options.is_quarantined, seconds);
    outcome.log.reverse_order_failures =
        reverse_order_failures.filter(|ids| ids.len() <= MAX_LOGGED_UNITS);
    let mut dependencies = BTreeMap::<_, OrderScope>::new();
    for (id, scope) in driver.options.order_dependencies {
        let known_scope = dependencies.entry(id).or_default();
        *known_scope = scope.max(*known_scope);
    }
    outcome.log.order_dependencies = dependencies.into_iter().collect();
    (outcome, driver.error)
}

/// Runs the units `ids`, or all, once and in the runner's own order, as a [`Purpose::Check`].
pub fn run_units<E: Executor>(
    executor: &mut E,
    ids: Option<&[String]>,
) -> Result<RunOutcome, E::Error> {
    let options = RunOptions {
        earlier_runs: &[],
        order_dependencies: Vec::new(),
        listing_deadline: None,
        is_dry_run: false,
        checks_reverse_order: false,
        max_retries: 0,
        is_quarantined: &|_| false,
    };
    let (mut planner, mut ignore_notice) = (NoPlanner, |_: Notice| {});
    let mut driver = Driver::new(executor, &mut planner, options, &mut ignore_notice);
    let units = Units::Matching(ids.map(<[_]>::to_vec));
    let invocation = driver.invoke(&Directive { purpose: Purpose::Check, units, timeout_at: None });
    match driver.error {
        Some(EngineError::Executor(error)) => Err(error),
        None => Ok(build_outcome(&invocation, &|_| false, driver.executor.now())),
    }
}

/// The planner of an invocation whose units are given.
struct NoPlanner;

impl Planner for NoPlanner {
    type Error = Infallible;

    fn assign_units(
        &mut self,
        _: SessionIndex,
        _: &Listing,
        _: &DurationEstimator,
        _: f64,
    ) -> Result<Assignment, Infallible> {
        Ok(Assignment::default())
    }

    fn select_units(&self, _: SessionIndex, order: &[RankedTest], _: f64, _: &SetupCosts) -> Plan {
        Plan::select_all(order)
    }

    fn rerank_units(&mut self, _: SessionIndex, _: &[CaseResult]) -> Vec<RankedTest> {
        Vec::new()
    }

    fn get_sufficient_scope(&self, _: &str) -> OrderScope {
        OrderScope::Suite
    }
}

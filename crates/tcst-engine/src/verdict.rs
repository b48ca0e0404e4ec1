//! The verdict: a pure function of what had to run and what was reported.

/// How the last invocation ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Termination {
    /// The command exited by itself.
    #[default]
    Exited,
    /// A session was cancelled at its limit, and the command then exited.
    Deadline,
    /// The command was killed at its limit.
    Killed,
    /// The budget ended before the units were listed.
    ListingTimedOut,
    /// tcst received this signal.
    Interrupted(i32),
    /// The command could not be started or understood, or its listing could not be planned.
    Error,
}

/// What a run had to do, and what was reported.
#[derive(Clone, Debug, Default)]
pub struct VerdictInput {
    /// How it ended.
    pub termination: Termination,
    /// The command's exit code, unless a cancellation may have caused it.
    pub exit_code: Option<i32>,
    /// Whether a test that is not quarantined failed or hung, or a run-level error was reported.
    pub has_failure: bool,
    /// The units that were running when a runner ended without reporting its completion, if one did.
    pub crashed_units: Option<Vec<String>>,
    /// The requested units that a runner did not finish, although it was not cancelled.
    pub unreported_units: Vec<String>,
    /// The required units that are still pending.
    pub unfinished_required_units: Vec<String>,
    /// Whether any unit finished.
    pub has_finished_unit: bool,
    /// Whether the job has pending units, and had to run at least one.
    pub had_to_run_unit: bool,
}

/// A reason not to pass that the runner has not given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    /// tcst received this signal.
    Interrupted(i32),
    /// The run ended with an [`crate::EngineError`].
    Error,
    /// A runner ended without reporting its completion, while these units were running.
    Crashed(Vec<String>),
    /// A runner completed without finishing these units.
    MissingResults(Vec<String>),
    /// These required units did not finish.
    RequiredUnfinished(Vec<String>),
    /// The budget ended before the units were listed.
    ListingTimedOut,
    /// No unit finished within the budget.
    NothingFinished,
}

/// The outcome of a run. It passes only if both fields are `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// The exit code of a failed command: its own, or 1 if it has none.
    pub failure_code: Option<i32>,
    /// What else is wrong.
    pub problem: Option<Problem>,
}

impl Verdict {
    /// Whether the run passes.
    pub fn is_pass(&self) -> bool {
        *self == Self::default()
    }

    /// The exit code: that of a failed command, else tcst's own for the problem.
    pub fn to_exit_code(&self) -> u8 {
        match (self.failure_code, &self.problem) {
            (Some(code), _) => u8::try_from(code).unwrap_or(1),
            (None, problem) => problem.as_ref().map_or(0, Problem::to_exit_code),
        }
    }
}

impl Problem {
    /// Its exit code, as `docs/commands.md` lists them.
    pub fn to_exit_code(&self) -> u8 {
        match self {
            Self::Interrupted(signal) => 128 + *signal as u8,
            Self::Error | Self::Crashed(_) | Self::MissingResults(_) => 10,
            Self::ListingTimedOut | Self::NothingFinished => 12,
            Self::RequiredUnfinished(_) => 14,
        }
    }
}

/// Computes the verdict of a run.
pub fn compute_verdict(input: VerdictInput) -> Verdict {
    let own_code = input.exit_code.filter(|&code| code != 0);
    let failure_code = own_code.or(input.has_failure.then_some(1));
    let problem = match (input.termination, input.crashed_units) {
        (Termination::Interrupted(signal), _) => {
            return Verdict { failure_code: None, problem: Some(Problem::Interrupted(signal)) };
        }
        (Termination::Error, _) => Some(Problem::Error),
        (Termination::ListingTimedOut, _) => Some(Problem::ListingTimedOut),
        (_, Some(units)) => Some(Problem::Crashed(units)),
        // A runner may stop at a failure, so pending units need no explanation.
        _ if failure_code.is_some() => None,
        _ if !input.unreported_units.is_empty() => {
            Some(Problem::MissingResults(input.unreported_units))
        }
        _ if !input.unfinished_required_units.is_empty() => {
            Some(Problem::RequiredUnfinished(input.unfinished_required_units))
        }
        _ if input.had_to_run_unit && !input.has_finished_unit => Some(Problem::NothingFinished),
        _ => None,
    };
    Verdict { failure_code, problem }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_passing_input() -> VerdictInput {
        VerdictInput { exit_code: Some(0), has_finished_unit: true, ..VerdictInput::default() }
    }

    #[test]
    fn compute_verdict_keeps_the_exit_code_of_the_command() {
        assert!(compute_verdict(create_passing_input()).is_pass());
        let verdict =
            compute_verdict(VerdictInput { exit_code: Some(130), ..create_passing_input() });
        assert_eq!(verdict, Verdict { failure_code: Some(130), problem: None });
    }

    #[test]
    fn compute_verdict_fails_for_a_failure_before_the_deadline() {
        let (termination, exit_code) = (Termination::Killed, None);
        let input = VerdictInput { termination, exit_code, ..create_passing_input() };
        assert!(compute_verdict(input.clone()).is_pass());
        assert_eq!(
            compute_verdict(VerdictInput { has_failure: true, ..input }).failure_code,
            Some(1)
        );
    }

    #[test]
    fn compute_verdict_fails_when_a_required_unit_is_unfinished() {
        let units = vec!["a".to_owned()];
        let input =
            VerdictInput { unfinished_required_units: units.clone(), ..create_passing_input() };
        assert_eq!(compute_verdict(input).problem, Some(Problem::RequiredUnfinished(units)));
    }

    #[test]
    fn compute_verdict_fails_when_completion_or_a_result_is_unreported() {
        let crashed = VerdictInput { crashed_units: Some(Vec::new()), ..create_passing_input() };
        assert_eq!(compute_verdict(crashed).problem, Some(Problem::Crashed(Vec::new())));
        let units = vec!["a".to_owned()];
        let incomplete = VerdictInput { unreported_units: units.clone(), ..create_passing_input() };
        assert_eq!(compute_verdict(incomplete).problem, Some(Problem::MissingResults(units)));
    }

    #[test]
    fn compute_verdict_passes_an_empty_run_only_if_nothing_had_to_run() {
        let input = VerdictInput { has_finished_unit: false, ..create_passing_input() };
        assert!(compute_verdict(input.clone()).is_pass());
        let verdict = compute_verdict(VerdictInput { had_to_run_unit: true, ..input });
        assert_eq!(verdict.problem, Some(Problem::NothingFinished));
    }
}

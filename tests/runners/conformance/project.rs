//! What a runner supplies to join the suite.

use super::fault::Fault;
use crate::projects::create_repository;
use crate::support::Sandbox;

/// Part of every test's name, which ids and selections must preserve.
pub const SPECIAL_CHARACTERS: &str = r#"a b [c] (d) 'e' "f" é"#;

/// Each group (a file, package or binary) and its tests, in the runner's own order.
pub const GROUPS: [(&str, &[&str]); 3] =
    [("alpha", &["alpha"]), ("beta", &["first", "second"]), ("gamma", &["gamma"])];

/// A project in which each test runs `sh "$HOOK" TEST`, and each group runs `sh "$HOOK" GROUP.load`,
/// `GROUP.setup` and `GROUP.teardown` where the runner has those. `hook.sh` lists the exit codes.
pub struct Project {
    /// The argument of [`crate::support::has_tool`].
    pub tool: &'static str,
    /// The command after `tcst run --`. It goes on after a failure, and runs the groups in order
    /// unless [`Fault::OrderDependency`] is among `impossible_faults`.
    pub command: &'static str,
    /// The arguments that make `command` run only the test `alpha`, if it has any.
    pub filter_arguments: Option<&'static str>,
    /// The faults that the runner has no place for.
    pub impossible_faults: &'static [Fault],
    /// The path and text of a group. A test's id has its name and [`SPECIAL_CHARACTERS`].
    pub format_group: fn(group: &str, tests: &[&str]) -> (String, String),
    /// Writes the other files, for the groups with these names.
    pub configure: fn(&Sandbox, groups: &[&str]),
    /// A shell script that writes the runner's own JUnit report to `own.xml`.
    pub report_script: Option<&'static str>,
    /// A format of `tcst-predict`, and a shell script that runs the selection in `selection.log`.
    pub selection_script: Option<(&'static str, &'static str)>,
}

impl Project {
    /// Writes a group's file, and returns its path.
    pub fn write_group(&self, sandbox: &Sandbox, group: &str, tests: &[&str]) -> String {
        let (path, text) = (self.format_group)(group, tests);
        sandbox.write(&path, text);
        path
    }

    /// A repository with [`GROUPS`] committed.
    pub fn create_repository(&self) -> Sandbox {
        let sandbox = create_repository();
        for (group, tests) in GROUPS {
            self.write_group(&sandbox, group, tests);
        }
        (self.configure)(&sandbox, &GROUPS.map(|(group, _)| group));
        sandbox.commit();
        sandbox
    }
}

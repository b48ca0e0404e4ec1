//! A suite that a shell script runs, so that dozens of jobs can run it at once.

use crate::remote::fixture::{RemoteKind, SharedProject};
use crate::support::format_report;

pub const TEST_COUNT: usize = 40;

/// Appends each test to `$LOG`, and fails the one in `$FAIL`.
const RUNNER_SCRIPT: &str = r#"
status=0
{
    echo '<testsuite>'
    for test in $(cat "$2"); do
        echo "$test" >>"$LOG"
        failure=
        if [ "$test" = "${FAIL:-}" ]; then failure='<failure/>' status=1; fi
        echo "<testcase classname='$test' name='case' time='${test#t}'>$failure</testcase>"
    done
    echo '</testsuite>'
} >"$1"
exit $status
"#;

/// The tests `t1` to `t40`. Test `tN` reports N seconds.
pub fn list_tests() -> Vec<String> {
    (1..=TEST_COUNT).map(|number| format!("t{number}")).collect()
}

/// A project with the suite, and one build of it on the remote.
pub fn create_project(kind: RemoteKind) -> Option<SharedProject> {
    let project = SharedProject::new(kind)?;
    let checkout = &project.checkout;
    checkout.write("tests.txt", list_tests().join("\n"));
    checkout.write("runner.sh", RUNNER_SCRIPT);
    project.append_settings(
        "[runner]\nlist = 'cat tests.txt'\nrun = 'sh runner.sh {report} {tests_file}'",
    );
    checkout.commit();
    let ids: Vec<_> = list_tests().iter().map(|test| format!("{test}::case")).collect();
    let cases: Vec<_> =
        (1..).zip(&ids).map(|(seconds, id)| (&**id, false, f64::from(seconds))).collect();
    checkout.write("report.xml", format_report(&cases));
    project.record_build("first");
    checkout.write("jobs/changed.txt", "code.c\n");
    Some(project)
}

/// The command of a CI job that logs the tests that it runs.
pub fn format_job(job_name: &str, arguments: &str) -> String {
    format!("CI=true LOG=jobs/{job_name}.log tcst run --changed jobs/changed.txt {arguments}")
}

pub fn read_job_tests(project: &SharedProject, job_name: &str) -> Vec<String> {
    let log = std::fs::read_to_string(project.checkout.path(&format!("jobs/{job_name}.log")));
    log.unwrap_or_default().lines().map(str::to_owned).collect()
}

#[track_caller]
pub fn assert_each_test_once(tests: impl IntoIterator<Item = String>) {
    let (mut actual, mut expected) = (Vec::from_iter(tests), list_tests());
    actual.sort();
    expected.sort();
    assert_eq!(actual, expected);
}

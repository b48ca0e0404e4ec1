use crate::conformance::project::{Project, SPECIAL_CHARACTERS};

/// `run.sh [REPORT CLASS...]` rewrites its report after each test.
const RUNNER: &str = r#"report=${1:-/dev/null} exit_code=0 cases=
[ $# = 0 ] && set -- $(ls classes) || shift
call_hook() {
    sh "$HOOK" "$1"
    case $? in 0) ;; 2) kill -9 $$ ;; 3) exit_code=1 ;; *) return 1 ;; esac
}
add_case() {
    cases="$cases<testcase classname='$class' name='$1' time='0.01'>$2</testcase>"
    echo "<testsuite>$cases</testsuite>" >"$report"
}
run_step() { call_hook "$1" || { exit_code=1; add_case "$2" '<failure/>'; return 1; }; }
run_test() { run_step "$1" "$1 $2" && add_case "$1 $2"; }
for class; do
    sh -n "classes/$class" && call_hook "$class.load" || exit 2
    run_step "$class.setup" setup || continue
    . "classes/$class"
    run_step "$class.teardown" teardown
done
exit $exit_code
"#;

fn format_group(group: &str, tests: &[&str]) -> (String, String) {
    let name = SPECIAL_CHARACTERS.replace('\'', "&apos;");
    (
        format!("classes/{group}"),
        tests.iter().map(|test| format!("run_test {test} '{name}'\n")).collect(),
    )
}

pub const PROJECT: Project = Project {
    tool: "sh",
    command: "sh run.sh",
    filter_arguments: None,
    impossible_faults: &[],
    format_group,
    configure: |sandbox, _| {
        sandbox.write("run.sh", RUNNER);
        sandbox.write(
            "tcst.toml",
            "[runner]\nlist = 'ls classes'\nrun = '{command} {report} {test}'\n",
        );
    },
    report_script: Some("sh run.sh own.xml $(ls classes)"),
    selection_script: None,
};

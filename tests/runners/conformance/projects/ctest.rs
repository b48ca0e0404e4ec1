use crate::conformance::fault::Fault;
use crate::conformance::project::{Project, SPECIAL_CHARACTERS};

fn format_group(group: &str, tests: &[&str]) -> (String, String) {
    let add_test = |name: &str, point: &str, property: &str| {
        format!(
            "add_test([=[{name}]=] sh -c [[sh \"$HOOK\" {point}; code=$?; test $code != 2 || kill -9 $$; exit $code]])\n\
            set_tests_properties([=[{name}]=] PROPERTIES {property} {group})\n"
        )
    };
    let mut text = format!(
        "execute_process(COMMAND sh $ENV{{HOOK}} {group}.load COMMAND_ERROR_IS_FATAL ANY)\n"
    );
    for (step, property) in [("setup", "FIXTURES_SETUP"), ("teardown", "FIXTURES_CLEANUP")] {
        text += &add_test(&format!("{step} of {group}"), &format!("{group}.{step}"), property);
    }
    for test in tests {
        text += &add_test(&format!("{test} {SPECIAL_CHARACTERS}"), test, "FIXTURES_REQUIRED");
    }
    (format!("tests/{group}.cmake"), text)
}

pub const PROJECT: Project = Project {
    tool: "ctest",
    command: "ctest --test-dir build",
    filter_arguments: Some("-R ^alpha"),
    impossible_faults: &[Fault::StrayError],
    format_group,
    configure: |sandbox, groups| {
        let includes: String =
            groups.iter().map(|group| format!("include(../tests/{group}.cmake)\n")).collect();
        sandbox.write("build/CTestTestfile.cmake", includes);
    },
    report_script: Some("ctest --test-dir build --output-junit ../own.xml"),
    selection_script: Some((
        "ctest",
        r#"ctest --test-dir build --tests-from-file "$PWD/selection.log""#,
    )),
};

use crate::conformance::fault::Fault;
use crate::conformance::project::{Project, SPECIAL_CHARACTERS};
use crate::support::Sandbox;

/// Only a harness of its own can give a test any name.
fn format_group(group: &str, tests: &[&str]) -> (String, String) {
    let text = format!(
        r##"fn call_hook(point: &str) {{
    let status = std::process::Command::new("sh").arg(std::env::var("HOOK").unwrap()).arg(point).status();
    match status.unwrap().code() {{
        Some(2) => std::process::abort(),
        code => assert_eq!(code, Some(0)),
    }}
}}
fn main() {{
    let has_argument = |text: &str| std::env::args().skip(1).any(|argument| argument.starts_with(text));
    for test in {tests:?} {{
        if has_argument("--ignored") {{
        }} else if has_argument("--list") {{
            call_hook("{group}.load");
            println!("m::{{test}} {{}}: test", r#"{SPECIAL_CHARACTERS}, x/y"#);
        }} else if has_argument(&format!("m::{{test}}")) {{
            call_hook(test);
        }}
    }}
}}
"##
    );
    (format!("tests/{group}.rs"), text)
}

fn configure(sandbox: &Sandbox, groups: &[&str]) {
    let targets: String = groups
        .iter()
        .map(|group| format!("[[test]]\nname = '{group}'\nharness = false\n"))
        .collect();
    sandbox.write(
        "Cargo.toml",
        format!(
            "[package]\nname = 'shop'\nedition = '2024'\n{targets}[profile.dev]\ndebug = false\n"
        ),
    );
    sandbox.write(".config/nextest.toml", "[profile.default.junit]\npath = 'junit.xml'\n");
}

pub const PROJECT: Project = Project {
    tool: "cargo-nextest",
    command: "cargo nextest run -j1 --no-fail-fast",
    filter_arguments: Some("-E test(alpha)"),
    impossible_faults: &[Fault::Setup, Fault::Teardown, Fault::StrayError],
    format_group,
    configure,
    report_script: Some("cargo nextest run && cp target/nextest/default/junit.xml own.xml"),
    selection_script: Some(("nextest", r#"cargo nextest run -E "$(cat selection.log)""#)),
};

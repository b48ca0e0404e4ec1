//! What `tcst init` detects, writes and prints.

use crate::support::Sandbox;

fn create_repository(files: &[(&str, &str)]) -> Sandbox {
    let project = Sandbox::with_repository();
    files.iter().for_each(|(path, contents)| project.write(path, contents));
    project.commit();
    project
}

/// The lines of `tcst.toml` that are neither blank nor comments.
fn read_settings(project: &Sandbox) -> Vec<String> {
    let text = project.read("tcst.toml");
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(Into::into).collect()
}

#[test]
fn init_makes_single_suite_the_default_and_prints_lines_of_detected_system() {
    let project = create_repository(&[("tests/test_a.py", ""), (".gitlab-ci.yml", "")]);
    let output = project.run("tcst init").assert_success().stdout;
    assert_eq!(read_settings(&project), ["remote = \"git\"", "command = \"pytest\""]);
    assert!(
        output.contains("CI_MERGE_REQUEST_IID:+--confidence 99%") && !output.contains("GitHub")
    );
}

#[test]
fn init_names_several_suites_and_skips_workspace_roots_and_fixtures() {
    let project = create_repository(&[
        ("pyproject.toml", ""),
        ("uv.lock", ""),
        ("tests/test_a.py", ""),
        ("tests/fixtures/app/Cargo.toml", ""),
        ("package.json", r#"{"workspaces": ["apps/*"], "scripts": {"test": "turbo test"}}"#),
        ("apps/web/package.json", "\u{feff}{\"scripts\": {\"test\": \"vitest run\"}}"),
        ("apps/docs/package.json", r#"{"scripts": {"test": "echo no test specified"}}"#),
        ("server/Cargo.toml", "[workspace]"),
        ("server/core/Cargo.toml", "[package]"),
        ("android/build.gradle", ""),
    ]);
    project
        .run("tcst init")
        .assert_success()
        .assert_stderr_contains("will not run the jvm tests in android");
    let expected = [
        "remote = \"git\"",
        "[suites.python]",
        "command = \"uv run pytest\"",
        "[suites.\"apps/web\"]",
        "command = \"npm test\"",
        "directory = \"apps/web\"",
        "[suites.server]",
        "command = \"cargo nextest run --workspace\"",
        "directory = \"server\"",
    ];
    assert_eq!(read_settings(&project), expected);
    assert!(!project.run("tcst init").assert_success().stdout.contains("Add to tcst.toml"));
}

#[test]
fn init_keeps_existing_file_and_prints_what_it_lacks() {
    let settings = "# ours\nbudget = \"5m\"\n";
    let project = create_repository(&[("tcst.toml", settings), ("go.mod", ""), ("a_test.go", "")]);
    let output =
        project.run("tcst init").assert_success().assert_stderr_contains("is unchanged").stdout;
    assert_eq!(project.read("tcst.toml"), settings);
    assert!(output.contains("command = \"go test ./...\""), "{output}");
}

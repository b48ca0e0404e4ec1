//! What is particular to `go test`.

use crate::projects::{create_repository, is_partial, read_outcomes, record_durations, run_logged};
use crate::support::{Sandbox, has_tool};

/// A module with these packages' test files, which may call `log(name)`.
fn create_module(packages: &[(&str, &str)]) -> Option<Sandbox> {
    let project = has_tool("go").then(create_repository)?;
    project.write("go.mod", "module shop\ngo 1.21\n");
    for (package, body) in packages {
        // A child process keeps the log out of the key of Go's test cache.
        let header = r#"import ("fmt"; "os"; "os/exec"; "testing"; "time")
            var _, _, _ = fmt.Print, os.Exit, time.Sleep
            func log(name string) { exec.Command("/bin/sh", "-c", "echo "+name+" >>$RAN").Run() }"#;
        project.write(
            &format!("{package}/x_test.go"),
            format!("package {package}\n{header}\n{body}\n"),
        );
    }
    project.commit();
    Some(project)
}

#[test]
fn an_unchanged_package_comes_from_the_cache_with_its_duration() {
    let slow = r#"func TestSlow(t *testing.T) { log("slow"); time.Sleep(200 * time.Millisecond) }"#;
    let Some(project) = create_module(&[("a", slow)]) else { return };
    let run = |build| {
        run_logged(&project, &format!("GOFLAGS= tcst run --build {build} -- go test ./..."))
    };
    assert_eq!(run("first").1, ["slow"]);
    let (output, tests) = run("second");
    assert!(output.assert_success().stdout.contains("(cached)") && tests.is_empty());
    let durations = project.read_table("results", &["duration"]);
    assert!(
        durations.iter().all(|seconds| seconds.parse::<f64>().unwrap() >= 0.19),
        "{durations:?}"
    );
}

#[test]
fn a_package_without_tests_fails_the_run_while_the_others_run() {
    let Some(project) = create_module(&[("a", r#"func TestA(t *testing.T) { log("a") }"#)]) else {
        return;
    };
    let vet_error = "package b\nimport \"fmt\"\nfunc F() { fmt.Printf(\"%d\") }\n";
    for source in ["package b\nvar price int = \"free\"\n", vet_error] {
        project.write("b/b.go", source);
        let plain = run_logged(&project, "go test -count=1 ./...").0;
        let (output, tests) = run_logged(&project, "tcst run -- go test -count=1 ./...");
        assert!(
            output.assert_exit_code(plain.exit_code).stdout.contains("b/b.go")
                || plain.exit_code == 0
        );
        assert_eq!(tests, ["a"]);
    }
}

#[test]
fn test_main_decides_whether_tests_run_and_whether_a_failure_counts() {
    let skips = r#"func TestMain(m *testing.M) { fmt.Println("TestPrinted") }
        func TestA(t *testing.T) { t.Fail() }"#;
    let retries = "var runCount int
        func TestMain(m *testing.M) { m.Run(); os.Exit(m.Run()) }
        func TestB(t *testing.T) { if runCount++; runCount == 1 { t.Fail() } }";
    let Some(project) = create_module(&[("a", skips), ("b", retries)]) else { return };
    run_logged(&project, "go test -count=1 ./...").0.assert_success();
    run_logged(&project, "tcst run --build run -- go test -count=1 ./...").0.assert_success();
    assert_eq!(read_outcomes(&project, "run"), ["shop/a::TestA skip", "shop/b::TestB flaky"]);
}

#[test]
fn examples_fuzz_seeds_and_repetitions_run_and_benchmarks_keep_their_verdict() {
    let body = r#"func TestA(t *testing.T) { log("test") }
        func FuzzA(f *testing.F) { f.Add(1); f.Fuzz(func(t *testing.T, _ int) { log("seed") }) }
        func BenchmarkA(b *testing.B) { b.Fatal("broken") }
        func Example() { log("example"); fmt.Println(1)
        // Output: 1
        }"#;
    let Some(project) = create_module(&[("a", body)]) else { return };
    let (output, tests) = run_logged(&project, "tcst run --build run -- go test -count 2 ./...");
    output.assert_success();
    assert_eq!(tests, run_logged(&project, "go test -count 2 ./...").1);
    let expected =
        ["Example", "FuzzA", "FuzzA/seed#0", "TestA"].map(|name| format!("shop/a::{name} pass"));
    assert_eq!(read_outcomes(&project, "run"), expected);
    run_logged(&project, "tcst run -- go test -bench . -benchtime 1x ./...").0.assert_exit_code(1);
}

#[test]
fn a_timeout_fails_the_running_test_and_a_package_argument_makes_the_build_partial() {
    let hangs = "func TestHangs(t *testing.T) { time.Sleep(time.Hour) }";
    let Some(project) = create_module(&[("a", hangs), ("b", "func TestB(t *testing.T) {}")]) else {
        return;
    };
    let output = run_logged(&project, "tcst run --build run -- go test ./a -timeout 1s")
        .0
        .assert_exit_code(1);
    assert!(output.stdout.contains("test timed out"), "{output:?}");
    assert_eq!(read_outcomes(&project, "run"), ["shop/a::TestHangs fail"]);
    assert!(is_partial(&project, "run"));
}

#[test]
fn the_cover_profile_has_every_process_and_both_parts_of_a_run() {
    let body = "func TestOne(t *testing.T) { One() }\nfunc TestTwo(t *testing.T) { Two() }";
    let Some(project) = create_module(&[("a", body), ("b", body)]) else { return };
    for package in ["a", "b"] {
        let source = format!(
            "package {package}\nfunc One() int {{ return 1 }}\nfunc Two() int {{ return 2 }}\n"
        );
        project.write(&format!("{package}/x.go"), source);
    }
    let seconds = [
        ("shop/a::TestOne", 1e6),
        ("shop/a::TestTwo", 0.1),
        ("shop/b::TestOne", 0.1),
        ("shop/b::TestTwo", 1e6),
    ];
    record_durations(&project, &seconds);
    for (options, expected) in
        [("--budget 1h --save-plan plan.json", "50.0%"), ("--plan plan.json --remaining", "100.0%")]
    {
        run_logged(
            &project,
            &format!("tcst run {options} -- go test -coverprofile cover.log ./..."),
        )
        .0
        .assert_success();
        let summary = project.run("go tool cover -func cover.log").assert_success().stdout;
        assert!(summary.trim().ends_with(&format!("\t{expected}")), "{summary}");
    }
}

//! Every report format, on the fixtures in `tests/fixtures/reports`.

use std::fs;

use crate::support::{Sandbox, get_repository_path};

const FORMATS: [(&str, &[&str]); 11] = [
    (
        "results.trx",
        &[
            "Shop.CartTests::Adds(item: \"café.1\") pass 61.5",
            "Shop.CartTests::Removes fail 0.25",
            "Shop.CartTests::Empties skip",
        ],
    ),
    (
        "nunit.xml",
        &[
            "Shop.CartTests(2) fail",
            "Shop.CartTests(2)::Adds(1.5) pass 1.5",
            "Shop.CartTests(2)::Removes fail 0.25",
            "Shop.CartTests(2)::Empties skip",
            "Shop.CartTests(2)::Weighs skip",
        ],
    ),
    (
        "xunit.xml",
        &[
            "Shop.CartTests::test-class-cleanup fail",
            "Shop.CartTests::Adds(count: 2) pass 1.5",
            "Shop.CartTests::Removes an item fail 0.25",
            "Shop.CartTests::Empties skip 0.0",
        ],
    ),
    (
        "testng-results.xml",
        &[
            "shop.CartTest::adds flaky 1.5",
            "shop.CartTest::removes fail 0.25",
            "shop.LoginTest::connect fail 2.0",
            "shop.LoginTest::accepts skip 0.0",
        ],
    ),
    (
        "robot.xml",
        &[
            "Shop.Cart::Adds Item pass 1.5",
            "Shop.Cart::Removes Item fail 0.25",
            "Shop.Cart::Empties skip 0.0",
            "Shop.Login::Accepts fail 2.0",
        ],
    ),
    (
        "ctrf.json",
        &[
            "test/cart.test.js::Cart adds flaky 1.5",
            "shop.CartTest::removes fail 0.25",
            "empties the café skip 0.0",
        ],
    ),
    (
        "allure",
        &["tests.test_cart::test_adds[two] flaky 1.5", "shop.CartTest::removes[tea] fail 0.25"],
    ),
    (
        "jenkins",
        &[
            "shop.CartTest::adds[a < b] pass 1.5",
            "shop.CartTest::removes fail 0.25",
            "shop.CartTest::empties & closes skip 0.0",
        ],
    ),
    (
        "gradle",
        &[
            "shop.CartTest::adds() flaky 2.0",
            "shop.CartTest::removes() fail 2.0",
            "shop.CartTest::[1] tea fail 2.0",
        ],
    ),
    ("ctest.xml", &["absent fail 0.0", "skips skip 0.0", "off skip 0.0"]),
    (
        "bazel-testlogs",
        &[
            "//shop/cart:broken_test fail 1.0",
            "//shop/cart:smoke_test flaky 1.0",
            "//shop/cart:smoke_test::Cart::removes pass 1.0",
            "//shop/cart:unit_test::Cart::adds flaky 2.0",
            "//shop/cart:unit_test::Cart::removes pass 1.0",
        ],
    ),
];

fn read_fixture(name: &str) -> String {
    fs::read_to_string(get_repository_path("tests/fixtures/reports").join(name)).unwrap()
}

fn get_results(project: &Sandbox) -> Vec<String> {
    project.read_table("results", &["test", "outcome", "duration"])
}

#[test]
fn record_reads_every_format_as_its_writer_means_it() {
    for (name, expected) in FORMATS {
        let project = Sandbox::new();
        let path = get_repository_path("tests/fixtures/reports").join(name);
        project.run(&format!("tcst record '{}'", path.display())).assert_success();
        assert_eq!(get_results(&project), expected, "{name}");
        assert_eq!(project.read_table("builds", &["partial"]), ["false"], "{name}");
    }
}

#[test]
fn import_reads_the_start_time_of_every_format() {
    let project = Sandbox::new();
    let names = [
        "results.trx",
        "nunit.xml",
        "xunit.xml",
        "testng-results.xml",
        "robot.xml",
        "ctrf.json",
        "allure/b-result.json",
    ];
    for (number, name) in names.iter().enumerate() {
        project.write(&format!("in/{number}/{name}"), read_fixture(name));
    }
    project.run("tcst import in").assert_success();
    assert_eq!(project.read_table("builds", &["time"]), ["2026-03-01T10:00:00Z"; 7]);
}

#[test]
fn record_rejects_a_truncated_report_of_every_format() {
    for name in [
        "results.trx",
        "nunit.xml",
        "xunit.xml",
        "testng-results.xml",
        "robot.xml",
        "ctrf.json",
        "allure/c-result.json",
        "jenkins/junitResult.xml",
    ] {
        let (project, text) = (Sandbox::new(), read_fixture(name));
        project.write(&format!("in/{name}"), &text[..text.len() - 20]);
        project
            .run("tcst record in")
            .assert_exit_code(10)
            .assert_stderr_contains("the file is truncated");
    }
}

#[test]
fn record_counts_a_test_once_when_two_formats_report_it() {
    let project = Sandbox::new();
    let junit =
        "<testsuite><testcase classname='shop.CartTest' name='adds[1](0)' time='9'/></testsuite>";
    project.write("in/TEST-cart.xml", junit);
    project.write("in/junitreports/TEST-cart.xml", junit.replace('9', "8"));
    project.write("in/testng-results.xml", read_fixture("testng-results.xml"));
    project.run("tcst record in").assert_success();
    let results = get_results(&project);
    assert_eq!(
        results[..2],
        ["shop.CartTest::adds[1](0) pass 9.0", "shop.CartTest::removes fail 0.25"]
    );
    assert_eq!(results.len(), 4);
}

#[test]
fn record_gives_a_pytest_test_the_same_id_in_ctrf_and_allure() {
    let project = Sandbox::new();
    let test = r#"{"name": "tests/test_cart.py::test_adds[two]", "status": "passed"}"#;
    project.write("in/ctrf.json", format!(r#"{{"results": {{"tests": [{test}]}}}}"#));
    project.write("in/a-result.json", read_fixture("allure/a-result.json"));
    project.run("tcst record in").assert_success();
    assert_eq!(get_results(&project), ["tests.test_cart::test_adds[two] pass"]);
}

#[test]
fn record_rejects_an_unknown_status() {
    let project = Sandbox::new();
    project.write("a-result.json", read_fixture("allure/a-result.json").replace("passed", "red"));
    project
        .run("tcst record a-result.json")
        .assert_exit_code(10)
        .assert_stderr_contains("unknown status \"red\"");
}

#[test]
fn record_skips_files_of_another_kind_unless_they_are_named() {
    let project = Sandbox::new();
    project.write("in/report.xml", "<testcase name='a'/>");
    project.write("in/jacoco.xml", "<report name='core'/>");
    project.write("in/build.xml", "<project/>");
    project.write("in/tsconfig.json", "{ /* a comment */ }");
    project.write("in/lint.json", r#"{"runs": [{"tool": {}, "results": []}]}"#);
    project.run("tcst record in 'in/*.xml'").assert_success();
    assert_eq!(project.read_table("builds", &["partial"]), ["false"]);
    project
        .run("tcst record in/jacoco.xml")
        .assert_exit_code(10)
        .assert_stderr_contains("its root element is <report>");
    project
        .run("tcst record 'in/*.json'")
        .assert_exit_code(10)
        .assert_stderr_contains("contains no test report");
}

#[test]
fn record_marks_a_stopped_run_as_partial() {
    for report in [
        read_fixture("results.trx")
            .replace(r#"Summary outcome="Failed""#, r#"Summary outcome="Aborted""#),
        read_fixture("nunit.xml").replace(r#"label="Ignored""#, r#"label="Cancelled""#),
        read_fixture("robot.xml")
            .replace("Removes Item\">", "Removes Item\"><tag>robot:exit</tag>"),
    ] {
        let project = Sandbox::new();
        project.write("report.xml", &report);
        project.run("tcst record report.xml").assert_success();
        assert_eq!(project.read_table("builds", &["partial"]), ["true"], "{report}");
    }
}

#[test]
fn record_ignores_invalid_bytes_outside_test_ids() {
    let project = Sandbox::new();
    let report = b"<testcase name='a'><failure message='\x01 &#0; \xff'>\xc3</failure></testcase>";
    project.write("report.xml", report);
    project.run("tcst record report.xml").assert_success();
    assert_eq!(get_results(&project), ["a fail"]);
}

/// The `build.xml` of build `number`. It also has a shared library's commit, and an older build's.
fn format_jenkins_build(number: usize, commit: &str, result: &str) -> String {
    let format_entry = |branch: &str, commit: &str, number: usize| {
        format!(
            "<entry><string>refs/remotes/origin/{branch}</string><hudson.plugins.git.util.Build>\
             <marked><sha1>{commit}</sha1></marked><revision reference='../marked'/>\
             <hudsonBuildNumber>{number}</hudsonBuildNumber></hudson.plugins.git.util.Build></entry>"
        )
    };
    let checkouts = [
        format_entry("library", &"1".repeat(40), number),
        format_entry("topic", commit, number) + &format_entry("old", &"2".repeat(40), 1),
    ]
    .map(|entries| {
        format!(
            "<hudson.plugins.git.util.BuildData><buildsByBranchName>{entries}</buildsByBranchName>\
             </hudson.plugins.git.util.BuildData>"
        )
    });
    let (actions, timestamp) = (checkouts.concat(), 1_772_359_200_000 + number * 1000);
    format!(
        "<flow-build><actions>{actions}</actions><timestamp>{timestamp}</timestamp><result>{result}</result></flow-build>"
    )
}

#[test]
fn import_and_record_take_a_jenkins_builds_commit_from_build_xml() {
    let project = Sandbox::with_repository();
    project.write(".gitignore", "job\n");
    project.commit();
    let results = read_fixture("jenkins/junitResult.xml");
    let mut commits = Vec::new();
    for (number, result) in [(9, "UNSTABLE"), (10, "ABORTED")] {
        project.write(&format!("file{number}"), "");
        commits.push(project.commit());
        let build = format_jenkins_build(number, commits.last().unwrap(), result);
        project.write(&format!("job/builds/{number}/build.xml"), build);
        project.write(&format!("job/builds/{number}/junitResult.xml"), &results);
        project.write(&format!("job/builds/{number}/changelog.xml"), "commit 1a2b3c\n");
    }
    project.write("job/config.xml", "<flow-definition/>");
    project.write("job/workspace/report.xml", "<testcase name='stale'/>");
    #[cfg(unix)]
    for (link, target) in [("lastSuccessfulBuild", "9"), ("lastFailedBuild", "-1")] {
        std::os::unix::fs::symlink(target, project.path("job/builds").join(link)).unwrap();
    }
    project.run("tcst import job").assert_success();
    assert_eq!(
        project.read_table("builds", &["build", "commit", "branch", "time", "partial"]),
        [
            format!("9 {} topic 2026-03-01T10:00:09Z false", commits[0]),
            format!("10 {} topic 2026-03-01T10:00:10Z true", commits[1]),
        ]
    );
    assert_eq!(project.read_table("changes", &["build", "path"]), ["9 file9", "10 file10"]);
    project.run("tcst record job/builds/9 --build again").assert_success();
    assert_eq!(project.read_table("builds", &["commit"])[2], commits[0]);
}

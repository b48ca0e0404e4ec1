//! The effect of coverage and imports on a selection within a budget.

use crate::shop::{self, TEST_COUNT, UNCOVERED_LINE, break_line, replace_text, run_predict};
use crate::support::{Sandbox, format_report};

#[test]
fn predict_ranks_the_covering_test_first_and_explains_it() {
    let shop = shop::create_collected();
    for test in [2, 5] {
        shop.run_git("checkout .");
        break_line(&shop, 2 * test + 1);
        assert_eq!(
            run_predict(&shop, "--budget 1s").assert_success().list_lines(),
            [format!("suite::t{test}")]
        );
    }
    let reason =
        run_predict(&shop, "--format json").assert_success().parse_json()["tests"][0]["reason"]
            .to_string();
    assert!(reason.contains("covers changed lines of src/shop.c"), "{reason}");
}

#[test]
fn predict_aligns_coverage_when_the_measured_commit_is_missing() {
    let shop = shop::create_collected();
    shop.write(
        "src/shop.c",
        format!("a();\nb();\nc();\nd();\n{}", shop::generate_source().replace('\n', "\r\n")),
    );
    shop.run_git("commit -qa --amend -m rewritten");
    shop.run_git("reflog expire --expire=now --all");
    shop.run_git("gc -q --prune=now");
    break_line(&shop, 7);
    shop.run_git("mv src/shop.c src/store.c");
    assert_eq!(run_predict(&shop, "--budget 1s").assert_success().list_lines(), ["suite::t3"]);
    shop.commit();
    shop.run_git("checkout -q HEAD~");
    assert_eq!(
        run_predict(&shop, "--budget 1s --head main").assert_success().list_lines(),
        ["suite::t3"]
    );
}

#[test]
fn predict_ignores_changed_comments_and_blank_lines() {
    let shop = shop::create_collected();
    break_line(&shop, 13);
    for line in [1, 3, 5, 7] {
        replace_text(
            &shop,
            "src/shop.c",
            &format!("step({line});"),
            &format!("\n/* a\nb */\nstep({line}); // c"),
        );
    }
    assert_eq!(run_predict(&shop, "--budget 1s").assert_success().list_lines(), ["suite::t6"]);
}

#[test]
fn predict_attributes_continuation_and_header_lines_to_their_statements() {
    let shop = shop::create_recorded();
    let source = "int f(int a) {\n  g(1,\n    2);\n}\nint h(int b) {\n  g(3);\n}\n";
    shop.write("src/shop.c", source);
    shop.commit();
    let ran = |test| [0, 0, 2, 0, 0, 6, 0, 0][test];
    let format_record =
        |test| format!("TN:suite::t{test}\nSF:src/shop.c\nDA:{},1\nend_of_record\n", ran(test));
    shop.write("out/lcov.info", (0..TEST_COUNT).map(format_record).collect::<String>());
    shop.run("tcst collect --from out/lcov.info").assert_success();
    for (old, new, test) in [("2)", "0)", "suite::t2"), ("int b", "long b", "suite::t5")] {
        shop.write("src/shop.c", source.replace(old, new));
        assert_eq!(run_predict(&shop, "--budget 1s").assert_success().list_lines(), [test]);
    }
}

#[test]
fn predict_names_uncovered_code_and_excludes_no_test() {
    let shop = shop::create_collected();
    break_line(&shop, UNCOVERED_LINE);
    shop.write("src/new.c", "fresh();\n");
    shop.write("src/rates.csv", "1,2\n");
    let plan = run_predict(&shop, "--budget 100%").assert_success();
    assert_eq!(
        plan.assert_stderr_contains(&format!("cover src/new.c, src/shop.c:{UNCOVERED_LINE}\n"))
            .list_lines()
            .len(),
        TEST_COUNT
    );
}

#[test]
fn predict_ranks_an_unmeasured_test_before_tests_that_miss_the_change() {
    let shop = shop::create_recorded();
    shop.write(
        "out/lcov.info",
        shop::format_lcov("src/shop.c").replace("suite::t4", "suite::gone"),
    );
    shop.run("tcst collect --from out/lcov.info").assert_success();
    break_line(&shop, 3);
    assert_eq!(
        run_predict(&shop, "--budget 2s").assert_success().list_lines(),
        ["suite::t1", "suite::t4"]
    );
}

#[test]
fn predict_keeps_a_repeatedly_failing_test_despite_coverage() {
    let shop = shop::create_collected();
    let ids: Vec<_> = (0..TEST_COUNT).map(|test| format!("suite::t{test}")).collect();
    shop.write(
        "out/red.xml",
        format_report(&ids.iter().map(|id| (&**id, id.ends_with('7'), 1.0)).collect::<Vec<_>>()),
    );
    for build in 0..4 {
        shop.run(&format!("tcst record out/red.xml --build {build} --branch other"))
            .assert_success();
    }
    break_line(&shop, 3);
    let plan = run_predict(&shop, "--budget 2s").assert_success();
    assert!(["suite::t1", "suite::t7"].iter().all(|id| plan.list_lines().contains(id)), "{plan:?}");
}

#[test]
fn every_selector_fits_the_budget_and_is_deterministic() {
    let shop = shop::create_collected();
    break_line(&shop, 3);
    for selector in ["genetic", "genetic-seeded", "imports", "random"] {
        let plan = |seed| {
            run_predict(&shop, &format!("--budget 3s --selector {selector} --seed {seed}"))
                .assert_success()
                .stdout
        };
        assert_eq!((plan(1).lines().count(), plan(1)), (3, plan(1)), "{selector}");
        assert!(selector != "random" || plan(1) != plan(2));
    }
    let unmeasured = shop::create_recorded();
    assert_eq!(
        run_predict(&unmeasured, "--budget 3s --selector genetic")
            .assert_stderr_contains("needs `tcst collect`")
            .list_lines()
            .len(),
        3
    );
}

#[test]
fn genetic_selector_covers_changed_files_first_and_then_the_project() {
    let shop = shop::create_recorded();
    shop.write("src/till.c", "a();\n");
    shop.commit();
    let till = "TN:suite::t6\nSF:src/till.c\nDA:1,1\nend_of_record\n";
    let wide = "TN:suite::t2\nSF:src/shop.c\nDA:2,1\nDA:4,1\nend_of_record\n";
    shop.write("out/lcov.info", shop::format_lcov("src/shop.c") + till + wide);
    shop.run("tcst collect --from out/lcov.info").assert_success();
    shop.write("src/till.c", "b();\n");
    assert_eq!(
        run_predict(&shop, "--budget 1s --selector genetic").assert_success().list_lines(),
        ["suite::t6"]
    );
    assert_eq!(
        run_predict(&shop, "--budget 2s --selector genetic").assert_success().list_lines(),
        ["suite::t6", "suite::t2"]
    );
}

#[test]
fn predict_follows_imports_without_coverage() {
    let project = Sandbox::with_repository();
    let ids = ["test_a::test", "test_b::test", "test_c::test", "test_d::test"];
    for (name, text) in
        [("a", "import os"), ("b", "import json"), ("c", "import middle"), ("d", "")]
    {
        project.write(&format!("test_{name}.py"), text);
    }
    project.write("middle.py", "from inner import X\n");
    project.write("inner.py", "X = 1\n");
    project.write("report.xml", format_report(&ids.map(|id| (id, false, 1.0))));
    project.commit();
    project.run("tcst record report.xml").assert_success();
    project.write("inner.py", "X = 2\n");
    for selector in ["knapsack", "imports"] {
        let plan = run_predict(&project, &format!("--budget 1s --explain --selector {selector}"))
            .assert_success();
        assert!(
            plan.stdout.contains("test_c::test: imports inner.py at a distance of 2"),
            "{plan:?}"
        );
    }
}

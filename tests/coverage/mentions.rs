//! The words in the tests' own code, where line coverage does not distinguish the tests.

use crate::shop::{self, TEST_COUNT, replace_text, run_predict};

const COLORS: [&str; TEST_COUNT] = ["red", "blue", "green", "pink", "grey", "teal", "lime", "gold"];

fn format_record(test: &str, path: &str, line: usize) -> String {
    format!("TN:{test}\nSF:{path}\nDA:{line},1\nend_of_record\n")
}

#[test]
fn predict_prefers_the_covering_test_that_mentions_the_changed_word() {
    let shop = shop::create_recorded();
    shop.write("src/shop.c", format!("allow({COLORS:?});\n"));
    shop.write("tests/checks.c", COLORS.map(|color| format!("check({color:?});\n")).concat());
    shop.commit();
    let format_records = |test: usize| {
        let id = format!("suite::t{test}");
        format_record(&id, "src/shop.c", 1) + &format_record(&id, "tests/checks.c", test + 1)
    };
    shop.write("out/lcov.info", (0..TEST_COUNT).map(format_records).collect::<String>());
    shop.run("tcst collect --from out/lcov.info").assert_success();
    for test in [2, 5, 7] {
        shop.run_git("checkout .");
        replace_text(&shop, "src/shop.c", COLORS[test], "black");
        assert_eq!(
            run_predict(&shop, "--budget 1s").assert_success().list_lines(),
            [format!("suite::t{test}")]
        );
    }
}

#[test]
fn predict_selects_tests_that_use_a_changed_constant_in_another_file() {
    let shop = shop::create_recorded();
    let names = COLORS.map(str::to_uppercase);
    shop.write("rates.py", names.each_ref().map(|name| format!("{name} = 1\n")).concat());
    shop.write("shop.py", names.each_ref().map(|name| format!("use(rates.{name})\n")).concat());
    shop.commit();
    let file = |context: &dyn Fn(usize) -> String| {
        let contexts: serde_json::Map<_, _> =
            (0..TEST_COUNT).map(|test| ((test + 1).to_string(), [context(test)].into())).collect();
        serde_json::json!({"executed_lines": Vec::from_iter(1..=TEST_COUNT), "missing_lines": [], "contexts": contexts})
    };
    let files = serde_json::json!({"rates.py": file(&|_| String::new()), "shop.py": file(&|test| format!("suite::t{test}"))});
    shop.write("out/coverage.json", serde_json::json!({"meta": {}, "files": files}).to_string());
    shop.run("tcst collect --from out/coverage.json").assert_success();
    for test in [1, 6] {
        shop.run_git("checkout .");
        replace_text(
            &shop,
            "rates.py",
            &format!("{} = 1", names[test]),
            &format!("{} = 2", names[test]),
        );
        let plan = run_predict(&shop, "--budget 1s --explain").assert_success();
        assert!(
            plan.stdout.contains(&format!(
                "suite::t{test}: covers code that uses a changed definition in rates.py"
            )),
            "{plan:?}"
        );
    }
}

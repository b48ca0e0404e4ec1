//! `tcst collect --from`, and the coverage file.

use std::fs;

use crate::shop::{self, TEST_COUNT, break_line, run_predict};

#[test]
fn collect_stores_equal_coverage_for_paths_of_any_machine() {
    let shop = shop::create_recorded();
    shop.write("out/lcov.info", shop::format_lcov("src/shop.c"));
    let collect = "tcst collect --from out/lcov.info --time 2026-03-01T00:00:00Z";
    shop.run(collect).assert_success();
    let read_stored = || fs::read(shop.path(".tcst/coverage.bin")).unwrap();
    let (expected, absolute_path) = (read_stored(), shop.path("src/shop.c").display().to_string());
    for path in [
        &absolute_path,
        r"src\shop.c",
        r"D:\a\my shop\src\shop.c",
        "/home/runner/work/src/shop.c",
        "../src/shop.c",
    ] {
        fs::remove_file(shop.path(".tcst/coverage.bin")).unwrap();
        let utf16 = format!("\u{feff}{}", shop::format_lcov(path).replace('\n', "\r\n"));
        shop.write(
            "out/lcov.info",
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        );
        shop.run(collect).assert_success();
        assert_eq!(read_stored(), expected, "{path}");
    }
}

#[test]
fn collect_names_an_invalid_report_and_keeps_stored_coverage() {
    let shop = shop::create_collected();
    let valid_report = shop::format_lcov("src/shop.c");
    for (text, cause) in [
        (
            shop::format_lcov("/other/project/main.c"),
            "/other/project/main.c (no file in the repository has this suffix)",
        ),
        (valid_report.replace("DA:2,", "DA:200,"), "another version of src/shop.c"),
        (valid_report[..40].to_owned(), "out/bad.info: "),
        (valid_report.replace("DA:2,", "DA:two,"), "out/bad.info: line 4 cannot be parsed"),
        (String::new(), "out/bad.info: it is empty"),
    ] {
        shop.write("out/bad.info", text);
        shop.run("tcst collect --from out/bad.info")
            .assert_exit_code(10)
            .assert_stderr_contains(cause);
    }
    break_line(&shop, 5);
    assert_eq!(run_predict(&shop, "--budget 1s").assert_success().list_lines(), ["suite::t2"]);
}

#[test]
fn collect_names_units_by_report_path_and_accepts_an_earlier_commit() {
    let shop = shop::create_recorded();
    let profile = |line| format!("mode: set\nsrc/shop.c:{line}.1,{line}.9 1 1\n");
    shop.write("out/by-test/suite/t1.out", profile(3));
    shop.write("out/by-test/suite.t2/cover.out", profile(5));
    shop.write("src/shop.c", format!("a();\nb();\n{}", shop::generate_source()));
    shop.commit();
    shop.run("tcst collect --from out/by-test --commit HEAD~").assert_success();
    for test in [1, 2] {
        shop.run_git("checkout .");
        break_line(&shop, 2 * test + 1);
        let plan = run_predict(&shop, "--explain")
            .assert_success()
            .assert_stderr_contains("knows only 2 of 8 tests");
        assert!(plan.stdout.contains(&format!("t{test}: covers changed lines")), "{plan:?}");
    }
}

#[test]
fn commands_report_a_corrupt_or_newer_coverage_file_and_never_replace_it() {
    let shop = shop::create_collected();
    let path = shop.path(".tcst/coverage.bin");
    let mut bytes = fs::read(&path).unwrap();
    bytes[40] ^= 1;
    fs::write(&path, &bytes).unwrap();
    assert_eq!(
        run_predict(&shop, "--budget 1s")
            .assert_success()
            .assert_stderr_contains("coverage.bin is corrupt")
            .list_lines()
            .len(),
        TEST_COUNT
    );
    run_predict(&shop, "--budget 1s --strict").assert_exit_code(13);
    assert!(
        shop.run("tcst status").assert_exit_code(10).stdout.contains("coverage.bin is corrupt")
    );
    shop.run("tcst collect --from out/lcov.info")
        .assert_exit_code(10)
        .assert_stderr_contains("delete it");
    bytes[8] = 99;
    fs::write(&path, &bytes).unwrap();
    run_predict(&shop, "").assert_exit_code(10).assert_stderr_contains("upgrade tcst");
    shop.run("tcst collect --from out/lcov.info")
        .assert_exit_code(10)
        .assert_stderr_contains("upgrade tcst");
    assert_eq!(fs::read(&path).unwrap(), bytes);
}

#[test]
fn collect_stores_the_valid_reports_beside_an_invalid_one() {
    let shop = shop::create_recorded();
    shop.write("out/by-test/all.info", shop::format_lcov("src/shop.c"));
    shop.write("out/by-test/truncated.info", "SF:src/shop.c\nDA:1,");
    shop.run("tcst collect --from out/by-test")
        .assert_exit_code(11)
        .assert_stderr_contains("truncated.info");
    break_line(&shop, 5);
    assert_eq!(run_predict(&shop, "--budget 1s").assert_success().list_lines(), ["suite::t2"]);
}

#[test]
fn import_merges_the_coverage_of_shards_and_keeps_each_tests_newest_measurement() {
    let shop = shop::create_recorded();
    for (day, test, line) in [(1, 1, 3), (2, 2, 5), (3, 1, 7), (4, 6, 3)] {
        shop.write(
            "out/lcov.info",
            format!("TN:suite::t{test}\nSF:src/shop.c\nDA:{line},1\nend_of_record\n"),
        );
        let job = format!("--dir out/job{day} --outbox out/{day} --time 2026-03-0{day}T00:00:00Z");
        shop.run(&format!("tcst collect --from out/lcov.info {job}")).assert_success();
    }
    shop.run("tcst import out/3 out/2 out/1")
        .assert_success()
        .assert_stderr_contains("merged the coverage of out/2");
    fs::write(shop.path("out/4/coverage.bin"), "junk").unwrap();
    shop.run("tcst import out/4")
        .assert_exit_code(11)
        .assert_stderr_contains("out/4/coverage.bin is corrupt");
    for (line, expected) in [(3, &[][..]), (5, &["suite::t2"]), (7, &["suite::t1"])] {
        shop.run_git("checkout .");
        break_line(&shop, line);
        let plan = run_predict(&shop, "--format json").assert_success().parse_json();
        let tests = plan["tests"].as_array().unwrap().iter();
        let covering =
            tests.filter(|test| test["reason"].to_string().contains("covers changed lines"));
        assert_eq!(
            Vec::from_iter(covering.map(|test| test["id"].as_str().unwrap())),
            expected,
            "line {line}"
        );
    }
}

//! A project whose names and history do not show which test executes which line.

use crate::support::{CommandOutput, Sandbox, format_report};

pub const TEST_COUNT: usize = 8;
/// The line that no test executes.
pub const UNCOVERED_LINE: usize = 2 * TEST_COUNT + 2;

/// `shop.c`, in which test `n` runs line `2n + 1`, and all of them take a second.
pub fn generate_source() -> String {
    (1..=UNCOVERED_LINE).map(|line| format!("step({line});\n")).collect()
}

/// The shop's coverage in LCOV, with the file at `path`.
pub fn format_lcov(path: &str) -> String {
    let format_record = |test| {
        let lines: String = (1..=UNCOVERED_LINE)
            .map(|line| format!("DA:{line},{}\n", u8::from(line == 2 * test + 1)))
            .collect();
        format!("TN:suite::t{test}\nSF:{path}\n{lines}end_of_record\n")
    };
    (0..TEST_COUNT).map(format_record).collect()
}

/// Committed, with one passing build and no coverage yet.
pub fn create_recorded() -> Sandbox {
    let shop = Sandbox::with_repository();
    shop.write(".gitignore", "out/\n");
    shop.write("src/shop.c", generate_source());
    shop.commit();
    let ids: Vec<_> = (0..TEST_COUNT).map(|test| format!("suite::t{test}")).collect();
    shop.write(
        "out/report.xml",
        format_report(&ids.iter().map(|id| (&**id, false, 1.0)).collect::<Vec<_>>()),
    );
    shop.run("tcst record out/report.xml").assert_success();
    shop
}

pub fn create_collected() -> Sandbox {
    let shop = create_recorded();
    shop.write("out/lcov.info", format_lcov("src/shop.c"));
    shop.run("tcst collect --from out/lcov.info").assert_success();
    shop
}

pub fn replace_text(project: &Sandbox, path: &str, old: &str, new: &str) {
    let text = project.read(path);
    assert!(text.contains(old), "{old} is not in {path}");
    project.write(path, text.replace(old, new));
}

pub fn break_line(shop: &Sandbox, line: usize) {
    replace_text(shop, "src/shop.c", &format!("step({line});"), &format!("step(-{line});"));
}

/// The plan for the uncommitted edits.
pub fn run_predict(project: &Sandbox, options: &str) -> CommandOutput {
    project.run(&format!("tcst-predict --base HEAD {options}"))
}

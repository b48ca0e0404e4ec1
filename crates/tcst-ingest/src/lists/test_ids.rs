//! A list of tests.

use std::path::Path;

use regex::{Regex, regex};

use super::error::{ListError, ListErrorKind};
use super::lines::{get_json_string, parse_json_items, read_list, split_items};

/// The lines of the list at `path` (`-` for standard input), or the strings of its JSON array. The
/// lines may be a runner's own listing: if no selection format reads them, call [`ensure_test_ids`].
pub fn read_test_list(path: &Path) -> Result<Vec<String>, ListError> {
    read_list(path, parse_test_list)
}

fn parse_test_list(text: &str) -> Result<Vec<String>, ListErrorKind> {
    // `tcst-predict --format json` divides the suite into `tests` and `rest`.
    if let Some(items) = parse_json_items(text, &["tests", "rest"])? {
        let get_id = |item| get_json_string(item, &["id", "nodeid"]).map(str::to_owned);
        return items.iter().map(get_id).collect();
    }
    let lines: Vec<_> = split_items(text).collect();
    let formats = [
        (regex!(r"^<(\?xml|testsuites?[ >])"), "an XML report", "add reports with `tcst record`"),
        (
            regex!(r#"(?i)^("?[\w ]*"?[,;\t])*"?(test|name|id|classname)"?([,;\t]"?[\w ()]*"?)+$"#),
            "a table",
            "pass only the column of ids, without its header",
        ),
    ];
    reject_formats(&lines[..lines.len().min(1)], &formats)?;
    Ok(lines.into_iter().map(str::to_owned).collect())
}

/// Rejects `lines` if they are a runner's listing, or several ids on one line, rather than test ids.
pub fn ensure_test_ids(lines: &[&str]) -> Result<(), ListErrorKind> {
    const WRITE_IDS: &str = "write one id per line, as `tcst-predict` prints them";
    const PYTEST_ADVICE: &str =
        "pass --format pytest, and the output of `pytest --collect-only --verbosity=-1`";
    let formats = [
        (regex!(r"^\S+\.py: \d+$"), "pytest's counts per file", PYTEST_ADVICE),
        (regex!(r"^<(Dir|Module|Package|Function) .*>$"), "pytest's tree of tests", PYTEST_ADVICE),
        (
            regex!(r"^(\d+(/\d+)?|no) tests? collected\b.* in [\d.]+s"),
            "pytest's listing",
            PYTEST_ADVICE,
        ),
        (regex!(r"^Test +#\d+: |^Total Tests: \d+$"), "CTest's listing", "pass --format ctest"),
        (regex!(r"^(ok|\?) +\t\S+\t"), "Go's listing", "pass --format go"),
        (regex!(r"^\S+: (test|benchmark)$"), "the listing of `cargo test`", WRITE_IDS),
        (
            regex!(r"^Running main\(\) from |^\w[\w/]*\.(  # TypeParam.*)?$"),
            "GoogleTest's listing",
            WRITE_IDS,
        ),
        (
            regex!(r"^The following Tests are available:$"),
            "the listing of `dotnet test`",
            WRITE_IDS,
        ),
    ];
    reject_formats(lines, &formats)?;
    let joined_ids = regex!(r"^[\w./-]+::[\w:]+([ ,]+[\w./-]+::[\w:]+)+$");
    let first_line = if lines.len() == 1 { lines } else { &[] };
    reject_formats(first_line, &[(joined_ids, "a list on one line", WRITE_IDS)])
}

/// Each of `formats` is a pattern of a line, the format's name, and what to do instead.
fn reject_formats(
    lines: &[&str],
    formats: &[(&Regex, &'static str, &'static str)],
) -> Result<(), ListErrorKind> {
    for &(pattern, format_name, advice) in formats {
        if let Some(line) = lines.iter().find(|line| pattern.is_match(line)) {
            let line = line.chars().take(100).collect();
            return Err(ListErrorKind::UnsupportedTestFormat { line, format_name, advice });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_ids(text: &str) -> Result<Vec<String>, ListErrorKind> {
        let lines = parse_test_list(text)?;
        ensure_test_ids(&lines.iter().map(String::as_str).collect::<Vec<_>>())?;
        Ok(lines)
    }

    #[test]
    fn parse_test_list_reads_lines_and_json() {
        for text in [
            "a::x[1, 2] \r\n\r\nb::y z\r\n",
            r#"["a::x[1, 2]", "b::y z"]"#,
            r#"{"tests": [{"id": "a::x[1, 2]"}], "rest": ["b::y z"]}"#,
        ] {
            assert_eq!(parse_ids(text).unwrap(), ["a::x[1, 2]", "b::y z"], "{text}");
        }
    }

    #[test]
    fn ensure_test_ids_names_the_format_of_a_listing() {
        for (text, expected) in [
            ("tests/test_cart.py: 2\n", "pytest's counts"),
            ("<Module test_cart.py>\n  <Function test_adds>\n", "pytest's tree"),
            ("test_cart.py::test_adds\n\n1 test collected in 0.01s\n", "pytest's listing"),
            ("Test project /b\n  Test #1: adds\n", "CTest"),
            ("TestAdds\nok  \tshop/cart\t0.002s\n", "Go's listing"),
            ("cart::adds: test\n", "cargo test"),
            ("Cart.\n  Adds\n", "GoogleTest"),
            ("test,duration\na::x,1\n", "a table"),
            ("<testsuite name='a'/>", "XML report"),
            ("a::x a::y", "one line"),
            (r#"{"suites": 1}"#, "not an array"),
        ] {
            let message = parse_ids(text).unwrap_err().to_string();
            assert!(message.contains(expected), "{text}: {message}");
        }
    }
}

//! One small report per kind of quirk, and input that is not a report.

use std::io::Read;
use std::path::Path;

use proptest::prelude::*;
use tcst_core::{TestIdBuilder, TestIdInterner};
use tcst_ingest::report::{self, MAX_DEPTH, MAX_ID_BYTES, Report, ReportErrorKind};

const ACCENTS: &[&str] = &["café::größe pass 1"];
const QUIRKS: [(&str, &[&str]); 15] = [
    ("nested", &["inner::deep pass 1", "outer::shallow pass 2"]),
    ("bare-suite", &["cart::adds pass 1"]),
    ("bare-case", &["cart::adds fail"]),
    ("retries", &["c::recovers flaky 1", "c::stays fail 1", "c::twice fail 3"]),
    ("status", &["c::off skip", "c::unrun skip", "c::red fail", "c::both fail", "c::green pass"]),
    ("suite-error", &["shop.CartTest fail"]),
    ("missing-attributes", &["alone pass", "Old::style pass", "(unnamed) fail"]),
    ("interrupted", &["c::done pass 1"]),
    ("times", &["grouped pass 1234.5", "comma pass 0.026", "negative pass", "word pass"]),
    ("output", &["a < b & é pass"]),
    ("entities", &["&file;&b; pass"]),
    ("latin1", ACCENTS),
    ("utf16le", ACCENTS),
    ("utf16be", ACCENTS),
    ("utf8-called-utf16", ACCENTS),
];

fn get_fixture_path(quirk: &str) -> String {
    format!("{}/tests/reports/{quirk}.xml", env!("CARGO_MANIFEST_DIR"))
}

fn parse_source(source: impl Read) -> Result<Report, ReportErrorKind> {
    report::parse_report(
        source,
        "",
        &TestIdBuilder::new(Path::new("/repo")),
        &mut TestIdInterner::default(),
    )
}

#[test]
fn read_reports_gives_the_expected_results_for_each_quirk() {
    for (quirk, expected) in QUIRKS {
        let mut test_ids = TestIdInterner::default();
        let reports = report::read_reports(
            &[get_fixture_path(quirk).into()],
            &TestIdBuilder::new(Path::new("/repo")),
            &mut test_ids,
        );
        let actual = reports.results.iter().map(|result| {
            let seconds = result.seconds().map(|seconds| format!(" {seconds}")).unwrap_or_default();
            format!("{} {}{seconds}", test_ids.get(result.test), result.outcome())
        });
        assert_eq!(actual.collect::<Vec<_>>(), expected, "{quirk}: {:?}", reports.errors);
        assert_eq!(reports.is_interrupted, quirk == "interrupted");
    }
}

#[test]
fn parse_report_names_the_cause_for_invalid_input() {
    let deep = "<testsuite>".repeat(MAX_DEPTH + 1);
    let long = format!("<testcase name='{}'/>", "x".repeat(MAX_ID_BYTES + 1));
    let cases: [(&[u8], &str); 10] = [
        (b"", "is empty"),
        (b" \n", "is empty"),
        (b"Build failed", "is not XML"),
        (b"Tom & Jerry <!-- -->", "is not XML"),
        (b"<coverage/>", "its root element is <coverage>"),
        (b"<testsuite><testcase></testsuite>", "not well-formed"),
        (b"<testsuite><![CDATA[cut", "is truncated"),
        (b"<testcase name='caf\xe9'/>", "encoding"),
        (deep.as_bytes(), "nested deeper than"),
        (long.as_bytes(), "longer than the limit"),
    ];
    for (bytes, cause) in cases {
        let message = parse_source(bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

#[test]
fn parse_report_rejects_a_report_truncated_at_any_byte() {
    for quirk in ["retries", "output", "utf16le"] {
        let bytes = std::fs::read(get_fixture_path(quirk)).unwrap();
        for length in 0..bytes.len() - 2 {
            assert!(parse_source(&bytes[..length]).is_err(), "{quirk} cut at {length}");
        }
    }
}

#[test]
fn parse_report_skips_output_longer_than_the_tag_limit() {
    let filler = || std::io::repeat(b'x').take(report::MAX_TAG_BYTES as u64 + (1 << 20));
    let parse_around_filler = |start: &'static str, end: &'static str| {
        parse_source(start.as_bytes().chain(filler()).chain(end.as_bytes()))
    };
    assert_eq!(
        parse_around_filler(
            "<testcase name='t'><system-out><![CDATA[",
            "]]></system-out></testcase>"
        )
        .unwrap()
        .results
        .len(),
        1
    );
    assert!(matches!(
        parse_around_filler("<testcase name='", "'/>"),
        Err(ReportErrorKind::TagTooLong)
    ));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn parse_report_preserves_any_test_name(name in "[!-?A-~é日😀][ -?A-~é日😀]{0,20}[!-?A-~]") {
        let xml = format!("<testcase classname='c' name=\"{}\"/>", quick_xml::escape::escape(&name));
        let mut test_ids = TestIdInterner::default();
        let report = report::parse_report(xml.as_bytes(), "", &TestIdBuilder::new(Path::new("/repo")), &mut test_ids).unwrap();
        prop_assert_eq!(test_ids.get(report.results[0].test), format!("c::{name}"));
    }

    #[test]
    fn parse_report_neither_panics_nor_adds_tests_for_corrupt_bytes(quirk in 0..QUIRKS.len(), edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let mut bytes = std::fs::read(get_fixture_path(QUIRKS[quirk].0)).unwrap();
        for (index, byte) in edits {
            *index.get_mut(&mut bytes) = byte;
        }
        let tag_count = bytes.iter().filter(|byte| **byte == b'<').count();
        prop_assert!(parse_source(bytes.as_slice()).map_or(0, |report| report.results.len()) <= tag_count);
    }
}

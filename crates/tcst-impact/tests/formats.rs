//! Every format gives the same lines for the same run, and no text makes a reader panic.

use proptest::prelude::*;
use tcst_impact::coverage::formats::{CoverageReportError, parse_report};
use tcst_impact::coverage::{CoverageBuilder, PathResolver};

/// In each, lines 1 and 2 of `src/shop/cart.x` ran, and line 4 did not.
const SAMPLES: [&str; 7] = [
    include_str!("fixtures/run.info"),
    include_str!("fixtures/istanbul.json"),
    include_str!("fixtures/coverage-py.json"),
    include_str!("fixtures/cobertura.xml"),
    include_str!("fixtures/jacoco.xml"),
    include_str!("fixtures/clover.xml"),
    include_str!("fixtures/go.out"),
];

/// The lines that ran, and those that could have.
fn parse_lines(text: &str) -> Result<[Vec<u32>; 2], CoverageReportError> {
    let (mut report, mut builder) = (parse_report(text)?, CoverageBuilder::default());
    PathResolver::new(["src/shop/cart.x".to_owned()]).resolve_paths(&mut report);
    builder.add_report("test", report);
    let (coverage, _) = builder.finish(None, |_| Some(b"1\n2\n3\n4\n".to_vec()));
    let file = coverage.get_file("src/shop/cart.x").unwrap_or_default();
    Ok([
        file.blocks.iter().flat_map(|block| &block.lines).collect(),
        file.executable.iter().collect(),
    ])
}

#[test]
fn parse_report_gives_equal_lines_for_every_format_and_line_ending() {
    for sample in SAMPLES {
        let windows = format!("\u{feff}\r\n{}", sample.replace('\n', "\r\n"));
        for text in [sample, sample.trim_end(), &windows, &sample.replace('\n', "\r")] {
            assert_eq!(parse_lines(text), Ok([vec![1, 2], vec![1, 2, 4]]), "{text}");
        }
    }
}

#[test]
fn parse_report_rejects_truncated_reports() {
    for sample in SAMPLES {
        assert!(parse_report(&sample[..sample.len() - 4]).is_err(), "{sample}");
    }
    assert_eq!(parse_report(" \n"), Err(CoverageReportError::Empty));
    assert_eq!(parse_report("<testsuite/>"), Err(CoverageReportError::Unknown));
}

#[test]
fn parse_report_excludes_unexecuted_statements_nested_in_executed_ones() {
    let span = |first, last| format!(r#"{{"start":{{"line":{first}}},"end":{{"line":{last}}}}}"#);
    let (outer, inner) = (span(1, 4), span(2, 3));
    let text = format!(
        r#"{{"shop/cart.x":{{"statementMap":{{"0":{outer},"1":{inner}}},"s":{{"0":1,"1":0}}}}}}"#
    );
    assert_eq!(parse_lines(&text).unwrap()[0], [1, 4]);
}

#[test]
fn parse_report_counts_negative_and_oversized_hit_counts_as_executed() {
    for count in ["-3", "1e30", "18446744073709551616", "2,checksum"] {
        let text = format!("SF:shop/cart.x\nDA:1,{count}\nDA:2,0\nend_of_record\n");
        assert_eq!(parse_lines(&text), Ok([vec![1], vec![1, 2]]), "{count}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn parse_report_never_panics_on_corrupt_input(
        sample in prop::sample::select(&SAMPLES[..]),
        splices in prop::collection::vec(
            (any::<prop::sample::Index>(), 0..12usize, r#"[0-9]{0,11}|[<>/"{}:,.\n\\ -]{0,3}|\PC{0,3}"#),
            1..4,
        ),
    ) {
        let mut characters: Vec<char> = sample.chars().collect();
        for (index, length, new) in splices {
            let start = index.index(characters.len());
            characters.splice(start..characters.len().min(start + length), new.chars());
        }
        if let Ok([executed, executable]) = parse_lines(&String::from_iter(characters)) {
            prop_assert!(executed.iter().all(|line| executable.contains(line)));
        }
    }
}

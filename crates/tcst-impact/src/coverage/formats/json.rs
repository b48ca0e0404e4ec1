//! Istanbul's `coverage-final.json`, and coverage.py's JSON report.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::report::{
    CoverageReport, CoverageReportError, FileHits, HitContext, is_executed, validate_line_range,
};

#[derive(Deserialize)]
struct JsonReportHeader {
    meta: Option<IgnoredAny>,
    files: Option<BTreeMap<String, PythonFile>>,
}

#[derive(Deserialize)]
struct PythonFile {
    executed_lines: Vec<u32>,
    missing_lines: Vec<u32>,
    #[serde(default)]
    contexts: BTreeMap<u32, Vec<String>>,
}

#[derive(Deserialize)]
struct IstanbulFile {
    #[serde(rename = "statementMap")]
    statements: BTreeMap<String, Span>,
    #[serde(rename = "s")]
    counts: BTreeMap<String, Option<f64>>,
}

#[derive(Deserialize)]
struct Span {
    start: Position,
    end: Position,
}

#[derive(Deserialize)]
struct Position {
    line: Option<u32>,
}

fn decode_json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, CoverageReportError> {
    serde_json::from_str(text).map_err(|error| match error.is_eof() {
        true => CoverageReportError::Truncated,
        false => CoverageReportError::Invalid(format!(
            "it is not Istanbul's or coverage.py's JSON: {error}"
        )),
    })
}

pub fn parse_json(text: &str) -> Result<CoverageReport, CoverageReportError> {
    let mut report = CoverageReport::default();
    if let JsonReportHeader { meta: Some(_), files: Some(files) } = decode_json(text)? {
        let has_contexts = files
            .values()
            .flat_map(|file| file.contexts.values())
            .flatten()
            .any(|name| !name.is_empty());
        for (path, file) in files {
            report.hits.extend(convert_python_file(&path, file, has_contexts)?);
        }
    } else {
        for (path, file) in decode_json::<BTreeMap<String, IstanbulFile>>(text)? {
            report.hits.push(convert_istanbul_file(&path, &file)?);
        }
    }
    Ok(report)
}

fn convert_python_file(
    path: &str,
    file: PythonFile,
    has_contexts: bool,
) -> Result<Vec<FileHits>, CoverageReportError> {
    let context = if has_contexts { HitContext::Import } else { HitContext::Unnamed };
    let mut unattributed = FileHits { context, ..FileHits::new(path) };
    file.missing_lines.iter().try_for_each(|&line| unattributed.mark_lines(line, line, false))?;
    file.executed_lines
        .iter()
        .try_for_each(|&line| unattributed.mark_lines(line, line, !has_contexts))?;
    let mut tests = BTreeMap::new();
    for (&line, contexts) in &file.contexts {
        for context in contexts {
            // pytest-cov adds the test's phase.
            let mut phases = ["|run", "|setup", "|teardown"].into_iter();
            let hits = match phases.find_map(|phase| context.strip_suffix(phase)).unwrap_or(context)
            {
                "" => &mut unattributed,
                test => tests.entry(test).or_insert_with(|| FileHits {
                    context: HitContext::Test(test.into()),
                    ..FileHits::new(path)
                }),
            };
            hits.mark_lines(line, line, true)?;
        }
    }
    Ok(tests.into_values().chain([unattributed]).collect())
}

/// A line belongs to the statements that start on it, else to the innermost one that contains it.
fn convert_istanbul_file(path: &str, file: &IstanbulFile) -> Result<FileHits, CoverageReportError> {
    let to_statement = |(key, span): (&String, &Span)| {
        let was_executed = file.counts.get(key).copied().flatten().is_some_and(is_executed);
        Some((span.start.line?, span.end.line.max(span.start.line)?, was_executed))
    };
    let mut statements: Vec<_> = file.statements.iter().filter_map(to_statement).collect();
    statements.sort_by_key(|&(first, last, was_executed)| (Reverse(last - first), was_executed));
    let mut hits = FileHits::new(path);
    for &(first, last, was_executed) in &statements {
        hits.executed.remove_range(validate_line_range(first, last)?);
        hits.mark_lines(first, last, was_executed)?;
    }
    for (first, _, was_executed) in statements {
        hits.mark_lines(first, first, was_executed)?;
    }
    Ok(hits)
}

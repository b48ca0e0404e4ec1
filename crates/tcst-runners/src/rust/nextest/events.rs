//! Decoding nextest's `libtest-json-plus` output.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;
use tcst_core::Outcome;
use tcst_engine::{CaseResult, SessionEvent, UnitIndex};

use crate::runner::Decoded;

/// Under `--no-capture`, an event may follow a test's output on the same line.
static EVENT_START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{"type":"(?:test|suite)","event":"|^"\}$"#).expect("the pattern is valid")
});
/// nextest does not escape names, so a line about a test with a quote in its name is not JSON.
static TEST_EVENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^\{"type":"test","event":"(\w+)","name":"(.*?)"(?:\}$|,"exec_time":([\d.e-]+)(?:,"stdout":(".*"))?)"#)
        .expect("the pattern is valid")
});

/// The state of one process.
#[derive(Default)]
pub(super) struct Decoder {
    /// By event name, each requested unit and its id.
    pub(super) units: HashMap<String, (UnitIndex, String)>,
    /// Whether the user asked for the libtest output too.
    pub(super) prints_events: bool,
}

impl Decoder {
    /// The unit of `event_name`, and whether the name ends with a count of attempts.
    fn find_unit(&self, event_name: &str) -> Option<(&(UnitIndex, String), bool)> {
        match self.units.get(event_name) {
            Some(unit) => Some((unit, false)),
            None => Some((self.units.get(event_name.rsplit_once('#')?.0)?, true)),
        }
    }

    pub(super) fn decode_line(&self, line: &str, decoded: &mut Decoded) {
        let event_start = EVENT_START.find(line).map(|found| found.start());
        match event_start.filter(|_| !self.prints_events) {
            Some(start) => decoded.output.push_str(&line[..start]),
            None => decoded.output.extend([line, "\n"]),
        }
        let Some(event) = event_start.and_then(|start| TEST_EVENT.captures(&line[start..])) else {
            return;
        };
        let unescape = |json: &str| serde_json::from_str::<String>(json).ok();
        let find_unescaped = || self.find_unit(&unescape(&format!("\"{}\"", &event[2]))?);
        let Some((&(unit, ref id), was_retried)) =
            self.find_unit(&event[2]).or_else(find_unescaped)
        else {
            return;
        };
        let outcome = match &event[1] {
            "started" => return decoded.events.push(SessionEvent::UnitStarted(unit)),
            "ok" if was_retried => Outcome::Flaky,
            "ok" => Outcome::Pass,
            "ignored" => Outcome::Skip,
            _ => Outcome::Fail,
        };
        let result = CaseResult {
            id: id.clone(),
            outcome,
            seconds: event.get(3).and_then(|seconds| seconds.as_str().parse().ok()),
            message: event.get(4).and_then(|stdout| unescape(stdout.as_str())).unwrap_or_default(),
        };
        decoded.events.push(SessionEvent::TestFinished { unit: Some(unit), result });
        decoded.events.push(SessionEvent::UnitFinished(unit));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decode_line_reads_an_unescaped_name_after_uncaptured_output() {
        let units = HashMap::from_iter([(r#"p::b$say "hi""#.to_owned(), (3, "id".to_owned()))]);
        let mut decoded = Decoded::default();
        let line = r##"text{"type":"test","event":"ok","name":"p::b$say "hi"#2","exec_time":0.5}"##;
        Decoder { units, prints_events: false }.decode_line(line, &mut decoded);
        assert_eq!(decoded.output, "text");
        let SessionEvent::TestFinished { unit, result } = &decoded.events[0] else {
            panic!("expected a result")
        };
        assert_eq!((*unit, result.outcome, result.seconds), (Some(3), Outcome::Flaky, Some(0.5)));
    }
}

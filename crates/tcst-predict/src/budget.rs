//! Parsing budgets and percentages.

use std::str::FromStr;

/// How long a selection may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// In seconds.
    Seconds(f64),
    /// As a share, up to 1, of the whole suite's expected time.
    Share(f64),
}

/// A budget or percentage that could not be parsed.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum ParseError {
    #[error("write a percentage above 0% and up to 100%, such as 90%")]
    InvalidPercentage,
    #[error("no test fits in no time; write a budget such as 90s, 5m or 20%")]
    ZeroDuration,
    #[error("a budget needs a unit; write {0}s, {0}m or {0}%")]
    MissingUnit(String),
    #[error("write a time or a share of the suite, such as 90s, 5m, 1h30m or 20%")]
    InvalidBudget,
}

/// The share that `text`, such as `95%`, stands for.
pub fn parse_percent(text: &str) -> Result<f64, ParseError> {
    let percent =
        text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let percent = percent.filter(|percent| *percent > 0.0 && *percent <= 100.0);
    percent.map(|percent| percent / 100.0).ok_or(ParseError::InvalidPercentage)
}

impl FromStr for Budget {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim().to_lowercase();
        if text.ends_with('%') {
            return parse_percent(&text).map(Self::Share);
        }
        match (humantime::parse_duration(&text), text.parse::<f64>()) {
            (Ok(duration), _) if duration.is_zero() => Err(ParseError::ZeroDuration),
            (Ok(duration), _) => Ok(Self::Seconds(duration.as_secs_f64())),
            (_, Ok(number)) if number > 0.0 => Err(ParseError::MissingUnit(text)),
            _ => Err(ParseError::InvalidBudget),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_str_parses_durations_and_percentages() {
        for (text, seconds) in [
            ("90s", 90.0),
            ("5M", 300.0),
            ("1h 30m", 5400.0),
            ("1.5m", 90.0),
            ("250ms", 0.25),
            ("5 min", 300.0),
        ] {
            assert_eq!(text.parse(), Ok(Budget::Seconds(seconds)), "{text}");
        }
        assert_eq!("12.5%".parse(), Ok(Budget::Share(0.125)));
    }

    #[test]
    fn from_str_rejects_missing_unit_and_out_of_range_values() {
        assert_eq!(
            "5".parse::<Budget>().unwrap_err().to_string(),
            "a budget needs a unit; write 5s, 5m or 5%"
        );
        for text in ["abc", "", "0s", "-5m", "0%", "120%", "nan%"] {
            assert!(text.parse::<Budget>().is_err(), "{text}");
        }
    }
}

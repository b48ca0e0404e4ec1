//! Timestamps as reports, git, spreadsheets and directory names write them.
//!
//! Every function returns microseconds since the Unix epoch. A time without an offset is in UTC.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use regex::{Captures, regex};

pub(crate) const MICROSECONDS_PER_HOUR: i64 = 3_600_000_000;

/// How to read a date such as `03/04/2026`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Parses a date with an optional time of day and offset, or a Unix time in seconds or milliseconds.
/// A date such as `03/04/2026` needs a `date_order`.
pub(crate) fn parse_timestamp(text: &str, date_order: Option<DateOrder>) -> Option<i64> {
    let text = text.trim();
    if let Ok(timestamp) = text.parse::<Timestamp>() {
        return Some(timestamp.as_microsecond());
    }
    match text.parse::<f64>() {
        Ok(seconds @ 1e8..1e11) => return Some((seconds * 1e6) as i64),
        Ok(milliseconds @ 1e11..1e13) => return Some((milliseconds * 1e3) as i64),
        _ => {}
    }
    let time_pattern = regex!(
        r"(?i)T?(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?:\s*([AP])\.?M\b\.?)?(?:\s*(?:Z|UTC|GMT))?"
    );
    let Some(time_match) = time_pattern.captures(text) else {
        return to_microseconds(parse_date(text, date_order)?.into(), Offset::UTC);
    };
    let range = time_match.get_match().range();
    // git's default format puts the year after the time.
    let suffix = regex!(r"(?i)^(\s+\d{4})?\s*(?:([+-])(\d\d):?(\d\d)?)?(?:\s*UTC)?$")
        .captures(&text[range.end..])?;
    let date_text = format!("{}{}", &text[..range.start], get_group(&suffix, 1));
    let sign = if get_group(&suffix, 2) == "-" { -1 } else { 1 };
    let offset_minutes = parse_group::<i32>(&suffix, 3) * 60 + parse_group::<i32>(&suffix, 4);
    to_microseconds(
        parse_date(&date_text, date_order)?.to_datetime(parse_time_of_day(&time_match)?),
        Offset::from_seconds(sign * offset_minutes * 60).ok()?,
    )
}

/// Finds a year-first date, with an optional time of day, in a path such as `nightly/2026-03-01_14-30-00`.
pub(crate) fn find_timestamp_in_path(path: &str) -> Option<i64> {
    let captures = regex!(
        r"(?x) (?:^|[^0-9A-Za-z]) (20\d\d) [-_./]? (\d\d) [-_./]? (\d\d)
               (?: [T_\ -]? (\d\d) [-_:.]? (\d\d) (?: [-_:.]? (\d\d) )? Z? )? (?:$|[^0-9A-Za-z])"
    )
    .captures(path)?;
    let get_field = |index| parse_group::<i8>(&captures, index);
    let date = Date::new(parse_group(&captures, 1), get_field(2), get_field(3)).ok()?;
    let time = Time::new(get_field(4), get_field(5), get_field(6), 0).unwrap_or_default();
    to_microseconds(date.to_datetime(time), Offset::UTC)
}

/// Parses a duration such as `1:02:03.5`, or .NET's `1.02:03:04.5` with days, to seconds.
pub(crate) fn parse_clock_duration(text: &str) -> Option<f64> {
    let captures = regex!(r"^(?:(\d+)\.)?(\d+):(\d\d):(\d\d(?:\.\d+)?)$").captures(text.trim())?;
    let get_field = |index| parse_group::<f64>(&captures, index);
    Some(((get_field(1) * 24.0 + get_field(2)) * 60.0 + get_field(3)) * 60.0 + get_field(4))
}

fn get_group<'a>(captures: &Captures<'a>, index: usize) -> &'a str {
    captures.get(index).map_or("", |group| group.as_str())
}

/// A group that did not take part in the match is zero.
fn parse_group<T: std::str::FromStr + Default>(captures: &Captures, index: usize) -> T {
    get_group(captures, index).parse().unwrap_or_default()
}

fn parse_time_of_day(captures: &Captures) -> Option<Time> {
    let hour: i8 = parse_group(captures, 1);
    let hour = match get_group(captures, 5) {
        "" => hour,
        "a" | "A" => hour % 12,
        _ => hour % 12 + 12,
    };
    let nanosecond = format!("{:0<9.9}", get_group(captures, 4)).parse().ok()?;
    Time::new(hour, parse_group(captures, 2), parse_group(captures, 3), nanosecond).ok()
}

fn parse_date(text: &str, date_order: Option<DateOrder>) -> Option<Date> {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let text = text.to_lowercase();
    let (mut numbers, mut month_number) = (Vec::new(), None);
    for token in regex!(r"(\d+)(?:st|nd|rd|th)?|\p{L}+").captures_iter(&text) {
        if let Some(number) = token.get(1) {
            numbers.push(number.as_str());
        } else if !regex!(r"^(mon|tue|wed|thu|fri|sat|sun|at$|t$)").is_match(&token[0]) {
            month_number = Some(MONTHS.iter().position(|month| token[0].starts_with(month))? + 1);
        }
    }
    let month_name_number = month_number.map(|number| number.to_string());
    // Dates with dots are day first in every locale.
    let date_order = if text.contains('.') { Some(DateOrder::DayFirst) } else { date_order };
    let (year, month, day) = match (&numbers[..], month_name_number.as_deref(), date_order) {
        (&[year, day], Some(month), _) if year.len() == 4 => (year, month, day),
        (&[day, year], Some(month), _) => (year, month, day),
        (&[digits], None, _) if digits.len() == 8 && digits.is_ascii() => {
            (&digits[..4], &digits[4..6], &digits[6..])
        }
        (&[year, month, day], None, _) if year.len() == 4 => (year, month, day),
        (&[day, month, year], None, Some(DateOrder::DayFirst)) => (year, month, day),
        (&[month, day, year], None, Some(DateOrder::MonthFirst)) => (year, month, day),
        _ => return None,
    };
    let century = if year.len() == 2 { 2000 } else { 0 };
    Date::new(year.parse::<i16>().ok()? + century, month.parse().ok()?, day.parse().ok()?).ok()
}

fn to_microseconds(datetime: DateTime, offset: Offset) -> Option<i64> {
    TimeZone::fixed(offset).to_timestamp(datetime).ok().map(Timestamp::as_microsecond)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_timestamp(microseconds: Option<i64>) -> Option<String> {
        microseconds.map(|value| Timestamp::from_microsecond(value).unwrap().to_string())
    }

    #[test]
    fn parse_timestamp_accepts_every_unambiguous_spelling() {
        for text in [
            "2026-03-04T09:00:00Z",
            "2026-03-04 10:00:00 +0100",
            "2026-03-04 9:00",
            "2026-03-04T 09:00:00Z",
            "2026/3/4 9:00:00 UTC",
            "20260304 09:00:00.000",
            "04.03.2026 09:00",
            "Wed Mar 4 04:00:00 2026 -0500",
            "Wed, 04 Mar 2026 09:00:00 GMT",
            "March 4th, 2026 at 9:00 AM",
            "1772614800",
            "1772614800000",
        ] {
            let actual = format_timestamp(parse_timestamp(text, None));
            assert_eq!(actual.as_deref(), Some("2026-03-04T09:00:00Z"), "{text}");
        }
    }

    #[test]
    fn parse_timestamp_rejects_ambiguous_and_invalid_text() {
        for text in ["03/04/2026", "2026-03-04 09:00 EST", "2026-13-01", "1.5", "46085", "soon"] {
            assert_eq!(parse_timestamp(text, None), None, "{text}");
        }
    }

    #[test]
    fn parse_timestamp_follows_the_date_order() {
        let parse = |order| format_timestamp(parse_timestamp("3/4/26 12:30 am", Some(order)));
        assert_eq!(parse(DateOrder::DayFirst).unwrap(), "2026-04-03T00:30:00Z");
        assert_eq!(parse(DateOrder::MonthFirst).unwrap(), "2026-03-04T00:30:00Z");
    }

    #[test]
    fn find_timestamp_in_path_ignores_numbers_that_only_start_like_a_date() {
        let find = |path| format_timestamp(find_timestamp_in_path(path));
        assert_eq!(find("x/2026-03-04_09-30-15").unwrap(), "2026-03-04T09:30:15Z");
        assert_eq!(find("2026/03/04").unwrap(), "2026-03-04T00:00:00Z");
        assert_eq!(find("20260304123"), None);
    }
}

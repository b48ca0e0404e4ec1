//! Numbers as locales write them.

/// Reads `1234.5`, `1,234.5`, `1.234,5`, `1 234,5` and `0,026`. A lone comma is a decimal one.
pub(crate) fn parse_decimal(text: &str) -> Option<f64> {
    if let Ok(number) = text.parse() {
        return Some(number);
    }
    let last_separator = text.rfind(['.', ',']).map(|index| char::from(text.as_bytes()[index]));
    let decimal_separator =
        last_separator.filter(|&separator| text.matches(separator).count() == 1);
    let normalized = text.chars().filter_map(|character| match character {
        _ if Some(character) == decimal_separator => Some('.'),
        '.' | ',' | '\'' | '’' => None,
        _ if character.is_whitespace() => None,
        _ => Some(character),
    });
    normalized.collect::<String>().parse().ok()
}

/// Whether `text` is like `1,234`, which is a thousand times more in some locales than in others.
pub(crate) fn has_ambiguous_comma(text: &str) -> bool {
    let is_numeric = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    text.split_once(',').is_some_and(|(integer, fraction)| {
        (1..=3).contains(&integer.len())
            && !integer.starts_with('0')
            && fraction.len() == 3
            && is_numeric(integer)
            && is_numeric(fraction)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_decimal_accepts_the_separators_of_each_locale() {
        for text in ["1234.5", "1,234.5", "1.234,5", "1\u{a0}234,5", "1'234.5", " 1234,5 "] {
            assert_eq!(parse_decimal(text), Some(1234.5), "{text}");
        }
        assert_eq!(parse_decimal("0,026"), Some(0.026));
        assert_eq!(parse_decimal("1,234,567"), Some(1_234_567.0));
        assert_eq!(parse_decimal("soon"), None);
        assert!(has_ambiguous_comma("1,234") && !has_ambiguous_comma("0,234"));
    }
}

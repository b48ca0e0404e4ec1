//! Counts and lists in messages.

use std::fmt::Display;

pub use tcst_core::display::format_count;

const MAX_LISTED_ITEMS: usize = 10;

/// The first ten of `items`, followed by the number of the others.
pub fn format_list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let listed: Vec<_> =
        items.by_ref().take(MAX_LISTED_ITEMS).map(|item| item.to_string()).collect();
    match items.count() {
        0 => listed.join(", "),
        remaining_count => format!("{} and {remaining_count} more", listed.join(", ")),
    }
}

/// `text` with every control character but the tab written as an escape, such as `\u{1b}`, so that
/// a terminal displays it instead of obeying it.
pub fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && character != '\t' {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_control_characters_keeps_only_printable_text() {
        let escaped = escape_control_characters("caf\u{e9}\t\x1b[2J\r\n\u{9b}");
        assert_eq!(escaped, "caf\u{e9}\t\\u{1b}[2J\\r\\n\\u{9b}");
    }
}

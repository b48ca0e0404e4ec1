//! Keeps text in a CSV file from becoming a formula in a spreadsheet.

use std::borrow::Cow;

fn needs_escape(text: &str) -> bool {
    let unquoted = text.trim_start_matches('\'');
    let is_formula = unquoted.starts_with(['=', '+', '-', '@']) && !unquoted.starts_with("->");
    // Readers trim cells, so spaces that belong to the text need escaping too.
    is_formula || unquoted.trim() != unquoted
}

/// `text`, after an apostrophe if a spreadsheet would evaluate it.
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    if needs_escape(text) { format!("'{text}").into() } else { text.into() }
}

/// The text of a cell: trimmed, or exactly what [`escape_formula`] was given.
pub fn unescape_formula(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_escape(text)).unwrap_or_else(|| cell.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_formula_prefixes_formulas_and_round_trips() {
        assert_eq!(escape_formula("=1+1"), "'=1+1");
        for text in ["=1+1", "'=1", "'quoted'", "@a", "-2", "\t=1", "a ", "plain", ""] {
            assert_eq!(unescape_formula(&escape_formula(text)), text);
        }
    }
}

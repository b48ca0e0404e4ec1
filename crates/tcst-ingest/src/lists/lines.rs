//! What both kinds of list share: reading the text, lines, and JSON arrays.

use std::fs::File;
use std::io;
use std::path::Path;

use regex::regex;
use serde_json::Value;
use tcst_core::text::read_text;

use super::error::{ListError, ListErrorKind};

/// Reads the list at `path`, or on standard input for `-`, and parses its text without colour codes.
pub(super) fn read_list<T>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, ListErrorKind>,
) -> Result<T, ListError> {
    let text =
        if path == "-" { read_text(io::stdin()) } else { File::open(path).and_then(read_text) };
    (text.map_err(ListErrorKind::from))
        .and_then(|text| parse(&regex!(r"\x1b\[[0-9;]*m").replace_all(&text, "")))
        .map_err(|cause| ListError { path: path.to_owned(), cause })
}

/// The items of a list, whatever its line endings, trimmed and without blank lines. NUL ends a line too.
pub fn split_items(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = memchr::memchr3_iter(b'\n', b'\r', 0, text.as_bytes()).chain([text.len()]);
    ends.map(move |end| text[std::mem::replace(&mut start, end + 1)..end].trim())
        .filter(|item| !item.is_empty())
}

/// The elements of the JSON arrays in `text`, or `None` if it is not JSON. An array may be under
/// one of `array_keys` in an object, and several values may follow each other, as pages of an API do.
pub(super) fn parse_json_items(
    text: &str,
    array_keys: &[&str],
) -> Result<Option<Vec<Value>>, ListErrorKind> {
    // `[id].tsx` and `{{name}}/setup.py` are paths.
    if !regex!(r#"^\s*(\[\s*(\\?"|\{|\])|\{\s*["}])"#).is_match(text) {
        return Ok(None);
    }
    // GitHub Actions pass arrays between steps with escaped quotes.
    let is_escaped = regex!(r#"^\s*\[\s*\\""#).is_match(text);
    let text = if is_escaped { &text.replace("\\\"", "\"") } else { text };
    let mut items = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        let value = value?;
        let arrays: Vec<_> = (array_keys.iter().map(|key| &value[key]).chain([&value]))
            .filter_map(Value::as_array)
            .collect();
        if arrays.is_empty() {
            items.push(value);
        } else {
            items.extend(arrays.into_iter().flatten().cloned());
        }
    }
    Ok(Some(items))
}

/// `item` itself if it is a string, or else the string under the first of `keys` that it has.
pub(super) fn get_json_string<'a>(
    item: &'a Value,
    keys: &'static [&'static str],
) -> Result<&'a str, ListErrorKind> {
    (item.as_str().or_else(|| keys.iter().find_map(|key| item[key].as_str())))
        .ok_or(ListErrorKind::UnsupportedJson(keys))
}

//! The interface of one topic of the status.

/// A labelled entry of the text output. It is omitted if it has no lines.
pub(super) struct Entry {
    pub(super) label: &'static str,
    pub(super) lines: Vec<String>,
}

impl Entry {
    pub(super) fn new(label: &'static str, lines: impl IntoIterator<Item = String>) -> Self {
        Self { label, lines: lines.into_iter().collect() }
    }
}

pub(super) trait Section {
    fn list_entries(&self) -> Vec<Entry>;

    /// Returns what looks wrong, each with its remedy.
    fn list_warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Returns `text`, followed by a comma and `time` if that is known.
pub(super) fn append_time(text: String, time: Option<&str>) -> String {
    time.map_or(text.clone(), |time| format!("{text}, {time}"))
}

//! An open report file: a cursor over its XML elements, or its JSON value.

use std::borrow::Cow;
use std::io::{BufReader, Read};

use quick_xml::events::Event;
use quick_xml::events::attributes::{Attribute, Attributes};
use quick_xml::{Reader, XmlVersion};
use regex::bytes::Regex;
use serde::de::DeserializeOwned;

use super::error::{MAX_DEPTH, ReportErrorKind};
use super::input::DecodedInput;

/// Where the cursor stands on the current element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tag {
    Start,
    End,
}

pub(super) struct Document<'a> {
    /// The file's path, with forward slashes.
    pub(super) path: &'a str,
    /// The first chunk of the file, by which formats recognise it.
    head: Vec<u8>,
    reader: Reader<DecodedInput<'a>>,
    event_buffer: Vec<u8>,
    /// The names of the open elements, each after a slash.
    element_path: String,
    /// The length of `element_path` before each open element.
    parent_lengths: Vec<usize>,
    raw_attributes: String,
    /// The next step, if it needs no reading: the root's start, or the end of an empty element.
    pending_tags: Vec<Tag>,
    is_at_end_tag: bool,
}

impl<'a> Document<'a> {
    /// Opens `source`. An XML document is read up to its root element.
    pub(super) fn open(source: &'a mut dyn Read, path: &'a str) -> Result<Self, ReportErrorKind> {
        let mut input = DecodedInput::new(source);
        let head = input.peek(1)?.trim_ascii_start().to_vec();
        let mut document = Self {
            path,
            head,
            reader: Reader::from_reader(input),
            event_buffer: Vec::new(),
            element_path: String::new(),
            parent_lengths: Vec::new(),
            raw_attributes: String::new(),
            pending_tags: Vec::new(),
            is_at_end_tag: false,
        };
        if !document.is_json() {
            if document.advance()?.is_none() {
                let is_text = document.head.first().is_some_and(|byte| *byte != b'<');
                return Err(if is_text { ReportErrorKind::NotXml } else { ReportErrorKind::Empty });
            }
            document.pending_tags.push(Tag::Start);
        }
        Ok(document)
    }

    pub(super) fn is_json(&self) -> bool {
        self.head.starts_with(b"{") || self.path.to_lowercase().ends_with(".json")
    }

    /// Whether `pattern` matches in the first 64 KiB.
    pub(super) fn head_matches(&self, pattern: &Regex) -> bool {
        pattern.is_match(&self.head)
    }

    pub(super) fn get_file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn has_invalid_bytes(&self) -> bool {
        self.reader.get_ref().has_invalid_bytes
    }

    pub(super) fn read_json<T: DeserializeOwned>(&mut self) -> Result<T, ReportErrorKind> {
        Ok(serde_json::from_reader(BufReader::new(self.reader.get_mut()))?)
    }

    /// Moves to the next start or end of an element. Returns `None` at the end of the file.
    pub(super) fn advance(&mut self) -> Result<Option<Tag>, ReportErrorKind> {
        if self.is_at_end_tag {
            self.element_path.truncate(self.parent_lengths.pop().unwrap_or_default());
        }
        let tag = match self.pending_tags.pop() {
            Some(tag) => Some(tag),
            None => self.read_tag()?,
        };
        self.is_at_end_tag = tag == Some(Tag::End);
        Ok(tag)
    }

    fn read_tag(&mut self) -> Result<Option<Tag>, ReportErrorKind> {
        loop {
            self.reader.get_mut().skip_text(|_, _| {})?;
            self.event_buffer.clear();
            let start = match self.reader.read_event_into(&mut self.event_buffer)? {
                Event::Start(start) => start,
                Event::Empty(start) => {
                    self.pending_tags.push(Tag::End);
                    start
                }
                Event::End(_) => return Ok(Some(Tag::End)),
                Event::Eof if self.parent_lengths.is_empty() => return Ok(None),
                Event::Eof => return Err(ReportErrorKind::Truncated),
                _ => continue,
            };
            if self.parent_lengths.len() == MAX_DEPTH {
                return Err(ReportErrorKind::TooDeep);
            }
            self.parent_lengths.push(self.element_path.len());
            self.element_path.push('/');
            self.element_path.push_str(start.local_name().into_inner());
            start.attributes_raw().clone_into(&mut self.raw_attributes);
            return Ok(Some(Tag::Start));
        }
    }

    /// The current element's name, without a namespace prefix. It is empty in a JSON document.
    pub(super) fn get_name(&self) -> &str {
        self.parent_lengths.last().map_or("", |length| &self.element_path[length + 1..])
    }

    pub(super) fn get_parent_name(&self) -> &str {
        self.element_path.rsplit('/').nth(1).unwrap_or_default()
    }

    /// The number of open elements, the current one included.
    pub(super) fn get_depth(&self) -> usize {
        self.parent_lengths.len()
    }

    /// Whether the path of the current element ends with `suffix`, such as `/cases/case`.
    pub(super) fn is_at(&self, suffix: &str) -> bool {
        self.element_path.ends_with(suffix)
    }

    /// The attributes of the last start tag, as written.
    pub(super) fn get_raw_attributes(&self) -> &str {
        &self.raw_attributes
    }

    /// The values of the attributes `names` in the last start tag. A missing one is empty.
    pub(super) fn get_attributes<const N: usize>(
        &self,
        names: [&str; N],
    ) -> Result<[Cow<'_, str>; N], ReportErrorKind> {
        let mut values = [const { Cow::Borrowed("") }; N];
        for attribute in Attributes::new(&self.raw_attributes, 0).with_checks(false) {
            let attribute = attribute.map_err(quick_xml::Error::from)?;
            if let Some(index) = names.iter().position(|name| *name == attribute.key.0) {
                values[index] = unescape_attribute(attribute);
            }
        }
        Ok(values)
    }

    /// The text that follows the current start tag, up to the next tag.
    pub(super) fn read_text(&mut self) -> Result<String, ReportErrorKind> {
        if self.pending_tags.is_empty() {
            self.reader.get_mut().read_text()
        } else {
            Ok(String::new())
        }
    }
}

/// An entity that XML does not predefine stays as written: none is ever resolved.
fn unescape_attribute(attribute: Attribute<'_>) -> Cow<'_, str> {
    // Nearly all values need no unescaping, and this check is much faster than the library's scan.
    let is_plain = attribute
        .value
        .bytes()
        .fold(true, |is_plain, byte| is_plain & (byte >= b' ') & (byte != b'&'));
    let normalize = || attribute.normalized_value(XmlVersion::Implicit1_0).ok();
    (!is_plain).then(normalize).flatten().unwrap_or(attribute.value)
}

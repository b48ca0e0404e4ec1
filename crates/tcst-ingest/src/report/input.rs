//! A report's bytes as UTF-8, with lookahead.
//!
//! Captured output can be a gigabyte, and can contain secrets and invalid bytes. It is skipped in
//! the read buffer and never collected.

use std::io::{self, BufRead, Read};

use encoding_rs::{Decoder, Encoding, UTF_8};
use memchr::{memchr, memmem};
use quick_xml::encoding::detect_encoding;
use quick_xml::events::Event;

use super::error::{MAX_ID_BYTES, MAX_TAG_BYTES, ReportErrorKind};

const CDATA: (&[u8], &[u8]) = (b"<![CDATA[", b"]]>");
const COMMENT: (&[u8], &[u8]) = (b"<!--", b"-->");
const CHUNK_BYTES: usize = 1 << 16;

/// Decodes a stream in chunks. An invalid byte becomes U+FFFD.
pub(super) struct DecodedInput<'a> {
    source: &'a mut dyn Read,
    /// Created once the first chunk shows the encoding.
    decoder: Option<Decoder>,
    raw_chunk: Vec<u8>,
    buffer: Vec<u8>,
    start: usize,
    is_finished: bool,
    /// Bytes consumed since the start of the current tag.
    tag_bytes: usize,
    pub(super) has_invalid_bytes: bool,
}

/// The encoding that the first bytes or the XML declaration show. The decoder handles a byte-order mark.
fn get_declared_encoding(bytes: &[u8]) -> &'static Encoding {
    let detected = detect_encoding(bytes).map_or(UTF_8, |detected| detected.encoding());
    match quick_xml::Reader::from_reader(bytes).read_event() {
        // The declaration was readable as ASCII, so a claim of UTF-16 is wrong.
        Ok(Event::Decl(declaration)) if detected == UTF_8 => {
            declaration.encoder().map_or(UTF_8, Encoding::output_encoding)
        }
        _ => detected,
    }
}

impl<'a> DecodedInput<'a> {
    pub(super) fn new(source: &'a mut dyn Read) -> Self {
        Self {
            source,
            decoder: None,
            raw_chunk: Vec::with_capacity(CHUNK_BYTES),
            buffer: Vec::new(),
            start: 0,
            is_finished: false,
            tag_bytes: 0,
            has_invalid_bytes: false,
        }
    }

    /// At least `min_bytes` bytes, unless the file ends first.
    #[inline]
    pub(super) fn peek(&mut self, min_bytes: usize) -> io::Result<&[u8]> {
        while self.buffer.len() - self.start < min_bytes && !self.is_finished {
            self.decode_chunk()?;
        }
        Ok(&self.buffer[self.start..])
    }

    #[cold]
    fn decode_chunk(&mut self) -> io::Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.raw_chunk.clear();
        let byte_count = self.source.take(CHUNK_BYTES as u64).read_to_end(&mut self.raw_chunk)?;
        self.is_finished = byte_count < CHUNK_BYTES;
        let decoder = self
            .decoder
            .get_or_insert_with(|| get_declared_encoding(&self.raw_chunk).new_decoder());
        let length = self.buffer.len();
        let capacity = decoder.max_utf8_buffer_length(byte_count).expect("a chunk is small");
        self.buffer.resize(length + capacity, 0);
        let (_, _, written_bytes, has_replacements) =
            decoder.decode_to_utf8(&self.raw_chunk, &mut self.buffer[length..], self.is_finished);
        self.buffer.truncate(length + written_bytes);
        self.has_invalid_bytes |= has_replacements;
        Ok(())
    }

    /// Moves past `delimiter`, and passes what precedes it to `visit` in pieces.
    fn skip_past(
        &mut self,
        delimiter: &[u8],
        mut visit: impl FnMut(&[u8]),
    ) -> Result<(), ReportErrorKind> {
        loop {
            let available = self.peek(delimiter.len())?;
            if let Some(index) = memmem::find(available, delimiter) {
                visit(&available[..index]);
                self.start += index + delimiter.len();
                return Ok(());
            }
            if available.len() < delimiter.len() {
                return Err(ReportErrorKind::Truncated);
            }
            let skipped_bytes = available.len() + 1 - delimiter.len();
            visit(&available[..skipped_bytes]);
            self.start += skipped_bytes;
        }
    }

    /// Moves to the next tag or to the end, and passes the text to `visit` in pieces, with whether
    /// it is CDATA.
    #[inline]
    pub(super) fn skip_text(
        &mut self,
        mut visit: impl FnMut(&[u8], bool),
    ) -> Result<(), ReportErrorKind> {
        self.tag_bytes = 0;
        loop {
            let available = self.peek(CDATA.0.len())?;
            if available.starts_with(CDATA.0) {
                self.start += CDATA.0.len();
                self.skip_past(CDATA.1, |piece| visit(piece, true))?;
            } else if available.starts_with(COMMENT.0) {
                self.start += COMMENT.0.len();
                self.skip_past(COMMENT.1, |_| {})?;
            } else {
                let text_bytes = memchr(b'<', available).unwrap_or(available.len());
                if text_bytes == 0 {
                    return Ok(());
                }
                visit(&available[..text_bytes], false);
                self.start += text_bytes;
            }
        }
    }

    /// The text up to the next tag, unescaped and trimmed. Text longer than any test id is cut.
    pub(super) fn read_text(&mut self) -> Result<String, ReportErrorKind> {
        let mut escaped = Vec::new();
        self.skip_text(|piece, is_cdata| match (escaped.len() > MAX_ID_BYTES, is_cdata) {
            (true, _) => {}
            (false, true) => {
                let lines: Vec<_> = piece.split(|byte| *byte == b'&').collect();
                escaped.extend(lines.join(&b"&amp;"[..]));
            }
            (false, false) => escaped.extend(piece),
        })?;
        let escaped = String::from_utf8_lossy(&escaped);
        let escaped = escaped.trim();
        Ok(quick_xml::escape::unescape(escaped).unwrap_or(escaped.into()).into_owned())
    }
}

/// For the XML parser, which would collect a tag of any length.
impl BufRead for DecodedInput<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.tag_bytes > MAX_TAG_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.peek(1)
    }

    fn consume(&mut self, byte_count: usize) {
        self.start += byte_count;
        self.tag_bytes += byte_count;
    }
}

impl Read for DecodedInput<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.peek(1)?.read(buffer)?;
        self.start += byte_count;
        Ok(byte_count)
    }
}

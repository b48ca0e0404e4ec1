//! Decoding the text files that users provide.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Reads UTF-8 text, or UTF-16 text that starts with a byte-order mark.
pub fn read_text(source: impl Read) -> io::Result<String> {
    io::read_to_string(
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source),
    )
}

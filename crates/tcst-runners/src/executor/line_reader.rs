//! Reading a file to which another process appends lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

/// Follows a growing file. Unlike a pipe, a file never blocks its writer.
pub(super) struct LineReader {
    file: BufReader<File>,
    partial_line: Vec<u8>,
}

impl LineReader {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: BufReader::new(File::open(path)?), partial_line: Vec::new() })
    }

    /// The next complete line, without its line break.
    pub(super) fn read_line(&mut self) -> io::Result<Option<String>> {
        self.file.read_until(b'\n', &mut self.partial_line)?;
        Ok(if self.partial_line.ends_with(b"\n") { self.take_rest() } else { None })
    }

    /// The text after the last line break, once the writer has ended.
    pub(super) fn take_rest(&mut self) -> Option<String> {
        let line = String::from_utf8_lossy_owned(std::mem::take(&mut self.partial_line));
        (!line.is_empty()).then(|| line.trim_suffix('\n').trim_suffix('\r').to_owned())
    }
}

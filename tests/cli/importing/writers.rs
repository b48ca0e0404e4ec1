//! Writes reports and containers.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// A file's path and contents.
pub type File = (String, Vec<u8>);

/// A JUnit report of one-second tests. A name that ends in `!` fails. `timestamp` may be empty.
pub fn format_report(timestamp: &str, names: &str) -> String {
    let format_case = |name: &str| match name.strip_suffix('!') {
        Some(name) => format!("<testcase name='{name}' time='1'><failure/></testcase>"),
        None => format!("<testcase name='{name}' time='1'/>"),
    };
    let cases: String = names.split(' ').map(format_case).collect();
    format!("<testsuite timestamp='{timestamp}'>{cases}</testsuite>")
}

pub fn create_zip(files: &[File]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, contents) in files {
        writer.start_file(path, SimpleFileOptions::default()).unwrap();
        writer.write_all(contents).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn create_tar(files: &[File]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        builder.append_data(&mut header, path, &contents[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn create_gzip(contents: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(contents).unwrap();
    encoder.finish().unwrap()
}

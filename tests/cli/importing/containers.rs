//! Corrupt containers, and the limit on their expansion.

use super::writers::{create_gzip, create_tar, create_zip, format_report};
use crate::support::Sandbox;

/// A gzip file that expands to `prefix` and `mebibytes` of spaces, by repeating one compressed member.
fn create_expanding_gzip(prefix: &[u8], mebibytes: usize) -> Vec<u8> {
    [create_gzip(prefix), create_gzip(&[b' '; 1 << 20]).repeat(mebibytes)].concat()
}

#[test]
fn import_rejects_a_container_that_expands_past_the_limit_and_extracts_nothing() {
    let mut tar_header = tar::Header::new_gnu();
    tar_header.set_path("1/report.xml").unwrap();
    tar_header.set_size(1 << 40);
    tar_header.set_cksum();
    let gzip = create_expanding_gzip(b"<testsuite>", 400);
    let mut zip = create_zip(&[("1/report.xml".into(), b"<testsuite/>".to_vec())]);
    // The uncompressed size in the central directory's entry.
    let entry_start = zip.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    zip[entry_start + 24..][..4].copy_from_slice(&(u32::MAX - 1).to_le_bytes());
    for (name, bytes) in [
        ("declared.zip", zip),
        ("declared.tar.gz", create_expanding_gzip(tar_header.as_bytes(), 1)),
        ("nested.zip", create_zip(&[("1.xml.gz".into(), gzip)])),
    ] {
        let project = Sandbox::new();
        project.write(&format!("in/{name}"), bytes);
        project.write("temporary/.keep", "");
        let files = project.read_files("");
        let command = format!("TMPDIR='{}' tcst import in", project.path("temporary").display());
        project
            .run(&command)
            .assert_exit_code(10)
            .assert_stderr_contains(&format!("{name}: the container expands past its limit"));
        assert_eq!(project.read_files(""), files);
    }
}

#[test]
fn import_names_a_corrupt_container_and_imports_the_others() {
    let files = [("report.xml".to_owned(), format_report("", "a b!").into_bytes())];
    let (zip, tar_gz) = (create_zip(&files), create_gzip(&create_tar(&files)));
    let project = Sandbox::new();
    project.write("in/1.zip", &zip);
    project.write("in/2.zip", &zip[..zip.len() / 2]);
    project.write("in/3.tgz", &tar_gz[..tar_gz.len() - 10]);
    project.write("in/4.tar.gz", &tar_gz);
    project
        .run("tcst import in")
        .assert_exit_code(11)
        .assert_stderr_contains("2.zip: the zip file is corrupt")
        .assert_stderr_contains("3.tgz: the container is corrupt");
    assert_eq!(project.read_table("builds", &["build", "partial"]), ["1 false", "4 false"]);
}

#[test]
fn record_reads_a_container_with_unusual_entry_names() {
    let project = Sandbox::new();
    let create_file = |path: &str, names| (path.to_owned(), format_report("", names).into_bytes());
    let attributes = ("__MACOSX/._a.xml".to_owned(), b"\0\x05".to_vec());
    project.write(
        "in/job.zip",
        create_zip(&[create_file("../../a.xml", "a"), create_file("win\\b.xml", "b!"), attributes]),
    );
    project.run("tcst record in/job.zip").assert_success();
    assert_eq!(project.read_table("results", &["test", "outcome"]), ["a pass", "b fail"]);
}

#[test]
fn import_rejects_containers_nested_past_the_limit() {
    let project = Sandbox::new();
    let innermost = create_zip(&[("r.xml".into(), format_report("", "a").into_bytes())]);
    project
        .write("1.zip", (0..8).fold(innermost, |zip, _| create_zip(&[("inner.zip".into(), zip)])));
    project
        .run("tcst import 1.zip")
        .assert_exit_code(10)
        .assert_stderr_contains("nested deeper than the limit");
}

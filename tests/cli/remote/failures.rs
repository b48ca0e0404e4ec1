//! Remotes that are down, unresponsive, read-only or corrupt.

use std::net::TcpListener;

use crate::remote::fixture::{RemoteKind, S3_SECRET, SharedProject, format_s3_variables};

const RECORD: &str = "tcst record report.xml --changed /dev/null";

#[test]
fn unresponsive_remote_causes_warning_and_leaks_no_credentials() {
    let project = SharedProject::new(RemoteKind::Git).unwrap();
    // It accepts connections, and never answers.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let locations = [
        format!("s3://dummy-key-id:{S3_SECRET}@bucket/ci"),
        format!("git+http://user:{S3_SECRET}@127.0.0.1:{port}/repository.git")
            .replace("y/s", "y%2Fs"),
    ];
    for location in locations {
        let variables = format!("{} TCST_REMOTE={location}", format_s3_variables(port));
        let ran = project.run_in_ci("job", &format!("{variables} {RECORD} --remote-timeout 1s"));
        let help = project
            .run_in_ci("job", &format!("{variables} tcst sync --help"))
            .assert_success()
            .stdout;
        let output = ran
            .assert_success()
            .assert_stderr_contains("timed out")
            .assert_stderr_contains("build local-")
            .stderr
            + &help;
        assert!(!output.contains("secret+key"), "{output}");
        let stored = project.checkout.read_files("jobs").into_values().flatten().collect();
        assert!(!String::from_utf8_lossy_owned(stored).contains("secret+key"));
    }
}

#[test]
fn record_of_job_without_remote_is_published_by_next_job_on_same_store() {
    let project = SharedProject::new(RemoteKind::Git).unwrap();
    project.storage.run("mv origin.git away.git").assert_success();
    project.record_build("1").assert_stderr_contains("cannot fetch");
    project.run_in_ci("1", "tcst sync").assert_exit_code(10).assert_stderr_contains("remote `git`");
    project.storage.run("mv away.git origin.git").assert_success();
    project
        .run_in_ci("1", &format!("{RECORD} --build 2"))
        .assert_success()
        .assert_stderr_contains("published 2 records");
}

#[test]
fn refused_push_causes_warning_and_job_still_fetches() {
    let project = SharedProject::new(RemoteKind::Git).unwrap();
    project.record_build("1");
    project.refuse_pushes();
    project.record_build("2").assert_stderr_contains("cannot publish");
    assert_eq!(project.count_local_builds("2"), 2);
    assert_eq!(project.fetch_build_ids(), ["1"]);
}

#[test]
fn corrupt_object_is_named_and_other_objects_are_read_and_compacted() {
    let project = SharedProject::new(RemoteKind::Directory).unwrap();
    project.record_build("corrupt");
    let (path, bytes) = project.storage.read_files("shared/history").pop_first().unwrap();
    project.storage.write(&path, &bytes[..40]);
    project.storage.write("shared/files/1-0-0000000000000000-model.safetensors", "truncated");
    project.storage.write("shared/history/.DS_Store", "");
    let ids = Vec::from_iter((1..=8).map(|number| number.to_string()));
    for id in &ids {
        project
            .record_build(id)
            .assert_stderr_contains(path.trim_prefix("shared/"))
            .assert_stderr_contains("model.safetensors");
    }
    project.run_in_ci("new", "tcst sync").assert_exit_code(11).assert_stderr_contains("is corrupt");
    assert!(!project.checkout.path("jobs/new/model.safetensors").exists());
    assert_eq!(project.fetch_build_ids(), ids);
    assert_eq!(project.storage.read_files("shared/history").len(), 3);
}

#[test]
fn git_ref_with_foreign_commit_is_named_and_other_refs_are_read() {
    let project = SharedProject::new(RemoteKind::Git).unwrap();
    project.record_build("1");
    project.checkout.run_git("push -q origin main:refs/tcst/history/foreign.parquet");
    project.record_build("2").assert_stderr_contains("history/foreign.parquet");
    assert_eq!(project.fetch_build_ids(), ["1", "2"]);
}

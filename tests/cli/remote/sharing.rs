//! What jobs fetch and publish.

use crate::remote::fixture::{RemoteKind, SharedProject};
use crate::support::{Sandbox, format_report};

fn list_ids(range: std::ops::RangeInclusive<usize>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}

#[test]
fn git_remote_changes_no_branch_tag_clone_or_local_repository() {
    let project = SharedProject::new(RemoteKind::Git).unwrap();
    let checkout = &project.checkout;
    checkout.run_git("config remote.origin.fetch +refs/*:refs/remotes/origin/*");
    checkout.run_git("config push.followTags true");
    checkout.run_git("tag -a -m unpublished v1");
    let git_files = checkout.read_files(".git");
    list_ids(1..=2)
        .iter()
        .for_each(|id| drop(project.record_build(id).assert_stderr_contains("published 1 record")));
    assert_eq!(project.fetch_build_ids(), ["1", "2"]);
    assert_eq!(checkout.read_files(".git"), git_files);

    let refs = project.storage.run_git("-C origin.git for-each-ref --format=%(refname)");
    let other_refs: Vec<_> = refs.lines().filter(|name| !name.starts_with("refs/tcst/")).collect();
    assert_eq!(other_refs, ["refs/heads/main"]);
    project.storage.run_git("-C origin.git fsck --strict");
    project.storage.run_git("clone -q --no-local origin.git clone");
    let objects = project.storage.run_git("-C clone cat-file --batch-all-objects --batch-check");
    assert_eq!(objects.matches(" commit ").count(), 1);
}

#[test]
fn git_remote_works_in_shallow_partial_clone_with_failing_pre_push_hook() {
    let project = SharedProject::new(RemoteKind::Git).unwrap();
    project.record_build("1");
    project.checkout.commit();
    project.checkout.run_git("push -q origin main");
    project.storage.run_git("-C origin.git config uploadpack.allowFilter true");
    let (clone, origin) = (Sandbox::new(), project.storage.path("origin.git"));
    clone
        .run_git(&format!("clone -q --depth 1 --filter=blob:none 'file://{}' .", origin.display()));
    clone.write(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n");
    clone.run("chmod +x .git/hooks/pre-push").assert_success();
    clone.write("report.xml", project.checkout.read("report.xml"));
    clone.run("CI=true tcst record report.xml --changed /dev/null --build 2").assert_success();
    assert_eq!(clone.read_table("builds", &["build"]), ["1", "2"]);
    assert_eq!(project.fetch_build_ids(), ["1", "2"]);
}

#[test]
fn laptop_fetches_but_publishes_only_in_sync() {
    let project = SharedProject::new(RemoteKind::Directory).unwrap();
    project.record_build("ci");
    project.run_on_laptop("laptop", "tcst record report.xml --build laptop").assert_success();
    assert_eq!(project.fetch_build_ids(), ["ci"]);
    project
        .run_on_laptop("laptop", "tcst sync")
        .assert_success()
        .assert_stderr_contains("fetched 0 records, published 1");
    assert_eq!(project.fetch_build_ids(), ["ci", "laptop"]);
}

#[test]
fn fork_job_fetches_and_never_publishes() {
    let project = SharedProject::new(RemoteKind::Directory).unwrap();
    project.record_build("1");
    let fork = "JENKINS_URL=http://ci.invalid BUILD_TAG=jenkins-2 CHANGE_ID=7 CHANGE_FORK=someone";
    project
        .run_in_ci("fork", &format!("{fork} tcst sync"))
        .assert_success()
        .assert_stderr_contains("fetched 1 record");
    project.run_in_ci("fork", &format!("{fork} tcst record report.xml")).assert_success();
    project.run_in_ci("fork", &format!("{fork} tcst sync")).assert_success();
    assert_eq!(project.fetch_build_ids(), ["1"]);
}

#[test]
fn retention_bounds_remote_and_old_store_does_not_restore_expired_builds() {
    let project = SharedProject::new(RemoteKind::Directory).unwrap();
    project.append_settings("remote-keep = 4");
    list_ids(1..=12).iter().for_each(|id| drop(project.record_build(id)));
    project
        .run_in_ci("4", "tcst sync")
        .assert_success()
        .assert_stderr_contains("published 0")
        .assert_stderr_contains("not retain 4 older builds");
    assert_eq!(project.fetch_build_ids(), list_ids(9..=12));
    assert_eq!(project.storage.read_files("shared").len(), 4 + 1);
    assert_eq!(project.count_local_builds("4"), 8);
}

#[test]
fn compaction_bounds_object_count_on_every_kind_of_remote() {
    for kind in [RemoteKind::Git, RemoteKind::S3, RemoteKind::Directory] {
        let Some(project) = SharedProject::new(kind) else { continue };
        list_ids(1..=9).iter().for_each(|id| drop(project.record_build(id)));
        assert_eq!(project.fetch_build_ids(), list_ids(1..=9));
        assert_eq!(project.checkout.read_files(".tcst/cache/remote/history").len(), 2, "{kind:?}");
    }
}

#[test]
fn pruned_builds_do_not_return_from_remote_or_from_another_store() {
    let project = SharedProject::new(RemoteKind::Git).unwrap();
    list_ids(1..=4).iter().for_each(|id| drop(project.record_build(id)));
    project
        .run_on_laptop("laptop", "tcst prune --keep 2")
        .assert_success()
        .assert_stderr_contains("the next `tcst sync`");
    assert_eq!(project.fetch_build_ids(), list_ids(1..=4));
    project
        .run_on_laptop("laptop", "tcst sync")
        .assert_success()
        .assert_stderr_contains("fetched 0 records");
    project.run_in_ci("3", "tcst sync").assert_success().assert_stderr_contains("published 0");
    assert_eq!(project.fetch_build_ids(), ["3", "4"]);
    assert_eq!(project.count_local_builds("3"), 2);
}

#[test]
fn default_branch_job_retrains_when_due_and_other_jobs_fetch_model() {
    let project = SharedProject::new(RemoteKind::Directory).unwrap();
    let record_build = |number: usize| {
        let cases = [("a::x", number.is_multiple_of(2), 1.0), ("a::y", false, 2.0)];
        project.checkout.write("report.xml", format_report(&cases));
        project.record_build(&number.to_string()).stderr.contains("retrained")
    };
    project.checkout.run_git("checkout -q -b feature");
    assert!(!(1..=10).any(record_build));
    project.checkout.run_git("checkout -q main");
    let retrained: Vec<_> = (11..=21).filter(|&number| record_build(number)).collect();
    assert_eq!(retrained, [11, 21]);
    assert_eq!(project.storage.read_files("shared/files").len(), 1);
    project.run_in_ci("12", "tcst sync").assert_success();
    let read_model = |job: &str| {
        std::fs::read(project.checkout.path(&format!("jobs/{job}/model.safetensors"))).unwrap()
    };
    assert_eq!(read_model("12"), read_model("21"));
    assert_ne!(read_model("13"), read_model("21"));
}

#[test]
fn coverage_is_published_only_from_default_branch_and_merged_across_jobs() {
    let project = SharedProject::new(RemoteKind::Directory).unwrap();
    project.checkout.write("code.c", "a();\nb();\n");
    project.checkout.commit();
    let collect_coverage = |test: &str| {
        project
            .checkout
            .write("jobs/lcov.info", format!("TN:{test}\nSF:code.c\nDA:1,1\nend_of_record\n"));
        project.run_in_ci(test, "tcst collect --from jobs/lcov.info").assert_success()
    };
    collect_coverage("first").assert_stderr_contains("published coverage.bin");
    collect_coverage("second").assert_stderr_contains("published coverage.bin");
    let published = project.storage.read_files("shared/files");
    project.checkout.run_git("checkout -q -b feature");
    collect_coverage("third");
    assert_eq!(project.storage.read_files("shared/files"), published);
    project.run_in_ci("new", "tcst sync").assert_success();
    let fetched = project.checkout.read_files("jobs/new/coverage.bin");
    assert_eq!(Vec::from_iter(fetched.values()), Vec::from_iter(published.values()));
}

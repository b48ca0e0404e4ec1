//! The digest of the content under test.

use tcst_core::SuiteKey;
use tcst_ingest::ci::CiEnvironment;
use tcst_ingest::git::Repo;
use tcst_ingest::manifest::Workspace;
use tcst_project::changes::{ChangeOptions, ContentSnapshot};
use tcst_project::project::{Project, ProjectOptions};

use crate::changes::{commit_file, create_forked_repository};
use crate::support::{Sandbox, format_report};

/// The project in `sandbox`, as a laptop opens it.
fn open_project(sandbox: &Sandbox) -> Project {
    let root = sandbox.path("");
    let mut options = ProjectOptions::default();
    options.store_directory.replace(root.join(".tcst"));
    Project {
        repo: Repo::discover(&root),
        workspace: Workspace::discover(&root),
        working_directory: root.clone(),
        ci: CiEnvironment::default(),
        root,
        ..Project::open(&options).unwrap()
    }
}

fn capture_content(project: &Project) -> ContentSnapshot {
    let outputs = [project.root.join("plan.json")];
    let revision =
        ChangeOptions::default().resolve_revision(project, &[SuiteKey::default()], &outputs);
    revision.unwrap().capture_content(project).unwrap()
}

fn compute_digest(sandbox: &Sandbox) -> String {
    capture_content(&open_project(sandbox)).digest
}

/// Asserts that each of the shell commands `edits` gives a digest that none before it gave.
#[track_caller]
fn assert_digest_changes(sandbox: &Sandbox, edits: &[&str]) {
    let mut digests = vec![compute_digest(sandbox)];
    for edit in edits {
        sandbox.run(&format!("sh -c '{edit}'")).assert_success();
        let digest = compute_digest(sandbox);
        assert!(!digests.contains(&digest), "{edit}");
        digests.push(digest);
    }
}

#[test]
fn digest_changes_with_every_kind_of_edit() {
    let edits = [
        "echo 1 > first",
        "echo 2 > first",
        "chmod +x first",
        "rm second",
        "touch conftest.py",
        "mv conftest.py other.py",
        "mkdir tests; echo 1 > tests/input.log",
        "echo 2 > tests/input.log",
        "ln -s one link",
        "ln -sf two link",
    ];
    assert_digest_changes(&create_forked_repository(), &edits);
    let outside_git = Sandbox::new();
    ["first", "second"].iter().for_each(|file| outside_git.write(file, ""));
    assert_digest_changes(&outside_git, &edits);
}

#[test]
fn digest_covers_submodules_and_workspace_projects() {
    let (library, project) = (create_forked_repository(), Sandbox::with_repository());
    let location = library.path("").display().to_string();
    project.run_git(&format!("-c protocol.file.allow=always submodule -q add {location} lib"));
    project.commit();
    let edits = ["git -C lib checkout -q HEAD~1", "echo 1 > lib/first", "touch lib/new.c"];
    assert_digest_changes(&project, &edits);

    let workspace = Sandbox::new();
    workspace.run_git("init -q .repo/manifests");
    workspace.write(
        ".repo/manifests/default.xml",
        "<manifest><project name='lib' revision='main'/></manifest>",
    );
    workspace.run_git(&format!("clone -q {location} lib"));
    assert_digest_changes(&workspace, &edits);
}

#[test]
fn digest_ignores_outputs_and_commit_identity() {
    let sandbox = create_forked_repository();
    commit_file(&sandbox, ".gitignore");
    sandbox.write(".git/info/exclude", "ignored\n");
    let expected = compute_digest(&sandbox);
    sandbox.write("results/junit.xml", format_report(&[("a::b", false, 1.0)]));
    for file in
        ["plan.json", "ignored", "run.log", ".coverage", "tests/__pycache__/a.pyc", ".tcst/file"]
    {
        sandbox.write(file, "output");
    }
    sandbox.run_git("commit -q --amend -m reworded");
    assert_eq!(compute_digest(&sandbox), expected);
}

#[test]
fn digest_in_ci_includes_uncommitted_edits() {
    let sandbox = create_forked_repository();
    let mut project = open_project(&sandbox);
    project.ci =
        CiEnvironment::from_variables(&|name| (name == "GITHUB_RUN_ID").then(|| "7".to_owned()));
    let clean_digest = capture_content(&project).digest;
    assert_eq!(clean_digest, compute_digest(&sandbox));
    sandbox.write("first", "edited");
    assert_ne!(capture_content(&project).digest, clean_digest);
}

#[test]
fn record_outputs_excludes_created_files_until_they_are_edited() {
    let sandbox = create_forked_repository();
    sandbox.write("input.csv", "1");
    let project = open_project(&sandbox);
    let expected = compute_digest(&sandbox);
    for text in ["first run", "the second run"] {
        let content = capture_content(&project);
        sandbox.write("out/screenshot.png", text);
        content.record_outputs(&project);
        assert_eq!(compute_digest(&sandbox), expected);
    }
    assert_digest_changes(&sandbox, &["echo 2 > input.csv", "echo edited > out/screenshot.png"]);

    let content = capture_content(&project);
    sandbox.write("conftest.py", "");
    content.record_outputs(&project);
    assert_ne!(compute_digest(&sandbox), content.digest);
}

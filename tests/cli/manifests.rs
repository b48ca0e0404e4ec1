//! A product of three repositories, tied together by a manifest and reviewed in Gerrit.

use tcst_ingest::manifest::Workspace;

use crate::support::{Sandbox, format_report, has_tool};

/// Name, path in the workspace, and the test that its file `code.c` breaks.
const PROJECTS: [[&str; 3]; 3] = [
    ["platform/core", "core", "checks::alpha"],
    ["drivers", "hw/drivers", "checks::omega"],
    ["docs", "docs", ""],
];

struct Product(Sandbox);

impl Product {
    fn new() -> Self {
        let product = Self(Sandbox::new());
        for name in PROJECTS.map(|project| project[0]).iter().chain(&["manifest"]) {
            product.0.run_git(&format!("init -q -b main mirrors/{name}"));
            product.commit(name, "first.txt", name);
        }
        product
    }

    fn run_git(&self, name: &str, arguments: &str) -> String {
        self.0.run_git(&format!("-C mirrors/{name} {arguments}"))
    }

    fn commit(&self, name: &str, file: &str, text: &str) -> String {
        self.0.write(&format!("mirrors/{name}/{file}"), text);
        self.run_git(name, "add -A");
        self.run_git(name, "commit -q --allow-empty -m change");
        self.run_git(name, "rev-parse HEAD")
    }

    fn commit_manifest(&self, body: &str) -> String {
        let remote =
            format!("<remote name='origin' fetch='file://{}'/>", self.0.path("mirrors").display());
        self.commit(
            "manifest",
            "default.xml",
            &format!(
                "<manifest>{remote}<default remote='origin' revision='main'/>{body}</manifest>"
            ),
        )
    }

    /// A manifest that pins every project at its current commit, or else follows its branch.
    fn commit_project_list(&self, is_pinned: bool) -> String {
        let project = |[name, path, _]: [&str; 3]| {
            let revision =
                if is_pinned { self.run_git(name, "rev-parse HEAD") } else { "main".to_owned() };
            format!("<project name='{name}' path='{path}' revision='{revision}'/>")
        };
        self.commit_manifest(&PROJECTS.map(project).concat())
    }

    /// Makes the head of `name` patchset 1 of `change`, with a report in which `failing_test` fails.
    fn add_patchset(&self, name: &str, change: usize, failing_test: &str) {
        self.run_git(name, &format!("update-ref refs/changes/{:02}/{change}/1 HEAD", change % 100));
        self.write_report(change, failing_test);
    }

    fn write_report(&self, change: usize, failing_test: &str) {
        let cases = ["checks::alpha", "checks::beta", "checks::omega"]
            .map(|test| (test, test == failing_test, 10.0));
        self.0.write(&format!("reports/{change}_1.xml"), format_report(&cases));
    }

    /// Appends an update with `footers` to Gerrit's record of `change`, at `time` in seconds.
    fn update_change(&self, name: &str, change: usize, time: u32, footers: &str) {
        let reference = format!("refs/changes/{:02}/{change}/meta", change % 100);
        let parent =
            self.run_git(name, &format!("for-each-ref '--format=-p %(objectname)' {reference}"));
        let command = format!(
            "'GIT_COMMITTER_DATE=@{time} +0000' git -C mirrors/{name} commit-tree {parent} -m Update -m '{footers}' HEAD^{{tree}}"
        );
        self.run_git(
            name,
            &format!(
                "update-ref {reference} {}",
                self.0.run(&command).assert_success().list_lines()[0]
            ),
        );
    }

    /// The layout that `repo sync` leaves, made with git alone.
    fn create_workspace(&self) {
        self.0.run_git("clone -q mirrors/manifest work/.repo/manifests");
        self.0
            .write("work/.repo/manifest.xml", "<manifest><include name='default.xml'/></manifest>");
        PROJECTS.iter().for_each(|[name, path, _]| {
            drop(self.0.run_git(&format!("clone -q mirrors/{name} work/{path}")))
        });
    }

    fn import_reports(&self) -> String {
        self.0
            .run("tcst import reports --manifest mirrors/manifest --repos mirrors")
            .assert_success()
            .stderr
    }

    /// Runs `command` in `directory`, on the store in which the archive was imported.
    fn run_in(&self, directory: &str, command: &str) -> crate::support::CommandOutput {
        crate::support::CommandOutput::capture(
            self.0
                .build_command(command)
                .env("TCST_DIR", self.0.path(".tcst"))
                .current_dir(self.0.path(directory)),
        )
        .assert_success()
    }
}

#[test]
fn predict_learns_from_archive_of_pinned_manifests() {
    let product = Product::new();
    product.commit_project_list(true);
    for change in 1190..1226 {
        let [name, _, failing_test] = PROJECTS[[0, 2, 1, 2, 1, 0, 2][change % 7]];
        product.commit(name, "code.c", &change.to_string());
        product.commit_project_list(true);
        product.add_patchset("manifest", change, failing_test);
    }
    product.import_reports();
    assert_eq!(
        product.0.read_table("changes", &["build", "path"])[..3],
        ["1190_1 core/code.c", "1191_1 docs/code.c", "1192_1 hw/drivers/code.c"]
    );
    product.create_workspace();
    for method in ["pom", "ranker"] {
        product
            .0
            .run(&format!(
                "tcst-train reports --manifest mirrors/manifest --repos mirrors --method {method}"
            ))
            .assert_success()
            .assert_stderr_contains("36 already there");
        for [_, path, test] in &PROJECTS[..2] {
            product.0.write(&format!("work/{path}/code.c"), "edited");
            assert_eq!(
                product.run_in("work/docs", "tcst-predict --budget 10s").list_lines(),
                [*test],
                "{method}"
            );
            product.0.run_git(&format!("-C work/{path} checkout -q ."));
        }
    }
    for (head, expected) in [("1190_1", "checks::alpha"), ("1192_1", "checks::omega")] {
        let command =
            format!("tcst-predict --budget 10s --manifest mirrors/manifest --head {head}");
        assert_eq!(product.run_in("", &command).list_lines(), [expected]);
    }
    for (repository, revision) in [(".repo/manifests", "HEAD~5"), ("core", "HEAD")] {
        let patchset = product.0.run_git(&format!("-C work/{repository} rev-parse {revision}"));
        let gerrit = format!(
            "BUILD_TAG={revision} GERRIT_CHANGE_NUMBER=7 GERRIT_PATCHSET_REVISION={patchset}"
        );
        product.run_in("work", &format!("{gerrit} tcst record ../reports/1191_1.xml"));
    }
    assert_eq!(
        product.0.read_table("changes", &["build", "path"])[36..],
        ["HEAD~5 hw/drivers/code.c", "HEAD core/code.c"]
    );
    product.run_in("work", "tcst-predict --budget 10s").assert_stderr_contains("giving every test");
}

#[test]
fn import_finds_project_patchset_when_manifest_follows_branches() {
    let product = Product::new();
    product.commit_project_list(false);
    product.commit("drivers", "usb/port.c", "");
    product.add_patchset("drivers", 5, "");
    product.0.run_git("clone -q --mirror mirrors/drivers mirrors/drivers.git");
    std::fs::remove_dir_all(product.0.path("mirrors/drivers")).unwrap();
    product.import_reports();
    assert_eq!(product.0.read_table("changes", &["build", "path"]), ["5_1 hw/drivers/usb/port.c"]);
    assert_eq!(product.0.read_table("builds", &["branch"]), ["change/5"]);
}

#[test]
fn import_names_missing_clone_ref_and_revision() {
    let product = Product::new();
    product.commit_project_list(true);
    product.commit("docs", "a.md", "");
    product.commit_project_list(true);
    product.add_patchset("manifest", 1, "");
    product.write_report(2, "");
    let pinned = product.0.read("mirrors/manifest/default.xml");
    product.commit(
        "manifest",
        "default.xml",
        &pinned.replace(&product.run_git("drivers", "rev-parse HEAD"), &"1".repeat(40)),
    );
    product.add_patchset("manifest", 3, "");
    std::fs::remove_dir_all(product.0.path("mirrors/docs")).unwrap();
    let messages = product.import_reports();
    for message in [
        "1_1: there is no clone of the project docs",
        "2_1: no repository has refs/changes/02/2/1",
        "3_1: the clone of drivers lacks the revision 1111",
    ] {
        assert!(messages.contains(message), "{messages}");
    }
    assert_eq!(
        product.0.read_table("builds", &["build", "changes_known"]),
        ["1_1 false", "2_1 false", "3_1 false"]
    );
}

#[test]
fn import_reads_submodules_as_manifest() {
    let product = Product::new();
    product.commit(
        "manifest",
        ".gitmodules",
        "[submodule \"core\"]\npath = lib/core\nurl = https://example.invalid/platform/core.git\n",
    );
    for change in [1, 2] {
        let commit = product.commit("platform/core", &format!("file{change}.c"), "");
        product.run_git(
            "manifest",
            &format!("update-index --add --cacheinfo 160000,{commit},lib/core"),
        );
        product.run_git("manifest", "commit -q -m change");
    }
    product.add_patchset("manifest", 2, "");
    product.import_reports();
    assert_eq!(product.0.read_table("changes", &["path"]), ["lib/core/file2.c"]);
}

#[test]
/// `repo-offline` is the real tool, as `.ci/setup` installs it to run without a network.
fn read_manifest_matches_repo_tool() {
    if !has_tool("repo-offline") {
        return;
    }
    let product = Product::new();
    for name in ["platform/core/plugin", "old"] {
        product.0.run_git(&format!("clone -q mirrors/docs mirrors/{name}"));
    }
    for (name, branch) in [("drivers", "stable"), ("drivers", "next"), ("docs", "v2")] {
        product.run_git(name, &format!("branch {branch}"));
    }
    product.commit(
        "manifest",
        "parts/more.xml",
        "<manifest><project name='old'/><project name='docs'/></manifest>",
    );
    product.commit_manifest(&format!(
        "<remote name='vendor' alias='upstream' fetch='file://{}' revision='stable'/><include name='parts/more.xml'/>
         <project name='platform/core' path='core'><project name='plugin' path='plugins/one'/></project>
         <project name='drivers' path='hw/a' remote='vendor'/><project name='drivers' path='hw/b' remote='vendor'/>
         <extend-project name='drivers' path='hw/b' revision='refs/heads/next'/>
         <remove-project name='old'/><remove-project name='never' optional='true'/>",
        product.0.path("mirrors").display()
    ));
    product.0.write(
        "work/.repo/local_manifests/mine.xml",
        "<manifest><include name='local_manifests/parts/docs.xml'/></manifest>",
    );
    product.0.write(
        "work/.repo/local_manifests/parts/docs.xml",
        "<manifest><extend-project name='docs' revision='v2' dest-path='manual'/></manifest>",
    );
    let home = format!("HOME={}", product.0.path("").display());
    product.run_in(
        "work",
        &format!(
            "{home} repo-offline init -q -u file://{} -b main --no-repo-verify",
            product.0.path("mirrors/manifest").display()
        ),
    );
    product.run_in("work", &format!("{home} repo-offline sync -q --no-repo-verify"));
    let listed = product.run_in(
        "work",
        &format!(
            "{home} repo-offline forall -c 'echo $REPO_PATH $REPO_PROJECT $REPO_RREV $REPO_REMOTE'"
        ),
    );
    let mut expected = listed.list_lines();
    expected.sort_unstable();
    let manifest = Workspace { root: product.0.path("work") }.read_manifest().unwrap();
    let actual: Vec<_> = manifest
        .0
        .iter()
        .map(|(path, project)| {
            format!("{path} {} {} {}", project.name, project.revision, project.remote)
        })
        .collect();
    assert_eq!(actual, expected);
    assert_eq!(actual.len(), 5);

    product.write_report(1, "");
    product.0.write("work/hw/b/first.txt", "edited");
    product.run_in("work/manual", "tcst record ../../reports/1_1.xml");
    assert_eq!(product.0.read_table("changes", &["path"]), ["hw/b/first.txt"]);
}

#[test]
fn topic_in_mirrors_includes_concurrent_patchsets() {
    let product = Product::new();
    product.commit_project_list(false);
    for (name, change, time, topic) in [
        ("docs", 1, 100, "usb"),
        ("platform/core", 2, 300, "usb"),
        ("drivers", 3, 302, "usb"),
        ("docs", 4, 303, "other"),
    ] {
        let commit = product.commit(name, &format!("file{change}"), "");
        product.add_patchset(name, change, "");
        product.update_change(name, change, time, &format!("Commit: {commit}\nTopic: {topic}"));
    }
    product.update_change("docs", 1, 200, "Status: merged");
    product.import_reports();
    let mut changes = product.0.read_table("changes", &["build", "path"]);
    changes.sort();
    let expected = [
        "1_1 docs/file1",
        "2_1 core/file2",
        "2_1 hw/drivers/file3",
        "3_1 core/file2",
        "3_1 hw/drivers/file3",
        "4_1 docs/file4",
    ];
    assert_eq!(changes, expected);
    product
        .run_in("", "tcst-predict --manifest mirrors/manifest --head 2_1,4_1")
        .assert_stderr_contains("3 files changed");
}

#[test]
fn topic_in_workspace_includes_every_downloaded_patchset() {
    let product = Product::new();
    product.commit_project_list(false);
    product.create_workspace();
    for (path, file) in [("hw/drivers", "port.c"), ("core", "bus.c")] {
        product.0.write(&format!("work/{path}/{file}"), "");
        product.0.run_git(&format!("-C work/{path} add -A"));
        product.0.run_git(&format!("-C work/{path} commit -q -m change"));
    }
    let patchset = product.0.run_git("-C work/core rev-parse HEAD");
    product.write_report(1, "");
    product.run_in(
        "work",
        &format!("GERRIT_PATCHSET_REVISION={patchset} tcst record ../reports/1_1.xml"),
    );
    assert_eq!(product.0.read_table("changes", &["path"]), ["core/bus.c", "hw/drivers/port.c"]);
}

#[test]
fn local_manifest_includes_resolve_from_repo_directory() {
    let product = Product::new();
    product.commit_project_list(false);
    product.create_workspace();
    product.0.write(
        "work/.repo/local_manifests/mine.xml",
        "<manifest><include name='local_manifests/parts/remove.xml'/></manifest>",
    );
    product.0.write(
        "work/.repo/local_manifests/parts/remove.xml",
        "<manifest><remove-project name='docs'/></manifest>",
    );
    let manifest = Workspace { root: product.0.path("work") }.read_manifest().unwrap();
    assert_eq!(Vec::from_iter(manifest.0.keys()), ["core", "hw/drivers"]);
}

//! One generated history, written in each layout and container, imports as its tables do.

use std::fmt::Write;

use super::writers::{File, create_gzip, create_tar, create_zip};
use crate::support::{Sandbox, format_report};
use crate::synthetic::{Build, generate_noisy_builds};

const BUILD_COUNT: usize = 24;
/// Numbers cross from two digits to three, where text order and numeric order differ.
const FIRST_NUMBER: usize = 90;

/// A repository with one commit per build.
struct Fixture {
    project: Sandbox,
    builds: Vec<Build>,
    commits: Vec<String>,
}

impl Fixture {
    fn new() -> Self {
        let (project, builds) = (Sandbox::with_repository(), generate_noisy_builds(BUILD_COUNT, 3));
        project.commit();
        let commit_build = |(index, build): (usize, &Build)| {
            build.files.iter().for_each(|path| project.write(path, index.to_string()));
            project.commit()
        };
        let commits = builds.iter().enumerate().map(commit_build).collect();
        Self { project, builds, commits }
    }

    /// Replaces `NUMBER`, `COMMIT` and `MONTH` in `template` with those of the build `index`.
    fn expand(&self, template: &str, index: usize) -> String {
        (template.replace("NUMBER", &(FIRST_NUMBER + index).to_string()))
            .replace("COMMIT", &self.commits[index])
            .replace("MONTH", &format!("2026-0{}", 1 + index / 10))
    }

    /// Two reports per build, at `template` with `SHARD` replaced.
    fn create_reports(&self, template: &str) -> Vec<File> {
        let mut files = Vec::new();
        for (index, build) in self.builds.iter().enumerate() {
            for (shard, results) in build.results.chunks(20).enumerate() {
                let cases: Vec<_> = (results.iter())
                    .map(|(id, outcome, seconds)| (id.as_str(), *outcome == "fail", *seconds))
                    .collect();
                let path = self.expand(template, index).replace("SHARD", &shard.to_string());
                files.push((path, format_report(&cases).into_bytes()));
            }
        }
        files
    }

    fn create_tables(&self, id_template: &str) -> [File; 3] {
        let mut tables =
            ["build,seq,commit\n", "build,path\n", "build,test,outcome,duration,position\n"]
                .map(String::from);
        for (index, build) in self.builds.iter().enumerate() {
            let id = self.expand(id_template, index);
            writeln!(tables[0], "{id},{index},{}", self.commits[index]).unwrap();
            build.files.iter().for_each(|path| writeln!(tables[1], "{id},{path}").unwrap());
            for (position, (test, outcome, seconds)) in build.results.iter().enumerate() {
                writeln!(tables[2], "{id},{test},{outcome},{seconds},{position}").unwrap();
            }
        }
        let mut names = ["builds", "changes", "results"].into_iter();
        tables.map(|text| (format!("{}.csv", names.next().unwrap()), text.into_bytes()))
    }

    /// Imports `files`, and returns the exported builds, changes and results.
    fn import(&self, files: &[File], arguments: &str) -> [Vec<String>; 3] {
        for directory in ["in", ".tcst"] {
            let _ = std::fs::remove_dir_all(self.project.path(directory));
        }
        files
            .iter()
            .for_each(|(path, contents)| self.project.write(&format!("in/{path}"), contents));
        self.project.run(&format!("sh -c 'tcst import {arguments}'")).assert_success();
        [
            self.project
                .read_table("builds", &["build", "seq", "commit", "partial", "changes_known"]),
            self.project.read_table("changes", &["build", "path"]),
            self.project
                .read_table("results", &["build", "test", "outcome", "duration", "position"]),
        ]
    }
}

#[test]
fn import_gives_the_builds_of_the_tables_for_every_layout() {
    let fixture = Fixture::new();
    for (path_template, id_template, arguments) in [
        ("COMMIT/SHARD.xml", "COMMIT", "in"),
        ("COMMIT/shard-SHARD/junit.xml", "COMMIT", "in/*"),
        ("MONTH/COMMIT/SHARD.xml", "COMMIT", "in"),
        ("junit-COMMIT-shard-SHARD.xml", "COMMIT", "in"),
        ("COMMIT/run-1/SHARD.xml", "COMMIT/run-1", "in"),
        ("main/NUMBER-COMMIT/SHARD.xml", "NUMBER-COMMIT", "in"),
        (
            "fix/login/NUMBER-COMMIT/SHARD.xml",
            "NUMBER",
            "in --layout \"{branch}/{build}-{commit}/**\"",
        ),
    ] {
        let expected = fixture.import(&fixture.create_tables(id_template), "in");
        assert_eq!(expected[0].len(), BUILD_COUNT);
        assert_eq!(
            fixture.import(&fixture.create_reports(path_template), arguments),
            expected,
            "{path_template}"
        );
    }
}

#[test]
fn import_gives_the_builds_of_the_tables_for_every_container() {
    let fixture = Fixture::new();
    let tables = fixture.create_tables("COMMIT");
    let expected = fixture.import(&tables, "in");
    let reports = fixture.create_reports("COMMIT/SHARD.xml");
    let create_per_build = |extension: &str, create: fn(&[File]) -> Vec<u8>| -> Vec<File> {
        let shards = fixture.create_reports("reports/SHARD.xml");
        let names = fixture.commits.iter().map(|commit| format!("{commit}.{extension}"));
        names.zip(shards.chunks(2).map(create)).collect()
    };
    let compress = |(path, contents): &File| (format!("{path}.gz"), create_gzip(contents));
    for files in [
        create_per_build("zip", create_zip),
        create_per_build("tar", create_tar),
        reports.iter().map(compress).collect(),
        vec![("all.zip".into(), create_zip(&reports))],
        vec![("all.tgz".into(), create_gzip(&create_tar(&create_per_build("zip", create_zip))))],
        vec![("tables.zip".into(), create_zip(&tables))],
    ] {
        assert_eq!(fixture.import(&files, "in/*"), expected, "{}", files[0].0);
    }
    assert_eq!(fixture.import(&tables.each_ref().map(compress), "in"), expected);
}

#[test]
fn eval_ranks_an_archive_as_it_ranks_the_tables() {
    let fixture = Fixture::new();
    let get_rankings = |files: &[File]| {
        fixture.import(files, "in");
        fixture.project.run("tcst eval in --rankings rankings.csv").assert_success();
        fixture.project.read("rankings.csv")
    };
    let expected = get_rankings(&fixture.create_tables("COMMIT"));
    assert!(expected.lines().count() > 40);
    let archive = create_zip(&fixture.create_reports("MONTH/COMMIT/SHARD.xml"));
    assert_eq!(get_rankings(&[("all.zip".into(), archive)]), expected);
}

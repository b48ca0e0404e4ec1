//! Generated histories, written as the three tables.

use std::fmt::Write;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::Sandbox;

#[derive(Clone, Default)]
pub struct Build {
    pub branch: &'static str,
    pub partial: bool,
    pub files: Vec<String>,
    /// Id, outcome and seconds.
    pub results: Vec<(String, &'static str, f64)>,
}

/// A build in which `failing` fail and the other `tests` pass, each in a second.
pub fn create_build(files: &[&str], tests: &[String], failing: impl Fn(&str) -> bool) -> Build {
    Build {
        files: files.iter().map(|file| (*file).to_owned()).collect(),
        results: tests
            .iter()
            .map(|test| (test.clone(), if failing(test) { "fail" } else { "pass" }, 1.0))
            .collect(),
        ..Build::default()
    }
}

/// A word for `number`, since names that differ only in digits count as one group.
pub fn encode_as_word(number: usize) -> String {
    [number / 26 % 26, number % 26, number * 7 % 26]
        .iter()
        .map(|letter| char::from(b'a' + *letter as u8))
        .collect()
}

/// `count` tests, each in a class of its own.
pub fn create_suite(count: usize) -> Vec<String> {
    (0..count).map(|test| format!("checks.{}::runs", encode_as_word(test))).collect()
}

/// Each build changes two of twenty files. File `n` breaks test `2n` half of the time, tests
/// occasionally fail index random, and durations vary.
pub fn generate_noisy_builds(builds: usize, seed: u64) -> Vec<Build> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let tests = create_suite(40);
    let generate_build = |_| {
        let files = [rng.random_range(0..20), rng.random_range(0..20)];
        let generate_result = |(index, test): (usize, &String)| {
            let is_linked = index % 2 == 0 && files.contains(&(index / 2));
            let outcome =
                if rng.random_bool(if is_linked { 0.5 } else { 0.002 }) { "fail" } else { "pass" };
            (
                test.clone(),
                outcome,
                f64::from(rng.random_range(80..120) * (1 + index as u32 % 5)) / 100.0,
            )
        };
        Build {
            results: tests.iter().enumerate().map(generate_result).collect(),
            files: files.map(|file| format!("src/f{file}.c")).into(),
            ..Build::default()
        }
    };
    (0..builds).map(generate_build).collect()
}

pub fn write_tables(project: &Sandbox, directory: &str, builds: &[Build]) {
    let mut tables =
        ["build,seq,branch,partial\n", "build,path\n", "build,test,outcome,duration\n"]
            .map(String::from);
    for (id, build) in builds.iter().enumerate() {
        writeln!(tables[0], "b{id},{id},{},{}", build.branch, build.partial).unwrap();
        build.files.iter().for_each(|file| writeln!(tables[1], "b{id},{file}").unwrap());
        build.results.iter().for_each(|(test, outcome, seconds)| {
            writeln!(tables[2], "b{id},{test},{outcome},{seconds}").unwrap()
        });
    }
    for (name, text) in ["builds", "changes", "results"].iter().zip(tables) {
        project.write(&format!("{directory}/{name}.csv"), text);
    }
}

/// A directory whose store holds `builds`, and whose file `changed` lists an unrelated change.
pub fn import_builds(builds: &[Build]) -> Sandbox {
    let project = Sandbox::new();
    write_tables(&project, "tables", builds);
    project.run("tcst import tables").assert_success();
    project.write("changed", "elsewhere.c\n");
    project
}

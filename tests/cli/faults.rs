//! Killed jobs, concurrent jobs, full disks and corrupt files.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Instant;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{Sandbox, format_report, get_repository_path};
use crate::synthetic::{create_suite, generate_noisy_builds, import_builds, write_tables};

fn write_report(project: &Sandbox) {
    let tests = create_suite(40);
    project.write(
        "report.xml",
        format_report(
            &tests.iter().map(|test| (test.as_str(), *test == tests[0], 1.0)).collect::<Vec<_>>(),
        ),
    );
}

/// The ids of the builds, each of which must have exactly its 40 results.
#[track_caller]
fn list_complete_builds(project: &Sandbox) -> BTreeSet<String> {
    let rows = project.read_table("results", &["build", "duration"]);
    let get_build_id = |row: &String| row.split_once(' ').unwrap().0.to_owned();
    let builds: Vec<_> = rows.chunk_by(|a, b| get_build_id(a) == get_build_id(b)).collect();
    assert!(builds.iter().all(|rows| rows.len() == 40));
    assert!(
        rows.iter().filter(|row| row.starts_with('r')).all(|row| row.ends_with(" 1.0")),
        "a record was counted twice"
    );
    builds.iter().map(|rows| get_build_id(&rows[0])).collect()
}

#[test]
fn store_keeps_every_acknowledged_build_after_200_kills() {
    let project = import_builds(&generate_noisy_builds(30, 0));
    write_report(&project);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let (mut acknowledged, mut kill_count) = (list_complete_builds(&project), 0);
    project.run_git("init -q");
    project.write("code.c", "a();\nb();\n");
    project.run_git("add code.c");
    project.write("lcov.info", "TN:some\nSF:code.c\nDA:1,1\nDA:2,0\nend_of_record\n");
    let mut usual_durations = [None; 5];
    for round in 0.. {
        let kind = round % 5;
        let line = match kind {
            0 | 1 => format!("tcst record report.xml --changed changed --build r{round}"),
            2 => format!("tcst import tables --suite s{}", round % 40),
            3 => "tcst collect --from lcov.info".to_owned(),
            _ => "tcst-train tables --method pom".to_owned(),
        };
        let start_time = Instant::now();
        let mut child = project
            .build_command(&line)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // Every seventh round runs to its end, which shows that the store works and how long a run takes.
        let kill_delay = usual_durations[kind]
            .filter(|_| round % 7 != 0)
            .map(|duration: std::time::Duration| duration.mul_f64(rng.random_range(0.1..1.1)));
        if let Some(kill_delay) = kill_delay {
            std::thread::sleep(kill_delay);
            child.kill().unwrap();
        }
        match child.wait().unwrap().code() {
            None => kill_count += 1,
            Some(code) => {
                assert_eq!(code, 0, "{line}");
                usual_durations[kind] = Some(start_time.elapsed());
                acknowledged.extend((kind < 2).then(|| format!("r{round}")));
            }
        }
        if kill_count == 200 {
            break;
        }
    }
    assert!(list_complete_builds(&project).is_superset(&acknowledged));
    project.run("tcst status").assert_success();
    project.run("tcst-predict --changed changed --budget 50% --strict").assert_success();
}

#[test]
fn store_keeps_every_build_with_16_concurrent_writers_and_readers() {
    let project = import_builds(&generate_noisy_builds(3, 0));
    write_report(&project);
    std::thread::scope(|scope| {
        for job in 0..16 {
            let project = &project;
            scope.spawn(move || {
                for round in 0..6 {
                    // Pairs of jobs record the same build, as a retried upload would.
                    project
                        .run(&format!(
                            "tcst record report.xml --changed changed --build r{}-{round}",
                            job / 2
                        ))
                        .assert_success();
                    project
                        .run("tcst-predict --changed changed --budget 50% --strict")
                        .assert_success();
                }
            });
        }
    });
    assert_eq!(list_complete_builds(&project).len(), 3 + 8 * 6);
}

#[test]
fn import_merges_compacted_copies_without_loss_or_duplicates() {
    let project = import_builds(&generate_noisy_builds(3, 0));
    write_report(&project);
    let record = |directory: &str, build: String| {
        project
            .run(&format!("tcst record report.xml --dir {directory} --build r{build}"))
            .assert_success()
    };
    (0..4).for_each(|build| drop(record(".tcst", build.to_string())));
    project.run("cp -R .tcst copy").assert_success();
    for directory in [".tcst", "copy"] {
        (0..10).for_each(|build| drop(record(directory, format!("{directory}{build}"))));
        assert!(
            project.read_files(&format!("{directory}/history")).len() < 10,
            "{directory} has compacted"
        );
    }
    project.run("tcst-train --dir copy").assert_success();
    project.run("tcst import copy --dir merged").assert_success();
    project
        .run("tcst import .tcst --dir merged")
        .assert_success()
        .assert_stderr_contains("imported 10 records; 7 already there");
    assert!(!project.path("merged/model.safetensors").exists());
    // A synced bucket merges by copying files.
    project.run("cp -R copy/history merged/history .tcst").assert_success();
    assert_eq!(list_complete_builds(&project).len(), 3 + 4 + 20);
}

#[test]
fn store_is_unchanged_after_failed_write() {
    let project = import_builds(&generate_noisy_builds(30, 0));
    write_report(&project);
    write_tables(&project, "more", &generate_noisy_builds(40, 1));
    project.run("tcst-train").assert_success();
    let before = project.read_files(".tcst");
    for command in ["tcst record report.xml", "tcst import more --replace", "tcst-train --seed 1"] {
        // Past a limit on file size, writes fail part-way as they do on a full disk.
        project
            .run(&format!("sh -c 'trap \"\" XFSZ; ulimit -f 1; exec {command}'"))
            .assert_exit_code(10)
            .assert_stderr_contains("cannot write");
        assert_eq!(project.read_files(".tcst"), before, "{command}");
    }
    project.run("tcst record report.xml --build r").assert_success();
    assert_eq!(list_complete_builds(&project).len(), 31);
}

#[test]
fn corrupt_file_is_named_and_neither_used_nor_replaced() {
    for target in [".tcst/history", ".tcst/model.safetensors"] {
        let project = import_builds(&generate_noisy_builds(20, 0));
        write_report(&project);
        project.run("tcst-train").assert_success();
        let (path, mut bytes) = project.read_files(target).pop_first().unwrap();
        project.run("tcst record report.xml").assert_success();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        project.write(&path, &bytes);
        let ran = project
            .run("tcst-predict --changed changed --budget 10%")
            .assert_success()
            .assert_stderr_contains(&format!("{path} is corrupt"));
        assert_eq!(ran.list_lines().len(), 40);
        project.run("tcst-predict --changed changed --budget 10% --strict").assert_exit_code(13);
        project.run("tcst-train").assert_exit_code(10).assert_stderr_contains(&path);
        assert!(project.run("tcst status").assert_exit_code(10).stdout.contains(&path));
        (0..10).for_each(|build| {
            drop(project.run(&format!("tcst record report.xml --build r{build}")).assert_success())
        });
        assert_eq!(project.read_files(&path)[&path], bytes);
    }
}

#[test]
fn pack_of_newer_format_causes_upgrade_error() {
    let project = import_builds(&generate_noisy_builds(3, 0));
    let (path, mut bytes) = project.read_files(".tcst/history").pop_first().unwrap();
    let key_offset = bytes.windows(11).position(|window| window == b"tcst.format").unwrap();
    bytes[key_offset + 13] = b'2';
    project.write(&path, bytes);
    project
        .run("tcst-train")
        .assert_exit_code(10)
        .assert_stderr_contains("has format 2, and this tcst reads up to 1; upgrade tcst");
    project.run("tcst import .tcst --dir other").assert_exit_code(11).assert_stderr_contains(&path);
}

#[test]
fn predict_gives_same_plan_with_corrupt_cache() {
    let project = import_builds(&generate_noisy_builds(20, 0));
    let predict_plan = || {
        project
            .run("tcst-predict --changed changed --budget 10% --format json --strict")
            .assert_success()
            .stdout
    };
    let before = predict_plan();
    project
        .read_files(".tcst/cache")
        .iter()
        .for_each(|(path, bytes)| project.write(path, &bytes[1..]));
    assert_eq!(predict_plan(), before);
}

#[test]
fn format_1_store_and_models_open_without_loss() {
    let project = Sandbox::new();
    project
        .run(&format!(
            "cp -R '{}' stored",
            get_repository_path("tests/fixtures/format-1").display()
        ))
        .assert_success();
    project.run("tcst export out --format csv --dir stored").assert_success();
    for table in ["builds", "changes", "results"] {
        assert_eq!(
            project.read(&format!("out/{table}.csv")),
            project.read(&format!("stored/expected/{table}.csv"))
        );
    }
    for model in ["ranker", "pom"] {
        let ran = project.run(&format!("tcst-predict --dir stored --model stored/{model}.safetensors --changed stored/expected/changed.txt --strict"));
        assert_eq!(
            ran.assert_success().stdout,
            project.read(&format!("stored/expected/{model}.txt")),
            "{model}"
        );
    }
}

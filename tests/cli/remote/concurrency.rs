//! 32 concurrent jobs, a quarter of them killed, with clocks a day apart.

use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::remote::fixture::{RemoteKind, SharedProject};
use crate::remote::suite::{
    TEST_COUNT, assert_each_test_once, create_project, format_job, read_job_tests,
};
use crate::support::{CommandOutput, has_tool};

const BUILD_COUNT: usize = 4;
const SHARD_COUNT: usize = 8;
const JOB_COUNT: usize = BUILD_COUNT * SHARD_COUNT;

struct Pipeline {
    project: SharedProject,
    kind: RemoteKind,
    faketime_library: String,
}

impl Pipeline {
    fn create_command(&self, job_index: usize, attempt: usize) -> Command {
        let (build, shard) = (job_index / SHARD_COUNT, job_index % SHARD_COUNT + 1);
        let arguments =
            format!("--build b{build} --shard {shard}/{SHARD_COUNT} --attempt {attempt}");
        let job_name = format!("{job_index}-{attempt}");
        let mut line = format_job(&job_name, &arguments);
        let day_offset = (job_index % 3) as i64 - 1;
        if self.kind == RemoteKind::S3 {
            // S3 rejects a request that a wrong clock signed, so only the records' times differ.
            let time = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * day_offset);
            line = format!("{line} --time {time}");
        } else {
            let library = &self.faketime_library;
            line = format!(
                "LD_PRELOAD='{library}' FAKETIME={day_offset:+}d FAKETIME_DONT_FAKE_MONOTONIC=1 FAKETIME_DISABLE_SHM=1 {line}"
            );
        }
        self.project.checkout.build_command(&self.project.format_command(&job_name, &line))
    }

    #[track_caller]
    fn run_job(&self, job_index: usize, attempt: usize) -> Vec<String> {
        CommandOutput::capture(&mut self.create_command(job_index, attempt))
            .assert_success()
            .assert_stderr_contains("published 1 record");
        read_job_tests(&self.project, &format!("{job_index}-{attempt}"))
    }

    /// Kills the job's first attempt after `delay`, and then runs it again.
    fn kill_and_rerun_job(&self, job_index: usize, delay: Duration) -> Vec<String> {
        let mut command = self.create_command(job_index, 1);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        thread::sleep(delay);
        child.kill().and_then(|()| child.wait()).unwrap();
        self.run_job(job_index, 2)
    }
}

fn check_concurrent_jobs(kind: RemoteKind) {
    let Some(project) = has_tool("faketime").then(|| create_project(kind)).flatten() else {
        return;
    };
    let library =
        project.checkout.run("faketime -m -f +0 printenv LD_PRELOAD").assert_success().stdout;
    let pipeline = Pipeline { project, kind, faketime_library: library.trim().to_owned() };
    let start = Instant::now();
    pipeline.project.run_in_ci("alone", &format_job("alone", "--build alone")).assert_success();
    // The jobs share the cores, so each takes several times as long as one alone.
    let slowdown = (JOB_COUNT / thread::available_parallelism().unwrap()).max(1);
    let job_duration = start.elapsed() * slowdown as u32;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(kind as u64);
    let mut kill_delays: Vec<_> = (0..JOB_COUNT)
        .map(|index| {
            (index < JOB_COUNT / 4).then(|| job_duration.mul_f64(rng.random_range(0.0..1.0)))
        })
        .collect();
    kill_delays.shuffle(&mut rng);

    let tests_by_job: Vec<_> = thread::scope(|scope| {
        let pipeline = &pipeline;
        let spawn_job = |(job_index, kill_delay)| {
            scope.spawn(move || match kill_delay {
                Some(delay) => pipeline.kill_and_rerun_job(job_index, delay),
                None => pipeline.run_job(job_index, 1),
            })
        };
        let jobs: Vec<_> = kill_delays.into_iter().enumerate().map(spawn_job).collect();
        jobs.into_iter().map(|job| job.join().unwrap()).collect()
    });
    tests_by_job.chunks(SHARD_COUNT).for_each(|shards| assert_each_test_once(shards.concat()));

    let project = &pipeline.project;
    let next_job = project.run_in_ci("next", &format_job("next", "--build next")).assert_success();
    assert!(!next_job.stderr.contains("warning"), "{}", next_job.stderr);
    let builds = project.fetch_table("builds", &["partial"]);
    assert_eq!(builds, ["false"; BUILD_COUNT + 3]);
    let results = project.checkout.read_table("results", &["build"]);
    assert_eq!((results.len(), &**results.last().unwrap()), (builds.len() * TEST_COUNT, "next"));
}

#[test]
fn concurrent_jobs_on_git_remote_lose_no_record_and_run_each_test_once() {
    check_concurrent_jobs(RemoteKind::Git);
}

#[test]
fn concurrent_jobs_on_s3_remote_lose_no_record_and_run_each_test_once() {
    check_concurrent_jobs(RemoteKind::S3);
}

#[test]
fn concurrent_jobs_on_directory_remote_lose_no_record_and_run_each_test_once() {
    check_concurrent_jobs(RemoteKind::Directory);
}

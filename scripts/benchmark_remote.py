#!/usr/bin/env python3
"""Measure what a new CI job pays for the shared history as that history ages.

A generated history is imported and published in stages. After each stage, new jobs with an empty store run
`tcst record`, which fetches the remote and publishes one build. Needs numpy, pyarrow, git and tcst on PATH.
"""

import argparse
import os
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median
from xml.sax.saxutils import quoteattr

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from generate_history import Build, Project, ProjectParameters

# The builds of one import. Each import is published, so that retention runs many times.
BATCH_BUILD_COUNT = 100


@dataclass
class JobCost:
    wall_seconds: float
    cpu_seconds: float
    transferred_bytes: int


def run_command(*command: str | Path, cwd: Path) -> str:
    environment = os.environ | {"CI": "true", "TCST_REMOTE_TIMEOUT": "10m"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if result.returncode or "warning" in result.stderr:
        raise SystemExit(f"{command} exited with code {result.returncode}:\n{result.stderr}")
    return result.stdout


def get_directory_size(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Benchmark:
    def __init__(self, root: Path, remote_kind: str, test_ids: list[str]) -> None:
        self.test_ids = test_ids
        self.checkout = root / "checkout"
        self.remote_path = root / "remote"
        self.is_git = remote_kind == "git"
        self.remote = "git" if self.is_git else str(self.remote_path)
        self.build_count = 0
        # A job on the default branch would also retrain when that is due.
        run_command("git", "init", "--quiet", "--initial-branch=feature", self.checkout, cwd=root)
        (self.checkout / "changed.txt").write_text("src/changed.py\n")
        if self.is_git:
            run_command("git", "init", "--quiet", "--bare", self.remote_path, cwd=root)
            run_command("git", "remote", "add", "origin", self.remote_path.as_uri(), cwd=self.checkout)

    def run_tcst(self, *arguments: str | Path) -> None:
        run_command("tcst", *arguments, "--remote", self.remote, cwd=self.checkout)

    def publish_batch(self, builds: list[Build]) -> None:
        ids = [str(self.build_count + index) for index in range(len(builds))]
        self.build_count += len(builds)
        tables = self.checkout / "tables"
        tables.mkdir(exist_ok=True)
        times = pa.array([time.time_ns() // 1000] * len(ids), pa.timestamp("us", "UTC"))
        pq.write_table(pa.table({"build": ids, "seq": range(len(ids)), "time": times}), tables / "builds.parquet")
        changes = [{"build": id, "path": path} for id, build in zip(ids, builds, strict=True) for path in build.paths]
        pq.write_table(pa.Table.from_pylist(changes), tables / "changes.parquet")
        results = {
            "build": pa.array(ids).take(np.repeat(np.arange(len(ids)), len(self.test_ids))),
            "test": pa.array(self.test_ids).take(np.tile(np.arange(len(self.test_ids)), len(ids))),
            "outcome": pa.array(["pass", "fail"]).take(np.concat([build.failed for build in builds]).astype(np.int8)),
            "duration": np.concat([build.seconds for build in builds]),
        }
        pq.write_table(pa.table(results), tables / "results.parquet")
        self.run_tcst("import", tables, "--dir", "importer")
        self.run_tcst("sync", "--dir", "importer")

    def measure_job(self, build: Build) -> JobCost:
        self.build_count += 1
        cases = (
            f"<testcase classname={quoteattr(id.partition('::')[0])} name={quoteattr(id.partition('::')[2])} "
            f"time='{seconds}'>{'<failure/>' * int(failed)}</testcase>"
            for id, seconds, failed in zip(self.test_ids, build.seconds, build.failed, strict=True)
        )
        (self.checkout / "report.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
        store = self.checkout / ".tcst"
        self.run_tcst("sync", "--publish=false")
        fetched_names = {path.name: path.stat().st_size for path in (store / "cache/remote").glob("*/*.*")}
        shutil.rmtree(store)
        start_seconds, start_cpu_seconds = time.perf_counter(), get_child_cpu_seconds()
        self.run_tcst("record", "report.xml", "--changed", "changed.txt", "--build", f"job-{self.build_count}")
        wall_seconds, cpu_seconds = time.perf_counter() - start_seconds, get_child_cpu_seconds() - start_cpu_seconds
        # The mirror held what the job downloaded, and now holds what it uploaded.
        sizes = fetched_names | {path.name: path.stat().st_size for path in (store / "cache/remote").glob("*/*.*")}
        shutil.rmtree(store)
        return JobCost(wall_seconds, cpu_seconds, sum(sizes.values()))

    def measure_remote_size(self) -> int:
        if self.is_git:
            run_command("git", "gc", "--quiet", "--prune=now", cwd=self.remote_path)
        return get_directory_size(self.remote_path)

    def run_stage(self, builds: Iterator[Build], build_count: int, job_count: int) -> str:
        while (missing_count := build_count - job_count - self.build_count) > 0:
            self.publish_batch(list(islice(builds, min(missing_count, BATCH_BUILD_COUNT))))
        costs = [self.measure_job(build) for build in islice(builds, job_count)]
        wall_seconds = [cost.wall_seconds for cost in costs]
        return (
            f"| {self.build_count:,} | {median(wall_seconds):.2f} s | {max(wall_seconds):.2f} s "
            f"| {median(cost.cpu_seconds for cost in costs):.2f} s "
            f"| {max(cost.transferred_bytes for cost in costs) / 1e6:.1f} MB "
            f"| {self.measure_remote_size() / 1e6:.1f} MB |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--remote", choices=["git", "directory"], default="git")
    parser.add_argument("--tests", type=int, default=10_000)
    parser.add_argument("--builds", type=int, nargs="+", default=[1_000, 2_500, 5_000], help="the stages' sizes")
    parser.add_argument("--jobs", type=int, default=9, help="the number of jobs measured at each stage")
    arguments = parser.parse_args()
    project = Project(ProjectParameters(tests=arguments.tests, builds=max(arguments.builds)))
    builds = project.generate_builds()
    print("| Builds | Median time | Maximum time | Median CPU time | Maximum transfer | Remote size |")
    print("|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as root:
        benchmark = Benchmark(Path(root), arguments.remote, project.tests)
        for build_count in arguments.builds:
            print(benchmark.run_stage(builds, build_count, arguments.jobs), flush=True)


if __name__ == "__main__":
    main()

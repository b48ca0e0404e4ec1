"""The stores of a project on its first day: one run of `tcst collect`, and no failure yet."""

import csv
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from seeding.runs import UNITS_FILE, FaultPool, Run
from seeding.suite import TCST, Suite

COVERAGE_FILE = "coverage.bin"


def get_store(suite: Suite, with_coverage: bool) -> Path:
    return suite.directory / ("store" if with_coverage else "store-without-coverage")


def write_table(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])


def write_history(directory: Path, seconds: dict[str, float], runs: list[Run]) -> None:
    """The three tables, with a build for each run."""
    builds = [(f"seeded-{seq}", run) for seq, run in enumerate(runs)]
    write_table(directory / "builds.csv", "build seq", ((build, seq) for seq, (build, _) in enumerate(builds)))
    changes = ((build, edit.path) for build, run in builds for edit in run.edits)
    write_table(directory / "changes.csv", "build path", changes)
    failing = {build: run.failing for build, run in builds}
    results = (
        (build, test, "fail" if test in failing[build] else "pass", f"{duration:.6g}")
        for build in failing
        for test, duration in seconds.items()
    )
    write_table(directory / "results.csv", "build test outcome duration", results)


def create_stores(suite: Suite, options: list[str]) -> None:
    """Makes both stores. They know the durations of the collection, not those that runs are scored by."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        collected, tables = Path(temporary_directory, "store"), Path(temporary_directory, "tables")
        # A test that fails on the unchanged project makes the runner exit with a small code.
        suite.run_command(TCST, "collect", *options, "--dir", collected, "--", *suite.command, codes=range(10))
        units = suite.run_command(TCST, "run", "--dry-run", "--base", "HEAD", "--dir", collected, "--", *suite.command)
        (suite.directory / UNITS_FILE).write_text(units, encoding="utf-8")
        pool = FaultPool(suite)
        timed = pool.sum_by_unit({test: result.seconds for test, result in suite.read_results(collected).items()})
        write_history(tables, {test: timed[test] for test in pool.seconds}, [Run(0, [], [])])
        for with_coverage in (True, False):
            shutil.rmtree(get_store(suite, with_coverage), ignore_errors=True)
            suite.run_command(TCST, "import", tables, "--dir", get_store(suite, with_coverage))
        shutil.copy(collected / COVERAGE_FILE, get_store(suite, True))

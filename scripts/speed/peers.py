"""tcst compared with other tools."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
from ortools.algorithms.python.knapsack_solver import KnapsackSolver, SolverType

from speed.inputs import Inputs
from speed.timing import Measurement, print_row, take_median, time_command, time_function, time_repeatedly

JUNITPARSER = """import sys, junitparser
[(c.classname, c.name, c.is_passed, c.time) for suite in junitparser.JUnitXml.fromfile(sys.argv[1]) for c in suite]"""


def benchmark_record(inputs: Inputs) -> None:
    for size in ("usual", "large"):
        report = inputs.ensure_report(size)
        peer = time_repeatedly(sys.executable, "-c", JUNITPARSER, report)
        print_row(f"`record`, {size}, on 1,000 builds", inputs.time_record(size), "junitparser", peer)

    def time_on_empty_store(_: int) -> Measurement:
        shutil.rmtree(inputs.directory / "fresh", ignore_errors=True)
        return time_command("tcst", "record", report, "--dir", inputs.directory / "fresh", "--changed", os.devnull)

    print_row("`record`, large, empty store", take_median(time_on_empty_store), "junitparser", peer)


def benchmark_predict(inputs: Inputs) -> None:
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(100_000, 50))
    labels = rows[:, :10].sum(axis=1) + rng.normal(size=len(rows)) > 0
    trees = lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(rows, labels), 200)
    print_row("`predict`, large", inputs.time_predict("large"), "LightGBM", time_function(lambda: trees.predict(rows)))


def benchmark_real_suite(inputs: Inputs) -> None:
    """In a git repository with an uncommitted edit, so that the diff and the imports are read too."""
    if not inputs.suite:
        return
    project, pytest = inputs.directory / "suite", [sys.executable, "-m", "pytest", "-q"]
    if not project.exists():
        shutil.copytree(inputs.suite, project)
        (project / ".gitignore").write_text("__pycache__\n.pytest_cache\n*.xml\n")
        inputs.commit_all(project)
        subprocess.run([*pytest, "--junitxml=report.xml"], cwd=project, stdout=subprocess.DEVNULL)
        time_command("tcst", "record", "report.xml", cwd=project)
        sources = (path for path in project.rglob("*.py") if "test" not in str(path.relative_to(project)))
        with max(sources, key=lambda path: path.stat().st_size).open("a") as source:
            source.write("EDITED = True\n")
    tests = len(subprocess.run(["tcst-predict"], cwd=project, capture_output=True).stdout.splitlines())
    ours = time_repeatedly("tcst-predict", "--budget", "20%", cwd=project)
    peer = time_repeatedly(*pytest, "--collect-only", cwd=project)
    print_row(f"`predict`, {inputs.suite.name}, {tests:,} tests", ours, "`pytest --collect-only`", peer)
    plain, store = time_repeatedly(*pytest, cwd=project, runs=3), f"--dir={inputs.directory / 'runs.tcst'}"
    for command in ("run", "collect"):
        ours = time_repeatedly("tcst", command, store, "--", *pytest, cwd=project, runs=3)
        print_row(f"`{command}`, the whole of that suite", ours, "pytest alone", plain)


def benchmark_pom(inputs: Inputs) -> None:
    for size in ("usual", "large"):
        ours = Measurement(float(subprocess.check_output([inputs.time_parts, "pom", inputs.ensure_tables(size)])))
        script = Path(__file__).with_name("torch_pom.py")
        peers = subprocess.check_output([inputs.torch_python, script, inputs.ensure_tables(size)]).split()
        for name, seconds in zip(("dense", "EmbeddingBag"), peers, strict=True):
            print_row(f"POM epoch, {size}", ours, f"PyTorch, {name}", Measurement(float(seconds)))


def time_or_tools(values: list[int], weights: list[int], capacity: int) -> tuple[Measurement, int]:
    """Branch and bound: its table-based solvers cannot hold durations in microseconds."""
    solution_values = []

    def solve() -> None:
        solver = KnapsackSolver(SolverType.KNAPSACK_MULTIDIMENSION_BRANCH_AND_BOUND_SOLVER, "tests")
        solver.set_time_limit(20)
        solver.init(values, [weights], [capacity])
        solution_values.append(solver.solve())

    return time_function(solve, runs=1), max(solution_values)


def benchmark_knapsack(inputs: Inputs) -> None:
    rng, file = np.random.default_rng(0), inputs.directory / "knapsack.json"
    for tests in (10_000, 100_000):
        weights = (np.exp(rng.normal(10, 2, tests)).astype(int) + 10).tolist()
        values = (np.exp(rng.normal(10, 2, tests)).astype(int) + 1).tolist()
        file.write_text(json.dumps([sum(weights) // 10, list(zip(values, weights, strict=True))]))
        seconds, value = map(float, subprocess.check_output([inputs.time_parts, "knapsack", file]).split())
        peer, best = time_or_tools(values, weights, sum(weights) // 10)
        print_row(
            f"Knapsack, {tests:,} tests", Measurement(seconds), "OR-Tools", peer, f", {value / best:.4%} of its value"
        )


def benchmark_changed_files(inputs: Inputs) -> None:
    repository, tests = inputs.ensure_large_repository(), inputs.directory / "one-test.txt"
    tests.write_text("a::b\n")
    for what, ours, peer in (("a commit", ["--head", "HEAD"], ["HEAD"]), ("the working tree", [], [])):
        measurement = time_repeatedly("tcst-predict", "--tests", tests, "--base", "HEAD~1", *ours, cwd=repository)
        git = time_repeatedly("git", "diff", "--name-only", "HEAD~1", *peer, cwd=repository)
        print_row(f"Changed files of {what}, 200,000 files", measurement, "`git diff --name-only`", git)

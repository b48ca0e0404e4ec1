"""Fits the second stage, so that no suite is scored with weights that saw it."""

import shutil
from pathlib import Path

from seeding.runs import DECOYS, Cell, FaultPool
from seeding.stores import get_store
from seeding.suite import TCST

WEIGHTS_FILE = "second-stage.json"
# So that no suite outweighs the others.
FAULTS_PER_SUITE = 125
# Each with whether the store has coverage.
EXAMPLE_SETTINGS = [(Cell(1, 0, "code"), True), (Cell(1, 10, DECOYS), True), (Cell(1, 0, "code"), False)]


def write_examples(pool: FaultPool) -> list[Path]:
    suite, directory = pool.suite, pool.suite.directory / "examples"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    failing, examples = directory / "failing.txt", []
    for cell, with_coverage in EXAMPLE_SETTINGS:
        for run in pool.create_runs(cell, pool.faults[:FAULTS_PER_SUITE], "fit"):
            failing.write_text("\n".join(sorted(run.failing)), encoding="utf-8")
            examples.append(directory / f"{cell.name}-{with_coverage}-{run.number}")
            with suite.apply_temporarily(run.edits):
                directory = get_store(suite, with_coverage)
                suite.run_command(TCST, "stage", "example", failing, examples[-1], "--dir", directory, "--base", "HEAD")
    return examples


def fit_weights(pools: list[FaultPool], out: Path | None) -> None:
    """Puts weights from the other suites in each suite's stores, and writes those from all to `out`."""
    examples = [write_examples(pool) for pool in pools]
    for pool, own in zip(pools, examples, strict=True):
        if others := [path for paths in examples if paths is not own for path in paths]:
            weights = get_store(pool.suite, True) / WEIGHTS_FILE
            pool.suite.run_command(TCST, "stage", "fit", weights, *others)
            shutil.copy(weights, get_store(pool.suite, False))
    if out:
        pools[0].suite.run_command(TCST, "stage", "fit", out.resolve(), *(path for paths in examples for path in paths))

"""What each `--confidence` catches and costs, after one full run and no failing build."""

from collections.abc import Iterator
from itertools import product

import pandas as pd

from seeding.edits import Edit
from seeding.reverts import load_reverts
from seeding.runs import FaultPool
from seeding.stores import get_store
from seeding.suite import TCST

CONFIDENCES = [90, 95, 99]


def list_breaking_changes(pool: FaultPool) -> Iterator[tuple[str, list[Edit], frozenset[str]]]:
    """Each change's kind, its edits and the units that it breaks."""
    for fault in pool.faults:
        yield "mutation", [fault.edit], fault.failing
    for revert in load_reverts(pool.suite):
        if revert.failing:
            yield "past bug", revert.edits, frozenset(map(pool.get_unit, revert.failing))


def score_pool(pool: FaultPool) -> Iterator[dict[str, object]]:
    suite, total_seconds = pool.suite, sum(pool.seconds.values())
    for kind, edits, failing in list_breaking_changes(pool):
        with suite.apply_temporarily(edits):
            for has_coverage, confidence in product((True, False), CONFIDENCES):
                options = "--base", "HEAD", "--confidence", f"{confidence}%", "--dir", get_store(suite, has_coverage)
                selected = suite.run_command(TCST, "predict", *options).splitlines()
                yield {
                    "evidence": "coverage" if has_coverage else "imports",
                    "kind": kind,
                    "confidence": confidence,
                    "suite": suite.name,
                    "is_caught": not failing.isdisjoint(selected),
                    "time_percent": 100 * sum(pool.seconds[test] for test in selected) / total_seconds,
                }


def format_report(pools: list[FaultPool]) -> str:
    """One table over all suites, and one by suite."""
    rows = pd.DataFrame([row for pool in pools for row in score_pool(pool)])
    tables = [
        rows.groupby(keys).agg(
            changes=("is_caught", "size"),
            caught=("is_caught", "sum"),
            mean_time_percent=("time_percent", "mean"),
            median_time_percent=("time_percent", "median"),
        )
        for keys in (["evidence", "kind", "confidence"], ["evidence", "suite", "confidence"])
    ]
    return "\n\n".join(table.round(1).to_string() for table in tables)

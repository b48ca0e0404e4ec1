"""Asks each method for its plan, and looks up what the plan would have found."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import accumulate

from seeding.runs import Cell, FaultPool, Run
from seeding.stores import get_store
from seeding.suite import TCST, Suite

METHODS = ["random", "imports", "genetic", "genetic-seeded", "no-coverage", "default", "testmon"]
SELECTORS = {"no-coverage": "knapsack", "default": "knapsack"}
TESTMON_FILE = ".testmondata"


@dataclass(frozen=True)
class Outcome:
    """Without a budget, `wait` is the share of the suite's time before the first failing test starts."""

    suite: str
    cell: str
    method: str
    budget: float | None
    run: int
    touched: int
    faults: int
    found: int
    wait: float | None


def predict_tests(suite: Suite, method: str, budget: float | None, seed: int) -> list[str]:
    options = ["--budget", f"{budget}%", "--selector", SELECTORS.get(method, method), "--seed", str(seed)]
    directory = get_store(suite, method != "no-coverage")
    return suite.run_command(
        TCST, "predict", "--dir", directory, "--base", "HEAD", *(options if budget else [])
    ).splitlines()


def prepare_testmon(suite: Suite) -> None:
    saved_data = suite.directory / TESTMON_FILE
    if not saved_data.exists():
        suite.run_command(*suite.command, "--testmon", codes=(0, 1))
        shutil.move(suite.root / TESTMON_FILE, saved_data)


def get_testmon_order(pool: FaultPool) -> list[str]:
    """The tests that pytest-testmon selects, in its order. Those that it leaves out follow, quickest first."""
    suite = pool.suite
    shutil.copy(suite.directory / TESTMON_FILE, suite.root)
    listing = suite.run_command(
        *suite.command, "--testmon-forceselect", "--collect-only", "--verbosity=-1", codes=(0, 5)
    )
    for file in suite.root.glob(f"{TESTMON_FILE}*"):
        file.unlink()
    selected = []
    for path, _, rest in (line.partition(".py::") for line in listing.splitlines() if ".py::" in line):
        name, bracket, parameters = rest.partition("[")
        *classes, function = name.split("::")
        selected.append(f"{'.'.join([path.replace('/', '.'), *classes])}::{function}{bracket}{parameters}")
    known = [test for test in selected if test in pool.seconds]
    return list(dict.fromkeys(known + sorted(pool.seconds, key=pool.seconds.__getitem__)))


def evaluate_order(pool: FaultPool, run: Run, order: list[str], budget: float | None) -> tuple[int, float | None]:
    """A test counts only if it ends within the budget, by durations that no method had as input."""
    total, failing = sum(pool.seconds.values()), run.failing
    ends = dict(zip(order, accumulate(pool.seconds[test] for test in order), strict=True))
    if budget is None:
        first = next(test for test in order if test in failing)
        return len(run.faults), (ends[first] - pool.seconds[first]) / total
    finished = {test for test, end in ends.items() if end <= total * budget / 100}
    return sum(bool(fault.failing & finished) for fault in run.faults), None


def score_cell(
    pool: FaultPool, cell: Cell, methods: list[str], budgets: list[float], max_runs: int
) -> Iterator[Outcome]:
    suite = pool.suite
    if "testmon" in methods:
        prepare_testmon(suite)
    for run in pool.create_runs(cell, pool.list_catchable_faults(min(budgets) / 100))[:max_runs]:
        with suite.apply_temporarily(run.edits):
            for method in methods:
                has_order = method in SELECTORS or method == "testmon"
                peer_order = get_testmon_order(pool) if method == "testmon" else None
                for budget in [*budgets, *([None] if has_order else [])]:
                    found, wait = evaluate_order(
                        pool, run, peer_order or predict_tests(suite, method, budget, run.number), budget
                    )
                    sizes = len(run.others), len(run.faults)
                    yield Outcome(suite.name, cell.name, method, budget, run.number, *sizes, found, wait)


def append_outcome(suite: Suite, outcome: Outcome) -> None:
    with open(suite.directory / "outcomes.jsonl", "a") as out:
        print(json.dumps(asdict(outcome)), file=out)

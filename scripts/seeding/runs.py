"""The changes of the experiment: some faults, and some other files touched."""

import random
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pygments.lexers import get_lexer_for_filename
from pygments.token import String

from seeding import measure
from seeding.edits import Edit, read_source
from seeding.suite import Suite

TOUCHES = ["blank", "code"]
# For fitting only: other faults, whose failures are left out. A fit would memorize the few harmless edits.
DECOYS = "decoy"
UNITS_FILE = "units.txt"
# As in tcst's replay: reports round quick tests down to zero.
MIN_SECONDS = 1e-5


@dataclass(frozen=True)
class Fault:
    edit: Edit
    failing: frozenset[str]


@dataclass(frozen=True)
class Run:
    """Faults in one run lie in different files, and are taken not to hide one another."""

    number: int
    faults: list[Fault]
    others: list[Edit]

    @property
    def edits(self) -> list[Edit]:
        return [fault.edit for fault in self.faults] + self.others

    @property
    def failing(self) -> frozenset[str]:
        return frozenset().union(*(fault.failing for fault in self.faults))


@dataclass(frozen=True)
class Cell:
    """One setting of the experiment."""

    faults: int
    others: int
    touch: str

    @property
    def name(self) -> str:
        return f"{self.faults}-{self.others}-{self.touch}"


def list_blank_line_edits(suite: Suite, path: str) -> list[Edit]:
    """A new blank line beside each one that is not inside a string, and at the end."""
    text = read_source(suite.root / path)
    tokens = get_lexer_for_filename(path).get_tokens_unprocessed(text)
    breaks = [offset for offset, kind, _ in tokens if kind not in String and text.startswith("\n\n", offset)]
    return [Edit(path, offset, "", "\n") for offset in [*breaks, len(text)]]


def group_by_path(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    grouped = defaultdict(list)
    for edit in edits:
        grouped[edit.path].append(edit)
    return dict(grouped)


class FaultPool:
    """What was measured on one suite, in terms of what `tcst run` selects there: tests, or files."""

    def __init__(self, suite: Suite, newest: int = sys.maxsize) -> None:
        self.suite = suite
        if not (suite.directory / UNITS_FILE).exists():
            raise SystemExit(f"{suite.name}: run `collect` first")
        self.units = set((suite.directory / UNITS_FILE).read_text(encoding="utf-8").split("\n"))
        self.seconds = self.sum_by_unit(measure.load_durations(suite))
        measured = measure.load_measurements(suite)
        faults = [Fault(m.edit, frozenset(map(self.get_unit, m.failing))) for m in measured if m.failing]
        self.faults = faults[-newest:]
        self.touches = {
            "code": group_by_path(m.edit for m in measured if m.failing == []),
            "blank": {path: list_blank_line_edits(suite, path) for path in suite.list_source_files()},
            DECOYS: group_by_path(fault.edit for fault in self.faults),
        }

    def get_unit(self, test: str) -> str:
        file = test.partition("::")[0]
        return file if file in self.units and test not in self.units else test

    def sum_by_unit(self, seconds: dict[str, float]) -> dict[str, float]:
        sums: dict[str, float] = defaultdict(float)
        for test, duration in seconds.items():
            sums[self.get_unit(test)] += max(duration, MIN_SECONDS)
        return dict(sums)

    def list_catchable_faults(self, budget: float) -> list[Fault]:
        """The faults that break a test which fits in `budget`, a share of the suite's time."""
        max_seconds = budget * sum(self.seconds.values())
        return [fault for fault in self.faults if min(self.seconds[test] for test in fault.failing) <= max_seconds]

    def create_runs(self, cell: Cell, faults: list[Fault], purpose: str = "score") -> list[Run]:
        """One run for each of `faults`. Where too few files can be touched, all are."""
        runs = []
        for number, first in enumerate(faults):
            rng = random.Random(f"{purpose} {cell.name} {number}")
            fault_by_path = {fault.edit.path: fault for fault in rng.sample(faults, len(faults))}
            del fault_by_path[first.edit.path]
            seeded = [first, *rng.sample(list(fault_by_path.values()), min(cell.faults - 1, len(fault_by_path)))]
            touches = self.touches[cell.touch]
            unchanged_paths = sorted(touches.keys() - {fault.edit.path for fault in seeded})
            others = [
                rng.choice(touches[path])
                for path in rng.sample(unchanged_paths, min(cell.others, len(unchanged_paths)))
            ]
            runs.append(Run(number, seeded, others))
        return runs

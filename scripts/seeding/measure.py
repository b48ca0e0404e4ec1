"""Runs the whole suite once for each edit, and records which tests it broke."""

import json
import random
import resource
from collections.abc import Collection
from dataclasses import asdict, dataclass
from statistics import median

from seeding.edits import Edit, generate_mutations
from seeding.suite import Suite

CLEAN_RUNS = 3
ATTEMPTS_PER_FILE = 12


@dataclass(frozen=True)
class Measurement:
    """`failing` is None for an edit that hung the suite or kept tests from loading: nobody would commit it."""

    edit: Edit
    failing: list[str] | None


def load_measurements(suite: Suite) -> list[Measurement]:
    path = suite.directory / "edits.jsonl"
    rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return [Measurement(Edit(**row["edit"]), row["failing"]) for row in rows]


def load_durations(suite: Suite) -> dict[str, float]:
    """The median duration of each test that passes every time on the unchanged project."""
    seconds: dict[str, float] = json.loads((suite.directory / "clean.json").read_text())["seconds"]
    return seconds


def get_cpu_limit(suite: Suite) -> int:
    """The CPU seconds after which a run counts as hung."""
    return round(3 * float(json.loads((suite.directory / "clean.json").read_text())["cpu_seconds"])) + 1


def measure_clean(suite: Suite) -> None:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    runs = [suite.run_tests() for _ in range(CLEAN_RUNS)]
    cpu_seconds = (resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before) / CLEAN_RUNS
    stable_tests = [test for test in runs[0] if all(test in run and not run[test].failed for run in runs)]
    if not stable_tests:
        raise SystemExit(f"{suite.name}: no test passes; check the command and --report-options")
    seconds = {test: median(run[test].seconds for run in runs) for test in stable_tests}
    (suite.directory / "clean.json").write_text(json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds}))


def find_broken_tests(suite: Suite, edits: list[Edit], tests: Collection[str], cpu_seconds: int) -> list[str] | None:
    """A single failing test must fail twice, because a timing-dependent or randomized test can fail by chance."""

    def find_failures() -> list[str] | None:
        results = suite.run_tests(cpu_seconds)
        return [test for test in tests if results[test].failed] if all(test in results for test in tests) else None

    with suite.apply_temporarily(edits):
        failing = find_failures()
        if not failing or len(failing) > 1:
            return failing
        repeated = find_failures()
    return repeated and [test for test in repeated if test in failing]


def measure_mutations(suite: Suite, fault_count: int, file_count: int) -> None:
    """Samples edits until `fault_count` break a test, then finds harmless ones in `file_count` files. Resumable."""
    if not (suite.directory / "clean.json").exists():
        measure_clean(suite)
    tests = load_durations(suite)
    cpu_seconds = get_cpu_limit(suite)
    failures_by_edit = {measured.edit: measured.failing for measured in load_measurements(suite)}
    edits = [edit for path in suite.list_source_files() for edit in generate_mutations(suite.root, path)]
    random.Random(0).shuffle(edits)

    def measure_edit(edit: Edit) -> None:
        failures_by_edit[edit] = find_broken_tests(suite, [edit], tests, cpu_seconds)
        with open(suite.directory / "edits.jsonl", "a") as out:
            print(json.dumps(asdict(Measurement(edit, failures_by_edit[edit]))), file=out)

    for edit in edits:
        if edit not in failures_by_edit and sum(map(bool, failures_by_edit.values())) < fault_count:
            measure_edit(edit)
    for attempt_count in range(1, ATTEMPTS_PER_FILE + 1):
        for edit in edits:
            touchable = {other.path for other, failing in failures_by_edit.items() if failing == []}
            if len(touchable) >= file_count:
                return
            is_candidate = edit not in failures_by_edit and edit.path not in touchable
            if is_candidate and sum(other.path == edit.path for other in failures_by_edit) < attempt_count:
                measure_edit(edit)

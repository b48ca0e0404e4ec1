"""Restores past bugs: reverts the source half of each commit that also changed tests."""

import json
import subprocess
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from seeding import measure
from seeding.edits import Edit, read_source
from seeding.suite import Suite

REVERTS_FILE = "reverts.jsonl"


@dataclass(frozen=True)
class Revert:
    """`failing` is None if the suite hung or some tests could not be loaded."""

    commit: str
    edits: list[Edit]
    failing: list[str] | None


def load_reverts(suite: Suite) -> list[Revert]:
    path = suite.directory / REVERTS_FILE
    rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return [Revert(row["commit"], [Edit(**edit) for edit in row["edits"]], row["failing"]) for row in rows]


def list_fixes(suite: Suite, checkout: Path) -> Iterator[tuple[str, list[str]]]:
    """Each commit that changed both source files and tests, newest first, with those source files."""
    source_files = set(suite.list_source_files())
    log = suite.run_command("git", "-C", checkout, "log", "--no-merges", "--name-only", "--format=%x00%H")
    for entry in log.split("\0")[1:]:
        commit, *paths = filter(None, entry.splitlines())
        changed_sources = [path for path in paths if path in source_files]
        if changed_sources and any("test" in path and path not in source_files for path in paths):
            yield commit, changed_sources


def compute_revert_edits(suite: Suite, checkout: Path, commit: str, paths: list[str]) -> list[Edit] | None:
    """Whole-file edits that undo `commit` in `paths`, or None if its patch no longer applies."""
    patch = subprocess.check_output(["git", "-C", checkout, "show", "--format=", commit, "--", *paths])
    originals = {path: read_source(suite.root / path) for path in paths}
    process = subprocess.run(["git", "apply", "--reverse", "-C1"], cwd=suite.root, input=patch, capture_output=True)
    is_applied = process.returncode == 0 and all((suite.root / path).exists() for path in paths)
    edits = [Edit(path, 0, text, read_source(suite.root / path)) for path, text in originals.items() if is_applied]
    for path, text in originals.items():
        suite.write_file(path, text)
    return edits or None


def measure_reverts(suite: Suite, checkout: Path, bug_count: int) -> None:
    """Runs the whole suite on each revert, until `bug_count` of them break a test."""
    reverts, tests = load_reverts(suite), measure.load_durations(suite)
    for commit, paths in list_fixes(suite, checkout):
        if sum(bool(revert.failing) for revert in reverts) >= bug_count:
            return
        is_measured = any(revert.commit == commit for revert in reverts)
        if is_measured or not (edits := compute_revert_edits(suite, checkout, commit, paths)):
            continue
        failing = measure.find_broken_tests(suite, edits, tests, measure.get_cpu_limit(suite))
        reverts.append(Revert(commit, edits, failing))
        with open(suite.directory / REVERTS_FILE, "a") as output:
            print(json.dumps(asdict(reverts[-1])), file=output)

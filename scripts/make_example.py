#!/usr/bin/env python3
"""Make the history in data/example: run a project's pytest suite over generated commits, some with a seeded fault.

Needs pytest and pygments, and tcst on PATH.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from seeding.edits import Edit, apply_edits, generate_mutations, read_source
from seeding.suite import Suite

FAULT_PROBABILITY = 0.6
FIX_PROBABILITY = 0.7
TIMEOUT_SECONDS = 20


def commit_and_record(suite: Suite, number: int, report: Path) -> None:
    suite.run_command(
        "git", "-c", "user.name=tcst", "-c", "user.email=tcst@example.com", "commit", "-qam", f"Build {number}"
    )
    try:
        command = [*suite.command, f"--junitxml={report}"]
        subprocess.run(command, cwd=suite.root, stdout=subprocess.DEVNULL, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return
    suite.run_command("tcst", "record", report, "--build", str(number), "--head", "HEAD", "--branch", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="the project's source, with its tests")
    parser.add_argument("out", type=Path, help="the directory for the three tables")
    parser.add_argument("--sources", nargs="+", required=True, help="globs of the files to edit")
    parser.add_argument("--builds", type=int, default=150)
    arguments = parser.parse_args()
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parent / "seeding/support")
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        pytest = [sys.executable, "-m", "pytest", "-q", "-p", "fine_times"]
        suite = Suite(Path(scratch), pytest, [], arguments.sources)
        suite.create(arguments.project)
        edits = {path: list(generate_mutations(suite.root, path)) for path in suite.list_source_files()}
        paths = [path for path in edits if edits[path]]
        undo: Edit | None = None
        for number in range(arguments.builds):
            touched = rng.sample(paths, rng.choice([1, 1, 2, 3]))
            edit = None
            if undo and rng.random() < FIX_PROBABILITY:
                edit, undo = undo, None
            elif not undo and number > 0 and rng.random() < FAULT_PROBABILITY:
                edit = rng.choice(edits[touched[0]])
                undo = Edit(edit.path, edit.offset, edit.new, edit.old)
            if edit:
                suite.write_file(edit.path, apply_edits(read_source(suite.root / edit.path), [edit]))
            for path in touched:
                suite.write_file(path, f"{read_source(suite.root / path)}# Build {number}\n")
            commit_and_record(suite, number, Path(scratch, "report.xml"))
        suite.run_command("tcst", "export", arguments.out.resolve())


if __name__ == "__main__":
    main()

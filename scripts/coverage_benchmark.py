#!/usr/bin/env python3
"""Times the default selection against the genetic algorithm, on a generated project.

It has 1,000 files of 1,000 lines, and 10,000 tests. Each runs 40 functions of 20 lines, most of them
in a few neighbouring files and the rest in popular ones, and may return early from each.
"""

import argparse
import random
import subprocess
import tempfile
import time
from pathlib import Path

from seeding.runs import Run
from seeding.stores import write_history
from seeding.suite import TCST

FILES, LINES, TESTS, FUNCTION_LINES = 1_000, 1_000, 10_000, 20
CHANGED_FILES, EDITS_PER_FILE = 50, 10
REPEATS = 3
Line = tuple[int, int]


def sample_test_lines(rng: random.Random) -> set[Line]:
    first_file, lines = rng.randrange(FILES), set[Line]()
    for _ in range(40):
        file = (first_file + rng.randrange(4)) % FILES if rng.random() < 0.75 else int(FILES * rng.random() ** 4)
        start = rng.randrange(0, LINES, FUNCTION_LINES) + 1
        lines.update((file, start + step) for step in range(rng.choice([5, 10, FUNCTION_LINES])))
    return lines


def write_source(root: Path, file: int, changed: set[Line]) -> None:
    lines = (f"step({line}, {int((file, line) in changed)});\n" for line in range(1, LINES + 1))
    (root / f"file{file}.c").write_text("".join(lines))


def write_lcov(path: Path, tests: dict[str, set[Line]]) -> None:
    with open(path, "w") as out:
        for file in range(FILES):
            out.writelines([f"SF:file{file}.c\n", *(f"DA:{n + 1},0\n" for n in range(LINES)), "end_of_record\n"])
        for test, lines in tests.items():
            by_file: dict[int, list[str]] = {}
            for file, line in lines:
                by_file.setdefault(file, []).append(f"DA:{line},1\n")
            for file, records in by_file.items():
                out.writelines([f"TN:{test}\nSF:file{file}.c\n", *records, "end_of_record\n"])


def time_command(root: Path, *command: str | Path) -> tuple[float, str]:
    start = time.perf_counter()
    process = subprocess.run(
        command, cwd=root, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    return time.perf_counter() - start, process.stdout


def run_benchmark(temporary_directory: Path, budgets: list[str]) -> None:
    rng, root = random.Random(0), temporary_directory / "project"
    root.mkdir()
    for file in range(FILES):
        write_source(root, file, set())
    for words in ("init", "add --all", "-c user.name=tcst -c user.email=tcst@example.com commit -m Generated"):
        time_command(root, "git", *words.split())
    tests = {f"suite{number // 20}::t{number}": sample_test_lines(rng) for number in range(TESTS)}
    write_lcov(temporary_directory / "lcov.info", tests)
    write_history(temporary_directory / "tables", {test: rng.lognormvariate(0, 1) for test in tests}, [Run(0, [], [])])
    time_command(root, TCST, "import", temporary_directory / "tables")
    seconds, _ = time_command(root, TCST, "collect", "--from", temporary_directory / "lcov.info")
    sizes = [path.stat().st_size / 1e6 for path in (temporary_directory / "lcov.info", root / ".tcst/coverage.bin")]
    print(f"collect --from: {seconds:.1f} s for {sizes[0]:.0f} MB of LCOV, stored in {sizes[1]:.1f} MB")

    files = rng.sample(range(FILES), CHANGED_FILES)
    changed = {(file, line + 1) for file in files for line in rng.sample(range(LINES), EDITS_PER_FILE)}
    for file in files:
        write_source(root, file, changed)
    print(f"{len(changed)} changed lines, of which tests cover {len(changed & set().union(*tests.values()))}")
    for budget in budgets:
        for selector in ("knapsack", "genetic", "genetic-seeded"):
            command = TCST, "predict", "--base", "HEAD", "--budget", budget, "--selector", selector
            seconds, plan = min(time_command(root, *command) for _ in range(REPEATS))
            covered = set().union(*(changed & tests[test] for test in plan.splitlines()))
            print(f"{budget:>6} {selector:>14}: {seconds:6.3f} s, {len(covered)} changed lines", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("budgets", nargs="*", default=["1%", "12.5%"])
    with tempfile.TemporaryDirectory() as directory:
        run_benchmark(Path(directory), parser.parse_args().budgets)

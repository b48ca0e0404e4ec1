"""Measures how well `tcst run` keeps a budget, and that it passes on a selection of 20,000 tests.

The suites are generated. Needs tcst, git, pytest and cargo-nextest on PATH.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree


def run_command(directory: Path, *command: str) -> None:
    subprocess.run(command, cwd=directory, check=True, capture_output=True)


def create_repository(directory: Path) -> None:
    run_command(directory, "git", "init", "-q")
    run_command(directory, "git", "add", "-A")
    for _ in range(2):
        run_command(
            directory,
            "git",
            "-c",
            "user.name=b",
            "-c",
            "user.email=b@example.invalid",
            "commit",
            "--allow-empty",
            "-mb",
        )


def record_durations(directory: Path, scope: str, durations: dict[str, float]) -> None:
    cases = "".join(f"<testcase classname='{scope}' name='{name}' time='{s}'/>" for name, s in durations.items())
    (directory / "old.xml").write_text(f"<testsuite>{cases}</testsuite>")
    create_repository(directory)
    run_command(directory, "tcst", "record", "old.xml")


def read_recorded_durations(directory: Path) -> list[float]:
    return [float(case.get("time", 0)) for case in ElementTree.parse(directory / "run.xml").iter("testcase")]


def measure_run(seed: int, budget: float) -> tuple[float, float]:
    """Seconds past the budget, and the share of it spent in recorded tests."""
    rng = random.Random(seed)
    recorded = [min(rng.lognormvariate(0, 1), 10) * budget / 150 for _ in range(400)]
    # Even seeds: a machine of another speed. Odd seeds: each test has a factor of its own.
    machine_factor = 0.5 * 6 ** rng.random()
    actual = [seconds * (rng.uniform(0.5, 3) if seed % 2 else machine_factor) for seconds in recorded]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        tests = "".join(f"def test_{index}(): time.sleep({seconds})\n" for index, seconds in enumerate(actual))
        (directory / "test_all.py").write_text(f"import time\n{tests}")
        record_durations(directory, "test_all", {f"test_{index}": seconds for index, seconds in enumerate(recorded)})
        start_time = time.monotonic()
        run_command(directory, "tcst", "run", f"--budget={budget}s", "--junit=run.xml", "--", "pytest", "-q")
        return time.monotonic() - start_time - budget, sum(read_recorded_durations(directory)) / budget


def run_long_selection(runner: str) -> None:
    """20,000 of 21,000 tests fit the budget."""
    names = [f"test_with_a_name_of_ordinary_length_{index}" for index in range(21_000)]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if runner == "pytest":
            (directory / "test_all.py").write_text("".join(f"def {test}(): pass\n" for test in names))
            scope, command = "test_all", ["pytest", "-q"]
        else:
            # Twenty-one thousand tests in one libtest binary would spend their time on starting it.
            (directory / "Cargo.toml").write_text("[package]\nname='a'\n[[test]]\nname='t'\npath='t.rs'\nharness=false")
            listing = "".join(f"{test}: test\\n" for test in names)
            has = "let has = |word| std::env::args().any(|arg| arg == word);"
            (directory / "t.rs").write_text(
                f'fn main() {{ {has} if has("--list") && !has("--ignored") {{ print!("{listing}") }} }}'
            )
            scope, command = "a::t", ["cargo", "nextest", "run"]
        record_durations(directory, scope, {test: 1e-4 if index < 20_000 else 1e6 for index, test in enumerate(names)})
        start_time = time.monotonic()
        run_command(directory, "tcst", "run", "--budget=1h", "--junit=run.xml", "--", *command)
        seconds = time.monotonic() - start_time
        print(f"{runner}: {len(read_recorded_durations(directory))} of {len(names)} ran in {seconds:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=float, default=30, help="seconds")
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--at-once", type=int, default=1, help="the tests sleep, so runs can share a core")
    parser.add_argument("--long", choices=["pytest", "nextest"], help="run the long selection instead")
    args = parser.parse_args()
    if args.long:
        run_long_selection(args.long)
        return

    def measure_staggered_run(seed: int) -> tuple[float, float]:
        time.sleep(args.budget * seed / args.at_once if seed < args.at_once else 0)
        return measure_run(seed, args.budget)

    with ThreadPoolExecutor(args.at_once) as pool:
        overruns, used_shares = zip(*pool.map(measure_staggered_run, range(args.runs)), strict=True)
    punctual_count = sum(seconds <= max(1, 0.02 * args.budget) for seconds in overruns)
    latest, median_share = max(overruns), statistics.median(used_shares)
    print(f"{punctual_count} of {args.runs} runs ended within 2% or 1 s past the budget; the latest by {latest:+.2f} s")
    print(f"share of the budget in recorded tests: median {median_share:.1%}, least {min(used_shares):.1%}")
    print(f"load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()

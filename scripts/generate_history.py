#!/usr/bin/env python3
"""Generate a CI history with realistic names and failure patterns, as the three tables.

A change touches a few files near each other. Each source file has planted links to some test functions,
and a fault in it breaks some of those, with all their parameters, until it is fixed. A few tests also fail
by chance, and now and then a build breaks much of the suite. Needs numpy and pyarrow.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

NOUNS = """account address agent alert archive asset audit backup badge balance basket batch billing booking branch
bucket buffer cache calendar campaign catalog channel checkout client cluster comment config contact contract coupon
cursor customer dashboard device digest discount document draft driver engine event export feed filter folder form
gateway graph group handler header image import index invoice journal label layout ledger license locale lock logger
mailer member message metric module monitor network notice order parser payment permission pipeline planner plugin
policy price profile project query queue quota rating receipt record refund region report request review role route
schedule schema search session shipment signal socket storage stream subscription task template tenant theme ticket
token topic tracker transfer upload user vendor wallet webhook widget worker""".split()  # noqa: SIM905
VERBS = """accepts builds cancels checks closes counts creates deletes expires finds formats handles ignores keeps
lists loads merges moves opens parses reads rejects renames retries saves sends sorts splits syncs""".split()  # noqa: SIM905


@dataclass
class ProjectParameters:
    """The project's size and failure patterns."""

    tests: int = 10_000
    files: int = 20_000
    builds: int = 1_000
    seed: int = 0
    fault_rate: float = 0.25  # the share of builds that bring a new fault
    persistence: float = 0.4  # the chance that a fault is still there in the next build
    named_links: float = 0.6  # the share of links that lead to the test file named after the source
    flakiness: float = 0.05  # chance failures per build
    change_size: float = 3.0  # mean files per change
    duration_spread: float = 1.5  # standard deviation of log durations


@dataclass
class Build:
    paths: list[str]
    failed: NDArray[np.bool_]
    seconds: NDArray[np.float64]


class Project:
    def __init__(self, parameters: ProjectParameters) -> None:
        self.parameters = parameters
        self.rng = np.random.default_rng(parameters.seed)
        self.packages = [f"{self.choose_noun()}/{self.choose_noun()}" for _ in range(max(1, parameters.files // 40))]
        sources: set[str] = set()
        while len(sources) < parameters.files:
            sources.add(
                f"{self.packages[self.rng.integers(len(self.packages))]}/{self.choose_noun()}_{self.choose_noun()}"
            )
        self.sources = sorted(sources)
        self.tests: list[str] = []
        self.functions: list[range] = []
        self.own_functions: dict[int, range] = {}
        for source in self.rng.permutation(parameters.files).tolist():
            if len(self.tests) < parameters.tests:
                self.add_test_file(source, parameters.tests / min(parameters.files, max(3, parameters.tests // 15)))
        del self.tests[parameters.tests :]
        self.seconds = np.exp(self.rng.normal(-3, parameters.duration_spread, len(self.tests)))
        # A few files get most of the changes.
        change_distribution = 1 / (self.rng.permutation(parameters.files) + 3.0)
        self.change_distribution = np.cumsum(change_distribution) / change_distribution.sum()
        self.links: dict[int, list[int]] = {}

    def choose_noun(self) -> str:
        return NOUNS[self.rng.integers(len(NOUNS))]

    def get_test_file(self, source: int) -> str:
        directory, _, stem = self.sources[source].rpartition("/")
        return f"tests/{directory}/test_{stem}"

    def add_test_file(self, source: int, mean_size: float) -> None:
        first, end = len(self.functions), len(self.tests) + mean_size * self.rng.uniform(0.5, 2)
        module = self.get_test_file(source).replace("/", ".")
        while len(self.tests) < end:
            verb = VERBS[self.rng.integers(len(VERBS))]
            name = f"{module}::test_{verb}_{self.choose_noun()}_{len(self.functions) - first}"
            cases = int(self.rng.integers(2, 25)) if self.rng.random() < 0.1 and mean_size > 5 else 0
            start = len(self.tests)
            self.tests += [f"{name}[{self.choose_noun()}-{case}]" for case in range(cases)] or [name]
            self.functions.append(range(start, len(self.tests)))
        self.own_functions[source] = range(first, len(self.functions))

    def get_linked_functions(self, source: int) -> list[int]:
        if source not in self.links:
            own_functions = self.own_functions.get(source) if self.rng.random() < self.parameters.named_links else None
            candidates = own_functions or range(len(self.functions))
            self.links[source] = self.rng.integers(candidates.start, candidates.stop, self.rng.geometric(0.5)).tolist()
        return self.links[source]

    def generate_fault(self, source: int) -> NDArray[np.bool_]:
        broken = np.zeros(len(self.tests), dtype=bool)
        linked = self.get_linked_functions(source)
        for function in self.rng.choice(linked, self.rng.integers(len(linked)) + 1):
            broken[self.functions[function].start : self.functions[function].stop] = True
        return broken | (self.rng.random(len(broken)) < (0.3 if self.rng.random() < 0.02 else 0))

    def generate_builds(self) -> Iterator[Build]:
        parameters, rng, count = self.parameters, self.rng, len(self.tests)
        flaky = rng.integers(count, size=max(1, count // 200))
        faults: list[NDArray[np.bool_]] = []
        for _ in range(parameters.builds):
            centre = int(np.searchsorted(self.change_distribution, rng.random()))
            nearby = centre + rng.integers(-8, 9, rng.geometric(1 / parameters.change_size) - 1)
            changed = sorted({centre, *(nearby % parameters.files).tolist()})
            paths = [f"src/{self.sources[source]}.py" for source in changed]
            paths += [f"{self.get_test_file(s)}.py" for s in changed if s in self.own_functions and rng.random() < 0.15]
            faults = [fault for fault in faults if rng.random() < parameters.persistence]
            if rng.random() < parameters.fault_rate:
                faults.append(self.generate_fault(changed[rng.integers(len(changed))]))
            failed = np.asarray(np.vstack([np.zeros(count, dtype=bool), *faults]).any(axis=0))
            failed[flaky[rng.random(len(flaky)) < parameters.flakiness / len(flaky)]] = True
            yield Build(paths, failed, np.round(self.seconds * np.exp(rng.normal(0, 0.15, count)), 3))


def write_tables(project: Project, directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    tests, positions = pa.array(project.tests), pa.array(np.arange(len(project.tests)))
    outcomes, changes, writer = pa.array(["pass", "fail"]), [], None
    for number, build in enumerate(project.generate_builds()):
        changes += [{"build": str(number), "path": path} for path in build.paths]
        columns = [pa.repeat(str(number), len(tests)), tests, outcomes.take(build.failed.astype(np.int8))]
        results = pa.table([*columns, build.seconds, positions], ["build", "test", "outcome", "duration", "position"])
        writer = writer or pq.ParquetWriter(directory / "results.parquet", results.schema, compression="zstd")
        writer.write_table(results)
    if writer:
        writer.close()
    order = range(project.parameters.builds)
    pq.write_table(pa.table({"build": [str(number) for number in order], "seq": order}), directory / "builds.parquet")
    pq.write_table(pa.Table.from_pylist(changes), directory / "changes.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    for field in fields(ProjectParameters):
        parser.add_argument(f"--{field.name.replace('_', '-')}", type=type(field.default), default=field.default)
    arguments = vars(parser.parse_args())
    directory = arguments.pop("directory")
    write_tables(Project(ProjectParameters(**arguments)), directory)


if __name__ == "__main__":
    main()

"""A private copy of a project under git, in which edits are made and unprocess."""

import csv
import json
import os
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from seeding.edits import Edit, apply_edits, read_source

TCST = os.environ.get("TCST", "tcst")
IGNORED = "__pycache__/\n.pytest_cache/\nnode_modules\n.coverage*\n.testmondata*\n"
MAX_MEMORY_BYTES = 4 << 30


@dataclass(frozen=True)
class Result:
    failed: bool
    seconds: float


@dataclass(frozen=True)
class Suite:
    """`directory` holds the copy in `project/`, and all that was measured on it."""

    directory: Path
    command: list[str]
    report_options: list[str]
    sources: list[str]

    @classmethod
    def load(cls, directory: Path) -> "Suite":
        if not (directory / "suite.json").exists():
            raise SystemExit(f"{directory} is not a directory that `measure` made")
        return cls(directory.resolve(), **json.loads((directory / "suite.json").read_text()))

    @property
    def name(self) -> str:
        return self.directory.name

    @property
    def root(self) -> Path:
        return self.directory / "project"

    def create(self, project: Path) -> None:
        shutil.copytree(project, self.root, symlinks=True, ignore=shutil.ignore_patterns(".git", ".tcst"))
        self.run_command("git", "init", "--quiet", "--initial-branch=main")
        (self.root / ".git/info/exclude").write_text(IGNORED)
        self.run_command("git", "add", "--all")
        self.run_command(
            "git", "-c", "user.name=tcst", "-c", "user.email=tcst@example.com", "commit", "-qm", "Unchanged"
        )
        settings = {key: value for key, value in asdict(self).items() if key != "directory"}
        (self.directory / "suite.json").write_text(json.dumps(settings))

    def run_command(self, *command: str | Path, codes: Container[int] = (0,)) -> str:
        """The output of a command that is run in the copy, and must end with one of `codes`."""
        process = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
        if process.returncode not in codes:
            raise SystemExit(f"{self.name}: {' '.join(map(str, command))} failed:\n{process.stderr or process.stdout}")
        return process.stdout

    def restore_files(self) -> None:
        """Undoes the edits of a run that was stopped."""
        for path in filter(None, self.run_command("git", "diff", "--name-only", "-z").split("\0")):
            self.run_command("git", "--literal-pathspecs", "checkout", "--", path)
            self.write_file(path, read_source(self.root / path))

    def list_source_files(self) -> list[str]:
        matches = {path for pattern in self.sources for path in self.root.glob(pattern)}
        return sorted(path.relative_to(self.root).as_posix() for path in matches)

    def write_file(self, path: str, text: str) -> None:
        file = self.root / path
        file.write_bytes(text.encode("utf-8", "surrogateescape"))
        # Python would take an edit of the same length, within the same second, for the old file.
        for compiled in (file.parent / "__pycache__").glob(f"{file.stem}.*"):
            compiled.unlink()

    @contextmanager
    def apply_temporarily(self, edits: Iterable[Edit]) -> Iterator[None]:
        by_path: dict[str, list[Edit]] = {}
        for edit in edits:
            by_path.setdefault(edit.path, []).append(edit)
        originals = {path: read_source(self.root / path) for path in by_path}
        try:
            for path, text in originals.items():
                self.write_file(path, apply_edits(text, by_path[path]))
            yield
        finally:
            for path, text in originals.items():
                self.write_file(path, text)

    def run_tests(self, cpu_seconds: int | None = None) -> dict[str, Result]:
        """Every test's result, under tcst's own ids; none if the run hung or left no report."""

        def set_limits() -> None:
            # Under this limit, Linux reports CPU time only at tick resolution, so timed runs have none.
            if cpu_seconds:
                resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        with tempfile.TemporaryDirectory() as temporary_directory:
            report, store = Path(temporary_directory, "report.xml"), Path(temporary_directory, "store")
            command = self.command + [word.format(report=report) for word in self.report_options]
            timeout = 20 * cpu_seconds if cpu_seconds else None
            try:
                subprocess.run(command, cwd=self.root, capture_output=True, preexec_fn=set_limits, timeout=timeout)
            except subprocess.TimeoutExpired:
                return {}
            record = [TCST, "record", str(report), "--dir", str(store), "--changed", os.devnull]
            if subprocess.run(record, cwd=self.root, capture_output=True).returncode:
                return {}
            return self.read_results(store)

    def read_results(self, store: Path) -> dict[str, Result]:
        """The tests that ran in the one build of `store`."""
        with tempfile.TemporaryDirectory() as tables:
            self.run_command(TCST, "export", tables, "--format", "csv", "--dir", store)
            with open(Path(tables, "results.csv"), newline="", encoding="utf-8") as table:
                rows = [row for row in csv.DictReader(table) if row["outcome"] != "skip"]
        return {row["test"]: Result(row["outcome"] == "fail", float(row["duration"] or 0)) for row in rows}

"""Generated inputs, each made once and kept in one directory."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from generate_history import Project, ProjectParameters, write_tables

from speed.timing import Measurement, take_median, time_command, time_repeatedly

PARAMETERS_BY_SIZE = {
    "usual": ProjectParameters(seed=1),
    "large": ProjectParameters(tests=100_000, files=200_000, seed=2),
    "long": ProjectParameters(builds=10_000, seed=1),
}


@dataclass
class Inputs:
    directory: Path
    time_parts: Path
    torch_python: Path
    suite: Path | None

    def ensure_tables(self, size: str) -> Path:
        if not (self.directory / size / "changes.parquet").exists():
            write_tables(Project(PARAMETERS_BY_SIZE[size]), self.directory / size)
        return self.directory / size

    def ensure_store(self, size: str) -> Path:
        store = self.directory / f"{size}.tcst"
        if not store.exists():
            time_command("tcst", "import", self.ensure_tables(size), "--dir", store)
        return store

    def ensure_report(self, size: str) -> Path:
        """One build as pytest would report it, with no captured output. Its change is in a file beside it."""
        path = self.directory / f"{size}.xml"
        if not path.exists():
            project = Project(PARAMETERS_BY_SIZE[size])
            build = next(build for build in project.generate_builds() if build.failed.any())
            with path.open("w") as out:
                out.write('<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest">')
                for test, failed, seconds in zip(project.tests, build.failed, build.seconds, strict=True):
                    module, name = test.split("::")
                    end = '><failure message="assert False"/></testcase>' if failed else " />"
                    out.write(f'<testcase classname="{module}" name="{name}" time="{seconds:.3f}"{end}')
                out.write("</testsuite></testsuites>")
            path.with_suffix(".txt").write_text("\n".join(build.paths))
        return path

    def get_change_arguments(self, size: str) -> list[str | Path]:
        return ["--changed", self.ensure_report(size).with_suffix(".txt")]

    def time_record(self, size: str) -> Measurement:
        copy = self.directory / "copy.tcst"
        shutil.rmtree(copy, ignore_errors=True)
        subprocess.run(["cp", "-al", self.ensure_store(size), copy], check=True)
        command = [
            "tcst",
            "record",
            self.ensure_report(size),
            "--dir",
            copy,
            *self.get_change_arguments(size),
            "--build",
        ]
        return take_median(lambda run: time_command(*command, f"new-{run}"), runs=17)

    def time_predict(self, size: str) -> Measurement:
        return time_repeatedly(
            "tcst-predict", "--budget", "10%", "--dir", self.ensure_store(size), *self.get_change_arguments(size)
        )

    def commit_all(self, repository: Path) -> None:
        author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
        for arguments in (
            ["-c", "init.defaultBranch=main", "init", "-q"],
            ["add", "-A"],
            [*author, "commit", "-qm", "Change"],
        ):
            subprocess.run(["git", *arguments], cwd=repository, check=True)

    def ensure_large_repository(self) -> Path:
        repository = self.directory / "repository"
        if not repository.exists():
            sources = Project(PARAMETERS_BY_SIZE["large"]).sources
            for text, paths in (("", sources), ("EDITED = True\n", sources[::10_000])):
                for file in (repository / f"src/{source}.py" for source in paths):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_text(text)
                self.commit_all(repository)
        return repository

"""tcst on inputs of several sizes, and the commands that have no peer."""

import shutil
import subprocess
from pathlib import Path

from speed.inputs import PARAMETERS_BY_SIZE, Inputs
from speed.timing import print_row, time_command, time_repeatedly


def benchmark_size(inputs: Inputs) -> None:
    scratch = inputs.directory / "scratch"
    for command in ("import", "train", "eval"):
        measurements = []
        for name in ("usual", "large"):
            shutil.rmtree(scratch, ignore_errors=True)
            source = [inputs.ensure_tables(name)] if command == "import" else []
            store = scratch if source else inputs.ensure_store(name)
            model = ["--model", str(scratch / "model")] if command == "train" else []
            measurements.append(time_command("tcst", command, *source, "--dir", store, *model))
        print_row(f"`{command}`, usual", measurements[0], "large", measurements[1])


def benchmark_age(inputs: Inputs) -> None:
    for command, measure in (("record", inputs.time_record), ("predict", inputs.time_predict)):
        print_row(f"`{command}`, usual", measure("usual"), "after 10,000 builds", measure("long"))


def benchmark_disk(inputs: Inputs) -> None:
    for name in ("usual", "large"):
        stored = sum(file.stat().st_size for file in inputs.ensure_store(name).rglob("*") if file.is_file())
        xml = inputs.ensure_report(name).stat().st_size * PARAMETERS_BY_SIZE[name].builds
        print(f"| The store, {name} | {stored / 1e6:,.0f} MB | XML | {xml / 1e6:,.0f} MB | {xml / stored:.1f} |")


def ensure_manifest_archive(inputs: Inputs, projects: int, changes: int) -> Path:
    """Each Gerrit change moves one project of a pinned manifest."""
    root = inputs.directory / "product"
    if root.exists():
        return root
    pins = {}
    for change in range(-projects, changes):
        name = f"project{change % projects}"
        for directory in (name, "manifest", "reports"):
            (root / directory).mkdir(parents=True, exist_ok=True)
        (root / name / f"file{change}.c").write_text(str(change))
        inputs.commit_all(root / name)
        pins[name] = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=root / name, text=True).strip()
        lines = "".join(f'<project name="{name}" revision="{pin}"/>' for name, pin in pins.items())
        (root / "manifest/default.xml").write_text(f"<manifest>{lines}</manifest>")
        inputs.commit_all(root / "manifest")
        if change >= 0:
            reference = f"refs/changes/{change % 100:02}/{change}/1"
            subprocess.run(["git", "update-ref", reference, "HEAD"], cwd=root / "manifest", check=True)
            (root / f"reports/{change}_1.xml").hardlink_to(inputs.ensure_report("usual"))
    return root


def benchmark_others(inputs: Inputs) -> None:
    scratch = inputs.directory / "scratch"
    for name in ("usual", "large"):
        store = f"--dir={inputs.ensure_store(name)}"
        print_row(f"`status`, {name}", time_repeatedly("tcst", "status", store))
        print_row(f"`export`, {name}", time_command("tcst", "export", scratch, store))
        print_row(f"`augment`, {name}", time_command("tcst", "augment", "--out", scratch, store))
    print_row(
        "`eval --report`, usual",
        time_command("tcst", "eval", "--report", scratch, "--dir", inputs.ensure_store("usual")),
    )
    root = ensure_manifest_archive(inputs, projects=100, changes=300)
    shutil.rmtree(scratch)
    measurement = time_command("tcst", "import", "reports", "--manifest", "manifest", "--dir", scratch, cwd=root)
    print_row("`import --manifest`, 100 projects, 300 usual reports", measurement)

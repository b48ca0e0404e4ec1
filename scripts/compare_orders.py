#!/usr/bin/env python3
"""Print the tables of docs/results.md for a directory of histories, with the tcst on PATH. Needs pandas and pyarrow."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import pandas as pd

Evaluation = dict[str, Any]
FOLD_COUNT = 4
ABLATIONS = ["verdicts", "durations", "changes", "families", "names", "project", "change size"]
ABLATIONS += ["discounts", "variations"]


def evaluate_history(history: Path, *options: str | Path) -> Evaluation:
    evaluation: Evaluation = json.loads(subprocess.check_output(["tcst", "eval", history, "--json", *options]))
    return evaluation


def pretrain_prior(histories: list[Path], output_path: Path, *options: str) -> Path:
    subprocess.run(["tcst", "pretrain", *histories, "--first", "60%", "--out", output_path, *options], check=True)
    return output_path


def get_metric(evaluation: Evaluation, name: str, method: str | None = None) -> float:
    """Of `method`, or else of the model under study."""
    return float(evaluation["methods"][method or evaluation["models"][0]["name"]]["all"][name])


def format_speedup(results: list[Evaluation], baseline: str) -> str:
    """A thousandth of the suite is added to both waits, so that two near-perfect ones compare as equal."""
    ratios = [(get_metric(entry, "wait", baseline) + 0.001) / (get_metric(entry, "wait") + 0.001) for entry in results]
    return f"{geometric_mean(ratios):.2f}" if ratios else ""


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print("|", " | ".join(row), "|")
    print(flush=True)


SUMMARY_HEADER = ["Speedup over frequency", "Speedup over recent", "The same, seeded", "APFDc", "Caught"]


def summarize_results(results: list[tuple[Path, Evaluation]]) -> list[str]:
    evaluations = [evaluation for _, evaluation in results]
    seeded = [evaluation for history, evaluation in results if history.name.startswith("seeded")]
    means = [fmean(get_metric(entry, name) for entry in evaluations) for name in ("apfdc", "caught")]
    ratios = [
        format_speedup(evaluations, "frequency"),
        format_speedup(evaluations, "recent"),
        format_speedup(seeded, "recent"),
    ]
    return [*ratios, f"{means[0]:.3f}", f"{means[1]:.1%}"]


def list_histories_except(families: list[list[Path]], excluded: list[list[Path]]) -> list[Path]:
    return [history for family in families if family not in excluded for history in family]


def print_budgets(results: list[Evaluation]) -> None:
    builds = [get_metric(entry, "builds") for entry in results]
    selected = fmean(entry["selections"][1]["knapsack"]["caught"] for entry in results)
    print(f"--budget 10% catches {selected:.1%}\n")
    rows = []
    for kind, name in (("confidence", "trained once"), ("confidence_retrained", "kept up to date")):
        for level in zip(*(entry[kind] for entry in results), strict=True):
            caught = fmean([entry["caught"] for entry in level], builds)
            budget, hindsight = (fmean(entry[key] for entry in level) for key in ("budget", "hindsight"))
            cells = [f"{caught:.1%}", f"{budget:.1%}", f"{hindsight:.1%}", f"{budget / hindsight:.2f}"]
            rows.append([f"{level[0]['asked']:.0%}, {name}", *cells])
    print_table(["", "Caught", "Mean budget", "In hindsight", "Ratio"], rows)
    rows = []
    for bins in zip(*(entry["reliability"] for entry in results), strict=True):
        tests, expected, failed = (sum(entry[key] for entry in bins) for key in ("tests", "expected", "failed"))
        shares = [f"{count / max(tests, 1):.2%}" for count in (expected, failed)]
        rows.append([" to ".join(f"{edge:.1%}" for edge in bins[0]["range"]), f"{tests:,}", *shares])
    print_table(["Probability", "Tests", "Predicted", "Failed"], rows)


def print_failure_kinds(evaluations: list[Evaluation]) -> None:
    rows = []
    for kind in ("first_failures", "repeats"):
        of_kind = [
            {**entry, "methods": {name: {"all": metrics[kind]} for name, metrics in entry["methods"].items()}}
            for entry in evaluations
            if entry["methods"]["ranker"][kind]["builds"]
        ]
        build_count = sum(get_metric(entry, "builds") for entry in of_kind)
        speedups = [format_speedup(of_kind, baseline) for baseline in ("frequency", "recent")]
        caught = fmean(get_metric(entry, "caught") for entry in of_kind)
        rows.append([kind, str(len(of_kind)), f"{build_count:,.0f}", *speedups, f"{caught:.1%}"])
    print_table(["", "Histories", "Builds", *SUMMARY_HEADER[:2], "Caught"], rows)


def compare_rankers(families: list[list[Path]], scratch: Path) -> None:
    priors: dict[Path, Path] = {}
    for family in families:
        prior = pretrain_prior(list_histories_except(families, [family]), scratch / f"{family[0].name}.safetensors")
        priors |= dict.fromkeys(family, prior)
    priors = dict(sorted(priors.items()))
    runs = {
        "A prior that never saw the family": [
            (history, evaluate_history(history, "--prior", prior)) for history, prior in priors.items()
        ],
        "The same, not tuned": [
            (history, evaluate_history(history, "--prior", prior, "--no-tuning")) for history, prior in priors.items()
        ],
        "The shipped prior": [(history, evaluate_history(history)) for history in priors],
        "POM": [(history, evaluate_history(history, "--method", "pom")) for history in priors],
    }
    print_table(["", *SUMMARY_HEADER], [[name, *summarize_results(results)] for name, results in runs.items()])
    unseen, _, shipped, pom = runs.values()
    print_failure_kinds([evaluation for _, evaluation in shipped])
    rows = []
    for (history, new), (_, known), (_, thesis) in zip(unseen, shipped, pom, strict=True):
        waits = [get_metric(new, "wait", name) for name in ("frequency", "recent", "quickest")]
        waits += [get_metric(entry, "wait") for entry in (thesis, new, known)]
        rows.append([history.name, f"{get_metric(new, 'builds'):.0f}", *(f"{100 * wait:.1f}" for wait in waits)])
    print_table(["History", "Scored", "frequency", "recent", "quickest", "POM", "Ranker, unseen", "Shipped"], rows)
    print_budgets([evaluation for _, evaluation in unseen])


def copy_training_part(history: Path, directory: Path) -> Path:
    """A copy of the first 60% of the builds in which a test ran."""
    tables = {name: pd.read_parquet(history / f"{name}.parquet") for name in ("builds", "changes", "results")}
    builds = tables["builds"].sort_values("seq").build
    executed = builds[builds.isin(tables["results"].query("outcome != 'skip'").build)]
    directory.mkdir()
    for name, table in tables.items():
        table[table.build.isin(executed[: int(0.6 * len(executed))])].to_parquet(directory / f"{name}.parquet")
    return directory


def compare_ablations(families: list[list[Path]], scratch: Path) -> None:
    """Inside the first 60% of each history, on families that the prior never saw."""
    inner = {
        history: copy_training_part(history, scratch / history.name) for history in list_histories_except(families, [])
    }
    rows = []
    for part in [None, *ABLATIONS]:
        results = []
        for seed in range(2):
            for held_out in (families[fold::FOLD_COUNT] for fold in range(FOLD_COUNT)):
                options = ["--seed", str(seed), *(["--without", part] if part else [])]
                prior = pretrain_prior(
                    list_histories_except(families, held_out), scratch / "prior.safetensors", *options
                )
                for history in list_histories_except(held_out, []):
                    results.append((history, evaluate_history(inner[history], "--prior", prior, *options[:2])))
        rows.append([part or "nothing", *summarize_results(results)])
    print_table(["Without", *SUMMARY_HEADER], rows)


def compare_augmentations(families: list[list[Path]], _: Path) -> None:
    """Mean waits over three seeds, on the real later builds of the histories that have changes."""
    compared = ["pom", "pom --augment --scheme thesis", "pom --augment --scheme categorical"]
    waits = {}
    for history in sorted(list_histories_except(families, [])):
        if len(pd.read_parquet(history / "changes.parquet")):
            evaluation = evaluate_history(history, "--seeds", "3", *(f"--compare={model}" for model in compared))
            waits[history.name] = [get_metric(evaluation, "wait", name) for name in ("frequency", *compared, "ranker")]
    rows = [[name, *(f"{100 * wait:.1f}" for wait in row)] for name, row in waits.items()]
    ratios = [geometric_mean((row[1] + 0.001) / (row[index] + 0.001) for row in waits.values()) for index in range(5)]
    rows.append(["Speedup over POM", *(f"{ratio:.2f}" for ratio in ratios)])
    print_table(["History", "frequency", "POM", "with thesis", "with categorical", "Ranker"], rows)


def main() -> None:
    experiments = {"ranker": compare_rankers, "ablation": compare_ablations, "augmentation": compare_augmentations}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("histories", type=Path, help="a directory with one directory of Parquet tables per history")
    parser.add_argument("--family", nargs="*", default=[], help="words that histories of one project share")
    parser.add_argument("--keep", type=Path, help="keep the priors in this directory")
    arguments = parser.parse_args()
    families: dict[str, list[Path]] = {}
    for history in sorted(path for path in arguments.histories.iterdir() if path.is_dir()):
        name = next((word for word in arguments.family if word in history.name), history.name)
        families.setdefault(name, []).append(history)
    with tempfile.TemporaryDirectory() as scratch:
        experiments[arguments.experiment](list(families.values()), arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()

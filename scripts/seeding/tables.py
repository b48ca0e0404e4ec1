"""The experiment's figures, from the outcomes that each suite has recorded."""

from statistics import geometric_mean

import pandas as pd

from seeding.scoring import METHODS
from seeding.suite import Suite

# Added to both sides of a ratio, so that two near-perfect waits compare as equal.
RATIO_OFFSET = 0.001


def pivot_by_method(rows: pd.DataFrame, index: list[str], figure: str) -> pd.DataFrame:
    table = rows.pivot_table(figure, index, "method")
    return table[[method for method in METHODS if method in table]]


def format_report(suites: list[Suite]) -> str:
    """Where a run was scored twice, the later outcome counts."""
    rows = pd.concat(
        pd.read_json(suite.directory / "outcomes.jsonl", lines=True, dtype={"cell": str}) for suite in suites
    )
    rows = rows.drop_duplicates(["suite", "cell", "method", "budget", "run"], keep="last")
    rows = rows.assign(any=100.0 * (rows.found > 0), each=100.0 * rows.found / rows.faults)
    budgeted, keys = rows.dropna(subset="budget"), ["cell", "budget", "suite"]
    sizes = budgeted.groupby(keys).agg(runs=("run", "nunique"), touched=("touched", "mean"))
    parts = ["Runs that found a fault (%); a cell is faults-others-touch"]
    parts.append(sizes.join(pivot_by_method(budgeted, keys, "any")).round(1).to_string())
    if not (several := budgeted[budgeted.faults > 1]).empty:
        parts += ["Faults found (%)", pivot_by_method(several, keys, "each").round(1).to_string()]
    waits = pivot_by_method(rows.dropna(subset="wait"), ["cell", "suite", "run"], "wait")
    for peer in waits.columns.drop("default") if "default" in waits else []:
        means = waits[["default", peer]].dropna().groupby(["cell", "suite"]).mean()
        ratios = (means.default + RATIO_OFFSET) / (means[peer] + RATIO_OFFSET)
        parts += [f"Mean wait for the first failure (% of the suite's time), on the runs that {peer} had"]
        parts += [(100 * means).assign(ratio=ratios).round(3).to_string()]
        for cell, cell_ratios in ratios.groupby("cell"):
            parts += [f"{cell}: the geometric mean of the ratios is {geometric_mean(cell_ratios):.3f}"]
    return "\n\n".join(parts)

"""Print the median seconds of one of POM's epochs in PyTorch: dense as in the thesis, then with EmbeddingBag.

The data, the split, the batches, the optimiser and the pass over the held-out builds are as in tcst.
"""

import sys
import time
from pathlib import Path
from statistics import median

import pandas as pd
import torch
from torch import nn

BATCH_SIZE = 32
Row = tuple[list[int], list[int]]


def load_rows(directory: Path) -> tuple[list[Row], int, int]:
    failed = pd.read_parquet(
        directory / "results.parquet", columns=["build", "test"], filters=[("outcome", "=", "fail")]
    )
    tests = pd.read_parquet(directory / "results.parquet", columns=["test"], filters=[("build", "=", "0")]).test
    changes = pd.read_parquet(directory / "changes.parquet").query("build in @failed.build")
    files = changes.assign(label=pd.factorize(changes.path)[0]).groupby("build").label.agg(list)
    labels = failed.assign(label=pd.Index(tests).get_indexer(pd.Index(failed.test))).groupby("build").label.agg(list)
    return list(zip(files, labels, strict=True)), changes.path.nunique(), len(tests)


def to_dense(rows: list[list[int]], width: int) -> torch.Tensor:
    bits = torch.zeros(len(rows), width)
    for index, row in enumerate(rows):
        bits[index, row] = 1
    return bits


def time_epoch(rows: list[Row], files: int, tests: int, is_dense: bool) -> float:
    first = nn.Linear(files, 10) if is_dense else nn.EmbeddingBag(files, 10, mode="sum")
    rest = nn.Sequential(nn.Mish(), nn.Linear(10, 20), nn.Mish(), nn.Linear(20, 20), nn.Mish(), nn.Linear(20, tests))
    optimizer = torch.optim.Adam([*first.parameters(), *rest.parameters()], lr=0.01)
    batches = []
    for part, is_fitted in ((rows[: int(0.8 * len(rows))], True), (rows[int(0.8 * len(rows)) :], False)):
        for start in range(0, len(part), BATCH_SIZE):
            changed, failed = ([row[side] for row in part[start : start + BATCH_SIZE]] for side in (0, 1))
            offsets = torch.tensor([0] + [len(row) for row in changed[:-1]]).cumsum(0)
            inputs = [to_dense(changed, files)] if is_dense else [torch.tensor(sum(changed, [])), offsets]
            batches.append((inputs, nn.functional.normalize(to_dense(failed, tests), p=1), is_fitted))
    times = []
    for _ in range(9):
        started = time.perf_counter()
        for inputs, target, is_fitted in batches:
            with torch.set_grad_enabled(is_fitted):
                loss = nn.functional.cross_entropy(rest(first(*inputs)), target)
            if is_fitted:
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        times.append(time.perf_counter() - started)
    return median(times)


if __name__ == "__main__":
    data = load_rows(Path(sys.argv[1]))
    print(time_epoch(*data, is_dense=True), time_epoch(*data, is_dense=False))

#!/usr/bin/env python3
"""Print the table of docs/speed.md, timing the tcst on PATH beside its peers on generated inputs.

Needs GNU time, and numpy, pyarrow, junitparser, lightgbm, ortools and pytest. The inputs take about 5 GB.
"""

import argparse
import sys
from pathlib import Path

from speed import peers, scaling
from speed.inputs import Inputs

BENCHMARKS = {
    name.removeprefix("benchmark_"): function
    for module in (peers, scaling)
    for name, function in vars(module).items()
    if name.startswith("benchmark_")
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="where the generated inputs are kept")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS)
    parser.add_argument("--suite", type=Path, help="a real project with a pytest suite")
    parser.add_argument("--torch-python", type=Path, default=sys.executable, help="a Python with PyTorch and pandas")
    parser.add_argument("--time-parts", type=Path, default="target/release/examples/time_parts")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    inputs = Inputs(arguments.directory.resolve(), arguments.time_parts, arguments.torch_python, arguments.suite)
    print("| Work | tcst | Beside | | Ratio |\n|---|--:|---|--:|--:|")
    for name in arguments.only or BENCHMARKS:
        BENCHMARKS[name](inputs)


if __name__ == "__main__":
    main()

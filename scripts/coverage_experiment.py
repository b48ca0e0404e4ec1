#!/usr/bin/env python3
"""Seeds faults in a project, and counts how often each way of selecting tests finds them.

Each SUITE is a working directory that `measure` makes. docs/coverage-experiment.md describes the method.
Needs git, pandas and Pygments, and tcst on the PATH or in $TCST.
"""

import argparse
import itertools
import random
import shlex
import sys
from pathlib import Path

from seeding import confidence, fitting, measure, reverts, scoring, stores, tables
from seeding.runs import TOUCHES, Cell, FaultPool
from seeding.suite import Suite


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)

    def add_step(name: str, description: str, has_several_suites: bool = True) -> argparse.ArgumentParser:
        step_parser = steps.add_parser(name, help=description, description=description)
        step_parser.add_argument("suites", metavar="SUITE", type=Path, nargs="+" if has_several_suites else 1)
        return step_parser

    measure_parser = add_step(
        "measure", "copy a project, and run `-- COMMAND` on it once for each edit; resumes", has_several_suites=False
    )
    measure_parser.add_argument("--project", type=Path, required=True)
    measure_parser.add_argument("--sources", nargs="+", required=True, metavar="GLOB", help="the files to edit")
    measure_parser.add_argument(
        "--report-options", required=True, help="what makes COMMAND write JUnit XML to {report}"
    )
    measure_parser.add_argument("--faults", type=int, default=125)
    measure_parser.add_argument("--files", type=int, default=60, help="how many files need a harmless edit")
    collect_parser = add_step("collect", "run `tcst collect` on the unchanged project")
    collect_parser.add_argument(
        "--keep-order", action="store_true", help="pass this on, so that Mocha's files stay whole"
    )
    add_step("fit", "give each suite weights fitted on the others").add_argument(
        "--out", type=Path, help="fit on all too"
    )
    score_parser = add_step("score", "plan for each seeded change, and keep what the plans found")
    score_parser.add_argument("--faults", type=int, nargs="+", default=[1, 2, 3, 5])
    score_parser.add_argument("--others", type=int, nargs="+", default=[0, 5, 10, 20, 50])
    score_parser.add_argument("--touch", nargs="+", choices=TOUCHES, default=TOUCHES)
    score_parser.add_argument("--budgets", type=float, nargs="+", default=[12.5, 25, 37.5, 62.5], metavar="PERCENT")
    score_parser.add_argument("--methods", nargs="+", choices=scoring.METHODS, default=scoring.METHODS[:-1])
    score_parser.add_argument(
        "--runs", type=int, default=sys.maxsize, help="at most so many in a cell; else one a fault"
    )
    score_parser.add_argument(
        "--newest", type=int, default=sys.maxsize, metavar="N", help="only the last N faults measured"
    )
    revert_parser = add_step("revert", "restore past bugs from a git checkout; resumes", has_several_suites=False)
    revert_parser.add_argument("--checkout", type=Path, required=True, help="the project that `measure` copied")
    revert_parser.add_argument("--bugs", type=int, default=30, help="stop when this many reverts break a test")
    add_step("confidence", "print what each --confidence catches and costs on the faults and the past bugs")
    add_step("report", "print the figures")
    add_step("history", "write the runs as the three tables", has_several_suites=False).add_argument("out", type=Path)
    return parser.parse_args(words)


def write_history(pool: FaultPool, out: Path) -> None:
    """Each fault once, in a change of a size that is common."""
    rng = random.Random(0)
    by_size = [pool.create_runs(Cell(1, others, "code"), pool.faults, "history") for others in (0, 0, 1, 2, 5, 10)]
    runs = [rng.choice(sizes) for sizes in zip(*by_size, strict=True)]
    stores.write_history(out, pool.seconds, rng.sample(runs, len(runs)))


def main(words: list[str]) -> None:
    split = words.index("--") if "--" in words else len(words)
    args, command = parse_arguments(words[:split]), words[split + 1 :]
    if args.step == "measure" and not (args.suites[0] / "suite.json").exists():
        if not command:
            sys.exit("give the test command after --")
        report_options = shlex.split(args.report_options)
        Suite(args.suites[0].resolve(), command, report_options, args.sources).create(args.project)
    suites = [Suite.load(directory) for directory in args.suites]
    if args.step == "report":
        print(tables.format_report(suites))
        return
    for suite in suites:
        suite.restore_files()
    if args.step == "measure":
        measure.measure_mutations(suites[0], args.faults, args.files)
        return
    if args.step == "revert":
        reverts.measure_reverts(suites[0], args.checkout.resolve(), args.bugs)
        return
    if args.step == "collect":
        for suite in suites:
            stores.create_stores(suite, ["--keep-order"] if args.keep_order else [])
        return
    pools = [FaultPool(suite, args.newest) if args.step == "score" else FaultPool(suite) for suite in suites]
    if args.step == "fit":
        fitting.fit_weights(pools, args.out)
    elif args.step == "confidence":
        print(confidence.format_report(pools))
    elif args.step == "history":
        write_history(pools[0], args.out)
    else:
        grid = itertools.product(args.faults, args.others, args.touch)
        cells = dict.fromkeys(Cell(faults, others, touch if others else "code") for faults, others, touch in grid)
        for pool, cell in itertools.product(pools, cells):
            for outcome in scoring.score_cell(pool, cell, args.methods, args.budgets, args.runs):
                scoring.append_outcome(pool.suite, outcome)


if __name__ == "__main__":
    main(sys.argv[1:])

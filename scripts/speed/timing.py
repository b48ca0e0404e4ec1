"""Timing whole processes."""

import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass
class Measurement:
    seconds: float
    megabytes: float = 0

    def __str__(self) -> str:
        duration = f"{self.seconds:.2f} s" if self.seconds >= 1 else f"{1000 * self.seconds:.3g} ms"
        return f"{duration}, {self.megabytes:,.0f} MB" if self.megabytes else duration


def time_command(*command: str | Path, cwd: Path | None = None) -> Measurement:
    # GNU time starts the command, or its peak memory would count this interpreter's too.
    read_descriptor, write_descriptor = os.pipe()
    wrapped = ["/usr/bin/time", "-f", "%M", "-o", f"/dev/fd/{write_descriptor}", *command]
    start = time.perf_counter()
    process = subprocess.run(
        wrapped, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, pass_fds=[write_descriptor]
    )
    seconds = time.perf_counter() - start
    os.close(write_descriptor)
    with os.fdopen(read_descriptor) as kilobytes:
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{process.stderr.decode()}")
        return Measurement(seconds, int(kilobytes.read()) / 1000)


def take_median(measure: Callable[[int], Measurement], runs: int = 9) -> Measurement:
    """The median time and the greatest memory."""
    measurements = [measure(run) for run in range(runs)]
    return Measurement(
        median(measurement.seconds for measurement in measurements),
        max(measurement.megabytes for measurement in measurements),
    )


def time_repeatedly(*command: str | Path, cwd: Path | None = None, runs: int = 9) -> Measurement:
    return take_median(lambda _: time_command(*command, cwd=cwd), runs)


def time_function(work: Callable[[], object], runs: int = 5) -> Measurement:
    def measure(_: int) -> Measurement:
        start = time.perf_counter()
        work()
        return Measurement(time.perf_counter() - start)

    return take_median(measure, runs)


def print_row(
    work: str, ours: Measurement, peer_name: str = "", peer: Measurement | None = None, note: str = ""
) -> None:
    ratio = f"{peer.seconds / ours.seconds:.2f}" if peer else ""
    print(f"| {work} | {ours} | {peer_name} | {peer or ''} | {ratio}{note} |", flush=True)

"""A pytest plugin that reports each test's processor time in milliseconds, as if they were seconds.

Reports round to a millisecond, which would make most tests of a quick suite free to run.
"""

import gc
import time
from collections.abc import Generator
from typing import Any

import pytest

started = [0.0]
is_in_test = [False]
# A garbage collection pauses whichever test is running, and would pause another one in a selection.
gc.disable()


def pytest_runtest_logstart() -> None:
    started[0] = time.process_time()


@pytest.hookimpl(wrapper=True)  # type: ignore[untyped-decorator, unused-ignore]
def pytest_runtest_call() -> Generator[None, Any, Any]:
    is_in_test[0] = True
    try:
        return (yield)
    finally:
        is_in_test[0] = False


@pytest.hookimpl(wrapper=True)  # type: ignore[untyped-decorator, unused-ignore]
def pytest_runtest_makereport() -> Generator[None, Any, Any]:
    ended = time.process_time()
    report = yield
    # A subtest's time is part of its test's.
    report.duration = 0 if is_in_test[0] else 1000 * (ended - started[0])
    if not is_in_test[0]:
        started[0] = time.process_time()
    return report

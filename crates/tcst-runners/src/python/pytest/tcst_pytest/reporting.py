"""Reports the results of tests, and the times and errors of shared fixtures."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import pytest

from .channel import Channel
from .listing import get_fixture_name

MAX_MESSAGE_LENGTH = 8000
# The fixture that stands for those which a test requests while it runs.
DYNAMIC_FIXTURE = "::dynamic"


def describe_failure(unit: int, report: pytest.TestReport) -> object:
    return {"test_finished": {"unit": unit, "outcome": "fail", "message": report.longreprtext[-MAX_MESSAGE_LENGTH:]}}


def is_skipped_by_mark(item: pytest.Item, report: pytest.TestReport) -> bool:
    owners = (getattr(item, "cls", None), getattr(item, "function", None))
    return (
        hasattr(report, "wasxfail")
        or any(getattr(owner, "__unittest_skip__", False) for owner in owners)
        or (report.when == "setup" and any(mark.name in ("skip", "skipif") for mark in item.iter_markers()))
    )


@dataclass
class RunningTest:
    unit: int
    seconds: float = 0.0
    outcomes: set[str] = field(default_factory=set)


class Reporter:
    """Registered in the process that runs the tests."""

    def __init__(self, channel: Channel, items: list[pytest.Item], fixtures: dict[str, int]) -> None:
        self.channel, self.items, self.fixtures = channel, items, fixtures
        # The requested units that have not started, by node id. Ids can repeat.
        self.queued: dict[str, list[int]] = {}
        self.running: dict[str, RunningTest] = {}
        self.current: RunningTest | None = None
        self.on_finish: Callable[[], None] = lambda: None

    def add_units(self, units: list[int]) -> None:
        for unit in units:
            self.queued.setdefault(self.items[unit].nodeid, []).append(unit)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if nodeid not in self.running and (units := self.queued.get(nodeid)):
            self.current = self.running[nodeid] = RunningTest(units.pop(0) if len(units) > 1 else units[0])
            self.channel.send({"unit_started": self.current.unit})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (test := self.running.get(report.nodeid)):
            return
        is_subtest = hasattr(report, "context")
        if report.failed:
            # At once, in case the teardown never ends.
            self.channel.send(describe_failure(test.unit, report))
            test.outcomes.add("failed")
        elif not is_subtest and (report.when == "call" or not report.passed):
            test.outcomes.add(report.outcome)
            if report.skipped and not is_skipped_by_mark(self.items[test.unit], report):
                self.channel.send({"skipped_at_runtime": test.unit})
        if not is_subtest:
            test.seconds += report.duration
            if report.when not in ("setup", "call") and test.outcomes - {"rerun"}:
                self.finish_test(self.running.pop(report.nodeid))

    def finish_test(self, test: RunningTest) -> None:
        if "failed" in test.outcomes:
            outcome = "fail"
        elif "skipped" in test.outcomes:
            outcome = "skip"
        else:
            outcome = "flaky" if "rerun" in test.outcomes else "pass"
        result = {"unit": test.unit, "outcome": outcome, "seconds": max(test.seconds, 0.0)}
        self.channel.send({"test_finished": result}, {"unit_finished": test.unit})
        self.on_finish()

    def start_fixture_step(self, fixture: int) -> Callable[[], None]:
        """Reports the start of a set-up or teardown, and returns the function that reports its end."""
        test, start = self.current, perf_counter()
        assert test
        self.channel.send({"fixture_started": {"unit": test.unit, "fixture": fixture}})

        def finish_step() -> None:
            seconds = perf_counter() - start
            test.seconds -= seconds
            self.channel.send({"fixture_finished": {"unit": test.unit, "fixture": fixture, "seconds": seconds}})

        return finish_step

    def watch_finalizer(self, name: str, finalizer: Callable[[], object]) -> Callable[[], None]:
        def finalize() -> None:
            __tracebackhide__ = True
            try:
                finalizer()
            except (Exception, pytest.fail.Exception) as error:
                # pytest blames whichever test is the last to run.
                self.channel.send_error("execution", f"the teardown of the fixture {name} failed: {error!r}")
                raise

        return finalize

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, None, None]:
        if fixturedef.scope == "function" or not self.current:
            yield
            return
        name = get_fixture_name(self.items[self.current.unit], fixturedef)
        fixture = self.fixtures.get(name, self.fixtures[DYNAMIC_FIXTURE])
        # Finalizers run last to first, so these two enclose the fixture's own.
        teardown_ends: list[Callable[[], None]] = []
        fixturedef.addfinalizer(lambda: teardown_ends.pop()() if teardown_ends else None)
        finalizers = getattr(fixturedef, "_finalizers", [])
        first_own = len(finalizers)
        finish_setup = self.start_fixture_step(fixture)
        yield
        finish_setup()
        finalizers[first_own:] = [self.watch_finalizer(fixturedef.argname, own) for own in finalizers[first_own:]]
        fixturedef.addfinalizer(lambda: teardown_ends.append(self.start_fixture_step(fixture)))

"""Lists pytest's items, runs those that tcst requests, and reports how the session ends."""

from __future__ import annotations

import atexit
import os
from collections.abc import Generator
from typing import Any

import pytest

from . import listing, outputs
from .channel import Channel
from .reporting import DYNAMIC_FIXTURE, MAX_MESSAGE_LENGTH, Reporter, describe_failure


class Selector:
    """Registered in each process that collects: pytest itself, or xdist's workers."""

    def __init__(self, config: pytest.Config, channel: Channel) -> None:
        self.config, self.channel = config, channel
        self.worker_count: int | None = getattr(config, "workerinput", {}).get("workercount")
        self.collected: list[pytest.Item] = []
        self.has_deselected = False
        self.has_load_error = False
        self.listed: list[pytest.Item] = []
        self.unfinished_count = 0
        self.finish: dict[str, Any] | None = None

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.collected.append(item)

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self.has_deselected |= bool(items)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.has_load_error |= report.failed

    def takes_later_batches(self) -> bool:
        """pytest's own loop runs the items that are appended meanwhile; another plugin's may not."""
        hooks = self.config.hook.pytest_runtestloop.get_hookimpls()
        loops = [hook for hook in hooks if not (hook.hookwrapper or getattr(hook, "wrapper", False))]
        return len(loops) == 1 and not self.worker_count

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self.has_load_error and not (self.worker_count or self.config.option.continue_on_collection_errors):
            return
        self.listed, fixtures = list(session.items), {DYNAMIC_FIXTURE: 0}
        units = listing.describe_units(self.listed, self.collected, fixtures)
        is_incremental = self.takes_later_batches()
        if self.channel.claim_listing():
            traits = {
                "batch_mode": "in_process" if is_incremental else "single",
                "order_scope": "group" if (self.worker_count or 1) > 1 else "suite",
                "is_filtered": self.has_load_error or listing.is_filtered(self.config, self.has_deselected),
                "worker_count": self.worker_count,
                "suite_check": outputs.get_suite_check(self.config, self.channel),
            }
            message = {"units": units, "fixtures": list(fixtures), "traits": traits}
            self.channel.send({"listing_completed": message}, "batch_requested")
        reporter = Reporter(self.channel, self.listed, fixtures)
        self.config.pluginmanager.register(reporter)
        session.items.clear()
        self.receive_batch(session, reporter)
        if is_incremental:
            reporter.on_finish = lambda: self.finish_test(session, reporter)
            self.prefetch_batches(session, reporter)

    def receive_batch(self, session: pytest.Session, reporter: Reporter) -> None:
        answer = self.channel.wait_for_answer()
        self.finish = answer.get("finish")
        # xdist reports workers that collected different items.
        units = [unit for unit in answer.get("run_units", ()) if unit < len(self.listed)]
        reporter.add_units(units)
        session.items.extend(self.listed[unit] for unit in units)
        session.testscollected = len(session.items)
        self.unfinished_count += len(units)
        if self.finish and len(session.items) < len(self.listed):
            requested = set(session.items)
            self.config.hook.pytest_deselected(items=[item for item in self.listed if item not in requested])

    def prefetch_batches(self, session: pytest.Session, reporter: Reporter) -> None:
        """pytest must know the next item before it runs one, to keep the fixtures that both use."""
        while self.unfinished_count <= 1 and not self.finish:
            self.channel.send("batch_requested")
            self.receive_batch(session, reporter)

    def finish_test(self, session: pytest.Session, reporter: Reporter) -> None:
        self.unfinished_count -= 1
        self.channel.poll()
        if self.channel.is_cancelled:
            session.shouldstop = "tcst's deadline"
        elif not (session.shouldstop or session.shouldfail):
            self.prefetch_batches(session, reporter)


class Controller:
    """Registered in the process that the user started."""

    def __init__(self, config: pytest.Config, channel: Channel) -> None:
        self.config, self.channel = config, channel
        self.selector: Selector | None = None
        self.session: pytest.Session | None = None
        self.is_partial = True
        self.runs_nothing = False
        self.failure_count: int | None = None
        self.pid = os.getpid()
        atexit.register(self.report_exit)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["tcst"] = (self.channel.directory, self.channel.name)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.channel.send_error("load", f"{report.nodeid}: {report.longreprtext[-MAX_MESSAGE_LENGTH:]}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # xdist reports the test of a worker that crashed in a phase of its own.
        if not self.selector and report.failed and report.when not in ("setup", "call", "teardown"):
            selector = listing.get_selector(self.config, report.nodeid)
            unit = self.channel.read_listed_selectors().index(selector)
            self.channel.send(describe_failure(unit, report), {"unit_finished": unit})

    def read_finish_request(self) -> dict[str, Any] | None:
        """Asks for the request that follows the only batch, unless the session has had it."""
        if self.selector and self.selector.takes_later_batches():
            self.runs_nothing = bool(self.selector.listed) and not self.selector.unfinished_count
            return self.selector.finish
        self.channel.poll()
        finish = self.selector.finish if self.selector else None
        if not self.selector and self.channel.answers:
            finish = self.channel.wait_for_answer().get("finish")
        self.runs_nothing = bool(finish and self.channel.read_listed_selectors())
        if not finish:
            self.channel.send("batch_requested")
            finish = self.channel.wait_for_answer()["finish"]
        return finish

    # The innermost wrapper, so that this ends before pytest-cov reports.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        outcome = yield
        finish = None if outcome.excinfo else self.read_finish_request()
        self.is_partial = not finish or finish["is_partial"]
        self.failure_count = session.testsfailed
        outputs.prepare_coverage_report(self.config, self.channel, self.is_partial)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.session = session
        self.channel.poll()
        if self.failure_count is not None and session.testsfailed > self.failure_count:
            self.channel.send_error("suite_check", "the coverage is below its threshold")
        is_stopped = self.channel.is_cancelled and session.exitstatus == pytest.ExitCode.INTERRUPTED
        if is_stopped or (self.runs_nothing and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED if session.testsfailed else pytest.ExitCode.OK
        if self.is_partial and not is_stopped:
            outputs.save_coverage_part(self.config, self.channel)

    # The outermost wrapper, so that every plugin has made its checks.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_unconfigure(self) -> Generator[None, Any, None]:
        outcome = yield
        if self.session and not outcome.excinfo:
            self.channel.send("completed")

    def report_exit(self) -> None:
        if os.getpid() == self.pid:
            self.channel.send({"exited": int(self.session.exitstatus) if self.session else None})

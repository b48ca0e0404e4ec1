"""The pytest plugin that attributes the tracer's hits to tests. Importing it starts the tracer."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .tracer import ROOT_VARIABLE, TEST_VARIABLE, Hits, Tracer


def find_repository_root() -> Path:
    return next((path for path in (Path.cwd(), *Path.cwd().parents) if (path / ".git").exists()), Path.cwd())


os.environ.setdefault(ROOT_VARIABLE, str(find_repository_root()))
tracer = Tracer()
tracer.start_tracing()
# The set-up of a fixture that tests share is executed for the first of them, and counts for all.
hits_by_fixture: dict[object, Hits] = defaultdict(Hits)
# Child processes load the tracer through the `sitecustomize` in this directory.
CHILD_DIRECTORY = os.path.join(os.path.dirname(__file__), "child")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [CHILD_DIRECTORY, os.environ.get("PYTHONPATH")]))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    # No public attribute has the fixtures that a test requests while it runs.
    request = getattr(item, "_request", None)
    os.environ[TEST_VARIABLE] = item.nodeid.replace("\0", "")
    hits = tracer.open_scope()
    yield
    tracer.close_scope(hits)
    os.environ.pop(TEST_VARIABLE, None)
    for fixture in getattr(request, "_fixture_defs", {}).values():
        hits.add_hits(hits_by_fixture[fixture])
    tracer.write_hits(item.nodeid, hits)


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: Any) -> Iterator[None]:
    if fixturedef.scope == "function":
        yield
        return
    hits = tracer.open_scope()
    yield
    tracer.close_scope(hits)
    hits_by_fixture[fixturedef].add_hits(hits)
    tracer.scopes[-1].add_hits(hits)


def pytest_sessionfinish() -> None:
    tracer.write_hits(None, tracer.import_hits)
    tracer.write_executable_lines()

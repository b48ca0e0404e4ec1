"""Describes pytest's items: their declared order, their shared fixtures, and whether a filter applies."""

from __future__ import annotations

import fnmatch
import os
import sys
from pathlib import Path
from typing import Any

import pytest

ORDER_MARKS = ("order", "run", "first", "last", "second", "second_to_last")
SCOPE_NODES: dict[str, type[pytest.Collector]] = {"module": pytest.Module, "class": pytest.Class}
TEST_DIRECTORIES = ("test", "tests", "testing")
FILTER_OPTIONS = ("-k", "-m", "--deselect", "--ignore")


def get_selector(config: pytest.Config, node_id: str) -> str:
    """Under --dist loadgroup, workers add "@group" to a node's id."""
    is_grouped = getattr(config.option, "dist", "") == "loadgroup" or getattr(config.option, "loadgroup", False)
    return node_id.rpartition("@")[0] if is_grouped and node_id.rfind("@") > node_id.rfind("]") else node_id


def get_fixture_name(item: pytest.Item, definition: pytest.FixtureDef[Any]) -> str:
    """Names the instance of a shared fixture that `item` uses."""
    node_class = SCOPE_NODES.get(definition.scope)
    owner = (item.getparent(node_class) or item).nodeid if node_class else definition.baseid
    parameter_index = getattr(getattr(item, "callspec", None), "indices", {}).get(definition.argname)
    return f"{owner}::{definition.argname}#{parameter_index or 0}"


def list_fixture_names(item: pytest.Item) -> list[str]:
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return [get_fixture_name(item, chain[-1]) for chain in definitions.values() if chain[-1].scope != "function"]


def flushes_database(item: pytest.Item) -> bool:
    """Whether pytest-django runs `item` after the tests that only roll back."""
    django_test = sys.modules.get("django.test")
    test_class = getattr(item, "cls", None)
    if django_test and test_class and issubclass(test_class, django_test.TransactionTestCase):
        return not issubclass(test_class, django_test.TestCase)
    mark = item.get_closest_marker("django_db")
    is_marked = mark and (any(mark.args) or mark.kwargs.get("transaction") or mark.kwargs.get("reset_sequences"))
    return bool(is_marked) or not {"transactional_db", "live_server"}.isdisjoint(getattr(item, "fixturenames", ()))


def compute_phases(items: list[pytest.Item], collected: list[pytest.Item]) -> list[int]:
    """A new phase starts wherever a hook or a mark has put an item after another."""
    positions = {item: position for position, item in enumerate(collected)}
    has_django = "pytest_django" in sys.modules
    phases: list[int] = []
    phase, previous = 0, (-1, False, False)
    for item in items:
        is_marked = any(mark.name in ORDER_MARKS for mark in item.iter_markers())
        current = (positions.get(item, previous[0]), is_marked, has_django and flushes_database(item))
        if phases and (current[0] < previous[0] or is_marked or current[1:] != previous[1:]):
            phase += 1
        phases.append(phase)
        previous = current
    return phases


def find_requirements(items: list[pytest.Item], item: pytest.Item) -> list[int]:
    """The items that the marks of pytest-dependency or pytest-depends name."""

    def has_name(other: pytest.Item, name: str) -> bool:
        marks = (mark for mark in other.iter_markers() if mark.name in ("dependency", "depends"))
        return f"::{other.nodeid}".endswith(f"::{name}") or any(mark.kwargs.get("name") == name for mark in marks)

    required: list[int] = []
    for mark in item.iter_markers():
        if mark.name in ("dependency", "depends"):
            names = mark.kwargs.get("depends") or mark.kwargs.get("on") or []
            is_local = mark.name == "dependency" and mark.kwargs.get("scope", "module") in ("module", "class")
            for name in [names] if isinstance(names, str) else names:
                candidates = (pair for pair in enumerate(items) if not is_local or pair[1].path == item.path)
                required.extend(index for index, other in candidates if has_name(other, name))
    return required


def describe_units(items: list[pytest.Item], collected: list[pytest.Item], fixtures: dict[str, int]) -> list[object]:
    """The listing's units. Adds their shared fixtures to `fixtures`."""
    groups: dict[Path, int] = {}
    return [
        {
            "selector": get_selector(item.config, item.nodeid),
            "group": groups.setdefault(item.path, len(groups)),
            "phase": phase,
            "requires": find_requirements(items, item),
            "fixtures": [fixtures.setdefault(name, len(fixtures)) for name in list_fixture_names(item)],
        }
        for item, phase in zip(items, compute_phases(items, collected))
    ]


def omits_test_files(config: pytest.Config) -> bool:
    """Whether the path arguments exclude a test file that pytest would collect without them."""
    paths = {(config.invocation_params.dir / argument).resolve() for argument in config.args}
    root = config.rootpath.resolve()
    roots = [root / path for path in config.getini("testpaths")]
    if not roots:
        roots = [path for path in paths if path.parent == root and path.name in TEST_DIRECTORIES] or [root]

    def matches(name: str, setting: str) -> bool:
        return any(fnmatch.fnmatch(name, pattern) for pattern in config.getini(setting))

    for start in roots:
        for directory, subdirectories, files in os.walk(start):
            if not paths.isdisjoint((Path(directory), *Path(directory).parents)) or "pyvenv.cfg" in files:
                subdirectories.clear()
            elif any(matches(name, "python_files") and Path(directory, name) not in paths for name in files):
                return True
            else:
                subdirectories[:] = [name for name in subdirectories if not matches(name, "norecursedirs")]
    return False


def is_filtered(config: pytest.Config, has_deselected: bool) -> bool:
    """Whether the command line narrows the suite. The project's configuration defines the suite."""
    arguments = [*config.invocation_params.args, *os.environ.get("PYTEST_ADDOPTS", "").split()]
    is_configured = any(option.startswith(FILTER_OPTIONS) for option in config.getini("addopts"))
    return (
        any(str(argument).startswith(FILTER_OPTIONS) for argument in arguments)
        or (has_deselected and not is_configured)
        or any(getattr(config.option, name, None) for name in ("lf", "stepwise", "splits"))
        or (getattr(config.option, "num_shards", None) or 1) > 1
        or any("::" in argument for argument in config.args)
        or (not getattr(config.option, "pyargs", False) and omits_test_files(config))
    )

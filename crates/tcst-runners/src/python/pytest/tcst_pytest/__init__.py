"""tcst's pytest plugin. It is inert unless tcst started this pytest.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys
import uuid
from collections.abc import Generator

import pytest

from . import outputs
from .channel import Channel, read_config
from .session import Controller, Selector

IMPORT_DIRECTORY = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# Removed, so that a pytest which a test starts is left alone.
CHANNEL_DIRECTORY = os.environ.pop("TCST_CHANNEL", None)
MODES_WITHOUT_TESTS = (
    *("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test"),
    *("help", "markers", "cacheshow", "looponfail"),
)
# The configuration that is attached. A test may run another pytest in this process.
attached_configs: list[pytest.Config] = []
# Set by `tcst collect`. A process that a test starts is traced by child/sitecustomize.py instead.
IS_TRACING = "TCST_TRACE_DIRECTORY" in os.environ and "TCST_TRACE_TEST" not in os.environ

if IS_TRACING:
    from . import tracing


def remove_from_variable(name: str, separator: str, item: str) -> None:
    items = os.environ.get(name, "").split(separator)
    if items == [item]:
        del os.environ[name]
    elif item in items:
        os.environ[name] = separator.join(other for other in items if other != item)


def restore_environment() -> None:
    """Gives the tests the variables and the import path of the plain command."""
    remove_from_variable("PYTHONPATH", os.pathsep, IMPORT_DIRECTORY)
    remove_from_variable("PYTEST_PLUGINS", ",", __name__)
    sys.path[:] = [path for path in sys.path if path != IMPORT_DIRECTORY]


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    if CHANNEL_DIRECTORY and read_config(CHANNEL_DIRECTORY)["is_auxiliary"] and not attached_configs:
        outputs.redirect_coverage_data(IMPORT_DIRECTORY)
    if IS_TRACING and not attached_configs:
        # Before Python 3.12, pytest-cov and the tracer would replace each other's trace function.
        early_config.known_args_namespace.no_cov = True
        early_config.pluginmanager.register(tracing)
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    session = getattr(config, "workerinput", {}).get("tcst")
    if attached_configs or not (session or CHANNEL_DIRECTORY):
        return
    attached_configs.append(config)
    config.add_cleanup(attached_configs.clear)
    channel = Channel(*session) if session else Channel(str(CHANNEL_DIRECTORY), uuid.uuid4().hex)
    if channel.config["is_auxiliary"]:
        outputs.disable_outputs(config, IMPORT_DIRECTORY)
    if session:
        attach_selector(config, channel)
    else:
        attach_controller(config, channel)


def attach_selector(config: pytest.Config, channel: Channel) -> Selector:
    restore_environment()
    selector = Selector(config, channel)
    config.pluginmanager.register(selector)
    return selector


def attach_controller(config: pytest.Config, channel: Channel) -> None:
    channel.send({"started": {"runner": "pytest", "version": pytest.__version__, "pid": os.getpid()}})
    if any(getattr(config.option, name, None) for name in MODES_WITHOUT_TESTS):
        channel.send({"bypassed": "pytest runs no test with these options"})
        return
    if path := getattr(config.option, "xmlpath", None):
        channel.send({"junit_path": os.path.abspath(os.path.expanduser(os.path.expandvars(path)))})
    if channel.config["fail_fast"]:
        config.option.maxfail = 1
    controller = Controller(config, channel)
    config.pluginmanager.register(controller)
    is_distributed = getattr(config.option, "dist", "no") != "no" and getattr(config.option, "tx", None)
    if is_distributed:
        # xdist would otherwise move the largest files to the front.
        config.option.loadscopereorder = False
    else:
        controller.selector = attach_selector(config, channel)

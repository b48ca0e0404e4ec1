"""Keeps the project's reports, logs and coverage right when only a part of the suite runs."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import pytest

from .channel import Channel

REPORT_OPTIONS = (
    *("xmlpath", "htmlpath", "json_report", "report_log", "cucumber_json_path", "ctrf", "allure_report_dir"),
    *("csv_path", "md_report", "tap_files", "nunit_xmlpath", "benchmark_json", "store_durations"),
)


def redirect_coverage_data(directory: str) -> None:
    """Before pytest-cov starts in an auxiliary invocation: leaves the project's data file alone."""
    os.environ["COVERAGE_FILE"] = os.path.join(directory, "coverage")


def disable_outputs(config: pytest.Config, directory: str) -> None:
    """Keeps an auxiliary invocation from overwriting the files of the main one."""
    for name in REPORT_OPTIONS:
        if getattr(config.option, name, None):
            setattr(config.option, name, None)
    config.option.log_file = os.path.join(directory, "log")
    # pytest empties this directory, and keeps only the last few default ones.
    if config.option.basetemp and not hasattr(config, "workerinput"):
        config.option.basetemp = os.path.join(directory, "basetemp")


def get_coverage_plugin(config: pytest.Config) -> Any:
    plugin = config.pluginmanager.getplugin("_cov")
    return plugin if getattr(plugin, "cov_controller", None) else None


def get_suite_check(config: pytest.Config, channel: Channel) -> str:
    if plugin := get_coverage_plugin(config):
        return "mergeable" if plugin.options.cov_fail_under else "none"
    # Under `coverage run`, a wrapper's next step may be `coverage report --fail-under`.
    coverage: Any = sys.modules.get("coverage")
    return "unavoidable" if coverage and coverage.Coverage.current() and channel.config["is_wrapper"] else "none"


def get_data_path(plugin: Any) -> str:
    return str(os.path.join(plugin.cov_controller.topdir, plugin.cov_controller.cov.config.data_file))


def prepare_coverage_report(config: pytest.Config, channel: Channel, is_partial: bool) -> None:
    """Before pytest-cov reports: it does so for the whole suite, with the earlier parts, or not at all."""
    plugin = get_coverage_plugin(config)
    if not plugin:
        return
    if is_partial or channel.config["is_auxiliary"]:
        plugin.cov_controller.cov_report, plugin.options.cov_fail_under = {}, None
        return
    parts = (path for part in channel.config["earlier_coverage_parts"] for path in Path(part).glob("*.coverage"))
    for index, part in enumerate(parts):
        # pytest-cov combines every file that is named like this.
        shutil.copyfile(part, f"{get_data_path(plugin)}.tcst.{index}")


def save_coverage_part(config: pytest.Config, channel: Channel) -> None:
    plugin, directory = get_coverage_plugin(config), channel.config["coverage_part_directory"]
    if plugin and directory and os.path.isfile(get_data_path(plugin)):
        try:
            os.makedirs(directory, exist_ok=True)
            shutil.copyfile(get_data_path(plugin), os.path.join(directory, f"{channel.name}.coverage"))
        except OSError:
            # Without the part, --remaining runs every test.
            shutil.rmtree(directory, ignore_errors=True)
